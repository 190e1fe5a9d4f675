//! A row's best offer, without a look at most of its columns.
//!
//! Prices only rise. So the lowest `cost + price` that a row last saw in a block of columns is a lower
//! bound from then on. If each block holds points that are near each other, the bounds rule out all
//! blocks but a few.

use pulp::Simd;

use super::scan::{Offer, two_lowest};
use crate::cpu::matrix::LINE;

pub const BLOCK: usize = 4 * LINE;

/// Whether pruning is faster than scanning, for so many points.
pub fn pays(count: usize, dim: usize) -> bool {
    count >= 1000 && dim <= 4
}

/// An order of the `points` in which each block is a leaf of a k-d tree.
pub fn nearby_order(points: &[f64], dim: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..points.len() / dim).collect();
    let mut parts = vec![&mut order[..]];
    while let Some(part) = parts.pop() {
        if part.len() <= BLOCK {
            continue;
        }
        let extent = |axis: usize| {
            let values = part.iter().map(|index| points[index * dim + axis]);
            values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
        };
        let extents = (0..dim).map(|axis| (axis, extent(axis)));
        let (axis, _) = extents.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is an axis");
        let middle = (part.len() / 2).next_multiple_of(BLOCK);
        part.select_nth_unstable_by(middle, |a, b| {
            points[a * dim + axis].total_cmp(&points[b * dim + axis])
        });
        parts.extend(<[_; 2]>::from(part.split_at_mut(middle)));
    }
    order
}

/// [`two_lowest`], given a lower bound for each block, which it tightens. It starts at the block
/// of the column `hint`.
#[inline(always)]
pub fn pruned_offer<S: Simd>(
    simd: S,
    costs: &[f32],
    prices: &[f32],
    bounds: &mut [f32],
    hint: usize,
) -> Offer {
    let columns = |block: usize| block * BLOCK..costs.len().min((block + 1) * BLOCK);
    let mut best = f32::INFINITY;
    let mut second = f32::INFINITY;
    let mut winner = hint / BLOCK;
    for block in (winner..bounds.len()).chain(0..winner) {
        if bounds[block] >= second {
            continue;
        }
        let costs = S::as_simd_f32s(&costs[columns(block)]).0;
        let mut lowest = simd.splat_f32s(f32::INFINITY);
        for (cost, price) in costs.iter().zip(S::as_simd_f32s(&prices[columns(block)]).0) {
            lowest = simd.min_f32s(lowest, simd.add_f32s(*cost, *price));
        }
        let lowest = simd.reduce_min_f32s(lowest);
        bounds[block] = lowest;
        second = second.min(best.max(lowest));
        if lowest < best {
            best = lowest;
            winner = block;
        }
    }
    let offer = two_lowest(simd, &costs[columns(winner)], &prices[columns(winner)]);
    Offer { best, column: winner * BLOCK + offer.column, second: second.min(offer.second) }
}
