use std::ops::Range;

use crate::{Rng, Time, TimeSampler};

/// The rows of a batch that one process works on.
///
/// Every process draws the random numbers of the whole batch and keeps those of its own rows. So
/// the batch does not depend on how many processes share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    first: usize,
    rows: usize,
    total: usize,
}

impl Share {
    /// All of `total` rows.
    pub fn whole(total: usize) -> Self {
        Self::part(0, 1, total)
    }

    /// Part number `index` of `parts` nearly equal ones.
    pub fn part(index: usize, parts: usize, total: usize) -> Self {
        let [first, end] = [index, index + 1].map(|edge| edge * total / parts);
        Self { first, rows: end - first, total }
    }

    /// Its rows.
    pub fn range(self) -> Range<usize> {
        self.first..self.first + self.rows
    }

    /// The rows of the whole batch.
    pub fn total(self) -> usize {
        self.total
    }

    /// Its part of `all`, which holds equally many values for each row of the whole batch.
    pub fn keep<T>(self, mut all: Vec<T>) -> Vec<T> {
        let cols = all.len() / self.total.max(1);
        all.truncate((self.first + self.rows) * cols);
        all.drain(..self.first * cols);
        all
    }

    /// The times of its rows.
    pub fn times(self, sampler: TimeSampler, rng: &mut Rng) -> Time {
        match sampler.draw(self.total, rng) {
            all if self.rows == self.total => all,
            all => Time::PerRow(all.values()[self.range()].into()),
        }
    }
}
