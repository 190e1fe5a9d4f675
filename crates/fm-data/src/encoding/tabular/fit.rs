//! Fitting the codes to a table.

use fm_core::{Key, Result, ensure};
use fm_kernels::parallel;

use super::column::ColumnEncoding;
use super::index::LazyIndex;
use super::levels::Levels;
use super::missing::MissingGroup;
use super::similar::Centroids;
use super::timeline::Timeline;
use super::{Purpose, Tabular, ties};
use crate::encoding::Encoding;
use crate::limits::{MAX_CATEGORIES, MAX_DATES, MAX_TABLE_COLUMNS};
use crate::rules::calendar::{DAY, Part, has_days};
use crate::rules::derive::{Derivation, Latent, Plan};
use crate::rules::expr::Expr;
use crate::rules::find::Search;
use crate::rules::sample::Sample;
use crate::{ColumnType, Rule, RuleOptions, Schema, Table};

/// Dates get a weekday of their own if they span so many days, and so many rows can show its effect.
const MIN_WEEKDAY_SPAN: f64 = 14.0;
const MIN_WEEKDAY_ROWS: usize = 500;
/// The one-hot slots that all categories share, and the range of those that one of them may have.
const SLOTS: usize = 400;
const MIN_SLOTS: usize = 20;
const MAX_SLOTS: usize = 100;
/// The slots of a category whose values must share them.
const SHARED_SLOTS: usize = 64;
/// A set slot stands this far from the others, so that categories are decided before fine detail.
const ONE_HOT_SCALE: f32 = 2.0;
/// The rows that decide which values share a slot, and the most cells in them.
const SIMILARITY_ROWS: usize = 200_000;
const SIMILARITY_CELLS: usize = 10_000_000;
/// Beyond so many cells, only as many rows are read as give each value so many on average.
const CHEAP_CELLS: usize = 1_000_000;
const ROWS_PER_VALUE: usize = 100;
/// So many large categories take a pass each, and tell the later ones what is similar. The rest share
/// their passes.
const TELLING: usize = 8;

/// The slots that each of the categories with so many `levels` gets.
pub fn slots(levels: &[usize]) -> Vec<usize> {
    let within = |most: usize| {
        levels.iter().map(move |&count| if count <= most { count } else { most.min(SHARED_SLOTS) })
    };
    let most = (MIN_SLOTS..=MAX_SLOTS).rfind(|&most| within(most).sum::<usize>() <= SLOTS);
    within(most.unwrap_or(MIN_SLOTS)).collect()
}

impl Tabular {
    /// `schema` is the table's own, without its rare categories.
    pub fn fit(table: &Table, schema: &Schema, options: &RuleOptions) -> Result<Self> {
        let dim = table.schema().dim();
        ensure!(
            dim <= MAX_TABLE_COLUMNS,
            "the table has {dim} columns, and the limit is {MAX_TABLE_COLUMNS} unless all are numbers without missing values"
        );
        let field = |column| {
            if schema.conditions.contains(&column) {
                ColumnEncoding::Given
            } else {
                ColumnEncoding::fit(table, column)
            }
        };
        let mut fields = parallel::map(parallel::threads(), 0..dim, field);

        let is_date = |&column: &usize| {
            schema.kind(column) == ColumnType::Date
                && fields[column].numbers() + fields[column].slots() > 0
        };
        let dates: Vec<usize> = (0..dim).filter(is_date).collect();
        ensure!(
            dates.len() <= MAX_DATES,
            "the table has {} columns of dates, and the limit is {MAX_DATES}",
            dates.len()
        );
        let mut timeline = Timeline::fit(table, &dates);

        let sample = Sample::new(table, schema);
        let Search { rules, mut plan, .. } = Search::run(&sample, options)?;
        ties::add(&sample, &mut plan);
        add_weekdays(&sample, &rules, &mut plan, &mut timeline);
        fields.extend(parallel::map(parallel::threads(), &plan.latents, |latent| {
            ColumnEncoding::of_latent(table, latent)
        }));
        let mut hinted = Vec::new();
        for derivation in plan.derivations.iter().filter(|derivation| is_total(table, derivation)) {
            let field = &mut fields[derivation.column];
            if plan
                .reads(derivation.column)
                .is_some_and(|reads| reads.iter().all(|&read| read >= dim))
            {
                *field = ColumnEncoding::Derived;
            } else if field.slots() == 0 {
                hinted.push(derivation.column);
            }
        }
        let order = (0..fields.len())
            .filter(|field| !hinted.contains(field))
            .chain(hinted.iter().copied())
            .collect();

        let has_missings = |&column: &usize| {
            !matches!(fields[column], ColumnEncoding::Given | ColumnEncoding::Constant(None))
                && table.has_missing(column)
        };
        let gaps = MissingGroup::find(table, (0..dim).filter(has_missings));
        let mut tabular = Self {
            one_hot_scale: ONE_HOT_SCALE,
            fields,
            latents: plan.latents,
            order,
            hints: hinted.len(),
            gaps,
            timeline,
            rules,
            derived: plan.derivations,
            index: LazyIndex::default(),
        };
        tabular.share_slots(table);
        tabular.index = LazyIndex::default();
        Ok(tabular)
    }

    /// Lets similar values of the large categories share their slots.
    fn share_slots(&mut self, table: &Table) {
        let levels: Vec<usize> =
            self.fields[..self.columns()].iter().map(ColumnEncoding::slots).collect();
        let mut large = Vec::new();
        for (column, slots) in slots(&levels).into_iter().enumerate() {
            if slots < levels[column]
                && let ColumnEncoding::Levels(levels) =
                    std::mem::replace(&mut self.fields[column], ColumnEncoding::Given)
            {
                large.push((column, slots, levels));
            }
        }
        let (telling, rest) = large.split_at(TELLING.min(large.len()));
        for one in telling {
            self.fields[one.0] = self.grouped(table, std::slice::from_ref(one)).remove(0);
            self.index = LazyIndex::default();
        }
        let most = rest.iter().map(|(.., levels)| levels.counts.len()).max().unwrap_or(1);
        let passes = rest.chunks((MAX_CATEGORIES / most).max(1));
        let fields: Vec<ColumnEncoding> =
            passes.flat_map(|some| self.grouped(table, some)).collect();
        rest.iter().zip(fields).for_each(|(one, field)| self.fields[one.0] = field);
    }

    /// The field of each category, given its column, its slots and its levels.
    fn grouped(&self, table: &Table, categories: &[(usize, usize, Levels)]) -> Vec<ColumnEncoding> {
        let mut row = vec![0.0; self.columns()];
        let mut code = vec![0.0; self.dim(table.schema())];
        let mut rng = Key::new(0).rng();
        let mut all: Vec<_> =
            categories.iter().map(|one| Centroids::new(one.2.counts.len(), code.len())).collect();
        let values = categories.iter().map(|one| one.2.counts.len()).max().unwrap_or(1);
        let enough = (ROWS_PER_VALUE * values).max(CHEAP_CELLS / row.len());
        let rows = enough.min(SIMILARITY_ROWS).min(SIMILARITY_CELLS / row.len());
        for index in (0..table.count()).step_by(table.count().div_ceil(rows)) {
            table.read_row(index, &mut row);
            self.encode(table.schema(), &row, Purpose::Measuring, &mut rng, &mut code);
            for ((column, _, levels), centroids) in categories.iter().zip(&mut all) {
                levels
                    .index(row[*column])
                    .into_iter()
                    .for_each(|level| centroids.add(level, &code));
            }
        }
        parallel::map(
            parallel::threads(),
            categories.iter().zip(all),
            |((_, slots, levels), centroids)| {
                let entries: Vec<(f64, u32)> =
                    levels.values().zip(levels.counts.iter().copied()).collect();
                ColumnEncoding::Levels(Levels::new(&entries, centroids.groups(*slots)))
            },
        )
    }
}

/// Whether the formula has a value in every row that samples can have.
fn is_total(table: &Table, derivation: &Derivation) -> bool {
    let dim = table.schema().dim();
    derivation.formula.nodes().all(|node| match node {
        Expr::Column(field) => *field >= dim || !table.has_missing(*field),
        // Other keys may be new in a sample.
        Expr::Lookup(key, _) => {
            matches!(**key, Expr::Column(column) if table.schema().categories.contains_key(&column))
        }
        Expr::Choose(_) => false,
        _ => true,
    })
}

fn add_weekdays(sample: &Sample<'_>, rules: &[Rule], plan: &mut Plan, timeline: &mut Timeline) {
    for &(column, [low, high], _) in &timeline.dates {
        let part = |part| Expr::part(part, sample.schema, column);
        let is_about = |own: Part| {
            let own_rules = rules.iter().filter(|rule| rule.columns() == [column]);
            own_rules.flat_map(|rule| rule.test.nodes()).any(|node| *node == part(own))
        };
        let is_monthly = is_about(Part::Day) || is_about(Part::DaysToMonthEnd);
        let is_worth_it = is_about(Part::Weekday)
            || sample.table.count() >= MIN_WEEKDAY_ROWS && high - low >= MIN_WEEKDAY_SPAN * DAY;
        let is_drawn = has_days(sample.schema, column) && plan.reads(column).is_none();
        if is_drawn && is_worth_it && !is_monthly {
            timeline.weekdays.push((column, sample.columns.len() + plan.latents.len()));
            plan.add_latent(Latent::Class(part(Part::Weekday)));
        }
    }
}
