//! The rows in which rules are sought, and what they show of each column.

use fm_core::Key;
use fm_kernels::parallel;

use super::expr::{Cells, Expr};
use crate::profile::rounding::Rounding;
use crate::profile::tally::{Entry, Tally, mixed};
use crate::{ColumnType, Entities, Schema, Table};

/// One entity in so many is kept from the search, so that its rows can refute what was found.
const HELD_OUT: u64 = 5;
/// The most rows and cells that are searched. Even the widest table has 2,000 rows.
const MAX_ROWS: usize = 20_000;
const MAX_CELLS: usize = 4_000_000;

/// Rows, column by column.
pub type Columns = Vec<Vec<f64>>;

impl Cells for (&Columns, usize) {
    #[inline]
    fn value(&self, column: usize) -> f64 {
        self.0[column][self.1]
    }
}

pub struct Facts {
    /// Whether it varies, and is no placeholder.
    pub is_used: bool,
    /// Whether it holds categories or a few numbers.
    pub has_levels: bool,
    pub grid: Rounding,
    pub distinct: usize,
    /// The values that several entities have, rising.
    pub shared: Vec<Entry>,
}

pub struct Sample<'a> {
    pub table: &'a Table,
    /// Without the categories that only one entity has.
    pub schema: &'a Schema,
    /// In random order.
    pub columns: Columns,
    pub entities: Entities,
    pub facts: Vec<Facts>,
}

impl<'a> Sample<'a> {
    pub fn new(table: &'a Table, schema: &'a Schema) -> Self {
        let is_searched = |&row: &usize| {
            row == 0 || !mixed(u64::from(table.entities().of(row)) + 1).is_multiple_of(HELD_OUT)
        };
        let most = MAX_ROWS.min(MAX_CELLS / schema.dim()).min(table.count());
        let drawn =
            rand::seq::index::sample(&mut Key::new(0).purpose("rules").rng(), table.count(), most);
        let rows: Vec<usize> = drawn.into_iter().filter(is_searched).collect();
        let entities = table.entities().among(&rows);
        let read = |column: usize| {
            let view = table.view(column);
            let values: Vec<f64> = rows.iter().map(|&row| view.get(row)).collect();
            let tally = Tally::owned(values.iter().copied(), &entities);
            let words = schema.categories.get(&column);
            let is_named = |entry: &&Entry| {
                words.is_none_or(|words| {
                    words.get(entry.value as usize).is_some_and(|word| !word.is_empty())
                })
            };
            let kind = schema.kind(column);
            let facts = Facts {
                is_used: tally.entries.len() > 1 && !kind.is_placeholder(),
                has_levels: words.is_some() || tally.is_few() && kind != ColumnType::Date,
                grid: Rounding::of(tally.values()),
                distinct: tally.entries.len(),
                shared: tally
                    .entries
                    .iter()
                    .filter(|entry| entry.is_shared())
                    .filter(is_named)
                    .copied()
                    .collect(),
            };
            (values, facts)
        };
        let (columns, facts) =
            parallel::map(parallel::threads(), 0..schema.dim(), read).into_iter().unzip();
        Self { table, schema, columns, entities, facts }
    }

    pub fn rows(&self) -> usize {
        self.columns[0].len()
    }

    /// The value of `expr` in each of the first so many `rows`.
    pub fn values(&self, expr: &Expr, rows: usize) -> Vec<f64> {
        (0..self.rows().min(rows)).map(|row| expr.value(&(&self.columns, row))).collect()
    }

    /// The columns that vary.
    pub fn used(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.facts.len()).filter(|&column| self.facts[column].is_used)
    }

    /// Those of numbers or dates.
    pub fn quantities(&self) -> impl Iterator<Item = usize> + Clone {
        self.used().filter(|column| !self.schema.categories.contains_key(column))
    }

    pub fn is_date(&self, column: usize) -> bool {
        self.schema.kind(column) == ColumnType::Date
    }

    /// The value that the most rows share, and their share of all rows.
    pub fn commonest(&self, column: usize) -> Option<(f64, f64)> {
        let entry = self.facts[column].shared.iter().max_by_key(|entry| entry.rows)?;
        Some((entry.value, f64::from(entry.rows) / self.rows() as f64))
    }
}

/// The count, mean and variance of some values, without their NaNs.
#[derive(Clone, Copy)]
pub struct Spread {
    pub count: f64,
    pub mean: f64,
    pub variance: f64,
}

impl Spread {
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values = values.filter(|value| !value.is_nan()).peekable();
        // Dates are large and close together, so their squares would lose the variance.
        let origin = values.peek().copied().unwrap_or(0.0);
        let (count, sum, squares) = values.fold((0.0, 0.0, 0.0), |(count, sum, squares), value| {
            (count + 1.0, sum + (value - origin), squares + (value - origin).powi(2))
        });
        Self {
            count,
            mean: origin + sum / count,
            variance: squares / count - (sum / count).powi(2),
        }
    }
}
