//! One column of numbers, scaled by a mean and a deviation.

use serde::{Deserialize, Serialize};

use crate::statistics::Statistics;
use crate::tabular::grid::POWERS_OF_TEN;

/// A network's `f32` output resolves about this many decimals of a standard deviation.
const DIGITS: i32 = 7;
/// A column that spans no more whole numbers than this is a code or a small count.
const FEW_LEVELS: f64 = 20.0;

/// `value = center + scale * code`. A scale of 0 marks a constant or a condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub center: f64,
    pub scale: f64,
    /// Decoded values are rounded to this many decimals: none for whole numbers.
    decimals: i32,
    /// For a column of whole numbers, how many lie within its range.
    levels: Option<f64>,
    /// The bounds of decoded values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
}

impl Scale {
    pub fn new(stats: Statistics, center: f64, scale: f64) -> Self {
        let decimals = if stats.is_whole || scale == 0.0 {
            0
        } else {
            (DIGITS - scale.log10().ceil() as i32).max(0)
        };
        Self {
            center,
            scale,
            decimals,
            levels: stats.is_whole.then_some(stats.high - stats.low + 1.0),
            range: None,
        }
    }

    /// Keeps decoded values within the data's range and its `decimals`.
    pub fn bounded(self, stats: Statistics, decimals: Option<usize>) -> Self {
        let decimals = decimals.map_or(self.decimals, |most| self.decimals.min(most as i32));
        Self { decimals, range: Some([stats.low, stats.high]), ..self }
    }

    pub fn has_few_levels(&self) -> bool {
        self.levels.is_some_and(|levels| levels <= FEW_LEVELS)
    }

    /// Whether a value stands for the whole unit that rounds to it. Columns of few levels stay sharp,
    /// or samples would confuse them.
    pub fn is_spread(&self) -> bool {
        self.levels.is_some() && !self.has_few_levels()
    }

    pub fn decode(&self, code: f32) -> f64 {
        self.round(self.center + self.scale * f64::from(code))
    }

    pub fn round(&self, value: f64) -> f64 {
        let value = POWERS_OF_TEN
            .get(self.decimals as usize)
            .map_or(value, |unit| (value * unit).round() / unit + 0.0);
        self.range.map_or(value, |[low, high]| value.clamp(low, high))
    }
}
