//! SiLU and its slope over a tile.

use crate::cpu::math::{exp_of_negative, vectorized, vectors, vectors_mut};
use crate::cpu::matrix::Matrix;

pub fn silu(tile: &mut Matrix) {
    vectorized!(|simd: S, tile: &'a mut Matrix| {
        let cols = tile.cols;
        let mut scratch = Matrix::new(1, tile.cols);
        let powers = vectors_mut::<S>(&mut scratch.values, cols);
        for row in tile.padded_rows_mut() {
            exp_of_negative(simd, vectors::<S>(row, cols), powers);
            for (z, power) in vectors_mut::<S>(row, cols).iter_mut().zip(&*powers) {
                *z = simd.div_f32s(*z, simd.add_f32s(*power, simd.splat_f32s(1.0)));
            }
        }
    });
}

/// Applies SiLU and returns its derivative at the values that were there.
pub fn silu_with_slopes(tile: &mut Matrix) -> Matrix {
    let mut result = Matrix::new(tile.rows, tile.cols);
    let slopes = &mut result;
    vectorized!(|simd: S, tile: &'a mut Matrix, slopes: &'a mut Matrix| {
        let cols = tile.cols;
        let one = simd.splat_f32s(1.0);
        for (row, slopes) in tile.padded_rows_mut().zip(slopes.padded_rows_mut()) {
            let row = vectors_mut::<S>(row, cols);
            let slopes = vectors_mut::<S>(slopes, cols);
            exp_of_negative(simd, row, slopes);
            for (z, slope) in row.iter_mut().zip(slopes) {
                let gate = simd.div_f32s(one, simd.add_f32s(one, *slope));
                *z = simd.mul_f32s(*z, gate);
                *slope = simd.mul_add_e_f32s(*z, simd.sub_f32s(one, gate), gate);
            }
        }
    });
    result
}

pub fn scale_by(tile: &mut Matrix, slopes: &Matrix) {
    vectorized!(|simd: S, tile: &'a mut Matrix, slopes: &'a Matrix| {
        let cols = tile.cols;
        for (row, slopes) in tile.padded_rows_mut().zip(slopes.padded_rows()) {
            for (value, slope) in
                vectors_mut::<S>(row, cols).iter_mut().zip(vectors::<S>(slopes, cols))
            {
                *value = simd.mul_f32s(*value, *slope);
            }
        }
    });
}
