//! Squared distances between all rows of two sets, one row at a time, in linear memory.

use crate::cpu::math::{exp2, sum_of_squares, vectorized};
use crate::cpu::matmul::{Packed, product};
use crate::cpu::matrix::{Matrix, View};
use crate::cpu::parallel;

/// Wider rows go through a matrix product, which is faster but cancels digits for close points.
const MAX_DIRECT_DIM: usize = 16;
const BLOCK_ROWS: usize = 24;

/// `reduce(i, distances)` for each row `i` of `a`, where `distances[j] = |a[i] - b[j]|^2`.
///
/// Both sets are row-major with `dim` columns, not empty, and should lie around the origin.
pub fn map_rows<R: Send>(
    a: &[f32],
    b: &[f32],
    dim: usize,
    reduce: impl Fn(usize, &mut [f32]) -> R + Sync,
) -> Vec<R> {
    let count = b.len() / dim;
    let b = View::dense(b, dim);
    let shares = parallel::shares(a.len() * count);
    let blocks = a.chunks(BLOCK_ROWS * dim).enumerate();
    let results = if dim <= MAX_DIRECT_DIM {
        let columns = Matrix::copy_of(b.transposed());
        parallel::map(shares, blocks, |(block, rows)| {
            let mut distances = Matrix::new(1, count);
            let rows = rows.chunks_exact(dim).zip(block * BLOCK_ROWS..);
            let reduced = rows.map(|(row, index)| {
                differences(row, &columns, &mut distances.values);
                reduce(index, &mut distances.values[..count])
            });
            reduced.collect::<Vec<R>>()
        })
    } else {
        let norms: Vec<f32> = b.values.chunks_exact(dim).map(sum_of_squares).collect();
        let columns = Packed::new(b.transposed());
        parallel::map(shares, blocks, |(block, rows)| {
            let mut dots = product(View::dense(rows, dim), columns.panels());
            let rows = dots.padded_rows_mut().zip(rows.chunks_exact(dim)).zip(block * BLOCK_ROWS..);
            let reduced = rows.map(|((dots, row), index)| {
                let own = sum_of_squares(row);
                dots.iter_mut()
                    .zip(&norms)
                    .for_each(|(dot, norm)| *dot = (own + norm - 2.0 * *dot).max(0.0));
                reduce(index, &mut dots[..count])
            });
            reduced.collect()
        })
    };
    results.into_iter().flatten().collect()
}

fn differences(point: &[f32], columns: &Matrix, distances: &mut [f32]) {
    vectorized!(|simd: S, point: &'a [f32], columns: &'a Matrix, distances: &'a mut [f32]| {
        let distances = S::as_mut_simd_f32s(distances).0;
        for (axis, (&value, column)) in point.iter().zip(columns.padded_rows()).enumerate() {
            for (sum, other) in distances.iter_mut().zip(S::as_simd_f32s(column).0) {
                let gap = simd.sub_f32s(*other, simd.splat_f32s(value));
                *sum = if axis == 0 {
                    simd.mul_f32s(gap, gap)
                } else {
                    simd.mul_add_e_f32s(gap, gap, *sum)
                };
            }
        }
    });
}

/// The smallest of `values`, none of which is a NaN; infinity if there are none.
pub fn min(values: &[f32]) -> f32 {
    let mut result = f32::INFINITY;
    let least = &mut result;
    vectorized!(|simd: S, values: &'a [f32], least: &'a mut f32| {
        let (vectors, rest) = S::as_simd_f32s(values);
        let mut lanes = simd.splat_f32s(f32::INFINITY);
        for vector in vectors {
            lanes = simd.min_f32s(lanes, *vector);
        }
        *least = rest.iter().copied().fold(simd.reduce_min_f32s(lanes), f32::min);
    });
    result
}

/// The sum over `distances` of the mean of `exp(-rate * d)` at 1, 4, 16 and 64 times `rate`.
pub fn gaussian_sum(distances: &[f32], rate: f32) -> f32 {
    let mut result = 0.0;
    let total = &mut result;
    vectorized!(|simd: S, distances: &'a [f32], rate: f32, total: &'a mut f32| {
        let (vectors, rest) = S::as_simd_f32s(distances);
        let mut last = [simd.splat_f32s(f32::INFINITY)];
        bytemuck::cast_slice_mut(&mut last)[..rest.len()].copy_from_slice(rest);
        let scale = simd.splat_f32s(-rate * std::f32::consts::LOG2_E);
        let floor = simd.splat_f32s(1e-9);
        let mut sums = simd.splat_f32s(0.0);
        for part in [vectors, &last] {
            for distance in part {
                let mut term = exp2(
                    simd,
                    simd.max_f32s(simd.mul_f32s(*distance, scale), simd.splat_f32s(-30.0)),
                );
                let mut terms = term;
                for _ in 0..3 {
                    // The floor keeps the fourth power out of the slow subnormal range.
                    let base = simd.max_f32s(term, floor);
                    let square = simd.mul_f32s(base, base);
                    term = simd.mul_f32s(square, square);
                    terms = simd.add_f32s(terms, term);
                }
                sums = simd.add_f32s(sums, terms);
            }
        }
        *total = simd.reduce_sum_f32s(sums) / 4.0;
    });
    result
}
