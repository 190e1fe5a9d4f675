//! Categories that another one decides, as a city decides its country.

use serde::{Deserialize, Serialize};

use super::field::Field;
use crate::Table;

/// Links are sought among this many categories.
const MAX_COLUMNS: usize = 128;
/// A link counts only if chance would have broken it in this many rows.
const MIN_EVIDENCE: f64 = 20.0;

/// In every row that has both, the level in column `from` decides the value in column `to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    /// That value for each level, if they ever met.
    values: Vec<Option<f64>>,
}

impl Link {
    /// Those from the finest category first, so that following them in order keeps them all.
    pub fn find(table: &Table, fields: &[Field]) -> Vec<Self> {
        let mut columns: Vec<_> = fields
            .iter()
            .enumerate()
            .filter_map(|(column, field)| Some((column, field.levels()?)))
            .take(MAX_COLUMNS)
            .collect();
        columns.sort_by_key(|(_, levels)| std::cmp::Reverse(levels.values().len()));
        let mut links = Vec::new();
        for (&(from, causes), &(to, effects)) in columns
            .iter()
            .flat_map(|a| columns.iter().map(move |b| (a, b)))
            .filter(|(a, b)| a.0 != b.0)
        {
            let (mut values, mut repeats) =
                (vec![None; causes.values().len()], vec![0.0; effects.values().len()]);
            let mut pairs = table
                .column(from)
                .zip(table.column(to))
                .filter_map(|(a, b)| Some((causes.index(a)?, effects.index(b)?, b)));
            let holds = pairs.all(|(cause, effect, value)| {
                repeats[effect] += f64::from(values[cause].is_some());
                *values[cause].get_or_insert(value) == value
            });
            let total: f64 = repeats.iter().sum();
            if holds
                && repeats.iter().map(|count| count * (1.0 - count / total)).sum::<f64>()
                    >= MIN_EVIDENCE
            {
                links.push(Self { from, to, values });
            }
        }
        links
    }

    /// The value that `row` must have in column `to`, if the link says.
    pub fn value(&self, fields: &[Field], row: &[f64]) -> Option<f64> {
        self.values[fields[self.from].levels()?.index(row[self.from])?]
    }
}
