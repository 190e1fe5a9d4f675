//! The assignment problem by an auction with shrinking bid increments (Bertsekas, 1988).
//!
//! Bids scan an `f32` matrix. When its rounding comes near the increment, the prices so far are
//! folded into it in `f64`, which leaves small, precise numbers where the decisions are made.

use std::collections::VecDeque;

use super::costs::{Costs, mean_cost};
use super::pruning::{self, BLOCK, nearby_order, pruned_offer};
use super::scan::two_lowest;
use crate::cpu::math::vectorized;
use crate::cpu::matrix::{LINE, Matrix};
use crate::cpu::parallel;

/// The relative gap to the optimum that [`assign`] certifies.
pub const MAX_GAP: f64 = 1e-5;

/// Wider points get their first costs from a matrix product.
const MAX_DIRECT_DIM: usize = 16;
/// A generous allowance for that product's mean error, where the mean cost is 1.
const PRODUCT_ERROR: f64 = 1e-6;
const SHRINK: f64 = 6.0;
/// In increments. An uncontested row could bid far more, which would cost the prices their precision.
const MAX_RAISE: f32 = 1000.0;
/// Below this, scaled costs are the rounding of `f64` coordinates.
const NEGLIGIBLE: f64 = 1e-28;
const REBASED_ROWS: usize = 64;
const FREE: usize = usize::MAX;

/// A permutation, and how far from the best it can be.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// Row `i` of the first set goes to row `targets[i]` of the second.
    pub targets: Vec<usize>,
    /// The mean squared distance of those pairs.
    pub cost: f64,
    /// A bound, from the dual prices, on the relative excess of `cost` over the optimum. It is at
    /// most [`MAX_GAP`] unless the optimum is so near 0 that `f64` cannot resolve it.
    pub gap: f64,
}

/// Pairs two row-major sets of finite points so that the total squared distance is least. It takes
/// four bytes per pair of rows.
///
/// # Panics
/// If the sets are empty or differ in size.
pub fn assign(a: &[f64], b: &[f64], dim: usize) -> Assignment {
    assert!(a.len() == b.len() && !a.is_empty(), "an assignment needs two sets of one size");
    let (targets, gap) = if pruning::pays(a.len() / dim, dim) {
        let order = nearby_order(b, dim);
        let points = order.iter().flat_map(|index| &b[index * dim..][..dim]);
        let (places, gap) =
            solve(&Costs::new(a, &points.copied().collect::<Vec<_>>(), dim), dim, true);
        (places.into_iter().map(|place| order[place]).collect(), gap)
    } else {
        solve(&Costs::new(a, b, dim), dim, false)
    };
    Assignment { cost: mean_cost(a, b, &targets), targets, gap }
}

/// The same for a row-major square matrix of finite `costs`, none below 0.
///
/// # Panics
/// If it is empty or not square.
pub fn assign_costs(costs: &[f64]) -> Assignment {
    let count = costs.len().isqrt();
    assert!(count > 0 && count * count == costs.len(), "the costs are a square");
    let costs = Costs::listed(costs, count);
    let (targets, gap) = solve(&costs, 2, false);
    Assignment {
        cost: if costs.unit > 0.0 { costs.unit * costs.mean_of(&targets) } else { 0.0 },
        targets,
        gap,
    }
}

fn solve(costs: &Costs, dim: usize, prunes: bool) -> (Vec<usize>, f64) {
    let [count, _] = costs.shape();
    if count == 1 || costs.unit == 0.0 {
        return ((0..count).collect(), 0.0);
    }
    let mut market = Market::new(costs, dim, prunes);
    let mut increment = 0.4 / (dim as f64).sqrt();
    loop {
        market.bid(increment as f32);
        let cost = costs.mean_of(&market.targets);
        if cost <= NEGLIGIBLE {
            return (market.targets, 0.0);
        }
        // Each row ends within one increment of its best offer, so this one should be enough.
        let enough = 0.6 * MAX_GAP * cost;
        let is_resolved = increment < 16.0 * market.base_rounding;
        if increment <= 1.5 * enough || is_resolved {
            let excess = market.excess();
            if excess <= MAX_GAP * (cost - excess) || is_resolved {
                return (market.targets, (excess / (cost - excess).max(0.0)).min(f64::MAX));
            }
        }
        increment = (increment / SHRINK).max(enough.min(increment / 2.0));
        if increment < 4.0 * (market.rounding() + market.product_error) {
            market.rebase(costs);
        }
    }
}

struct Market {
    /// The costs plus `base`, less a constant per row.
    matrix: Matrix,
    /// The prices that have been folded into the matrix.
    base: Vec<f64>,
    prices: Vec<f32>,
    targets: Vec<usize>,
    /// For each row, a lower bound on `cost + price` in each block of columns; empty without pruning.
    bounds: Vec<f32>,
    product_error: f64,
    base_rounding: f64,
}

impl Market {
    fn new(costs: &Costs, dim: usize, prunes: bool) -> Self {
        let [count, _] = costs.shape();
        let mut prices = vec![f32::INFINITY; count.next_multiple_of(LINE)];
        prices[..count].fill(0.0);
        let is_wide = dim > MAX_DIRECT_DIM;
        let matrix = if is_wide { costs.cross_terms() } else { Matrix::new(count, count) };
        let base = if is_wide {
            costs.column_norms().map(|norm| -norm).collect()
        } else {
            vec![0.0; count]
        };
        let mut market = Self {
            matrix,
            base,
            prices,
            targets: (0..count).collect(),
            bounds: vec![f32::NEG_INFINITY; if prunes { count * count.div_ceil(BLOCK) } else { 0 }],
            product_error: PRODUCT_ERROR,
            base_rounding: 0.0,
        };
        market.matrix.padded_rows_mut().for_each(|row| row[count..].fill(0.0));
        if !is_wide {
            market.rebase(costs);
        }
        market
    }

    /// Folds the prices into freshly computed costs, each row's relative to its own column.
    fn rebase(&mut self, costs: &Costs) {
        let count = self.base.len();
        self.base
            .iter_mut()
            .zip(&mut self.prices)
            .for_each(|(base, price)| *base += f64::from(std::mem::take(price)));
        let Self { matrix, base, targets, .. } = self;
        let blocks = matrix.values.chunks_mut(REBASED_ROWS * matrix.stride).enumerate();
        let stride = matrix.stride;
        let base = &base[..];
        parallel::map(parallel::shares(count * count), blocks, |(block, rows)| {
            let first = block * REBASED_ROWS;
            let targets = &targets[first..];
            vectorized!(|_simd: S,
                         costs: &'a Costs,
                         rows: &'a mut [f32],
                         stride: usize,
                         first: usize,
                         targets: &'a [usize],
                         base: &'a [f64]| {
                let mut exact = vec![0.0; base.len()];
                for (index, (row, &target)) in (first..).zip(rows.chunks_mut(stride).zip(targets)) {
                    costs.write_row(index, &mut exact);
                    let own = exact[target] + base[target];
                    for (out, (cost, base)) in row.iter_mut().zip(exact.iter().zip(base)) {
                        *out = (cost + base - own) as f32;
                    }
                }
            });
        });
        self.bounds.fill(f32::NEG_INFINITY);
        self.product_error = 0.0;
        self.base_rounding =
            f64::EPSILON * self.base.iter().fold(NEGLIGIBLE, |most, base| base.abs().max(most));
    }

    /// A bound on the rounding of a competitive `cost + price`.
    fn rounding(&self) -> f64 {
        let own_costs =
            self.matrix.padded_rows().zip(&self.targets).map(|(row, &target)| row[target].abs());
        let most = |values: &mut dyn Iterator<Item = f32>| f64::from(values.fold(0.0, f32::max));
        f64::from(f32::EPSILON)
            * (most(&mut own_costs.into_iter())
                + most(&mut self.prices[..self.targets.len()].iter().copied()))
    }

    /// Lets every row bid afresh until each holds a column.
    fn bid(&mut self, increment: f32) {
        let market = self;
        vectorized!(|simd: S, market: &'a mut Market, increment: f32| {
            let Market { matrix, prices, targets, bounds, .. } = market;
            let mut owners = vec![FREE; targets.len()];
            let width = prices.len();
            let blocks = width.div_ceil(BLOCK);
            let mut waiting: VecDeque<usize> = (0..targets.len()).collect();
            while let Some(row) = waiting.pop_front() {
                let costs = &matrix.values[row * matrix.stride..][..width];
                let offer = if bounds.is_empty() {
                    two_lowest(simd, costs, prices)
                } else {
                    pruned_offer(
                        simd,
                        costs,
                        prices,
                        &mut bounds[row * blocks..][..blocks],
                        targets[row],
                    )
                };
                let price = &mut prices[offer.column];
                *price = (*price
                    + ((offer.second - offer.best).min(MAX_RAISE * increment) + increment))
                    .max(price.next_up());
                targets[row] = offer.column;
                let outbid = std::mem::replace(&mut owners[offer.column], row);
                if outbid != FREE {
                    waiting.push_back(outbid);
                }
            }
        });
    }

    /// A bound on how far the mean cost is above the optimum: what the rows would save by each
    /// taking its best offer, plus all rounding.
    fn excess(&self) -> f64 {
        let mut total = 0.0;
        let market = self;
        let savings = &mut total;
        vectorized!(|simd: S, market: &'a Market, savings: &'a mut f64| {
            for (row, &target) in market.matrix.padded_rows().zip(&market.targets) {
                let best = two_lowest(simd, &row[..market.prices.len()], &market.prices).best;
                *savings +=
                    f64::from(row[target]) + f64::from(market.prices[target]) - f64::from(best);
            }
        });
        (total / self.targets.len() as f64).max(0.0)
            + 1.5 * self.rounding()
            + self.product_error
            + 4.0 * self.base_rounding
    }
}
