use serde::{Deserialize, Serialize};

/// The number of bins in which losses are recorded.
pub const BINS: usize = 10;

/// Longer runs merge neighbouring intervals, so the history's size is bounded.
const MAX_INTERVALS: usize = 256;

/// A sum of losses and their count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Tally(f64, u64);

impl Tally {
    fn add(&mut self, other: Self) {
        *self = Self(self.0 + other.0, self.1 + other.1);
    }

    fn mean(self) -> Option<f64> {
        (self.1 > 0).then(|| self.0 / self.1 as f64)
    }
}

/// The training loss over a range of steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The last step in it.
    pub step: u64,
    all: Tally,
    bins: [Tally; BINS],
}

impl Interval {
    /// The mean loss per row.
    pub fn loss(&self) -> f64 {
        self.all.mean().unwrap_or(f64::NAN)
    }

    /// The mean loss in each bin that had a row.
    pub fn by_bin(&self) -> [Option<f64>; BINS] {
        self.bins.map(Tally::mean)
    }

    fn merged(intervals: &[Self]) -> Self {
        let mut sum = Self::default();
        for interval in intervals {
            sum.step = interval.step;
            sum.all.add(interval.all);
            sum.bins.iter_mut().zip(interval.bins).for_each(|(bin, more)| bin.add(more));
        }
        sum
    }
}

/// The losses of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The training loss, in intervals of equal length.
    pub intervals: Vec<Interval>,
    /// The step and the held-out loss of each check.
    pub held_out: Vec<(u64, f64)>,
    /// Intervals are `2^merges` steps long.
    merges: u32,
}

impl History {
    /// The last twentieth of the run, or `None` before the first step.
    pub fn recent(&self) -> Option<Interval> {
        let count = self.intervals.len();
        (count > 0).then(|| Interval::merged(&self.intervals[count - count.div_ceil(20)..]))
    }

    pub(crate) fn record(&mut self, step: u64, losses: &[f32], bins: &[u8]) {
        if (step - 1).is_multiple_of(1 << self.merges) {
            if self.intervals.len() == MAX_INTERVALS {
                self.intervals = self.intervals.chunks(2).map(Interval::merged).collect();
                self.merges += 1;
            }
            self.intervals.push(Interval::default());
        }
        let Some(interval) = self.intervals.last_mut() else { return };
        interval.step = step;
        interval
            .all
            .add(Tally(losses.iter().map(|&loss| f64::from(loss)).sum(), losses.len() as u64));
        for (&loss, &bin) in losses.iter().zip(bins) {
            interval.bins[usize::from(bin).min(BINS - 1)].add(Tally(loss.into(), 1));
        }
    }
}
