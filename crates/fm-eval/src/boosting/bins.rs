//! Each value as one byte: its quantile, or its place among the commonest classes.

use fm_kernels::parallel;

use super::Features;
use super::forest::{Node, Test};

pub const BINS: usize = 256;
pub const MISSING: u8 = 255;
/// The bin of the classes that have none of their own.
const OTHER: u8 = 254;
/// The rows that place the cuts.
const MAX_ROWS: usize = 20_000;

pub struct Bins {
    /// For each column, rising: its classes, or the value at which each bin but the first starts.
    edges: Vec<Vec<f32>>,
    is_category: Vec<bool>,
    /// The same bins, row by row and column by column.
    by_row: Vec<u8>,
    by_column: Vec<Vec<u8>>,
}

fn edges(mut values: Vec<f32>, is_category: bool) -> Vec<f32> {
    values.retain(|value| !value.is_nan());
    values.sort_unstable_by(f32::total_cmp);
    let mut runs: Vec<&[f32]> = values.chunk_by(f32::eq).collect();
    let most = usize::from(OTHER);
    let mut edges: Vec<f32> = if is_category {
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        runs.iter().take(most).map(|run| run[0]).collect()
    } else if runs.len() <= most {
        runs.iter().skip(1).map(|run| run[0]).collect()
    } else {
        (1..=most).map(|place| values[place * values.len() / (most + 1)]).collect()
    };
    edges.sort_unstable_by(f32::total_cmp);
    edges.dedup();
    edges
}

impl Bins {
    pub fn new(features: Features<'_>, cuts: Features<'_>) -> Self {
        let is_category = features.is_category;
        let stride = cuts.rows().len().div_ceil(MAX_ROWS).max(1);
        let of_column = |column: usize| {
            let edges = edges(
                cuts.rows().step_by(stride).map(|row| row[column]).collect(),
                is_category[column],
            );
            let bin = |row: &[f32]| match edges.partition_point(|&edge| edge <= row[column]) {
                _ if row[column].is_nan() => MISSING,
                after if !is_category[column] => after as u8,
                after if after > 0 && edges[after - 1] == row[column] => after as u8 - 1,
                _ => OTHER,
            };
            let bins: Vec<u8> = features.rows().map(bin).collect();
            (edges, bins)
        };
        let (edges, by_column): (Vec<_>, Vec<_>) =
            parallel::map(parallel::threads(), 0..is_category.len(), of_column).into_iter().unzip();
        let by_row = (0..features.rows().len())
            .flat_map(|row| by_column.iter().map(move |bins| bins[row]))
            .collect();
        Self { edges, is_category: is_category.into(), by_row, by_column }
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u8] {
        &self.by_row[row * self.edges.len()..][..self.edges.len()]
    }

    #[inline]
    pub fn is_category(&self, column: usize) -> bool {
        self.is_category[column]
    }

    /// The bins after which `column` can be cut. The last of a number parts its values from the missing ones.
    pub fn count(&self, column: usize) -> usize {
        self.edges[column].len() + usize::from(!self.is_category[column])
    }

    /// Moves the rows that go left to the front, in their order, and counts them.
    pub fn partition(
        &self,
        rows: &mut [u32],
        column: usize,
        cut: u8,
        takes_missing: bool,
    ) -> usize {
        let first = if self.is_category[column] { cut } else { 0 };
        let mut right = vec![0; rows.len()];
        let mut count = 0;
        // Without a branch, which would be guessed wrongly half the time.
        for place in 0..rows.len() {
            let row = rows[place];
            let bin = self.by_column[column][row as usize];
            rows[count] = row;
            right[place - count] = row;
            count += usize::from((first <= bin) & (bin <= cut) | takes_missing & (bin == MISSING));
        }
        let others = rows.len() - count;
        rows[count..].copy_from_slice(&right[..others]);
        count
    }

    /// The same cut, for values.
    pub fn node(&self, column: usize, cut: u8, takes_missing: bool, children: usize) -> Node {
        let value = self.edges[column].get(usize::from(cut)).copied().unwrap_or(f32::MAX);
        let test = if self.is_category[column] { Test::Equal } else { Test::Below };
        Node::cut(column, test, value, takes_missing, children)
    }
}
