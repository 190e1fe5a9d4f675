//! Straightening a trained flow by learning from the ends of its own paths (Liu et al., 2022).

use fm_core::{FixedPairs, NamedSchedule, Prediction, Rows, TimeSampler, ensure};
use fm_data::Table;
use xxhash_rust::xxh3::xxh3_64;

use crate::train::split::{Records, Split};
use crate::{Generator, Given, Job, Objective, Pairing, Recipe, Result, Sampling, Spec, Start};

/// The multiply-adds that one network call on all pairs may take, and the range of their number.
const PAIR_WORK: f64 = 2e10;
const PAIR_RANGE: (usize, usize) = (20_000, 500_000);
/// The values of the first model's samples that the new one's are compared with at the end.
const SHOWN_VALUES: usize = 2_000_000;
const MAX_PAIR_VALUES: usize = 50_000_000;

impl Generator {
    /// The default recipe for reflowing this generator. With `distill`, the result knows only one
    /// Euler step, and spends all its capacity on it.
    pub fn reflow_recipe(&self, distill: bool) -> Recipe {
        let (teacher, dim) = (&self.spec.recipe, self.spec.codec.dim());
        let times = if distill {
            TimeSampler::START
        } else {
            TimeSampler::beta(0.25, 1.0).expect("both shapes are positive")
        };
        let base = if self.spec.is_expensive() {
            Recipe {
                objective: Objective::Cfm,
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
            "the run to reflow is unfinished; go on with `fm train --resume` first"
        );
        ensure!(
            recipe.codes() == self.spec.recipe.codes(),
            "reflow keeps the first model's geometry, scale and tabular"
        );
        // Only what a later version still spells the same, so that it can resume the run.
        let (steps, losses) =
            (self.summary.steps, self.summary.history.recent().map(|last| last.loss()));
        let identity =
            format!("{} {} {steps} {losses:?}", self.spec.fingerprint, self.spec.recipe.schedule);
        let teacher = Some(format!("{:016x}", xxh3_64(identity.as_bytes())));
        let spec = Spec { recipe, reflows: self.spec.reflows + 1, teacher, ..self.spec.clone() };
        spec.check().map(|()| spec)
    }
}

impl Job {
    /// Draws pairs from `teacher`, and prepares to train on them. `spec` comes from
    /// [`Generator::reflow_spec`]. The teacher's data is not needed.
    pub fn reflow(spec: Spec, teacher: &Generator) -> Result<Self> {
        let (dim, width) = (spec.codec.dim(), spec.codec.width());
        let count = teacher
            .affordable_rows(PAIR_WORK)
            .clamp(PAIR_RANGE.0, PAIR_RANGE.1)
            .min(MAX_PAIR_VALUES / width)
            .min(
                (2.0 * spec.recipe.steps.unwrap_or(u64::MAX) as f64 * spec.recipe.batch_size as f64)
                    as usize,
            );
        let nfe = (teacher.spec.recipe.objective == Objective::Cfm)
            .then_some(teacher.spec.recipe.nfe.clamp(32, 64));
        let sampler = Sampling { nfe, ..Sampling::default() }.sampler(&teacher.spec)?;
        // Not the seeds of sampling, whose starts the new model would otherwise have trained on.
        let request = teacher.request(Start::Random(count), &Given::Training, !spec.recipe.seed)?;
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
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
        Self::assemble(
            spec,
            split,
            teacher.stored.clone(),
            (Box::new(pairs), None),
            &teacher.device,
        )
    }
}
