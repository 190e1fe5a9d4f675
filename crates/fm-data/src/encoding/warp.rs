//! A smooth map that pulls in the long tails of a condition, which would else squeeze most values together.

use serde::{Deserialize, Serialize};

use super::tabular::probit;
use crate::profile::tally::Tally;

/// The quantiles that a map is judged on.
const POINTS: usize = 500;
/// A column is left as it is unless a line leaves this share of the variance of its normal scores
/// unexplained, and the map at most half as much.
const MIN_MISFIT: f64 = 0.1;
/// The widths that are tried, as powers of a half of the deviation.
const HALVINGS: i32 = 24;

/// `asinh((value - center) / width)`: linear within `width` of `center`, and logarithmic beyond.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warp {
    center: f64,
    width: f64,
}

impl Warp {
    /// The one that makes `tally` most nearly normal; `None` if it needs none.
    pub fn fit(tally: &Tally) -> Option<Self> {
        let points = normal_scores(tally);
        let [_, deviation] = tally.mean_and_deviation(|value| value);
        let linear = misfit(&points, |value| value / deviation);
        let unit = deviation.log2().round().exp2();
        let warps = (0..HALVINGS).flat_map(|power| {
            let width = unit * 0.5f64.powi(power);
            // Round numbers, since a quantile is some entity's own value.
            let at = |point: usize| (points[point][0] / width).round() * width;
            [0, points.len() / 2, points.len() - 1].map(|point| Self { center: at(point), width })
        });
        let judged = warps.map(|warp| (warp, misfit(&points, |value| warp.apply(value))));
        // Of those that do about as well, the widest is the gentlest.
        let (warp, left) =
            judged.reduce(|best, new| if new.1 < 0.9 * best.1 { new } else { best })?;
        (linear > MIN_MISFIT && left < linear / 2.0).then_some(warp)
    }

    pub fn apply(self, value: f64) -> f64 {
        ((value - self.center) / self.width).asinh()
    }

    pub fn undo(self, warped: f64) -> f64 {
        self.center + self.width * warped.sinh()
    }
}

/// Evenly spaced quantiles, each with the normal score of its value.
fn normal_scores(tally: &Tally) -> Vec<[f64; 2]> {
    let mut points = Vec::with_capacity(POINTS);
    let mut seen = 0.0;
    for entry in &tally.entries {
        let share = f64::from(entry.rows) / tally.rows as f64;
        seen += share;
        while (points.len() as f64 + 0.5) < seen * POINTS as f64 {
            points.push([entry.value, probit(seen - share / 2.0).into()]);
        }
    }
    points
}

/// The share of the scores' variance that no line through the mapped values explains.
fn misfit(points: &[[f64; 2]], map: impl Fn(f64) -> f64) -> f64 {
    let mapped: Vec<[f64; 2]> = points.iter().map(|&[value, score]| [map(value), score]).collect();
    let means = [0, 1]
        .map(|side| mapped.iter().map(|point| point[side]).sum::<f64>() / points.len() as f64);
    let sum = |a: usize, b: usize| {
        mapped.iter().map(|point| (point[a] - means[a]) * (point[b] - means[b])).sum::<f64>()
    };
    1.0 - sum(0, 1).powi(2) / (sum(0, 0) * sum(1, 1))
}
