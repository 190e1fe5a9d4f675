//! Numbers that say where a column's values lie, and are no entity's own.

use crate::profile::rounding::Rounding;
use crate::profile::tally::{Entry, Tally};

/// A lone extreme is rounded to about an eighth of its distance from the value this many further in.
const NEIGHBOURS: usize = 3;
/// The steps that a bound takes inwards to get off the values of single entities.
const MAX_STEPS: usize = 10;
/// A gap is wide if it is three times as long as so many values beside it.
const CLUSTER: usize = 10;

/// The ends of a column. One that entities share is exact.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// A little inside the real values: the range of samples.
    pub inner: [f64; 2],
    /// A little outside: what a user may ask for.
    pub outer: [f64; 2],
}

impl Bounds {
    /// `tally` is not empty, and its values lie on `grid`.
    pub fn of(tally: &Tally, grid: Rounding) -> Self {
        if tally.is_public {
            let ends = [0, tally.entries.len() - 1].map(|index| tally.entries[index].value);
            return Self { inner: ends, outer: ends };
        }
        let mirrored = tally.entries.iter().map(|entry| Entry { value: -entry.value, ..*entry });
        let [inner_low, outer_low] = top(mirrored, grid).map(|value| 0.0 - value);
        let [inner_high, outer_high] = top(tally.entries.iter().rev().copied(), grid);
        let outer = [outer_low, outer_high];
        let has_room = inner_low < inner_high || tally.entries.iter().all(Entry::is_shared);
        Self { inner: if has_room { [inner_low, inner_high] } else { outer }, outer }
    }

    /// `tally` with the values beyond the inner bounds moved onto them.
    pub fn clamp(&self, tally: &Tally) -> Tally {
        let mut entries: Vec<Entry> = Vec::with_capacity(tally.entries.len());
        for entry in &tally.entries {
            let value = entry.value.clamp(self.inner[0], self.inner[1]);
            match entries.last_mut().filter(|last| last.value == value) {
                Some(last) => {
                    last.rows += entry.rows;
                    last.owners += entry.owners;
                }
                None => entries.push(Entry { value, ..*entry }),
            }
        }
        Tally::new(entries)
    }
}

/// The inner and the outer bound of `falling` values.
fn top(falling: impl Iterator<Item = Entry> + Clone, grid: Rounding) -> [f64; 2] {
    let greatest = falling.clone().next().expect("the tally is not empty");
    if greatest.is_shared() {
        return [greatest.value; 2];
    }
    let further_in = falling.clone().take(NEIGHBOURS + 1).last().unwrap_or(greatest);
    let eighth = greatest.value / 8.0 - further_in.value / 8.0;
    let unit = match grid.step() {
        0.0 => round_below(eighth.max(1e-12 * greatest.value.abs()).max(f64::MIN_POSITIVE)),
        step => step * round_below((eighth / step).max(2.0)),
    };
    // The value is at least half a unit from both bounds.
    let mut inner = grid.round((greatest.value / unit - 0.5).floor() * unit);
    let outer = grid.round(inner + 2.0 * unit).min(f64::MAX);
    let mut steps = 0;
    for entry in falling {
        if entry.value < inner || steps == MAX_STEPS {
            break;
        } else if entry.is_shared() {
            return [entry.value, outer];
        } else if entry.value == inner {
            inner = grid.round(inner - grid.step());
            steps += 1;
        }
    }
    [inner, outer]
}

/// The greatest of 1, 2, 5, 10, 20 and so on, or of their fractions, up to `value`.
fn round_below(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    [5.0, 2.0].into_iter().map(|digit| digit * power).find(|&round| round <= value).unwrap_or(power)
}

/// A round number within half of `width` from `middle`, in half steps of `grid`.
pub fn round_near(middle: f64, width: f64, grid: Rounding) -> f64 {
    let unit = match grid.step() / 2.0 {
        0.0 => round_below(width),
        half => half * round_below((width / half).max(1.0)),
    };
    Some((middle / unit).round() * unit).filter(|round| round.is_finite()).unwrap_or(middle)
}

/// Where the stretch of the entry before `index` ends, and where that of the entry at `index` starts.
/// They differ if a wide gap lies between the two, which samples are to stay out of.
pub fn borders(entries: &[Entry], index: usize, grid: Rounding) -> [f64; 2] {
    let [below, above] = [entries[index - 1], entries[index]];
    let half_gap = above.value / 2.0 - below.value / 2.0;
    if !is_gap_before(entries, index) {
        let middle = below.value.midpoint(above.value);
        // The exact middle would give one neighbour away to whoever knows the other.
        let is_public = below.is_shared() && above.is_shared();
        return [if is_public { middle } else { round_near(middle, half_gap, grid) }; 2];
    }
    let margin = |extent: Option<f64>| {
        let spacing = extent.map_or(f64::INFINITY, |extent| extent / CLUSTER as f64);
        (spacing.min(half_gap) / 2.0).max(grid.step() / 2.0)
    };
    let [down, up] = extents(entries, index).map(margin);
    [round_near(below.value + down, down, grid), round_near(above.value - up, up, grid)]
}

/// Whether a wide gap lies before the entry at `index`.
pub fn is_gap_before(entries: &[Entry], index: usize) -> bool {
    let half_gap = entries[index].value / 2.0 - entries[index - 1].value / 2.0;
    extents(entries, index).iter().flatten().any(|extent| half_gap > 1.5 * extent)
}

/// How far the [`CLUSTER`] values on each side of the gap before `index` reach, if there are so many.
fn extents(entries: &[Entry], index: usize) -> [Option<f64>; 2] {
    [
        index.checked_sub(CLUSTER + 1).map(|first| entries[index - 1].value - entries[first].value),
        entries.get(index + CLUSTER).map(|last| last.value - entries[index].value),
    ]
}
