//! Known values that lie outside the training data, where the model can only guess.

use fm_core::text::counted;
use fm_data::Table;

use super::given::Fixed;
use crate::{Given, Spec};

impl Spec {
    /// A remark on the rows of `table`, which has the model's columns, that have a number or a date outside
    /// its column's range in training; `None` if no row has.
    pub fn remark_on_rows(&self, table: &Table) -> Option<String> {
        let table = table.aligned_to(self.codec.schema()).ok()?;
        self.outside(&table, &(0..table.schema().dim()).collect::<Vec<_>>(), true)
    }

    /// The same for the cells that samples are `given`.
    pub fn remark_on_given(&self, given: &Given) -> Option<String> {
        let count = if let Given::Rows(table) = given { table.count() } else { 1 };
        let fixed = Fixed::of(given, self, count, 0).ok()??;
        self.outside(&fixed.cells, &fixed.positions, !fixed.is_shared)
    }

    /// The columns of `cells` are the model's at `positions`.
    fn outside(&self, cells: &Table, positions: &[usize], has_rows: bool) -> Option<String> {
        let limits = positions.iter().map(|&position| self.codec.limits(position));
        let limited: Vec<_> =
            limits.enumerate().filter_map(|(column, ends)| Some((column, ends?))).collect();
        let mut found = (0..cells.count()).filter_map(|row| {
            let is_outside = |(column, [low, high]): &&(usize, [f64; 2])| {
                let value = cells.get(row, *column);
                value < *low || value > *high
            };
            Some((row, *limited.iter().find(is_outside)?))
        });
        let (row, (column, ends)) = found.next()?;
        let schema = self.codec.schema();
        let [value, low, high] = [cells.get(row, column), ends[0], ends[1]]
            .map(|value| schema.cell(positions[column], value));
        let name = schema.label(positions[column]);
        let cause = format!(
            "'{}' is {value}, and ran from about {low} to {high} in training",
            name.escape_debug()
        );
        Some(if has_rows {
            let rows = counted(1 + found.count(), "row");
            format!(
                "outside the training data, so do not trust the results: {rows}; in row {}, {cause}",
                row + 1
            )
        } else {
            format!("outside the training data, so do not trust the samples: {cause}")
        })
    }
}
