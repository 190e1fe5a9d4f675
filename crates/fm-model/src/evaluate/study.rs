//! Experiments that change one thing at a time, judged by samples at equal NFE.

use burn::tensor::Device;
use fm_core::tensor::squared_distance;
use fm_core::{Idle, Rows, ensure};
use fm_data::Table;
use fm_sample::{Grid, Solver};

use crate::evaluate::comparison::Entry;
use crate::evaluate::evaluator::{Evaluator, METRICS};
use crate::{Comparison, Error, Generator, Plan, Preset, Recipe, Result, Sampling, Spec, Training};

const MAX_SEEDS: usize = 1000;
const BUDGETS: [usize; 4] = [4, 8, 16, 32];
const REAL: &str = "real rows";

/// Is told the share of a study that is done; an error ends the study.
type OnProgress<'a> = &'a mut dyn FnMut(f64) -> Result<()>;

/// Solvers and grids on one generator, all from the same noise.
#[derive(Clone, Debug)]
pub struct SolverStudy {
    /// The solvers.
    pub solvers: Vec<Solver>,
    /// Each solver runs on each of these.
    pub grids: Vec<Grid>,
    /// The budgets, in network evaluations.
    pub budgets: Vec<usize>,
    /// The seed of the noise.
    pub seed: u64,
}

impl SolverStudy {
    /// The usual solvers and budgets for a model of `spec`.
    pub fn usual(spec: &Spec) -> Self {
        use Solver::{Abm3, Euler, Heun, Jump, Midpoint, Rk4};
        let (solvers, budgets) = if spec.is_distilled {
            (vec![Euler], vec![1])
        } else if spec.kind().is_discrete() {
            (vec![Jump], BUDGETS.into())
        } else {
            (vec![Euler, Midpoint, Heun, Rk4, Abm3], BUDGETS.into())
        };
        Self { solvers, grids: vec![Grid::Uniform], budgets, seed: 0 }
    }

    /// Besides the usual metrics, `solver_error` is the root mean square distance per coordinate from
    /// the converged solution, where there is an ODE to solve. The tables are those of [`Generator::evaluate`].
    pub fn run(
        &self,
        generator: &Generator,
        training: Option<&Table>,
        fresh: Option<&Table>,
        on_progress: OnProgress<'_>,
    ) -> Result<Comparison> {
        let spec = generator.spec();
        let evaluator = Evaluator::new(generator.spec(), training, fresh)?;
        let draw = |sampling: Sampling| {
            generator.codes(&sampling.sampler(spec)?, evaluator.count, self.seed)
        };
        let converged = (!spec.kind().is_discrete() && !spec.is_distilled)
            .then(|| draw(Sampling { tolerance: Some(1e-5), ..Sampling::default() }))
            .transpose()?;
        let mut entries = Vec::new();
        let mut notes = vec![format!(
            "{} samples against {} real rows.",
            evaluator.count,
            evaluator.reference.count()
        )];
        let methods: Vec<_> = self
            .solvers
            .iter()
            .flat_map(|&solver| self.grids.iter().map(move |grid| (solver, grid)))
            .collect();
        for (index, &(solver, grid)) in methods.iter().enumerate() {
            let choice =
                if self.grids.len() > 1 { format!("{solver} {grid}") } else { solver.to_string() };
            for &budget in &self.budgets {
                match draw(Sampling {
                    solver: Some(solver),
                    grid: Some(grid.clone()),
                    nfe: Some(budget),
                    ..Sampling::default()
                }) {
                    Ok((samples, nfe)) => {
                        let error =
                            converged.iter().map(|(end, _)| root_mean_square(&samples, end));
                        let scores = evaluator
                            .scores(&spec.codec.decode(samples.values()))?
                            .into_iter()
                            .chain(error)
                            .collect();
                        entries.push(Entry::new(&choice, Some(budget), &[(nfe, scores)]));
                    }
                    Err(Error::Sample(fm_sample::Error::Budget { needed, .. })) => {
                        notes.push(format!("Left out {choice} at {budget}: it needs {needed}."))
                    }
                    Err(error) => return Err(error),
                }
                on_progress(index as f64 / methods.len() as f64)?;
            }
        }
        ensure!(!entries.is_empty(), "no solver fits any of the budgets");
        let real = evaluator
            .scores(&evaluator.real_values)?
            .into_iter()
            .chain(converged.is_some().then_some(f64::NAN));
        entries.push(Entry::new(REAL, None, &[(0.0, real.collect())]));
        Ok(Comparison {
            metrics: METRICS
                .iter()
                .map(|metric| metric.0)
                .chain(converged.map(|_| "solver_error"))
                .collect(),
            entries,
            notes,
        })
    }
}

fn root_mean_square(a: &Rows, b: &Rows) -> f64 {
    (squared_distance(a.values(), b.values()) / a.values().len() as f64).sqrt()
}

/// Changes to a recipe, one at a time and over several seeds. Training losses are not compared:
/// each choice defines its own.
#[derive(Clone, Debug)]
pub struct TrainingStudy {
    /// The recipe to change. Its seed is the first.
    pub base: Recipe,
    /// Each is a `KEY=VALUE` for [`Recipe::with`].
    pub changes: Vec<String>,
    /// The number of seeds.
    pub seeds: usize,
    /// The budgets to sample with.
    pub budgets: Vec<usize>,
}

impl TrainingStudy {
    /// The runs of each choice, unless a user says.
    pub const USUAL_SEEDS: usize = 3;

    /// The usual study of what `training` asks for, and its data. The recipe is `quick` unless one is
    /// named. Without `changes`, a schedule, three time samplers and optimal transport are tried.
    pub fn plan(
        training: &Training,
        changes: &[String],
        seeds: usize,
        budgets: Option<Vec<usize>>,
    ) -> Result<(Self, Plan)> {
        let recipe = training.recipe.clone().or(Some(Preset::Quick.into()));
        let plan = Training { recipe, ..training.clone() }.draft(None)?;
        let mut changes = changes.to_vec();
        if changes.is_empty() {
            let times =
                ["uniform", "center", "endpoint"].map(|name| format!("time_sampler={name}"));
            changes.push("schedule=trig".into());
            changes.extend(times);
            changes.extend((!plan.spec.kind().is_discrete()).then(|| "coupling=ot".into()));
        }
        let budgets = budgets.unwrap_or(BUDGETS.into());
        let study = Self { base: plan.spec.recipe.clone(), changes, seeds, budgets };
        training.refuse(&study.check(&plan.table, plan.source.as_ref())?)?;
        Ok((study, plan))
    }

    /// Checks every variant, and gives the keys of the base that have no effect on any.
    pub fn check(&self, table: &Table, source: Option<&Table>) -> Result<Idle> {
        ensure!(self.seeds > 0 && !self.budgets.is_empty(), "a study needs a seed and a budget");
        ensure!(self.seeds <= MAX_SEEDS, "a study takes at most {MAX_SEEDS} seeds");
        let checked = |choice: &str, recipe: Recipe| {
            let spec = Spec::new(table, source, None, recipe).and_then(|spec| {
                self.samplings()
                    .iter()
                    .try_for_each(|sampling| sampling.sampler(&spec).map(drop))?;
                Ok(spec)
            });
            spec.map_err(|error| fm_core::Error::Invalid(format!("{choice}: {error}")))
        };
        let judging =
            |recipe: &Recipe| (recipe.held_out, recipe.seed, recipe.geometry, recipe.tabular);
        let mut idle = checked("base", self.base.clone())?.idle_keys();
        for change in &self.changes {
            let recipe = self.base.with(change)?;
            ensure!(
                judging(&recipe) == judging(&self.base),
                "{change} changes the rows or the units that models are judged in; set it for the whole study"
            );
            let spec = checked(change, recipe)?;
            let key = change.split('=').next().unwrap_or_default().trim();
            spec.idle_keys_in_study().refuse(key, format_args!("`try: {change}`"))?;
            idle = idle.shared_with(&spec.idle_keys());
        }
        Ok(idle)
    }

    fn samplings(&self) -> Vec<Sampling> {
        self.budgets.iter().map(|&nfe| Sampling { nfe: Some(nfe), ..Sampling::default() }).collect()
    }

    /// Trains every variant on `table`. All are checked before the first is trained.
    pub fn run(
        &self,
        table: &Table,
        source: Option<&Table>,
        device: &Device,
        on_progress: OnProgress<'_>,
    ) -> Result<Comparison> {
        self.check(table, source)?;
        let samplings = self.samplings();
        let mut variants = vec![("base", self.base.clone())];
        for change in &self.changes {
            variants.push((change, self.base.with(change)?));
        }
        let mut entries = Vec::new();
        let mut real = Vec::new();
        let mut notes = Vec::new();
        'variants: for (index, (choice, recipe)) in variants.iter().enumerate() {
            let mut by_budget = vec![Vec::new(); samplings.len()];
            for run in 0..self.seeds {
                on_progress(
                    (index * self.seeds + run) as f64 / (variants.len() * self.seeds) as f64,
                )?;
                let seed = recipe.seed.wrapping_add(run as u64);
                let generator = match Generator::fit_between(
                    source,
                    table,
                    Recipe { seed, ..recipe.clone() },
                    device,
                ) {
                    Err(error @ Error::Train(_)) if index > 0 => {
                        notes.push(format!("Left out {choice}: {error}."));
                        continue 'variants;
                    }
                    fitted => fitted?,
                };
                let evaluator = Evaluator::new(generator.spec(), Some(table), None)?;
                for (results, sampling) in by_budget.iter_mut().zip(&samplings) {
                    let (samples, nfe) = generator.codes(
                        &sampling.sampler(generator.spec())?,
                        evaluator.count,
                        seed,
                    )?;
                    results.push((
                        nfe,
                        evaluator.scores(&generator.spec.codec.decode(samples.values()))?.to_vec(),
                    ));
                }
                if index == 0 {
                    real.push((0.0, evaluator.scores(&evaluator.real_values)?.to_vec()));
                }
            }
            entries.extend(
                by_budget
                    .iter()
                    .zip(&self.budgets)
                    .map(|(seeds, &budget)| Entry::new(choice, Some(budget), seeds)),
            );
        }
        entries.push(Entry::new(REAL, None, &real));
        let Recipe { schedule, time_sampler, prediction, .. } = &self.base;
        let note = format!(
            "Mean and standard deviation over {} seeds. The base has schedule={schedule}, time_sampler={time_sampler} and prediction={prediction}.",
            self.seeds
        );
        Ok(Comparison {
            metrics: METRICS.map(|metric| metric.0).into(),
            entries,
            notes: [vec![note], notes].concat(),
        })
    }
}
