//! What many draws of a row's missing cells say together: a best guess, quantiles, and probabilities.

use std::collections::BTreeMap;

use fm_core::ensure;
use fm_data::{Codec, ColumnType, Extra, Table, check_memory, rounded_like};

use crate::{Result, Spec};

/// A value that no draw had counts as its share of this many draws, since it may still occur.
const UNSEEN_DRAWS: f64 = 0.5;

/// All draws of one cell.
pub(crate) struct CellDraws {
    kind: ColumnType,
    /// Rising. It is empty if a rule keeps the cell missing in most draws.
    values: Vec<f64>,
}

impl CellDraws {
    pub fn new(spec: &Spec, column: usize, draws: impl ExactSizeIterator<Item = f64>) -> Self {
        let count = draws.len();
        let mut values: Vec<f64> = draws.filter(|value| !value.is_nan()).collect();
        if 2 * values.len() < count {
            values.clear();
        }
        values.sort_unstable_by(f64::total_cmp);
        let own = spec.codec.schema().kind(column);
        Self { kind: if spec.kind().is_discrete() { ColumnType::Category } else { own }, values }
    }

    /// The mean of a number, the median of a date, and the commonest of anything else.
    pub fn best(&self) -> f64 {
        let values = &self.values;
        match self.kind {
            _ if values.is_empty() => f64::NAN,
            ColumnType::Date => values[values.len() / 2],
            ColumnType::Number | ColumnType::Integer => {
                rounded_like(values.iter().sum::<f64>() / values.len() as f64, values)
            }
            _ => {
                values.chunk_by(f64::eq).max_by_key(|run| run.len()).map_or(f64::NAN, |run| run[0])
            }
        }
    }

    /// The value below which this `share` of the draws lies. Words have no order, and get the commonest.
    pub fn quantile(&self, share: f64) -> f64 {
        let Some(last) = self.values.len().checked_sub(1) else { return f64::NAN };
        let place = (share * self.values.len() as f64 - 0.5).clamp(0.0, last as f64);
        let [below, above] = [place.floor(), place.ceil()].map(|place| self.values[place as usize]);
        match self.kind {
            ColumnType::Number => {
                rounded_like(below + place.fract() * (above - below), &self.values)
            }
            // Outwards, so that an interval is never too narrow.
            ColumnType::Integer | ColumnType::Date => {
                if share < 0.5 {
                    below
                } else {
                    above
                }
            }
            _ => self.best(),
        }
    }

    /// The probability of each of the `levels`, to four decimals.
    fn probabilities(&self, levels: &[f64]) -> impl Iterator<Item = f64> {
        let total = self.values.len() as f64 + UNSEEN_DRAWS;
        levels.iter().map(move |&level| {
            let count = self.values.iter().filter(|&&value| value == level).count() as f64;
            let share = (count + UNSEEN_DRAWS / levels.len() as f64) / total;
            if self.values.is_empty() { f64::NAN } else { (share * 1e4).round() / 1e4 }
        })
    }
}

/// The probability of each value of some categories, in each row of a table.
pub(crate) struct Chances(BTreeMap<usize, Category>);

struct Category {
    levels: Vec<f64>,
    /// For each level, its name and a number for each row.
    columns: Vec<(String, Vec<f64>)>,
}

impl Chances {
    /// For the categories of `table` that have any of the `gaps`. A cell that has a value is certain of it.
    pub fn new(spec: &Spec, table: &Table, gaps: Option<&[(usize, usize)]>) -> Result<Self> {
        let schema = spec.codec.schema();
        let mut all = BTreeMap::new();
        let mut count = 0;
        for &(_, column) in gaps.unwrap_or_default() {
            if all.contains_key(&column) {
                continue;
            }
            let levels = spec.codec.levels(column).unwrap_or_default();
            count += levels.len();
            check_memory(
                "the probabilities",
                16.0 * (count * table.count()) as f64,
                "fill fewer rows at a time",
            )?;
            let of_level = |&level: &f64| {
                let name = format!("{}={}", schema.label(column), schema.cell(column, level));
                (name, table.column(column).map(|value| f64::from(value == level)).collect())
            };
            all.insert(column, Category { columns: levels.iter().map(of_level).collect(), levels });
        }
        ensure!(
            gaps.is_none() || count > 0,
            "`probabilities` cannot apply: no missing cell is a category; `quantiles` describes numbers"
        );
        Ok(Self(all))
    }

    pub fn set(&mut self, row: usize, column: usize, draws: &CellDraws) {
        if let Some(Category { levels, columns }) = self.0.get_mut(&column) {
            columns
                .iter_mut()
                .zip(draws.probabilities(levels))
                .for_each(|((_, own), chance)| own[row] = chance);
        }
    }

    pub fn into_columns(self) -> Vec<(String, Extra)> {
        let columns = self.0.into_values().flat_map(|category| category.columns);
        columns.map(|(name, numbers)| (name, Extra::Numbers(numbers))).collect()
    }
}

/// Single guesses for the `gaps` of `row` may break a rule together. They then become the one of the
/// `draws`, which are whole rows, that is nearest to them.
pub(crate) fn keep_rules(codec: &Codec, row: &mut [f64], gaps: &[usize], draws: &[&[f64]]) {
    let broken = |row: &[f64]| codec.rules().iter().filter(|rule| rule.is_broken_by(row)).count();
    let as_guessed = broken(row);
    if as_guessed == 0 {
        return;
    }
    let miss = |draw: &[f64], at: usize| {
        let is_same = draw[at].total_cmp(&row[at]).is_eq();
        if is_same { 0.0 } else { (draw[at] - row[at]).abs().min(f64::MAX) }
    };
    // A draw is as far from the guesses as there are nearer draws in each cell.
    let distance = |draw: &[f64]| {
        let nearer =
            |&at: &usize| draws.iter().filter(|other| miss(other, at) < miss(draw, at)).count();
        gaps.iter().map(nearer).sum::<usize>()
    };
    let nearest = draws.iter().min_by_key(|draw| (broken(draw), distance(draw)));
    if let Some(draw) = nearest.filter(|draw| broken(draw) < as_guessed) {
        gaps.iter().for_each(|&at| row[at] = draw[at]);
    }
}
