//! The values of a category, as one-hot slots.

use fm_core::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::quantiles::{probit, share_of};

/// A value, its slot, and its stretch of that slot's rows, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredLevel", into = "StoredLevel")]
struct Level {
    value: f64,
    slot: usize,
    from: f32,
    to: f32,
}

/// A spec has thousands of levels, so it leaves out the names of their fields.
type StoredLevel = (f64, usize, f32, f32);

impl From<StoredLevel> for Level {
    fn from((value, slot, from, to): StoredLevel) -> Self {
        Self { value, slot, from, to }
    }
}

impl From<Level> for StoredLevel {
    fn from(level: Level) -> Self {
        (level.value, level.slot, level.from, level.to)
    }
}

/// With many values, several share a slot, and one more code says which of them is meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    /// In rising order.
    levels: Vec<Level>,
    /// The indices of each slot's levels.
    members: Vec<Vec<usize>>,
    /// Each slot's rows.
    pub counts: Vec<u32>,
}

impl Levels {
    /// For rising `entries` of value and count, with the indices of those in each slot.
    pub fn new(entries: &[(f64, u32)], members: Vec<Vec<usize>>) -> Self {
        let counts: Vec<u32> =
            members.iter().map(|slot| slot.iter().map(|&index| entries[index].1).sum()).collect();
        let mut levels = vec![Level::default(); entries.len()];
        for (slot, indices) in members.iter().enumerate() {
            let share = |seen: u32| (f64::from(seen) / f64::from(counts[slot])) as f32;
            let mut seen = 0;
            for &index in indices {
                let (value, count) = entries[index];
                levels[index] = Level { value, slot, from: share(seen), to: share(seen + count) };
                seen += count;
            }
        }
        Self { levels, members, counts }
    }

    /// One slot for each of `entries`.
    pub fn separate(entries: &[(f64, u32)]) -> Self {
        Self::new(entries, (0..entries.len()).map(|index| vec![index]).collect())
    }

    pub fn shares_slots(&self) -> bool {
        self.members.len() < self.levels.len()
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> + Clone {
        self.levels.iter().map(|level| level.value)
    }

    /// The place of `value` among [`Levels::values`].
    #[inline]
    pub fn index(&self, value: f64) -> Option<usize> {
        let index = self.levels.partition_point(|level| level.value < value);
        (self.levels.get(index)?.value == value).then_some(index)
    }

    /// The slot of the level at this `index`.
    #[inline]
    pub fn slot(&self, index: usize) -> usize {
        self.levels[index].slot
    }

    /// One of the codes for that level within its slot, from the least to the greatest as `luck` goes from 0 to 1.
    pub fn within(&self, index: usize, luck: f64) -> f32 {
        let Level { from, to, .. } = self.levels[index];
        probit(f64::from(from) + luck * f64::from(to - from))
    }

    /// A value, as often as in the data.
    pub fn draw(&self, rng: &mut Rng) -> f64 {
        let mut left = i64::from(rng.random_range(0..self.counts.iter().sum::<u32>()));
        let slot = self.counts.iter().position(|&count| {
            left -= i64::from(count);
            left < 0
        });
        self.decode(slot.unwrap_or(0), probit(rng.random()))
    }

    pub fn decode(&self, slot: usize, within: f32) -> f64 {
        let members = &self.members[slot];
        let share = if members.len() > 1 { share_of(within) as f32 } else { 0.0 };
        let place = members.partition_point(|&index| self.levels[index].to < share);
        self.levels[members[place.min(members.len() - 1)]].value
    }
}
