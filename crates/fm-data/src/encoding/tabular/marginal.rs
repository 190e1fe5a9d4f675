//! The distribution of one column of continuous numbers by itself.

use serde::{Deserialize, Serialize};

use super::quantiles::Quantiles;
use crate::Table;
use crate::profile::tally::Tally;

/// A rising map from a column's range to a standard normal code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Marginal(Quantiles);

impl Marginal {
    /// `None` unless the column has a density.
    pub fn fit(table: &Table, column: usize) -> Option<Self> {
        let tally = Tally::of_column(table, column);
        let has_density = table.schema().kind(column).is_numeric()
            && !table.has_missing(column)
            && !tally.is_few();
        has_density.then(|| Quantiles::fit(&tally)).filter(|map| map.is_smooth).map(Self)
    }

    /// The code of `value`, and the logarithm of its slope there; `None` outside the range.
    pub fn code(&self, value: f64) -> Option<(f32, f64)> {
        let [low, high] = self.0.range;
        let code = (low..=high).contains(&value).then(|| self.0.encode(value, 0.5))?;
        Some((code, self.0.log_slope(code)))
    }

    /// The nearest value that a sample can have.
    pub fn nearest(&self, value: f64) -> f64 {
        self.0.grid.round(value).clamp(self.0.range[0], self.0.range[1])
    }
}
