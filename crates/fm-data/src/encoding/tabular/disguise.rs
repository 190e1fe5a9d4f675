//! Numbers that may be stored in place of a table's own.

use fm_core::Rng;

use super::quantiles::Quantiles;
use crate::Table;
use crate::profile::tally::Tally;

/// Replaces each value of some columns that only one entity has by a random one near it.
pub struct Disguise(Vec<(usize, Tally, Quantiles)>);

impl Disguise {
    /// For these `columns` of numbers or dates, which have values.
    pub fn new(table: &Table, columns: impl IntoIterator<Item = usize>) -> Self {
        let fit = |column| {
            let tally = Tally::of_column(table, column);
            let map = Quantiles::fit(&tally);
            (column, tally.shared(), map)
        };
        Self(columns.into_iter().map(fit).collect())
    }

    /// Disguises a `row` of the table.
    pub fn apply(&self, row: &mut [f64], rng: &mut Rng) {
        for (column, shared, map) in &self.0 {
            let value = &mut row[*column];
            if shared.entries.binary_search_by(|entry| entry.value.total_cmp(value)).is_err() {
                *value = map.redraw(*value, rng);
            }
        }
    }
}
