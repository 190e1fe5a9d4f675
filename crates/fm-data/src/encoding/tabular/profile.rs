//! A quick look at a table, to choose its codes and the size of its network.

use crate::Table;
use crate::limits::MAX_TABLE_COLUMNS;
use crate::profile::rounding::Rounding;
use crate::profile::tally::Tally;
use crate::rules::find::Search;
use crate::rules::sample::Sample;

const SAMPLE_ROWS: usize = 10_000;
/// Up to this many smooth columns are points in space, and more than the other are a signal.
const MAX_POINT_COLUMNS: usize = 3;
const MAX_RECORD_COLUMNS: usize = 256;

/// What kind of rows a table has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// Whether there are words, dates, placeholders or missing values, which only tabular codes can hold.
    pub needs_tabular: bool,
    /// Whether tabular codes suit it better than scaled ones.
    pub suits_tabular: bool,
    /// About how many numbers its tabular code has.
    pub numbers: usize,
    /// About how many one-hot slots.
    pub slots: usize,
    /// About how many of the conditions are numbers and not classes.
    pub values: usize,
}

impl Profile {
    /// Whether rows of plain numbers have rules, which only tabular codes keep. In a signal of many
    /// columns, only sums and products count.
    pub fn has_rules(table: &Table) -> bool {
        let schema = table.schema();
        schema.is_typed()
            && (2..=MAX_TABLE_COLUMNS).contains(&schema.dim())
            && Search::finds_any(&Sample::new(table, schema), schema.dim() <= MAX_RECORD_COLUMNS)
    }

    /// Looks at up to 10,000 rows.
    pub fn of(table: &Table) -> Self {
        let schema = table.schema();
        let count = table.schema().modelled().count();
        let needs_tabular = schema
            .modelled()
            .any(|column| !schema.kind(column).is_numeric() || table.has_missing(column));
        let is_value = |&&column: &&usize| {
            !schema.categories.contains_key(&column) && !sampled(table, column).is_few()
        };
        let values = schema.conditions.iter().filter(is_value).count();
        if !needs_tabular && (!schema.is_typed() || count > MAX_RECORD_COLUMNS) {
            return Self { numbers: count, values, ..Self::default() };
        }
        let mut are_points = count <= MAX_POINT_COLUMNS;
        let mut numbers = 0;
        let mut levels = Vec::new();
        for column in schema.modelled() {
            let tally = sampled(table, column);
            levels.extend(table.has_missing(column).then_some(2));
            match schema.categories.get(&column) {
                Some(words) => levels.push(words.len()),
                None if tally.entries.len() <= 1 => continue,
                None if tally.is_few() => levels.push(tally.entries.len()),
                None => numbers += 1,
            }
            are_points = are_points
                && !tally.is_few()
                && tally.is_smooth(Rounding::of(tally.values()))
                && has_light_tails(&tally);
        }
        Self {
            needs_tabular,
            suits_tabular: needs_tabular || !are_points,
            numbers,
            values,
            slots: super::fit::slots(&levels).iter().sum(),
        }
    }
}

fn sampled(table: &Table, column: usize) -> Tally {
    let rows = (0..table.count()).step_by(table.count().div_ceil(SAMPLE_ROWS));
    Tally::of(rows.map(|row| table.get(row, column)))
}

/// Whether a mean and a deviation say where the values lie.
fn has_light_tails(tally: &Tally) -> bool {
    let low = tally.entries[0].value;
    let high = tally.entries[tally.entries.len() - 1].value;
    let mean_of = |of: &dyn Fn(f64) -> f64| {
        tally
            .entries
            .iter()
            .map(|entry| of((entry.value - low) / (high - low)) * f64::from(entry.rows))
            .sum::<f64>()
            / tally.rows as f64
    };
    let mean = mean_of(&|value| value);
    let moment = |power| mean_of(&|value| (value - mean).powi(power));
    moment(3).abs() < 1.5 * moment(2).powf(1.5) && moment(4) < 8.0 * moment(2).powi(2)
}
