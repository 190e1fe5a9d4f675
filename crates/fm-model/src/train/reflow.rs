//! Straightening a trained flow by learning from the ends of its own paths (Liu et al., 2022).

use fm_core::{FixedPairs, NamedSchedule, Prediction, Rows, TimeSampler, ensure};
use fm_data::Table;
use xxhash_rust::xxh3::xxh3_64;

use crate::train::split::{Records, Split};
use crate::{
    Generator, Given, Job, NamedObjective, Overrides, Pairing, Recipe, RecipeSource, Result,
    Sampling, Spec, Start,
};

/// The multiply-adds that one network call on all pairs may take, and the range of their number.
const PAIR_WORK: f64 = 2e10;
const MIN_PAIRS: usize = 20_000;
const MAX_PAIRS: usize = 500_000;
/// The values of the first model's samples that the new one's are compared with at the end.
const SHOWN_VALUES: usize = 2_000_000;
const MAX_PAIR_VALUES: usize = 50_000_000;

/// What a user asks of reflow: the options of `fm reflow`, as a value.
#[derive(Clone, Debug, Default)]
pub struct Reflow {
    /// Whether to learn only the one step from source to data.
    pub distill: bool,
    /// A file of changes to [`Generator::reflow_recipe`].
    pub recipe: Option<RecipeSource>,
    /// More changes.
    pub overrides: Overrides,
}

impl Generator {
    /// The default recipe for reflowing this generator. With `distill`, the result knows only one
    /// Euler step, and spends all its capacity on it.
    pub fn reflow_recipe(&self, distill: bool) -> Recipe {
        let teacher = &self.spec.recipe;
        let dim = self.spec.codec.dim();
        let times = if distill {
            TimeSampler::START
        } else {
            TimeSampler::beta(0.25, 1.0).expect("both shapes are positive")
        };
        let base = if self.spec.is_expensive() {
            Recipe {
                objective: NamedObjective::Cfm,
                bridge: 0.0,
                solver: None,
                grid: None,
                ..teacher.clone()
            }
        } else {
            Recipe {
                steps: Some(10_000),
                ..crate::Preset::Default.sized(usize::MAX / 2, dim, crate::Task::default())
            }
        };
        Recipe {
            scale: teacher.scale,
            tabular: teacher.tabular,
            geometry: teacher.geometry,
            held_out: self.spec.held_out_share(),
            schedule: NamedSchedule::Linear,
            prediction: Prediction::Velocity,
            coupling: Pairing::Independent,
            time_sampler: times,
            condition_dropout: if distill { 0.0 } else { teacher.condition_dropout },
            nfe: if distill { 1 } else { 4 },
            ..base
        }
    }

    /// The spec of the model that reflows this one by `recipe`.
    pub fn reflow_spec(&self, recipe: Recipe) -> Result<Spec> {
        ensure!(
            self.summary.is_finished,
            "the run to reflow is unfinished; go on with `train(resume)` first"
        );
        ensure!(
            recipe.encodes_like(&self.spec.recipe),
            "reflow keeps the first model's geometry, and its recipe keys scale and tabular"
        );
        // Only what a later version still spells the same, so that it can resume the run.
        let steps = self.summary.steps;
        let losses = self.summary.history.recent().map(|last| last.loss());
        let identity =
            format!("{} {} {steps} {losses:?}", self.spec.fingerprint, self.spec.recipe.schedule);
        let teacher = Some(format!("{:016x}", xxh3_64(identity.as_bytes())));
        let reflows = self.spec.reflows + 1;
        Spec { recipe, reflows, teacher, ..self.spec.clone() }.classified().checked()
    }
}

impl Reflow {
    /// The spec of the model that reflows `teacher`. The spec of an `earlier` run, which is to be
    /// resumed, supplies what is left open.
    pub fn plan(&self, teacher: &Generator, earlier: Option<&Spec>) -> Result<Spec> {
        ensure!(
            !self.recipe.as_ref().is_some_and(RecipeSource::is_preset),
            "reflow has a recipe of its own, which a .toml file or options can change"
        );
        ensure!(
            earlier.is_none_or(|spec| spec.reflows > 0),
            "the run to resume was not made by `reflow()`; choose another folder"
        );
        let changes = self.recipe.clone().unwrap_or_default();
        let recipe =
            earlier.map_or_else(|| teacher.reflow_recipe(self.distill), |spec| spec.recipe.clone());
        let spec = teacher.reflow_spec(self.overrides.apply(changes.changed(recipe)?))?;
        ensure!(
            spec.is_distilled || !self.distill,
            "`distill` cannot apply: the recipe or the resumed run has other times; leave it out"
        );
        let reason = "reflow has a recipe of its own, and reads no data";
        let idle = spec.idle_keys().when(true, &["base", "types"], reason);
        self.overrides.refuse(&idle)?;
        changes.refuse(&idle)?;
        Ok(spec)
    }
}

impl Job {
    /// Draws pairs from `teacher`, and prepares to train on them. `spec` comes from
    /// [`Reflow::plan`]. The teacher's data is not needed.
    pub fn reflow(spec: Spec, teacher: &Generator) -> Result<Self> {
        let dim = spec.codec.dim();
        let width = spec.codec.width();
        let count = teacher
            .affordable_rows(PAIR_WORK)
            .clamp(MIN_PAIRS, MAX_PAIRS)
            .min(MAX_PAIR_VALUES / width)
            .min(
                (2.0 * spec.recipe.steps.unwrap_or(u64::MAX) as f64 * spec.recipe.batch_size as f64)
                    as usize,
            );
        let nfe = (teacher.spec.recipe.objective == NamedObjective::Cfm)
            .then_some(teacher.spec.recipe.nfe.clamp(32, 64));
        let sampler = Sampling { nfe, ..Sampling::default() }.sampler(&teacher.spec)?;
        // Not the seeds of sampling, whose starts the new model would otherwise have trained on.
        let request = teacher.request(Start::Random(count), &Given::Training, !spec.recipe.seed)?;
        let mut starts = Vec::new();
        let mut ends = Vec::new();
        for chunk in teacher.integrate(sampler, request) {
            let chunk = chunk?;
            starts.extend(chunk.starts);
            ends.extend(chunk.codes);
        }
        let samples = Table::new(
            spec.codec.schema().clone(),
            spec.codec.decode(&ends[..ends.len().min(SHOWN_VALUES.next_multiple_of(width))]),
        )?;
        let split = Split { train: Records::usable(&samples, &spec.codec)?, held_out: None };
        let pairs = FixedPairs::new(&Rows::new(starts, dim)?, &Rows::new(ends, width)?)?;
        Self::assemble(spec, split, teacher.stored.clone(), Box::new(pairs), None, &teacher.device)
    }
}
