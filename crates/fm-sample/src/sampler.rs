use std::sync::Arc;

use burn::tensor::Tensor;
use fm_core::tensor::flatten;
use fm_core::{Key, Known, Manifold, MixturePath, Network, Query, Readout, StandardNormal, ensure};

use crate::curved::Curved;
use crate::driver::{self, Context};
use crate::field::Velocity;
use crate::guidance::Guided;
use crate::likelihood::WithDensity;
use crate::pinned::Pinned;
use crate::{Divergence, Field, Grid, Guidance, Meter, Result, Solver};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Effort {
    Steps(usize),
    Budget(usize),
}

/// How to carry points along a flow.
///
/// Settings that do not go together are refused when it runs, before the network is called.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// use fm_core::Query;
/// use fm_sample::{Sampler, Solver};
///
/// let growth = |x: Tensor<2>, _: &Query| x;
/// let start = Tensor::<2>::ones([1, 1], &Device::flex());
/// let solution = Sampler::new(Solver::Tsit5).tolerance(1e-5).sample(&growth, start)?;
/// assert!((solution.end.into_scalar::<f32>() - 1f32.exp()).abs() < 1e-3);
/// # Ok::<(), fm_sample::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sampler {
    pub(crate) solver: Solver,
    pub(crate) grid: Grid,
    pub(crate) effort: Option<Effort>,
    pub(crate) tolerance: Option<f64>,
    pub(crate) span: [f64; 2],
    pub(crate) outputs: Vec<f64>,
    pub(crate) readout: Readout,
    pub(crate) noise: f64,
    pub(crate) divergence: Option<Divergence>,
    pub(crate) seed: u64,
    pub(crate) first_row: usize,
    pub(crate) conditions: Option<Tensor<2>>,
    pub(crate) guidance: Guidance,
    pub(crate) known: Option<Known>,
    pub(crate) needs_conditions: bool,
    pub(crate) needs_known: bool,
    pub(crate) manifold: Option<Arc<dyn Manifold>>,
    pub(crate) tokens: Option<MixturePath>,
    singular: Vec<f64>,
    keeps_every_step: bool,
}

/// The result of one integration.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<const D: usize> {
    /// The final state, in the shape of the start.
    pub end: Tensor<D>,
    /// Network evaluations per row, as measured. Rejected steps count.
    pub nfe: f64,
    /// Vector-Jacobian products per row, as measured.
    pub derivative_passes: f64,
    /// The times and states that [`Sampler::trajectory`] or [`Sampler::output_at`] asked for.
    pub trajectory: Vec<(f64, Tensor<D>)>,
    /// With [`Sampler::divergence`], each row's log-density at the end of the span that is not t = 0.
    pub log_density: Option<Tensor<1>>,
}

impl Sampler {
    /// `solver` from t = 0 to t = 1, for a network that predicts velocities. Unless told otherwise,
    /// an adaptive solver keeps a tolerance of 1e-4, and any other takes uniform steps within 32
    /// evaluations.
    pub fn new(solver: Solver) -> Self {
        Self {
            solver,
            grid: Grid::Uniform,
            effort: None,
            tolerance: None,
            span: [0.0, 1.0],
            outputs: Vec::new(),
            readout: Readout::default(),
            noise: 0.0,
            divergence: None,
            seed: 0,
            first_row: 0,
            conditions: None,
            guidance: Guidance::OFF,
            known: None,
            needs_conditions: false,
            needs_known: false,
            manifold: None,
            tokens: None,
            singular: Vec::new(),
            keeps_every_step: false,
        }
    }

    /// The jump process of `path`, for a network that gives logits. It takes one step for each position
    /// unless told otherwise, and [`Sampler::noise`] is the level of its corrector.
    pub fn tokens(path: MixturePath) -> Self {
        Self {
            effort: Some(Effort::Steps(path.length)),
            tokens: Some(path),
            ..Self::new(Solver::Jump)
        }
    }

    /// Stays on `manifold`, and takes only the tangent part of the network's velocity. Log-densities are
    /// then per unit of its volume, for a uniform source.
    pub fn on(self, manifold: Arc<dyn Manifold>) -> Self {
        Self { manifold: Some(manifold), ..self }
    }

    /// Takes exactly this many steps.
    pub fn steps(self, steps: usize) -> Self {
        Self { effort: Some(Effort::Steps(steps)), ..self }
    }

    /// Takes as many whole steps as fit in `nfe` network evaluations per row. With a tolerance, it
    /// is an error to need more.
    pub fn budget(self, nfe: usize) -> Self {
        Self { effort: Some(Effort::Budget(nfe)), ..self }
    }

    /// Chooses steps so that each one's error estimate, relative to `1 + |x|`, has at most this root
    /// mean square over the batch.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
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

    /// Says what the network predicts, and on which path. Steps then avoid an end at which that
    /// gives no finite velocity.
    pub fn readout(self, readout: Readout) -> Self {
        Self { readout, ..self }
    }

    /// Never evaluates the network at `t`, an end of the span; for a closure such as `(z - x) / (1 - t)`.
    pub fn singular_at(mut self, t: f64) -> Self {
        self.singular.push(t);
        self
    }

    /// Gives each row its condition, `[rows, k]`, or all rows the same one, `[1, k]`.
    pub fn given(self, conditions: Tensor<2>) -> Self {
        Self { conditions: Some(conditions), ..self.needing_conditions() }
    }

    /// Says that [`Sampler::given`] is still to come. Without it, sampling is refused.
    pub fn needing_conditions(self) -> Self {
        Self { needs_conditions: true, ..self }
    }

    /// Draws the open values of each row given the known ones, which the result has too.
    ///
    /// A network that [takes them](Network::takes_known) is told. For any other, the known values
    /// follow their own path, and the rest adapts to them only as far as [`Sampler::noise`] lets it
    /// (Lugmayr et al., 2022); that needs an independent standard normal source.
    pub fn known(self, known: Known) -> Self {
        Self { known: Some(known), ..self.needing_known() }
    }

    /// Says that [`Sampler::known`] is still to come. Without it, sampling is refused.
    pub fn needing_known(self) -> Self {
        Self { needs_known: true, ..self }
    }

    /// Strengthens or weakens the conditions.
    pub fn guidance(self, guidance: Guidance) -> Self {
        Self { guidance, ..self }
    }

    /// Samples an SDE with the flow's marginals. Level 0 is the flow, and level 1 the reverse of the
    /// diffusion that has this path. The model needs an independent standard normal source.
    pub fn noise(self, level: f64) -> Self {
        Self { noise: level, ..self }
    }

    /// Also finds log-densities, for a standard normal source.
    pub fn divergence(self, divergence: Divergence) -> Self {
        Self { divergence: Some(divergence), ..self }
    }

    /// Seeds the SDE's noise and Hutchinson's probes.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Numbers the rows from `index`, so that the chunks of a larger set each get their own noise.
    pub fn first_row(self, index: usize) -> Self {
        Self { first_row: index, ..self }
    }

    /// Keeps the state at the start and after every step.
    pub fn trajectory(self) -> Self {
        Self { keeps_every_step: true, ..self }
    }

    /// Keeps the state at these times. Steps end on them, so they have the solver's own accuracy,
    /// and each can cost one more step.
    pub fn output_at(self, times: &[f64]) -> Self {
        Self { outputs: times.into(), ..self }
    }

    /// The solver and the grid.
    pub fn method(&self) -> (Solver, &Grid) {
        (self.solver, &self.grid)
    }

    /// Refuses the settings that [`Sampler::sample`] would refuse, without a network.
    pub fn check(&self) -> Result<()> {
        self.plan(&self.velocity(&|x: Tensor<2>, _: &Query| x, None)).map(drop)
    }

    /// Carries `start`, with the batch first, over the span.
    pub fn sample<const D: usize>(
        &self,
        network: &impl Network,
        start: Tensor<D>,
    ) -> Result<Solution<D>> {
        let dims = start.dims();
        ensure!(!dims.contains(&0), "there is nothing to integrate in a tensor of shape {dims:?}");
        let Solution { end, nfe, derivative_passes, trajectory, log_density } =
            self.solve(network, flatten(start.without_autodiff()))?;
        let trajectory = trajectory.into_iter().map(|(t, x)| (t, x.reshape(dims))).collect();
        Ok(Solution { end: end.reshape(dims), nfe, derivative_passes, trajectory, log_density })
    }

    /// The log-density of each item of `data`, in nats, by integrating back to the source. The
    /// divergence is exact unless another was set.
    pub fn log_density<const D: usize>(
        &self,
        network: &impl Network,
        data: Tensor<D>,
    ) -> Result<Tensor<1>> {
        let backwards =
            self.clone().span(1.0, 0.0).divergence(self.divergence.unwrap_or(Divergence::Exact));
        Ok(backwards.sample(network, data)?.log_density.expect("a divergence was set"))
    }

    fn velocity<'a>(
        &'a self,
        network: &'a dyn Network,
        conditions: Option<[Tensor<2>; 2]>,
    ) -> Velocity<'a> {
        Velocity {
            guided: Guided {
                network,
                guidance: self.guidance,
                conditions,
                known: self.known.as_ref().filter(|_| network.takes_known()),
            },
            readout: &self.readout,
            singular: &self.singular,
            curved: self.manifold.as_deref().map(Curved),
        }
    }

    /// The network's condition input for the rows of `start`, with the conditions and without.
    fn condition_inputs(&self, start: &Tensor<2>) -> Result<Option<[Tensor<2>; 2]>> {
        let Some(conditions) = &self.conditions else { return Ok(None) };
        let conditions = conditions.clone().to_device(&start.device());
        let [rows, _] = start.dims();
        let [found, width] = conditions.dims();
        ensure!(found == 1 || found == rows, "there are {found} conditions for {rows} rows");
        let given = Query::at(0.0).given(&conditions.expand([rows, width]), &1.0.into()).condition;
        Ok(given.map(|given| [given.clone(), given.zeros_like()]))
    }

    fn solve(&self, network: &dyn Network, start: Tensor<2>) -> Result<Solution<2>> {
        self.check()?;
        ensure!(
            !self.needs_conditions || self.conditions.is_some(),
            "the network is conditional; pass the codes of its conditions to `Sampler::given`"
        );
        ensure!(
            !self.needs_known || self.known.is_some(),
            "some values are to be fixed; pass their codes to `Sampler::known`"
        );
        let [rows, dim] = start.dims();
        let meter = Meter::new(network);
        self.manifold.iter().try_for_each(|manifold| {
            fm_core::Error::check_shape("a point", &[manifold.dim()], &[dim])
        })?;
        let velocity = self.velocity(&meter, self.condition_inputs(&start)?);
        let key = Key::new(self.seed).purpose("probes");
        let mut shapes =
            self.known.iter().flat_map(|known| [known.values.dims(), known.open.dims()]);
        shapes.try_for_each(|shape| {
            fm_core::Error::check_shape("the known values", &[rows, dim], &shape)
        })?;
        let pinned =
            self.known.as_ref().filter(|_| !network.takes_known() && self.tokens.is_none());
        let pinned =
            pinned.map(|known| Pinned { field: &velocity, path: self.readout.path(), known });
        let with_density = self
            .divergence
            .map(|kind| WithDensity::new(&velocity, kind, &start, key, self.first_row));
        let (field, state): (&dyn Field, _) = match &with_density {
            Some(field) => (
                field,
                Tensor::cat(vec![start.clone(), start.clone().narrow(1, 0, 1).zeros_like()], 1),
            ),
            None => {
                (pinned.as_ref().map_or(&velocity as &dyn Field, |pinned| pinned), start.clone())
            }
        };
        let points = |state: &Tensor<2>| {
            if with_density.is_some() { state.clone().narrow(1, 0, dim) } else { state.clone() }
        };
        let mut trajectory = Vec::new();
        let mut observe = |t, state: &Tensor<2>| {
            if self.keeps_every_step || self.outputs.contains(&t) {
                trajectory.push((t, points(state)));
            }
        };
        let (mut stepper, times) = self.plan(field)?;
        let state = driver::integrate(
            &mut *stepper,
            &Context { field, nfe: &|| meter.nfe(rows) },
            &times,
            state,
            &mut observe,
        )?;
        let mut end = points(&state);
        if let Some(known) = self.known.as_ref().filter(|_| self.span[1] == 1.0) {
            end = known.imposed_on(end);
        }
        let log_density = with_density.is_some().then(|| {
            let change = state.narrow(1, dim, 1).reshape([rows]);
            let (source, change) =
                if self.span[0] == 0.0 { (start, change) } else { (end.clone(), -change) };
            match &self.manifold {
                Some(manifold) => change - manifold.log_volume(),
                None => change + StandardNormal::log_density(source),
            }
        });
        Ok(Solution {
            end,
            nfe: meter.nfe(rows),
            derivative_passes: meter.derivative_passes(rows),
            trajectory,
            log_density,
        })
    }
}
