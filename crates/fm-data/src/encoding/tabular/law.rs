//! Familiar distributions. Where one fits a column, its codes follow that and not the noise in the column's
//! quantiles, so a linear relation between normal columns stays linear.

use super::quantiles::{probit, share_of};
use crate::profile::tally::Tally;

/// With fewer entities, a test would pass nearly any column.
const MIN_OWNERS: usize = 200;
/// Anderson and Darling's statistic exceeds these for 1% of the samples from a uniform distribution, and
/// from a normal one whose mean and deviation are estimated.
const UNIFORM_LIMIT: f64 = 3.88;
const NORMAL_LIMIT: f64 = 1.04;
const MAX_CODE: f32 = 5.0;

/// A normal or a uniform distribution of the values, or of their logarithms.
#[derive(Clone, Copy)]
pub struct Law {
    is_uniform: bool,
    scale: fn(f64) -> f64,
    /// The mean and the deviation, or the lower end and the width.
    place: [f64; 2],
}

impl Law {
    /// The one that fits `tally`, if any does. Its values start at `low`, and each of the `knots` is a value
    /// with the share of the rows up to it.
    pub fn fitting(tally: &Tally, low: f64, knots: &[[f64; 2]]) -> Option<Self> {
        let &[high, _] = knots.last().filter(|_| tally.owners >= MIN_OWNERS)?;
        let scales: [fn(f64) -> f64; 2] = [|value| value, f64::ln];
        let mut laws = scales.into_iter().flat_map(|scale| {
            let width = scale(high) - scale(low);
            let margin = 0.5 * width / tally.rows as f64;
            let uniform = [scale(low) - margin, width + 2.0 * margin];
            [
                Self { is_uniform: false, scale, place: tally.mean_and_deviation(scale) },
                Self { is_uniform: true, scale, place: uniform },
            ]
        });
        laws.find(|law| {
            let term = |[[_, before], [value, share]]: &[[f64; 2]; 2]| {
                let own = share_of(law.code(*value));
                (share - before) * (share - own).powi(2) / (own * (1.0 - own))
            };
            let statistic = tally.owners as f64 * knots.array_windows().map(term).sum::<f64>();
            law.place.iter().all(|number| number.is_finite())
                && [low, high].iter().all(|&end| law.code(end).abs() < MAX_CODE)
                && statistic < if law.is_uniform { UNIFORM_LIMIT } else { NORMAL_LIMIT }
        })
    }

    pub fn code(self, value: f64) -> f32 {
        let along = ((self.scale)(value) - self.place[0]) / self.place[1];
        if self.is_uniform { probit(along) } else { along as f32 }
    }
}
