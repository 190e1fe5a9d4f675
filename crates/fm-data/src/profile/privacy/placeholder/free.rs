//! Blocks of numbers that no real cell has.

use serde::{Deserialize, Serialize};

/// New cells come from the largest blocks that leave one number in this many free.
const FREE_SHARE: u64 = 10;
const MAX_RUNS: usize = 1024;
/// How many seeds may take turns at the free numbers. A prime rarely divides the difference of two seeds.
const TURNS: [u64; 5] = [11, 101, 1009, 10_007, 1_000_003];
/// More seeds take turns only if each still has this many numbers, and ten for each real one.
const MIN_NUMBERS: u64 = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Free {
    /// The numbers in a block.
    block: u64,
    /// Each run of blocks without a real cell: its first block, and the free blocks up to its end.
    runs: Vec<[u64; 2]>,
    turns: u64,
}

impl Free {
    /// Those from `start` to `end` that hold none of the rising `taken`, and at `least` so many numbers each.
    pub fn avoiding(taken: &[u64], [start, end]: [u64; 2], least: u64) -> Self {
        let mut block = (end / 16).next_power_of_two().max(least);
        let mut free = free_runs(taken, [start, end], block);
        let blocks =
            |runs: &[[u64; 2]]| runs.iter().map(|[first, after]| after - first).sum::<u64>();
        while block > least && blocks(&free) * block < (end - start) / FREE_SHARE {
            block /= 2;
            free = free_runs(taken, [start, end], block);
        }
        free.sort_by_key(|[first, after]| std::cmp::Reverse(after - first));
        free.truncate(MAX_RUNS);
        free.sort_unstable();
        let wanted = MIN_NUMBERS.max(10 * taken.len() as u64);
        let turns = TURNS.into_iter().rfind(|turns| blocks(&free) * block / turns >= wanted);
        let mut total = 0;
        let runs = free.into_iter().map(|[first, after]| {
            total += after - first;
            [first, total]
        });
        Self { runs: runs.collect(), block, turns: turns.unwrap_or(TURNS[0]) }
    }

    pub fn count(&self) -> u64 {
        self.runs.last().map_or(0, |[_, total]| total * self.block)
    }

    /// The place among the free numbers that belongs to this `row` of the samples of `seed`.
    pub fn place(&self, row: u64, seed: u64) -> u64 {
        row * self.turns + seed % self.turns
    }

    /// Another row for each `row` that has a free number, so that their numbers show no order.
    pub fn scattered(&self, row: u64) -> u64 {
        let rows = self.count() / self.turns;
        if row >= rows {
            return row;
        }
        // Each step permutes the numbers of so many bits, and steps are taken until one is a row again.
        let bits = rows.ilog2() + 1;
        let step = |number: &u64| {
            let number = (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) % (1 << bits);
            Some(number ^ number >> bits.div_ceil(2))
        };
        std::iter::successors(step(&row), step).find(|&number| number < rows).unwrap_or(row)
    }

    /// The free number at `place`, if there are so many.
    pub fn number(&self, place: u64) -> Option<u64> {
        let run = self.runs.partition_point(|[_, total]| total * self.block <= place);
        let before = run.checked_sub(1).map_or(0, |last| self.runs[last][1] * self.block);
        Some(self.runs.get(run)?[0] * self.block + place - before)
    }

    /// How often the free numbers have run out before `place`, and the one that it comes to. There is some.
    pub fn wrapped(&self, place: u64) -> (u64, u64) {
        let count = self.count().max(1);
        (place / count, self.number(place % count).unwrap_or(0))
    }
}

/// The runs of blocks from `start` to `end` that hold none of the rising `taken`, each as its first
/// block and the one after its last.
fn free_runs(taken: &[u64], [start, end]: [u64; 2], block: u64) -> Vec<[u64; 2]> {
    let mut first = start.div_ceil(block);
    let mut runs = Vec::new();
    for after in taken.iter().chain([&end]).map(|number| number / block) {
        if first < after {
            runs.push([first, after]);
        }
        first = first.max(after + 1);
    }
    runs
}
