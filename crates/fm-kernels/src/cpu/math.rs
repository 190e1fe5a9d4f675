//! Elementary functions on whole vectors, good to a few units in the last place.

use std::iter::Sum;
use std::ops::AddAssign;

use pulp::Simd;

/// Adding this to a float below 2^22 leaves its nearest integer in the low mantissa bits.
const ROUNDER: f32 = 12_582_912.0;

// Chebyshev interpolants, highest power first, for `r` in [-1/2, 1/2].
/// `2^r`, in `r`.
const EXP2: [f32; 6] =
    [0.001_339_086_3, 0.009_676_032, 0.055_503_57, 0.240_221_07, std::f32::consts::LN_2, 1.0];
/// `sin(pi r) / r`, in `r^2`.
const SINC: [f32; 5] =
    [0.077_655_91, -0.598_290_4, 2.550_077_4, -5.167_710_3, std::f32::consts::PI];
/// `cos(pi r)`, in `r^2`.
const COS: [f32; 5] = [0.219_682_43, -1.331_872_9, 4.058_410_6, -4.934_793, 1.0];

/// Runs a block with `$simd` bound to the best instruction set of this processor.
///
/// The block cannot capture, so its arguments are listed with their types. A closure would lose the
/// instruction set wherever the compiler does not inline its call.
macro_rules! vectorized {
    (|$simd:ident: $S:ident, $($name:ident: $type:ty),*| $body:block) => {{
        struct Kernel<'a> { $($name: $type),* }
        impl pulp::WithSimd for Kernel<'_> {
            type Output = ();
            #[inline(always)]
            fn with_simd<$S: pulp::Simd>(self, $simd: $S) {
                let Self { $($name),* } = self;
                $body
            }
        }
        pulp::Arch::new().dispatch(Kernel { $($name),* })
    }};
}
pub(crate) use vectorized;

/// The vectors that cover the first `len` floats of a padded row.
#[inline(always)]
pub fn vectors<S: Simd>(row: &[f32], len: usize) -> &[S::f32s] {
    S::as_simd_f32s(&row[..len.next_multiple_of(S::F32_LANES)]).0
}

#[inline(always)]
pub fn vectors_mut<S: Simd>(row: &mut [f32], len: usize) -> &mut [S::f32s] {
    S::as_mut_simd_f32s(&mut row[..len.next_multiple_of(S::F32_LANES)]).0
}

/// The array of `N` vectors whose entry `$index` is `$value`. A closure would not get the instruction set.
macro_rules! each {
    ($index:ident => $value:expr) => {{
        let mut all: [S::f32s; N] = [bytemuck::Zeroable::zeroed(); N];
        #[allow(clippy::needless_range_loop)]
        for $index in 0..N {
            all[$index] = $value;
        }
        all
    }};
}
pub(crate) use each;

/// `coefficients` start with that of the highest power.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(
    simd: S,
    coefficients: &[f32],
    x: [S::f32s; N],
) -> [S::f32s; N] {
    let mut sums = [simd.splat_f32s(coefficients[0]); N];
    for &coefficient in &coefficients[1..] {
        sums = each!(i => simd.mul_add_e_f32s(sums[i], x[i], simd.splat_f32s(coefficient)));
    }
    sums
}

/// `scale * x`, within 126, as a fraction within 1/2 and a whole number for [`times_exp2`].
#[inline(always)]
pub fn split<S: Simd, const N: usize>(simd: S, x: [S::f32s; N], scale: f32) -> [[S::f32s; N]; 2] {
    let scale = simd.splat_f32s(scale);
    let rounder = simd.splat_f32s(ROUNDER);
    let whole = each!(i => simd.mul_add_e_f32s(x[i], scale, rounder));
    [each!(i => simd.mul_add_e_f32s(x[i], scale, simd.sub_f32s(rounder, whole[i]))), whole]
}

/// `value * 2^whole`, by adding to its exponent.
#[inline(always)]
pub fn times_exp2<S: Simd>(simd: S, value: S::f32s, whole: S::f32s) -> S::f32s {
    let exponent = simd.wrapping_dyn_shl_u32s(bytemuck::cast(whole), simd.splat_u32s(23));
    bytemuck::cast(simd.add_u32s(bytemuck::cast(value), exponent))
}

/// `2^(scale * x)`, for exponents within 126.
#[inline(always)]
pub fn exp2_of_each<S: Simd, const N: usize>(simd: S, x: [S::f32s; N], scale: f32) -> [S::f32s; N] {
    let [fraction, whole] = split(simd, x, scale);
    let power = polynomial(simd, &EXP2, fraction);
    each!(i => times_exp2(simd, power[i], whole[i]))
}

/// The same for one vector and a scale of 1.
#[inline(always)]
pub fn exp2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    exp2_of_each(simd, [x], 1.0)[0]
}

/// The sine and cosine of an angle given in turns.
#[inline(always)]
pub fn sin_cos<S: Simd>(simd: S, turns: S::f32s) -> (S::f32s, S::f32s) {
    let rounder = simd.splat_f32s(ROUNDER);
    let rest = simd.sub_f32s(turns, simd.sub_f32s(simd.add_f32s(turns, rounder), rounder));
    let square = simd.mul_f32s(rest, rest);
    let half_sin = simd.mul_f32s(rest, polynomial(simd, &SINC, [square])[0]);
    let [half_cos] = polynomial(simd, &COS, [square]);
    let twice = simd.add_f32s(half_sin, half_sin);
    (
        simd.mul_f32s(twice, half_cos),
        simd.negate_mul_add_e_f32s(twice, half_sin, simd.splat_f32s(1.0)),
    )
}

/// `sum(f(a[i], b[i]))`, in an order that vectorises and does not depend on the processor.
#[inline(always)]
pub fn sum_by<T: Copy + Default + AddAssign + Sum>(a: &[T], b: &[T], f: impl Fn(T, T) -> T) -> T {
    let (a_blocks, a_rest) = a.as_chunks::<16>();
    let (b_blocks, b_rest) = b.as_chunks::<16>();
    let rest: T = a_rest.iter().zip(b_rest).map(|(&a, &b)| f(a, b)).sum();
    if a_blocks.is_empty() {
        return rest;
    }
    let mut sums = [T::default(); 16];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..16 {
            sums[lane] += f(a[lane], b[lane]);
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            let other = sums[lane + half];
            sums[lane] += other;
        }
    }
    sums[0] += rest;
    sums[0]
}

pub fn sum_of_squares(values: &[f32]) -> f32 {
    sum_by(values, values, |a, b| a * b)
}

/// `sum += term`, over the values that both have.
#[inline(always)]
pub fn add(sum: &mut [f32], term: &[f32]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += term);
}
