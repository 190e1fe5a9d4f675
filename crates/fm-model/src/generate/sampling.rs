//! Choosing a sampler that is valid for a generator.

use burn::tensor::Device;
use fm_core::tensor::from_rows;
use fm_core::{AffinePath, NamedSchedule, ensure};
use fm_sample::{Grid, Guidance, Sampler, Solver};

use crate::generate::given::Fixed;
use crate::{Given, NamedObjective, Result, Spec};

/// How a model that cannot be told its known values is sampled, so that the rest adapts to them.
const PINNED_NFE: usize = 32;
const PINNED_NOISE: f64 = 3.0;

/// What a model prefers when neither its recipe nor the caller chooses a solver.
#[derive(Default)]
pub(crate) struct SolverDefaults {
    /// Whether to take Euler or midpoint steps, and not the best solver for a trained network.
    pub is_plain: bool,
    pub grid: Option<Grid>,
}

/// Choices for one call of sampling.
///
/// ```
/// # use fm_model::{Backend, Generator, Preset, Recipe};
/// # let table = fm_data::Builtin::Moons.table(500, 0);
/// # let recipe = Recipe { steps: Some(20), ..Preset::Quick.recipe(&table) };
/// # let generator = Generator::fit(&table, recipe, &Backend::Flex.open()?.device)?;
/// use fm_model::{Given, Sampling};
///
/// let given = Given::Values(vec![("x".into(), "0.5".into())]);
/// let samples = generator.sample(4, &Sampling { given, seed: 1, ..Sampling::default() })?;
/// assert!(samples.column(0).all(|x| x == 0.5));
/// # Ok::<(), fm_model::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// The solver; by default the best for the budget, or Tsit5 for a tolerance.
    pub solver: Option<Solver>,
    /// The grid; by default uniform for a chosen solver.
    pub grid: Option<Grid>,
    /// The most network evaluations per sample; by default the recipe's, with its solver and grid.
    pub nfe: Option<usize>,
    /// Takes adaptive steps; see [`Sampler::tolerance`].
    pub tolerance: Option<f64>,
    /// Samples an SDE; see [`Sampler::noise`].
    pub noise: f64,
    /// Follows another schedule than the model was trained on.
    pub schedule: Option<NamedSchedule>,
    /// The conditions.
    pub given: Given,
    /// A test that every sample passes, such as `age > 60 and city = 'Lyon'`; see [`fm_data::Filter`].
    pub filter: Option<String>,
    /// Classifier-free guidance.
    pub guidance: Option<Guidance>,
    /// Adds the column `log_density`.
    pub log_density: bool,
    /// The seed of the source points and of all other noise.
    pub seed: u64,
}

impl Sampling {
    /// The sampler for the [network](crate::Generator::network) of a generator of `spec`.
    ///
    /// It has the model's conditions if [`Given::Values`] names them all. Otherwise it refuses to
    /// sample until [`Sampler::given`] has their codes, and [`Sampler::known`] those of any other
    /// given column.
    ///
    /// # Errors
    /// If the choices do not go together, or are wrong for how the model was trained.
    pub fn sampler(&self, spec: &Spec) -> Result<Sampler> {
        let schema = spec.codec.schema();
        let positions = self.given.positions(schema)?;
        let has_known = positions.iter().any(|position| !schema.conditions.contains(position));
        let sampler = self.sampler_given(spec, has_known)?;
        let width = spec.codec.conditioning().width();
        let has_conditions = width > 0
            && matches!(self.given, Given::Values(_))
            && schema.conditions.iter().all(|condition| positions.contains(condition));
        if has_conditions && let Some(fixed) = Fixed::of(&self.given, spec, 1, self.seed)? {
            let codes = fixed.condition_codes(&spec.codec)?;
            return Ok(sampler.given(from_rows(codes, width, &Device::flex())));
        }
        Ok(sampler)
    }

    /// Refuses what only new samples can have, when the `work` is on rows that exist.
    pub(crate) fn check_plain(&self, work: &str) -> Result<()> {
        ensure!(
            matches!(self.given, Given::Training) && self.filter.is_none() && !self.log_density,
            "`given`, `where` and `log_density` cannot apply to {work}, which takes its rows from a table"
        );
        Ok(())
    }

    /// The same, where `has_known` says whether any modelled column is given.
    pub(crate) fn sampler_given(&self, spec: &Spec, has_known: bool) -> Result<Sampler> {
        if !has_known || spec.kind().takes_known(spec) {
            return self.checked(spec, has_known);
        }
        let reason = spec.why_not_gaussian().or(spec.kind().why_not_pinned(spec));
        if let Some(reason) = reason {
            return Err(fm_core::Error::Invalid(format!(
                "this model cannot draw some columns to fit others, because {reason}"
            ))
            .into());
        }
        let is_open = self.tolerance.is_none() && self.solver.is_none();
        let pinning = Self {
            nfe: self.nfe.or(is_open.then_some(PINNED_NFE)),
            noise: if self.noise == 0.0 && is_open { PINNED_NOISE } else { self.noise },
            ..self.clone()
        };
        Ok(pinning.checked(spec, false)?.needing_known())
    }

    fn checked(&self, spec: &Spec, is_told: bool) -> Result<Sampler> {
        let recipe = &spec.recipe;
        let guidance = self.guidance.unwrap_or(Guidance::OFF);
        if let Some(reason) = spec.why_not_gaussian() {
            ensure!(
                self.noise == 0.0 || spec.kind().is_discrete(),
                "SDE sampling needs the score of independent Gaussian noise, but {reason}"
            );
            ensure!(
                self.schedule.is_none_or(|new| new == recipe.schedule),
                "a change of schedule needs independent Gaussian noise, but {reason}"
            );
        }
        let has_means = recipe.objective == NamedObjective::MeanFlow;
        ensure!(
            has_means || self.solver.or(recipe.solver) != Some(Solver::MeanFlow),
            "the solver meanflow needs a model trained with `objective: meanflow`"
        );
        let mut readout = recipe.readout();
        if let Some(schedule) = self.schedule {
            readout = readout.rescheduled(AffinePath::new(schedule));
        }
        let mut sampler = spec
            .kind()
            .sampler(spec, self)?
            .readout(readout)
            .noise(self.noise)
            .guidance(guidance)
            .seed(self.seed);
        if spec.codec.conditioning().width() > 0 {
            ensure!(
                guidance.scale == 1.0 || recipe.condition_dropout > 0.0,
                "guidance needs a model trained with condition dropout"
            );
            sampler = sampler.needing_conditions();
        }
        if is_told {
            sampler = sampler.needing_known();
        }
        sampler.check()?;
        Ok(sampler)
    }

    /// The network evaluations in one call of the field: two with guidance.
    pub(crate) fn evaluations_per_call(&self) -> usize {
        let is_guided = self.guidance.is_some_and(|guidance| ![0.0, 1.0].contains(&guidance.scale));
        if is_guided { 2 } else { 1 }
    }

    /// The solver, grid and budget for a model that moves its states continuously.
    pub(crate) fn integrator(&self, spec: &Spec, defaults: SolverDefaults) -> Result<Sampler> {
        let needs_ode = self.guidance.is_some_and(|guidance| guidance.scale != 1.0)
            || self.noise > 0.0
            || self.log_density
            || self.schedule.is_some();
        if spec.is_distilled {
            let is_one_step = self.solver.is_none_or(|solver| solver == Solver::Euler)
                && self.grid.as_ref().is_none_or(|grid| *grid == Grid::Uniform)
                && self.tolerance.is_none();
            ensure!(
                is_one_step && !needs_ode,
                "a distilled model knows only one Euler step from t = 0; for anything else, reflow without `distill`"
            );
            return Ok(Sampler::new(Solver::Euler).budget(self.nfe.unwrap_or(1).min(1)));
        }
        let recipe = &spec.recipe;
        let has_means = spec.recipe.objective == NamedObjective::MeanFlow;
        let is_open = self.solver.is_none() && self.nfe.is_none() && self.tolerance.is_none();
        let (solver, grid) = if is_open {
            (recipe.solver, self.grid.clone().or(recipe.grid.clone()))
        } else {
            // A grid without a solver belongs to the model, and serves any budget.
            let is_models =
                recipe.solver.is_none() && self.solver.is_none() && self.tolerance.is_none();
            (
                self.solver,
                self.grid.clone().or(recipe
                    .grid
                    .clone()
                    .filter(|grid| is_models && grid.fixed_steps().is_none())),
            )
        };
        let is_ode_instead =
            has_means && (needs_ode || solver.is_some_and(|solver| solver != Solver::MeanFlow));
        let per_call = self.evaluations_per_call();
        let budget = self
            .nfe
            .unwrap_or(per_call * if is_ode_instead { recipe.nfe.max(32) } else { recipe.nfe });
        let mut sampler = match solver {
            Some(solver) => Sampler::new(solver),
            None if self.tolerance.is_some() => Sampler::new(Solver::Tsit5),
            None if has_means && !needs_ode => Sampler::new(Solver::MeanFlow),
            None if self.noise > 0.0 || self.log_density || defaults.is_plain => {
                Sampler::new(if budget < 2 * per_call { Solver::Euler } else { Solver::Midpoint })
            }
            None if grid.as_ref().and_then(Grid::fixed_steps).is_some() => {
                Sampler::new(Solver::Midpoint)
            }
            None if spec.reflows > 0 => Sampler::new(Solver::Euler),
            None => Sampler::best_for(budget / per_call),
        };
        let is_left_open = self.solver.is_none() && self.tolerance.is_none();
        if let Some(grid) = grid.or(defaults.grid.filter(|_| is_left_open)) {
            sampler = sampler.grid(grid);
        }
        if let Some(tolerance) = self.tolerance {
            sampler = sampler.tolerance(tolerance);
        }
        // A grid that was asked for means fixed steps, even if it is the uniform one.
        let adapts = self.tolerance.is_some()
            || self.grid.is_none() && sampler.adaptive_tolerance().is_some();
        let chooses_steps = adapts || sampler.method().1.fixed_steps().is_some();
        Ok(if self.nfe.is_none() && chooses_steps { sampler } else { sampler.budget(budget) })
    }
}
