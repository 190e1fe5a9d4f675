//! The inner loop of an auction.

use pulp::Simd;

use crate::cpu::matrix::LINE;

/// The lowest `cost + price` of a row, its column, and the second lowest.
#[derive(Clone, Copy)]
pub struct Offer {
    pub best: f32,
    pub column: usize,
    pub second: f32,
}

const COLUMNS: [f32; LINE] = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];

/// Both slices have a whole number of cache lines, and unused columns have an infinite price.
#[inline(always)]
pub fn two_lowest<S: Simd>(simd: S, costs: &[f32], prices: &[f32]) -> Offer {
    let infinity = simd.splat_f32s(f32::INFINITY);
    let mut best = infinity;
    let mut second = infinity;
    let mut at = simd.splat_f32s(0.0);
    // Columns are counted in floats, which hold them exactly and need no other kind of vector.
    let mut columns = S::as_simd_f32s(&COLUMNS).0[0];
    let stride = simd.splat_f32s(S::F32_LANES as f32);
    for (cost, price) in S::as_simd_f32s(costs).0.iter().zip(S::as_simd_f32s(prices).0) {
        let value = simd.add_f32s(*cost, *price);
        at = simd.select_f32s(simd.less_than_f32s(value, best), columns, at);
        second = simd.min_f32s(second, simd.max_f32s(best, value));
        best = simd.min_f32s(best, value);
        columns = simd.add_f32s(columns, stride);
    }
    let lowest = simd.reduce_min_f32s(best);
    let column = simd.reduce_min_f32s(simd.select_f32s(
        simd.equal_f32s(best, simd.splat_f32s(lowest)),
        at,
        infinity,
    ));
    let others = simd.select_f32s(simd.equal_f32s(at, simd.splat_f32s(column)), second, best);
    Offer { best: lowest, column: column as usize, second: simd.reduce_min_f32s(others) }
}
