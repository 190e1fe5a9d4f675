//! Turns a sampler's settings into a stepper and the times that it must land on.

use fm_core::{Key, Time, ensure};

use crate::adaptive::Adaptive;
use crate::driver::Stepper;
use crate::flow_map::FlowMap;
use crate::jump::Jump;
use crate::multistep::Adams;
use crate::runge_kutta::Fixed;
use crate::sampler::Effort;
use crate::stochastic::{Stochastic, set_back};
use crate::tableau::EULER;
use crate::{Divergence, Error, Field, Grid, Guidance, Result, Sampler, Solver};

/// The most steps, evaluations or probes that can be asked for.
const MAX_EFFORT: usize = 1_000_000;
const DEFAULT_BUDGET: usize = 32;
const DEFAULT_TOLERANCE: f64 = 1e-4;
/// An adaptive solver with no budget gives up after this many evaluations of the field.
const ADAPTIVE_LIMIT: usize = 10_000;
/// An output time replaces a grid time that is closer than this.
const SAME_TIME: f64 = 1e-9;

impl Sampler {
    /// The tolerance, if steps are adaptive: as asked, or by default for an adaptive solver that was
    /// given no steps, budget or grid.
    pub fn adaptive_tolerance(&self) -> Option<f64> {
        let is_free =
            self.solver.is_adaptive() && self.effort.is_none() && self.grid == Grid::Uniform;
        self.tolerance.or(is_free.then_some(DEFAULT_TOLERANCE))
    }

    pub(crate) fn plan(&self, field: &dyn Field) -> Result<(Box<dyn Stepper + '_>, Vec<f64>)> {
        self.check_settings()?;
        self.check_space()?;
        if let Some(path) = &self.tokens {
            let known = self.known.as_ref();
            let key = Key::new(self.seed).purpose("jumps");
            return Ok((
                Box::new(Jump { path, level: self.noise, known, key, first_row: self.first_row }),
                self.fixed_times(field)?,
            ));
        }
        let Some(tableau) = self.solver.tableau() else {
            let stepper: Box<dyn Stepper> = if self.solver == Solver::MeanFlow {
                Box::new(FlowMap)
            } else {
                Box::new(Adams::new(self.solver == Solver::Abm3))
            };
            return Ok((stepper, self.fixed_times(field)?));
        };
        tableau.check()?;
        if let Some(tolerance) = self.adaptive_tolerance() {
            let budget = if let Some(Effort::Budget(budget)) = self.effort {
                budget
            } else {
                ADAPTIVE_LIMIT * field.cost(0.5)
            };
            return Ok((Box::new(Adaptive::new(tableau, tolerance, budget)), self.place(1)?));
        }
        let stepper: Box<dyn Stepper> = if self.noise > 0.0 {
            let key = Key::new(self.seed).purpose("sde");
            Box::new(Stochastic {
                flow: Fixed(tableau),
                path: self.readout.path(),
                level: self.noise,
                key,
                first_row: self.first_row,
            })
        } else {
            Box::new(Fixed(tableau))
        };
        Ok((stepper, self.fixed_times(field)?))
    }

    fn check_settings(&self) -> Result<()> {
        let [from, to] = self.span;
        let solver = self.solver;
        Time::from(self.span.to_vec()).check(2)?;
        ensure!(from != to, "the interval from {from} to {to} is empty");
        for t in &self.outputs {
            ensure!(
                (from.min(to)..=from.max(to)).contains(t),
                "the output time {t} is not between {from} and {to}"
            );
        }
        if let Some(Effort::Steps(amount) | Effort::Budget(amount)) = self.effort {
            ensure!(
                amount <= MAX_EFFORT,
                "{amount} steps or evaluations are more than the limit of {MAX_EFFORT}"
            );
        }
        if let Some(tolerance) = self.adaptive_tolerance() {
            ensure!(
                solver.is_adaptive(),
                "{solver} has no error estimate, so it takes no tolerance; use dopri5, tsit5 or bosh3"
            );
            ensure!(
                (1e-14..=1.0).contains(&tolerance),
                "the tolerance must be from 1e-14 to 1, not {tolerance}"
            );
            let is_free =
                self.grid == Grid::Uniform && !matches!(self.effort, Some(Effort::Steps(_)));
            ensure!(
                is_free,
                "a tolerance chooses the steps itself, so it takes no grid and no number of steps"
            );
        }
        ensure!(
            (0.0..=10.0).contains(&self.noise),
            "the noise level must be from 0 to 10, not {}",
            self.noise
        );
        if self.noise > 0.0 {
            let is_fixed = (solver.tableau().is_some() || solver == Solver::Jump)
                && self.adaptive_tolerance().is_none();
            ensure!(
                is_fixed,
                "noise needs fixed Runge-Kutta steps, such as midpoint's; {solver} relies on a smooth path"
            );
            ensure!(from < to, "noise can be added only on the way from the source to the data");
            ensure!(
                self.divergence.is_none(),
                "a path with noise has no log-density of its own; score its samples afterwards"
            );
        }
        ensure!(
            self.divergence.is_none() || self.span.contains(&0.0),
            "a log-density needs an interval with one end at t = 0, where it is known"
        );
        ensure!(
            !self.needs_known || self.divergence.is_none() && solver != Solver::MeanFlow,
            "known values go with neither a log-density nor meanflow steps"
        );
        let Guidance { scale, interval: [low, high] } = self.guidance;
        ensure!(
            scale.abs() <= 100.0 && 0.0 <= low && low < high && high <= 1.0,
            "guidance needs a scale up to 100 and an interval within [0, 1], not {scale} on [{low}, {high}]"
        );
        ensure!(
            scale == 1.0 || self.needs_conditions || self.needs_known,
            "guidance needs a condition to guide towards"
        );
        if solver == Solver::MeanFlow {
            ensure!(
                from < to && self.divergence.is_none(),
                "meanflow steps go only forwards and give no log-density; use an ODE solver"
            );
            ensure!(
                self.readout.is_direct(),
                "meanflow steps need the velocity and the schedule that the network was trained on"
            );
            ensure!(
                scale == 1.0 || scale == 0.0 && [low, high] == [0.0, 1.0],
                "a mix of two mean velocities is not the mean of the guided flow; use an ODE solver"
            );
        }
        if let Some(Divergence::Hutchinson(probes)) = self.divergence {
            ensure!(
                (1..=1024).contains(&probes),
                "Hutchinson's estimate takes 1 to 1024 probes, not {probes}"
            );
        }
        Ok(())
    }

    fn check_space(&self) -> Result<()> {
        ensure!(
            (self.solver == Solver::Jump) == self.tokens.is_some(),
            "tokens take the solver jump, and nothing else does"
        );
        ensure!(
            self.tokens.is_none() || self.span[0] < self.span[1] && self.divergence.is_none(),
            "tokens jump only forwards, and give no log-density"
        );
        let is_flow = self.noise == 0.0
            && !self.needs_known
            && self.solver != Solver::MeanFlow
            && self.tokens.is_none();
        ensure!(
            self.manifold.is_none() || is_flow && self.readout.is_direct(),
            "a manifold takes a velocity on its own schedule, without noise or known values"
        );
        Ok(())
    }

    fn fixed_times(&self, field: &dyn Field) -> Result<Vec<f64>> {
        let fixed = self.grid.fixed_steps();
        let budget = match self
            .effort
            .or(fixed.map(Effort::Steps))
            .unwrap_or(Effort::Budget(DEFAULT_BUDGET))
        {
            Effort::Steps(steps) => return self.place(steps),
            Effort::Budget(budget) => budget,
        };
        // A step of any other solver costs what Euler's does.
        let tableau = self.solver.tableau().unwrap_or(&EULER);
        let step_cost = |&span: &[f64; 2]| {
            let span = set_back(span, self.noise);
            let rule = tableau.or_stand_in(field, span);
            rule.cost(0..rule.stages(), field, span)
        };
        // Stand-ins at the ends cost less, and guidance at most twice as much.
        let mut steps = fixed.unwrap_or(budget / tableau.stages() + 2 + self.noise.ceil() as usize);
        let needed = loop {
            let times = self.place(steps)?;
            let needed: usize = times.array_windows().map(step_cost).sum();
            if needed <= budget {
                return Ok(times);
            } else if steps == fixed.unwrap_or(1) {
                break needed;
            }
            // Far above the budget, skip half of the steps that must go.
            steps -= (steps * (needed - budget) / needed / 2).max(1);
        };
        Err(Error::Budget { solver: self.solver.to_string(), needed, budget })
    }

    /// The grid's times over the span and the output times, in the order of travel.
    fn place(&self, steps: usize) -> Result<Vec<f64>> {
        let [from, to] = self.span;
        let low = from.min(to);
        let high = from.max(to);
        let on_path = |u: f64| {
            if matches!(self.grid, Grid::Edm(_)) {
                self.readout.path().time_of_ratio(u, 1.0 - u)
            } else {
                u
            }
        };
        let grid =
            self.grid.times(steps)?.into_iter().map(on_path).map(|u| (1.0 - u) * low + u * high);
        let is_free = |t: &f64| self.outputs.iter().all(|output| (output - t).abs() > SAME_TIME);
        let mut times: Vec<f64> =
            grid.filter(is_free).chain(self.span).chain(self.outputs.iter().copied()).collect();
        times.sort_by(|a, b| if from < to { a.total_cmp(b) } else { b.total_cmp(a) });
        times.dedup();
        Ok(times)
    }
}
