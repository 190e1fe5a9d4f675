//! Activation functions and their slopes, over a tile.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E, PI};

use pulp::Simd;

use super::math::{each, exp2_of_each, polynomial, split, times_exp2, vectorized};
use super::matrix::ViewMut;

/// The function between two layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    /// `x * sigmoid(x)`.
    #[default]
    Silu,
    /// `x` times the standard normal distribution function at `x`.
    Gelu,
    /// `max(x, 0)`.
    Relu,
}

impl Activation {
    /// Replaces each of `values` by its activation, and writes the derivative there over `slopes`.
    pub(crate) fn over(self, values: ViewMut<'_>, slopes: Option<ViewMut<'_>>) {
        let activation = self;
        vectorized!(|simd: S,
                     activation: Activation,
                     values: ViewMut<'a>,
                     slopes: Option<ViewMut<'a>>| {
            match activation {
                Activation::Silu => tile::<S, Silu>(simd, values, slopes),
                Activation::Gelu => tile::<S, Gelu>(simd, values, slopes),
                Activation::Relu => tile::<S, Relu>(simd, values, slopes),
            }
        });
    }
}

trait Function {
    /// The values and the slopes at `x`. One vector alone would be a chain of dependent steps, during
    /// which the processor idles, so each step is taken for `N` of them.
    fn at<S: Simd, const N: usize>(simd: S, x: [S::f32s; N]) -> [[S::f32s; N]; 2];
}

struct Silu;
struct Gelu;
struct Relu;

impl Function for Silu {
    #[inline(always)]
    fn at<S: Simd, const N: usize>(simd: S, x: [S::f32s; N]) -> [[S::f32s; N]; 2] {
        // The bound also keeps subnormal numbers, which are slow, out of later products.
        let [low, high, one] =
            [simd.splat_f32s(-42.0), simd.splat_f32s(42.0), simd.splat_f32s(1.0)];
        let bounded = each!(i => simd.max_f32s(simd.min_f32s(x[i], high), low));
        let [r, whole] = split(simd, bounded, -LOG2_E);
        // `2^r` is `above / below` to within 5e-7, so the sigmoid's own division serves for it too.
        let linear = simd.splat_f32s(8.677_843);
        let even = each!(i => simd.mul_add_e_f32s(r[i], r[i], simd.splat_f32s(25.039_118)));
        let above = each!(i => simd.mul_add_e_f32s(linear, r[i], even[i]));
        let below = each!(i => simd.negate_mul_add_e_f32s(linear, r[i], even[i]));
        let sum = each!(i => simd.add_f32s(below[i], times_exp2(simd, above[i], whole[i])));
        let gate = each!(i => simd.div_f32s(below[i], sum[i]));
        let values = each!(i => simd.mul_f32s(x[i], gate[i]));
        [values, each!(i => simd.mul_add_e_f32s(values[i], simd.sub_f32s(one, gate[i]), gate[i]))]
    }
}

impl Function for Gelu {
    /// By formula 7.1.26 of Abramowitz and Stegun, which gives the normal tail to within 1e-7.
    #[inline(always)]
    fn at<S: Simd, const N: usize>(simd: S, x: [S::f32s; N]) -> [[S::f32s; N]; 2] {
        const HALVED: [f32; 5] = [0.530_702_7, -0.726_576, 0.710_706_9, -0.142_248_37, 0.127_414_8];
        let one = simd.splat_f32s(1.0);
        let pace = simd.splat_f32s(0.327_591_1 * FRAC_1_SQRT_2);
        let size = each!(i => simd.min_f32s(simd.abs_f32s(x[i]), simd.splat_f32s(9.0)));
        let t = each!(i => simd.div_f32s(one, simd.mul_add_e_f32s(size[i], pace, one)));
        let squares = each!(i => simd.mul_f32s(size[i], size[i]));
        let bell = exp2_of_each(simd, squares, -0.5 * LOG2_E);
        let factor = polynomial::<S, N>(simd, &HALVED, t);
        let tail = each!(i => simd.mul_f32s(simd.mul_f32s(t[i], bell[i]), factor[i]));
        let zero = simd.splat_f32s(0.0);
        let gate = each!(i => {
            simd.select_f32s(simd.less_than_f32s(x[i], zero), tail[i], simd.sub_f32s(one, tail[i]))
        });
        let height = simd.splat_f32s((2.0 * PI).sqrt().recip());
        [
            each!(i => simd.mul_f32s(x[i], gate[i])),
            each!(i => simd.mul_add_e_f32s(simd.mul_f32s(x[i], height), bell[i], gate[i])),
        ]
    }
}

impl Function for Relu {
    #[inline(always)]
    fn at<S: Simd, const N: usize>(simd: S, x: [S::f32s; N]) -> [[S::f32s; N]; 2] {
        let [zero, one] = [simd.splat_f32s(0.0), simd.splat_f32s(1.0)];
        let gate =
            each!(i => simd.select_f32s(simd.less_than_or_equal_f32s(x[i], zero), zero, one));
        [each!(i => simd.mul_f32s(x[i], gate[i])), gate]
    }
}

#[inline(always)]
fn tile<S: Simd, F: Function>(simd: S, mut values: ViewMut<'_>, slopes: Option<ViewMut<'_>>) {
    let Some(mut slopes) = slopes else {
        for index in 0..values.rows {
            row::<S, F, false>(simd, values.row(index), &mut []);
        }
        return;
    };
    for index in 0..values.rows {
        row::<S, F, true>(simd, values.row(index), slopes.row(index));
    }
}

#[inline(always)]
fn row<S: Simd, F: Function, const SLOPES: bool>(simd: S, values: &mut [f32], slopes: &mut [f32]) {
    let (values, last_values) = S::as_mut_simd_f32s(values);
    let (slopes, last_slopes) = S::as_mut_simd_f32s(slopes);
    let (values, slopes) = groups::<S, F, SLOPES, 4>(simd, values, slopes);
    let (values, slopes) = groups::<S, F, SLOPES, 2>(simd, values, slopes);
    groups::<S, F, SLOPES, 1>(simd, values, slopes);
    if !last_values.is_empty() {
        let [[value], [slope]] = F::at(simd, [simd.partial_load_f32s(last_values)]);
        simd.partial_store_f32s(last_values, value);
        if SLOPES {
            simd.partial_store_f32s(last_slopes, slope);
        }
    }
}

/// Takes `N` vectors at a time, and gives those that are left.
#[inline(always)]
fn groups<'a, S: Simd, F: Function, const SLOPES: bool, const N: usize>(
    simd: S,
    values: &'a mut [S::f32s],
    slopes: &'a mut [S::f32s],
) -> (&'a mut [S::f32s], &'a mut [S::f32s]) {
    let (values, values_left) = values.as_chunks_mut::<N>();
    let (slopes, slopes_left) = slopes.as_chunks_mut::<N>();
    for (index, values) in values.iter_mut().enumerate() {
        let [activated, derivatives] = F::at(simd, *values);
        *values = activated;
        if SLOPES {
            slopes[index] = derivatives;
        }
    }
    (values_left, slopes_left)
}
