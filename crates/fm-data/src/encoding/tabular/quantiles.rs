//! A rising map from a column's numbers to a standard normal code.

use std::f64::consts::SQRT_2;

use fm_core::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc_inv;

use super::bounds::{Bounds, borders, is_gap_before};
use super::law::Law;
use crate::profile::rounding::Rounding;
use crate::profile::tally::Tally;

/// The most values of a column that are kept exactly, each with its own share.
const MAX_MASSES: usize = 1024;
/// A mass with less than this share is too narrow for the normal density to bend over it.
const NARROW: f64 = 0.01;
/// A span has at least so many entities' values, unless a mass or a wide gap ends it.
const MIN_SPAN_OWNERS: usize = 3;
/// The codes of a wide gap in a smooth column, which so keeps a density that is low but not zero.
const GAP_CODES: f32 = 1e-5;

/// The values from `low` to `high`. If both are the same, it is a point mass, and its rows are spread
/// over its codes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredBin", into = "StoredBin")]
struct Bin {
    low: f64,
    high: f64,
    /// The share of the rows up to `high`, and the code there.
    share: f64,
    code: f32,
    /// The [`Rounding::units`] of new values.
    units: u64,
}

/// A spec has thousands of bins, so it leaves out the names of their fields.
type StoredBin = (f64, f64, f64, f32, u64);

impl From<StoredBin> for Bin {
    fn from((low, high, share, code, units): StoredBin) -> Self {
        Self { low, high, share, code, units }
    }
}

impl From<Bin> for StoredBin {
    fn from(bin: Bin) -> Self {
        (bin.low, bin.high, bin.share, bin.code, bin.units)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantiles {
    /// The least and the greatest value of a sample.
    pub range: [f64; 2],
    /// Bounds on the real values, if they are others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<[f64; 2]>,
    pub grid: Rounding,
    /// Whether there are no point masses, so that the column has a density.
    pub is_smooth: bool,
    first_code: f32,
    bins: Vec<Bin>,
}

/// The standard normal value below which this `share` lies.
pub fn probit(share: f64) -> f32 {
    (-SQRT_2 * erfc_inv(2.0 * share.clamp(1e-9, 1.0 - 1e-9))) as f32
}

impl Quantiles {
    /// `tally` is not empty.
    pub fn fit(tally: &Tally) -> Self {
        let grid = Rounding::of(tally.values());
        let is_smooth = tally.entries.len() > 1 && tally.is_smooth(grid);
        let bounds = Bounds::of(tally, grid);
        let Tally { entries, rows, owners, .. } = bounds.clamp(tally);
        let mut shared: Vec<u32> =
            entries.iter().filter(|entry| entry.is_shared()).map(|entry| entry.owners).collect();
        shared.sort_unstable_by(|a, b| b.cmp(a));
        let rare = shared.get(MAX_MASSES).copied().unwrap_or(1);
        let is_mass = |index: usize| !is_smooth && entries[index].owners > rare;

        let range = bounds.inner;
        let edge = 0.5 / (rows as f64 + 1.0);
        let code_at = |seen: usize| probit((seen as f64 / rows as f64).clamp(edge, 1.0 - edge));
        let border = |index: usize| match index {
            0 => [range[0] - grid.step() / 2.0; 2],
            _ if index == entries.len() => [range[1] + grid.step() / 2.0; 2],
            _ => borders(&entries, index, grid),
        };
        // Spans are even in the code, so the tails are as finely drawn as the middle.
        let width = (2.0 / (owners as f64).cbrt()) as f32;
        let closing_after = |seen: usize| share_of(code_at(seen) + width) * rows as f64;
        let mut bins = Vec::<Bin>::new();
        let mut first = 0;
        let mut closes_at = closing_after(0);
        let mut seen = 0;
        let mut span_owners = 0;
        let mut owners_left = owners;
        for (index, entry) in entries.iter().enumerate() {
            seen += entry.rows as usize;
            span_owners += entry.owners as usize;
            owners_left -= entry.owners as usize;
            let is_full =
                seen as f64 >= closes_at && span_owners.min(owners_left) >= MIN_SPAN_OWNERS;
            let is_last = index + 1 == entries.len();
            let is_before_gap = !is_last && is_gap_before(&entries, index + 1);
            if !(is_full || is_last || is_before_gap || is_mass(index) || is_mass(index + 1)) {
                continue;
            }
            let [end, next_start] = border(index + 1);
            let [low, high] =
                if is_mass(index) { [entry.value; 2] } else { [border(first)[1], end] };
            // The steps of a lone value would give it away, so its neighbours count too.
            let more = usize::from(span_owners < MIN_SPAN_OWNERS);
            let members = &entries[first.saturating_sub(more)..entries.len().min(index + 1 + more)];
            let step =
                if is_smooth { grid } else { grid.coarsened(members.iter().map(|one| one.value)) };
            let share = seen as f64 / rows as f64;
            let code = code_at(seen).max(bins.last().map_or(f32::MIN, |last| last.code.next_up()));
            bins.push(Bin { low, high, share, code, units: step.units });
            if is_smooth && end < next_start {
                let code = code + GAP_CODES;
                bins.push(Bin { low: end, high: next_start, share, code, units: step.units });
            }
            first = index + 1;
            span_owners = 0;
            closes_at = closing_after(seen);
        }
        let limits = (bounds.outer != range).then_some(bounds.outer);
        let mut first_code = code_at(0);
        let knots: Vec<[f64; 2]> = bins.iter().map(|bin| [bin.high, bin.share]).collect();
        if let Some(law) = Law::fitting(tally, bins[0].low, &knots).filter(|_| is_smooth) {
            first_code = law.code(bins[0].low);
            let mut last = first_code;
            for bin in &mut bins {
                last = law.code(bin.high).max(last.next_up());
                bin.code = last;
            }
        }
        Self { range, limits, grid, is_smooth, first_code, bins }
    }

    /// The value that the most rows have exactly, and their share.
    pub fn largest_mass(&self) -> Option<(f64, f64)> {
        let masses = self.bins.iter().enumerate().filter(|(_, bin)| bin.low == bin.high);
        let shares = masses.map(|(index, bin)| (bin.low, bin.share - self.start(index).0));
        shares.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The share and the code at the lower end of a bin.
    fn start(&self, index: usize) -> (f64, f32) {
        index.checked_sub(1).map_or((0.0, self.first_code), |before| {
            (self.bins[before].share, self.bins[before].code)
        })
    }

    /// Each end of the range that at most one of so many `rows` has, with the value beyond which one row lies.
    pub fn rare_ends(&self, rows: usize) -> impl Iterator<Item = [f64; 2]> {
        let share = 1.0 / rows as f64;
        let ends = [(self.range[0], share), (self.range[1], 1.0 - share)];
        ends.into_iter().filter_map(move |(end, border)| {
            let is_common =
                self.decode(probit(border + (0.5 - border).signum() * share / 2.0)) == end;
            (!is_common).then(|| [end, self.decode(probit(border))])
        })
    }

    /// Whether some code stands for `value`.
    pub fn has(&self, value: f64) -> bool {
        self.bins
            .get(self.bins.partition_point(|bin| bin.high < value))
            .is_some_and(|bin| bin.low <= value)
    }

    /// One of the codes that stand for `value`: the least if `luck` is 0, and the greatest if it is 1.
    #[inline]
    pub fn encode(&self, value: f64, luck: f64) -> f32 {
        let index = self.bins.partition_point(|bin| bin.high < value).min(self.bins.len() - 1);
        let Bin { low, high, share, code, units } = self.bins[index];
        let (first_share, first_code) = self.start(index);
        let along = if low < high {
            let along = (value + (luck - 0.5) * Rounding { units, ..self.grid }.step() - low)
                / (high - low);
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
        let index = self.bins.partition_point(|bin| bin.code < code).min(self.bins.len() - 1);
        (self.bins[index], self.start(index).1)
    }

    pub fn decode(&self, code: f32) -> f64 {
        let (Bin { low, high, code: last, units, .. }, first) = self.locate(code);
        if low == high {
            return low;
        }
        let value = low + f64::from((code - first) / (last - first)) * (high - low);
        Rounding { units, ..self.grid }.round(value).clamp(self.range[0], self.range[1])
    }

    /// A random value from the bin of `value`.
    pub fn redraw(&self, value: f64, rng: &mut Rng) -> f64 {
        let index = self.bins.partition_point(|bin| bin.high < value).min(self.bins.len() - 1);
        let first = self.start(index).1;
        let last = self.bins[index].code;
        self.decode(last - rng.random_range(0.0..0.999) * (last - first))
    }

    /// The logarithm of the code's slope in the value, at `code`.
    pub fn log_slope(&self, code: f32) -> f64 {
        let (Bin { low, high, code: last, .. }, first) = self.locate(code);
        (f64::from(last - first) / (high - low)).ln()
    }
}

/// The standard normal distribution function.
pub fn share_of(code: f32) -> f64 {
    0.5 * statrs::function::erf::erfc(-f64::from(code) / SQRT_2)
}
