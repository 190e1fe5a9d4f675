//! A rising map from a column's numbers to a standard normal code.

use std::f64::consts::SQRT_2;

use fm_core::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc_inv;

use super::grid::Grid;
use super::tally::Tally;

/// The most values of a column that are kept exactly, each with its own share.
const MAX_MASSES: usize = 1024;
/// A mass with less than this share is too narrow for the normal density to bend over it.
const NARROW: f64 = 0.01;
const MIN_SPAN_ROWS: usize = 3;

/// `(low, high, share, code, step)`: the values from `low` to `high`, the share of rows and the code
/// at its upper end, and the units of the grid that new values are rounded to. If both ends are the
/// same, it is a point mass, and its rows are spread over its codes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Bin(f64, f64, f64, f32, u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantiles {
    /// The least and the greatest value.
    pub range: [f64; 2],
    pub grid: Grid,
    /// Whether there are no point masses, so that the column has a density.
    pub is_smooth: bool,
    first_code: f32,
    bins: Vec<Bin>,
}

pub fn probit(share: f64) -> f32 {
    (-SQRT_2 * erfc_inv(2.0 * share.clamp(1e-9, 1.0 - 1e-9))) as f32
}

impl Quantiles {
    /// `tally` is not empty.
    pub fn fit(tally: &Tally) -> Self {
        let (entries, rows, grid) = (&tally.entries, tally.rows as f64, Grid::of(tally.values()));
        let is_smooth = entries.len() > 1 && tally.is_smooth(grid);
        let mut counts: Vec<u32> =
            entries.iter().map(|&(_, count)| count).filter(|&count| count > 1).collect();
        counts.sort_unstable_by(|a, b| b.cmp(a));
        let rare =
            if entries.len() == 1 { 0 } else { counts.get(MAX_MASSES).copied().unwrap_or(1) };
        let is_mass = |index: usize| !is_smooth && entries[index].1 > rare;

        let (range, edge) = ([entries[0].0, entries[entries.len() - 1].0], 0.5 / (rows + 1.0));
        let code_at = |seen: usize| probit((seen as f64 / rows).clamp(edge, 1.0 - edge));
        let border = |index: usize| match index {
            0 => range[0] - grid.step() / 2.0,
            _ if index == entries.len() => range[1] + grid.step() / 2.0,
            _ => entries[index - 1].0.midpoint(entries[index].0),
        };
        // Spans are even in the code, so the tails are as finely drawn as the middle.
        let (width, mut bins) = ((2.0 / rows.cbrt()) as f32, Vec::<Bin>::new());
        let (mut first, mut seen_before, mut seen) = (0, 0, 0);
        let mut closes_at = share_of(code_at(0) + width) * rows;
        for (index, &(value, count)) in entries.iter().enumerate() {
            seen += count as usize;
            let is_full = seen as f64 >= closes_at
                && seen - seen_before >= MIN_SPAN_ROWS
                && tally.rows - seen >= MIN_SPAN_ROWS;
            if !(is_full || index + 1 == entries.len() || is_mass(index) || is_mass(index + 1)) {
                continue;
            }
            let members = entries[first..=index].iter().map(|&(value, _)| value);
            let (low, high) =
                if is_mass(index) { (value, value) } else { (border(first), border(index + 1)) };
            let step = if is_smooth { grid } else { grid.coarsened(members) };
            bins.push(Bin(low, high, seen as f64 / rows, code_at(seen), step.units));
            (first, seen_before, closes_at) =
                (index + 1, seen, share_of(code_at(seen) + width) * rows);
        }
        Self { range, grid, is_smooth, first_code: code_at(0), bins }
    }

    /// The share and the code at the lower end of a bin.
    fn start(&self, index: usize) -> (f64, f32) {
        index
            .checked_sub(1)
            .map_or((0.0, self.first_code), |before| (self.bins[before].2, self.bins[before].3))
    }

    /// With `rng`, a draw from the codes that stand for `value`; else their middle.
    #[inline]
    pub fn encode(&self, value: f64, rng: Option<&mut Rng>) -> f32 {
        let index = self.bins.partition_point(|bin| bin.1 < value).min(self.bins.len() - 1);
        let (Bin(low, high, share, code, units), (first_share, first_code)) =
            (self.bins[index], self.start(index));
        let luck: f64 = rng.map_or(0.5, |rng| rng.random());
        let along = if low < high {
            let along =
                (value + (luck - 0.5) * Grid { units, ..self.grid }.step() - low) / (high - low);
            if (self.range[0]..=self.range[1]).contains(&value) {
                along.clamp(0.0, 1.0)
            } else {
                along
            }
        } else if share - first_share < NARROW {
            luck
        } else {
            return probit(first_share + luck * (share - first_share));
        };
        first_code + (along * f64::from(code - first_code)) as f32
    }

    /// The bin that holds `code`, and the code at its lower end.
    fn locate(&self, code: f32) -> (Bin, f32) {
        let index = self.bins.partition_point(|bin| bin.3 < code).min(self.bins.len() - 1);
        (self.bins[index], self.start(index).1)
    }

    pub fn decode(&self, code: f32) -> f64 {
        let (Bin(low, high, _, last, units), first) = self.locate(code);
        if low == high {
            return low;
        }
        let value = low + f64::from((code - first) / (last - first)) * (high - low);
        Grid { units, ..self.grid }.round(value).clamp(self.range[0], self.range[1])
    }

    /// The logarithm of the code's slope in the value, at `code`.
    pub fn log_slope(&self, code: f32) -> f64 {
        let (Bin(low, high, _, last, _), first) = self.locate(code);
        (f64::from(last - first) / (high - low)).ln()
    }
}

/// The standard normal distribution function.
pub fn share_of(code: f32) -> f64 {
    0.5 * statrs::function::erf::erfc(-f64::from(code) / SQRT_2)
}
