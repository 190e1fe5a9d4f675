//! Winograd's F(4x4, 3x3) (Lavin and Gray, 2016): a square of 16 outputs takes 36 products for each
//! pair of channels, and not 144.
//!
//! A square is spread to 36 planes, which lie side by side in one row. Each plane of all squares is
//! then one matrix product, and the results are gathered back.

use pulp::Simd;

use crate::cpu::math::vectorized;
use crate::cpu::matrix::LINE;

pub const PLANES: usize = 36;
/// The side of a square of outputs.
pub const SIDE: usize = 4;
/// A constant in this plane reaches every output of the square once.
pub const BIAS_PLANE: usize = 7;

const INPUT: [[f32; 6]; 6] = [
    [4.0, 0.0, -5.0, 0.0, 1.0, 0.0],
    [0.0, -4.0, -4.0, 1.0, 1.0, 0.0],
    [0.0, 4.0, -4.0, -1.0, 1.0, 0.0],
    [0.0, -2.0, -1.0, 2.0, 1.0, 0.0],
    [0.0, 2.0, -1.0, -2.0, 1.0, 0.0],
    [0.0, 4.0, 0.0, -5.0, 0.0, 1.0],
];
const WINDOW: [[f32; 3]; 6] = [
    [0.25, 0.0, 0.0],
    [-1.0 / 6.0, -1.0 / 6.0, -1.0 / 6.0],
    [-1.0 / 6.0, 1.0 / 6.0, -1.0 / 6.0],
    [1.0 / 24.0, 1.0 / 12.0, 1.0 / 6.0],
    [1.0 / 24.0, -1.0 / 12.0, 1.0 / 6.0],
    [0.0, 0.0, 1.0],
];
const OUTPUT: [[f32; 6]; SIDE] = [
    [1.0, 1.0, 1.0, 1.0, 1.0, 0.0],
    [0.0, 1.0, -1.0, 2.0, -2.0, 0.0],
    [0.0, 1.0, 1.0, 4.0, 4.0, 0.0],
    [0.0, 1.0, -1.0, 8.0, -8.0, 1.0],
];

/// Where each cell of a square starts among some values; `None` lies outside the image.
pub type Places<const N: usize> = [[Option<usize>; N]; N];

/// The room that one plane takes in a row.
pub fn pitch(channels: usize) -> usize {
    channels.next_multiple_of(LINE)
}

const fn transposed<const R: usize, const C: usize>(matrix: [[f32; C]; R]) -> [[f32; R]; C] {
    let mut result = [[0.0; R]; C];
    let mut index = 0;
    while index < R * C {
        result[index % C][index / C] = matrix[index / C][index % C];
        index += 1;
    }
    result
}

/// `matrix * line`. The matrix is a constant, so the loops unroll and its zeros vanish.
#[inline(always)]
fn apply<S: Simd, const I: usize, const O: usize>(
    simd: S,
    matrix: [[f32; I]; O],
    line: [S::f32s; I],
) -> [S::f32s; O] {
    let mut result = [simd.splat_f32s(-0.0); O];
    for row in 0..O {
        for col in 0..I {
            result[row] = match matrix[row][col] {
                0.0 => result[row],
                1.0 => simd.add_f32s(result[row], line[col]),
                -1.0 => simd.sub_f32s(result[row], line[col]),
                factor => simd.mul_add_e_f32s(simd.splat_f32s(factor), line[col], result[row]),
            };
        }
    }
    result
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], start: usize, left: usize) -> S::f32s {
    if left >= S::F32_LANES {
        S::as_simd_f32s(&values[start..start + S::F32_LANES]).0[0]
    } else {
        simd.partial_load_f32s(&values[start..start + left])
    }
}

#[inline(always)]
fn store<S: Simd>(simd: S, values: &mut [f32], start: usize, left: usize, vector: S::f32s) {
    if left >= S::F32_LANES {
        S::as_mut_simd_f32s(&mut values[start..start + S::F32_LANES]).0[0] = vector;
    } else {
        simd.partial_store_f32s(&mut values[start..start + left], vector);
    }
}

/// Defines a function that writes `matrix * square * matrix'`, for each of `channels`, over `planes`.
macro_rules! spread {
    ($(#[$doc:meta])* $name:ident, $side:expr, $matrix:expr) => {
        $(#[$doc])*
        pub fn $name(values: &[f32], places: &Places<$side>, channels: usize, planes: &mut [f32]) {
            vectorized!(|simd: S, values: &'a [f32], places: &'a Places<$side>, channels: usize, planes: &'a mut [f32]| {
                let zero = simd.splat_f32s(0.0);
                let vectors = pitch(channels) / S::F32_LANES;
                let planes = &mut S::as_mut_simd_f32s(planes).0[..PLANES * vectors];
                for first in (0..channels).step_by(S::F32_LANES) {
                    let mut halves = [[zero; 6]; $side];
                    for y in 0..$side {
                        let mut line = [zero; $side];
                        for x in 0..$side {
                            if let Some(place) = places[y][x] {
                                line[x] = load(simd, values, place + first, channels - first);
                            }
                        }
                        halves[y] = apply(simd, const { $matrix }, line);
                    }
                    for x in 0..6 {
                        let mut line = [zero; $side];
                        for y in 0..$side {
                            line[y] = halves[y][x];
                        }
                        let line = apply(simd, const { $matrix }, line);
                        for y in 0..6 {
                            planes[(6 * y + x) * vectors + first / S::F32_LANES] = line[y];
                        }
                    }
                }
            });
        }
    };
}

/// Defines a function that adds `matrix * planes * matrix'` to a square of `values`.
macro_rules! gather {
    ($(#[$doc:meta])* $name:ident, $side:expr, $matrix:expr) => {
        $(#[$doc])*
        pub fn $name(planes: &[f32], channels: usize, places: &Places<$side>, values: &mut [f32]) {
            vectorized!(|simd: S, planes: &'a [f32], channels: usize, places: &'a Places<$side>, values: &'a mut [f32]| {
                let zero = simd.splat_f32s(0.0);
                let vectors = pitch(channels) / S::F32_LANES;
                let planes = &S::as_simd_f32s(planes).0[..PLANES * vectors];
                for first in (0..channels).step_by(S::F32_LANES) {
                    let mut halves = [[zero; $side]; 6];
                    for x in 0..6 {
                        let mut line = [zero; 6];
                        for y in 0..6 {
                            line[y] = planes[(6 * y + x) * vectors + first / S::F32_LANES];
                        }
                        halves[x] = apply(simd, const { $matrix }, line);
                    }
                    for y in 0..$side {
                        let mut line = [zero; 6];
                        for x in 0..6 {
                            line[x] = halves[x][y];
                        }
                        let line = apply(simd, const { $matrix }, line);
                        for x in 0..$side {
                            if let Some(place) = places[y][x] {
                                let sum = simd.add_f32s(load(simd, values, place + first, channels - first), line[x]);
                                store(simd, values, place + first, channels - first, sum);
                            }
                        }
                    }
                }
            });
        }
    };
}

spread!(
    /// The 6x6 inputs that a square of outputs depends on.
    spread_input, 6, INPUT
);
spread!(
    /// The 3x3 weights of one input channel.
    spread_window, 3, WINDOW
);
spread!(
    /// The gradient of a square of outputs.
    spread_gradient, SIDE, transposed(OUTPUT)
);
gather!(
    /// A square of outputs.
    gather_output, SIDE, OUTPUT
);
gather!(
    /// The gradient of the 3x3 weights of one input channel.
    gather_window, 3, transposed(WINDOW)
);
