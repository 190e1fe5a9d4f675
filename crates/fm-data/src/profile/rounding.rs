//! The steps in which a column's values come: cents, 25 grams, whole days.

use serde::{Deserialize, Serialize};

/// Only these give short decimals when a whole number is divided by them.
pub const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];
/// Whole numbers up to this survive a product with a power of ten and its rounding.
const MAX_UNITS: f64 = 2e15;
/// Whole numbers up to this fit the units of a grid.
const MAX_WHOLE: f64 = 1e19;

/// The multiples of `units / 10^decimals`; all numbers if `units` is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rounding {
    pub units: u64,
    pub decimals: usize,
}

impl Rounding {
    /// The coarsest grid that holds `values`.
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let Some(decimals) = decimals_of(values.clone()) else { return Self::default() };
        let mut units = 0;
        for value in values {
            match (value * POWERS_OF_TEN[decimals]).round().abs() {
                MAX_UNITS.. if decimals > 0 => return Self::default(),
                MAX_WHOLE.. => units = 1,
                _ if units == 1 => {}
                whole => units = gcd(units, whole as u64),
            }
        }
        Self { units, decimals }
    }

    pub fn step(self) -> f64 {
        self.units as f64 / POWERS_OF_TEN[self.decimals]
    }

    pub fn round(self, value: f64) -> f64 {
        self.snap(value, f64::round)
    }

    /// The point of the grid that `choose` picks, given `value` in steps.
    pub fn snap(self, value: f64, choose: impl Fn(f64) -> f64) -> f64 {
        if self.units == 0 {
            return value;
        }
        let units = self.units as f64;
        let power = POWERS_OF_TEN[self.decimals];
        choose(value * power / units) * units / power + 0.0
    }

    /// This grid, made ten times as coarse as often as it still holds `values`.
    pub fn coarsened(self, values: impl Iterator<Item = f64> + Clone) -> Self {
        let coarser = |grid: &Self| Some(Self { units: grid.units.checked_mul(10)?, ..*grid });
        let holds = |grid: &Self| {
            grid.step() < 1e15
                && values.clone().all(|value| value != 0.0 && grid.round(value) == value)
        };
        std::iter::successors(Some(self), coarser).take(16).take_while(holds).last().unwrap_or(self)
    }
}

/// The fewest decimals that spell all of `values`, unless they need every digit of a float.
pub fn decimals_of(values: impl Iterator<Item = f64>) -> Option<usize> {
    let mut decimals = 0;
    for value in values {
        while (value * POWERS_OF_TEN.get(decimals)?).round() / POWERS_OF_TEN[decimals] != value {
            decimals += 1;
        }
    }
    Some(decimals)
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// `value` with no more decimals than `others` need.
pub fn rounded_like(value: f64, others: &[f64]) -> f64 {
    let grid = Rounding::of(others.iter().copied());
    Rounding { units: grid.units.min(1), ..grid }.round(value)
}
