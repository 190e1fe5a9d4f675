use burn::tensor::Tensor;
use fm_core::tensor::flatten;
use fm_core::{AffinePath, Network, Prediction, Query, Time, ensure};

use crate::field::Velocity;
use crate::runge_kutta::rule_for;
use crate::{Error, Field, Grid, Meter, Result, Solver, driver};

/// The most steps or evaluations that can be asked for.
const MAX_EFFORT: usize = 1_000_000;

#[derive(Clone, Copy, Debug)]
enum Effort {
    Steps(usize),
    Budget(usize),
}

/// How to carry source points to data points. See the [crate's example](crate).
#[derive(Clone, Debug)]
pub struct Sampler {
    solver: Solver,
    grid: Grid,
    effort: Option<Effort>,
    span: [f64; 2],
    path: AffinePath,
    prediction: Prediction,
    keeps_trajectory: bool,
}

/// The result of one integration.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<const D: usize> {
    /// The final state, in the shape of the start.
    pub end: Tensor<D>,
    /// Network evaluations per row, as measured.
    pub nfe: f64,
    /// The time and state at the start and after each step, if [`Sampler::trajectory`] was set.
    pub trajectory: Vec<(f64, Tensor<D>)>,
}

impl Sampler {
    /// `solver` on a uniform grid, within 32 evaluations of a network that predicts velocities.
    pub fn new(solver: Solver) -> Self {
        Self {
            solver,
            grid: Grid::Uniform,
            effort: None,
            span: [0.0, 1.0],
            path: AffinePath::linear(),
            prediction: Prediction::Velocity,
            keeps_trajectory: false,
        }
    }

    /// Takes exactly this many steps.
    pub fn steps(self, steps: usize) -> Self {
        Self { effort: Some(Effort::Steps(steps)), ..self }
    }

    /// Takes as many whole steps as fit in `nfe` network evaluations per row.
    pub fn budget(self, nfe: usize) -> Self {
        Self { effort: Some(Effort::Budget(nfe)), ..self }
    }

    /// Places the steps on `grid`.
    pub fn grid(self, grid: Grid) -> Self {
        Self { grid, ..self }
    }

    /// Integrates from `from` to `to`, which may be backwards. The grid is stretched over that
    /// interval, so both directions visit the same times.
    pub fn span(self, from: f64, to: f64) -> Self {
        Self { span: [from, to], ..self }
    }

    /// Says what the network was trained to predict, and on which path. Steps then avoid an end at
    /// which that prediction gives no finite velocity.
    pub fn predicting(self, prediction: Prediction, path: AffinePath) -> Self {
        Self { path, prediction, ..self }
    }

    /// Keeps the state after every step.
    pub fn trajectory(self) -> Self {
        Self { keeps_trajectory: true, ..self }
    }

    /// The solver and the grid.
    pub fn method(&self) -> (Solver, &Grid) {
        (self.solver, &self.grid)
    }

    /// Refuses what [`Sampler::sample`] would refuse, without a network.
    pub fn check(&self) -> Result<()> {
        let network = |x: Tensor<2>, _: &Query| x;
        self.times(&Velocity { network: &network, path: &self.path, prediction: self.prediction })
            .map(drop)
    }

    /// Carries `start`, with the batch first, over the span: by default from t = 0 to t = 1.
    pub fn sample<const D: usize>(
        &self,
        network: &impl Network,
        start: Tensor<D>,
    ) -> Result<Solution<D>> {
        let dims = start.dims();
        ensure!(!dims.contains(&0), "there is nothing to integrate in a tensor of shape {dims:?}");
        let meter = Meter::new(network);
        let field = Velocity { network: &meter, path: &self.path, prediction: self.prediction };
        let mut trajectory = Vec::new();
        let mut observe = |t, x: &Tensor<2>| {
            if self.keeps_trajectory {
                trajectory.push((t, x.clone().reshape(dims)));
            }
        };
        let (times, start) = (self.times(&field)?, flatten(start.without_autodiff()));
        let nfe = || meter.nfe(dims[0]);
        let end =
            driver::integrate(self.solver.tableau(), &field, &times, start, &nfe, &mut observe)?;
        Ok(Solution { end: end.reshape(dims), nfe: nfe(), trajectory })
    }

    fn times(&self, field: &dyn Field) -> Result<Vec<f64>> {
        let (tableau, fixed) = (self.solver.tableau(), self.grid.fixed_steps());
        tableau.check()?;
        let effort = self.effort.or(fixed.map(Effort::Steps)).unwrap_or(Effort::Budget(32));
        let (Effort::Steps(amount) | Effort::Budget(amount)) = effort;
        ensure!(
            amount <= MAX_EFFORT,
            "{amount} steps or evaluations are more than the limit of {MAX_EFFORT}"
        );
        let Effort::Budget(budget) = effort else {
            return self.place(amount);
        };
        let cost = |times: &[f64]| -> usize {
            times
                .array_windows()
                .map(|&span| field.cost() * rule_for(tableau, field, span).b.len())
                .sum()
        };
        // A stand-in at either end may leave room for one more step.
        let most = fixed.unwrap_or(budget / (field.cost() * tableau.b.len()) + 2);
        let mut needed = 0;
        for steps in (fixed.unwrap_or(1)..=most).rev() {
            let times = self.place(steps)?;
            needed = cost(&times);
            if needed <= budget {
                return Ok(times);
            }
        }
        Err(Error::Budget { solver: self.solver.to_string(), needed, budget })
    }

    /// The grid's times over the span, in the order of travel.
    fn place(&self, steps: usize) -> Result<Vec<f64>> {
        let [from, to] = self.span;
        Time::from(self.span.to_vec()).check(2)?;
        ensure!(from != to, "the interval from {from} to {to} is empty");
        let (low, high) = (from.min(to), from.max(to));
        let mut times: Vec<f64> =
            self.grid.times(steps)?.iter().map(|u| (1.0 - u) * low + u * high).collect();
        if from > to {
            times.reverse();
        }
        Ok(times)
    }
}
