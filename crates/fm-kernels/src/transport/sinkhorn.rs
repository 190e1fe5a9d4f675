//! Entropic transport by Sinkhorn's iteration (Cuturi, 2013).
//!
//! The potentials live in the log domain. Iterations multiply by a kernel taken around them, which
//! is taken anew before it could underflow, and the regularisation comes down in stages
//! (Schmitzer, 2019).

use super::costs::Costs;
use crate::cpu::math::{sum_by, vectorized};

const STAGE_RATIO: f64 = 4.0;
const STAGE_ITERATIONS: usize = 10;
/// Scalings are folded into the potentials beyond this.
const MAX_SCALING: f64 = 1e30;
/// Kernel entries more than this many nats below their row's largest are 0.
const NEGLIGIBLE: f64 = 200.0;

/// A transport plan between two sets with uniform weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The mass sent from each row of the first set to each of the second, row-major. Every row's
    /// sum is exact.
    pub masses: Vec<f64>,
    /// The mass by which the columns' sums are off, in total.
    pub marginal_error: f64,
    /// Whether that came within the tolerance before the iterations ran out.
    pub converged: bool,
}

/// Minimises `sum(plan * cost) + regularization * sum(plan * ln plan)` for two row-major sets of
/// finite points, in at most about `iterations` iterations.
pub fn sinkhorn(
    [a, b]: [&[f64]; 2],
    dim: usize,
    regularization: f64,
    tolerance: f64,
    iterations: usize,
) -> Plan {
    let costs = Costs::new(a, b, dim);
    let [rows, cols] = costs.shape();
    let mut matrix = vec![0.0; rows * cols];
    matrix.chunks_exact_mut(cols).enumerate().for_each(|(row, out)| costs.write_row(row, out));
    let last = (regularization / costs.unit).clamp(1e-300, 1e300);
    let mut state = State {
        costs: matrix,
        potentials: vec![0.0; cols],
        kernel: vec![0.0; rows * cols],
        scalings: vec![1.0; cols],
    };
    let mut blur = last.max(0.1);
    let mut left = iterations;
    loop {
        let is_last = blur == last;
        state.take_kernel(blur);
        let mut error = f64::INFINITY;
        for _ in 0..if is_last { left.max(1) } else { STAGE_ITERATIONS } {
            left = left.saturating_sub(1);
            error = state.iterate(tolerance);
            if error <= tolerance
                || state
                    .scalings
                    .iter()
                    .any(|scaling| !(MAX_SCALING.recip()..MAX_SCALING).contains(scaling))
            {
                break;
            }
        }
        if is_last && (error <= tolerance || left == 0) {
            return state.plan(tolerance);
        }
        state
            .potentials
            .iter_mut()
            .zip(&state.scalings)
            .for_each(|(potential, scaling)| *potential += blur * scaling.ln());
        blur = (blur / STAGE_RATIO).max(last);
    }
}

struct State {
    costs: Vec<f64>,
    /// One per column. Those of the rows follow from them.
    potentials: Vec<f64>,
    kernel: Vec<f64>,
    scalings: Vec<f64>,
}

impl State {
    fn take_kernel(&mut self, blur: f64) {
        let cols = self.potentials.len();
        self.scalings.fill(1.0);
        for (kernel, costs) in self.kernel.chunks_exact_mut(cols).zip(self.costs.chunks_exact(cols))
        {
            let gains =
                || self.potentials.iter().zip(costs).map(|(potential, cost)| potential - cost);
            let top = gains().fold(f64::NEG_INFINITY, f64::max);
            for (entry, gain) in kernel.iter_mut().zip(gains()) {
                let logit = (gain - top) / blur;
                *entry = if logit > -NEGLIGIBLE { logit.exp() } else { 0.0 };
            }
        }
    }

    /// Fits the rows, and then the columns unless they are within `tolerance`. Returns their error.
    fn iterate(&mut self, tolerance: f64) -> f64 {
        let cols = self.scalings.len();
        let mut sums = vec![0.0; self.scalings.len()];
        let rows = (self.kernel.len() / cols) as f64;
        let kernel = &self.kernel[..];
        let scalings = &self.scalings[..];
        let totals = &mut sums[..];
        vectorized!(|_simd: S,
                     kernel: &'a [f64],
                     scalings: &'a [f64],
                     totals: &'a mut [f64],
                     rows: f64| {
            for row in kernel.chunks_exact(scalings.len()) {
                let factor = (rows * dot(row, scalings)).recip();
                totals.iter_mut().zip(row).for_each(|(total, entry)| *total += factor * entry);
            }
        });
        let error = sums
            .iter()
            .zip(&self.scalings)
            .map(|(sum, scaling)| (sum * scaling - 1.0 / cols as f64).abs())
            .sum();
        if error > tolerance {
            self.scalings.iter_mut().zip(sums).for_each(|(scaling, sum)| {
                *scaling = (cols as f64 * sum).recip().min(10.0 * MAX_SCALING)
            });
        }
        error
    }

    fn plan(mut self, tolerance: f64) -> Plan {
        let marginal_error = self.iterate(f64::INFINITY);
        let cols = self.scalings.len();
        let rows = (self.kernel.len() / cols) as f64;
        for row in self.kernel.chunks_exact_mut(cols) {
            let factor = (rows * dot(row, &self.scalings)).recip();
            row.iter_mut()
                .zip(&self.scalings)
                .for_each(|(entry, scaling)| *entry *= factor * scaling);
        }
        Plan { masses: self.kernel, marginal_error, converged: marginal_error <= tolerance }
    }
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_by(a, b, |a, b| a * b)
}
