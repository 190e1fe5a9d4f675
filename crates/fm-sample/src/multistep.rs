//! Adams methods on uneven grids: one evaluation a step, and the order comes from earlier slopes.

use burn::tensor::Tensor;

use crate::Result;
use crate::driver::{Context, Stepper};
use crate::runge_kutta::{Fixed, advance};
use crate::tableau::EULER;

/// Extrapolating further than this many times the last step amplifies errors more than it gains.
const MAX_STEP_RATIO: f64 = 20.0;

pub struct Adams {
    corrects: bool,
    /// The latest three times and their slopes, oldest first.
    times: Vec<f64>,
    slopes: Vec<Tensor<2>>,
    /// The state at the latest of those times.
    previous: Option<Tensor<2>>,
}

impl Adams {
    pub fn new(corrects: bool) -> Self {
        Self { corrects, times: Vec::new(), slopes: Vec::new(), previous: None }
    }

    /// `x` plus the integral over `span` of the polynomial through the latest `count` slopes.
    fn integrate(&self, x: &Tensor<2>, count: usize, [from, to]: [f64; 2]) -> Tensor<2> {
        let first = self.times.len().saturating_sub(count);
        let nodes = &self.times[first..];
        let basis = |node: f64, t: f64| {
            nodes
                .iter()
                .filter(|&&other| other != node)
                .map(|other| (t - other) / (node - other))
                .product::<f64>()
        };
        // Simpson's rule is exact for these polynomials.
        let weight = |&node: &f64| {
            (basis(node, from) + 4.0 * basis(node, from.midpoint(to)) + basis(node, to)) / 6.0
        };
        advance(x, to - from, &nodes.iter().map(weight).collect::<Vec<_>>(), &self.slopes[first..])
    }
}

impl Stepper for Adams {
    fn step(
        &mut self,
        context: &Context<'_>,
        [from, to]: [f64; 2],
        mut x: Tensor<2>,
    ) -> Result<(f64, Tensor<2>)> {
        if context.field.is_singular(from) {
            return Fixed(&EULER).step(context, [from, to], x);
        }
        let last = self.times.last().copied();
        if self.times.len() == 3 {
            self.times.remove(0);
            self.slopes.remove(0);
        }
        self.times.push(from);
        self.slopes.push(context.field.eval(from, &x)?);
        if let (true, Some(last), Some(previous)) = (self.corrects, last, &self.previous) {
            x = self.integrate(previous, 3, [last, from]);
        }
        if last.is_some_and(|last| (to - from) / (from - last) > MAX_STEP_RATIO) {
            let stale = self.times.len() - 2;
            self.times.remove(stale);
            self.slopes.remove(stale);
        }
        // Towards a singular end the slopes are no polynomial, and Euler's step lands on the prediction.
        let next =
            self.integrate(&x, if context.field.is_singular(to) { 1 } else { 2 }, [from, to]);
        self.previous = Some(x);
        Ok((to, next))
    }
}
