//! SiLU and its slope over a tile.

use crate::cpu::math::{sigmoid, vectorized, vectors, vectors_mut};
use crate::cpu::matrix::Matrix;

pub fn silu(tile: &mut Matrix) {
    vectorized!(|simd: S, tile: &'a mut Matrix| {
        let cols = tile.cols;
        for row in tile.padded_rows_mut() {
            for z in vectors_mut::<S>(row, cols) {
                *z = simd.mul_f32s(*z, sigmoid(simd, *z));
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
        for (row, slopes) in tile.padded_rows_mut().zip(slopes.padded_rows_mut()) {
            for (z, slope) in
                vectors_mut::<S>(row, cols).iter_mut().zip(vectors_mut::<S>(slopes, cols))
            {
                let gate = sigmoid(simd, *z);
                *z = simd.mul_f32s(*z, gate);
                *slope = simd.mul_add_e_f32s(*z, simd.sub_f32s(simd.splat_f32s(1.0), gate), gate);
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
