//! Points with prices, for transport from a continuous distribution.

use super::scan::two_lowest;
use crate::cpu::math::{sum_of_squares, vectorized};
use crate::cpu::matmul::{Packed, product};
use crate::cpu::matrix::{LINE, View};
use crate::cpu::parallel;

/// Few enough that their products with all points stay in cache.
const BLOCK_ROWS: usize = 6;

/// A query takes the point with the least squared distance plus price.
pub struct PricedPoints {
    dim: usize,
    /// Minus twice each point, as a column.
    columns: Packed,
    /// Each point's squared length plus its price.
    offsets: Vec<f32>,
}

impl PricedPoints {
    /// Row-major `points`, which should lie around the origin, all at the price 0.
    pub fn new(points: &[f32], dim: usize) -> Self {
        let mut offsets: Vec<f32> = points.chunks_exact(dim).map(sum_of_squares).collect();
        offsets.resize(offsets.len().next_multiple_of(LINE), f32::INFINITY);
        let doubled: Vec<f32> = points.iter().map(|value| -2.0 * value).collect();
        Self { dim, columns: Packed::new(View::dense(&doubled, dim).transposed()), offsets }
    }

    /// Adds `amount` to the price of point number `index`.
    pub fn raise(&mut self, index: usize, amount: f32) {
        self.offsets[index] += amount;
    }

    /// Lowers all prices alike, which changes no choice and keeps them precise.
    pub fn recentre(&mut self) {
        let lowest = crate::pairwise::min(&self.offsets);
        self.offsets.iter_mut().for_each(|offset| *offset -= lowest);
    }

    /// The point that each of the row-major `queries` takes.
    pub fn choose(&self, queries: &[f32]) -> Vec<usize> {
        let shares = parallel::shares(queries.len() * self.offsets.len());
        let blocks = parallel::map(shares, queries.chunks(BLOCK_ROWS * self.dim), |block| {
            let mut products = product(View::dense(block, self.dim), self.columns.panels());
            let count = products.cols;
            let mut chosen = Vec::with_capacity(BLOCK_ROWS);
            for row in products.padded_rows_mut() {
                row[count..].fill(0.0);
                let row = &row[..self.offsets.len()];
                let offsets = self.offsets.as_slice();
                let chosen = &mut chosen;
                vectorized!(|simd: S,
                             row: &'a [f32],
                             offsets: &'a [f32],
                             chosen: &'a mut Vec<usize>| {
                    chosen.push(two_lowest(simd, row, offsets).column);
                });
            }
            chosen
        });
        blocks.concat()
    }
}
