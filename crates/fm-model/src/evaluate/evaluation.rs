use fm_core::Distribution;
use fm_core::Rows;
use fm_core::transport::wasserstein_squared;
use fm_data::Table;
use fm_eval::{PathShape, nearness};
use fm_sample::Solver;

use crate::evaluate::evaluator::{Evaluator, METRICS, figure};
use crate::{Generator, Given, Mismatch, Result, Sampling, Scoring, Start};

/// The multiply-adds that one network call may take for the costlier figures, and their least rows.
const NLL_WORK: f64 = 1e8;
const PATH_WORK: f64 = 6e7;
const MIN_ROWS: usize = 200;
/// The pairs of values that nearness may compare.
const NEARNESS_WORK: usize = 1_000_000_000;
const PATH_NFE: usize = 48;
/// Exact transport takes time and memory quadratic in the rows.
const W2_ROWS: usize = 1000;

/// One metric of a model, beside what real rows score.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Metric {
    /// Its name.
    pub key: &'static str,
    /// The model's value.
    pub model: f64,
    /// The value of real rows, or the bound that `meaning` names.
    pub real: Option<f64>,
    /// How to read it.
    pub meaning: &'static str,
}

/// A generator, judged against real rows.
///
/// ```
/// # use fm_model::{Backend, Generator, Preset, Recipe};
/// # let table = fm_data::Builtin::Moons.table(500, 0);
/// # let recipe = Recipe { steps: Some(20), ..Preset::Quick.recipe(&table) };
/// # let generator = Generator::fit(&table, recipe, &Backend::Flex.open()?.device)?;
/// let evaluation = generator.evaluate(Some(&table), None, &Default::default())?;
/// assert!(evaluation.metrics.iter().any(|metric| metric.key == "detection_auc"));
/// # Ok::<(), fm_model::Error>(())
/// ```
pub struct Evaluation<'a> {
    /// The metrics.
    pub metrics: Vec<Metric>,
    /// The distance of each column: total variation for a category, else Kolmogorov-Smirnov.
    pub columns: Vec<Mismatch>,
    /// The total variation of the pairs of columns that are furthest above what real rows score.
    pub pairs: Vec<Mismatch>,
    /// What they were measured on, and which were left out.
    pub notes: Vec<String>,
    /// The measured network evaluations per sample.
    pub nfe: f64,
    pub(crate) generator: &'a Generator,
    pub(crate) evaluator: Evaluator,
    pub(crate) samples: Rows,
    pub(crate) trajectory: Vec<(f64, Rows)>,
    pub(crate) seed: u64,
}

impl Generator {
    /// Judges samples against `fresh` rows, or else against the rows of `training` that were held
    /// out. At least one is needed, and `training` must be the table that the generator was fitted to.
    pub fn evaluate(
        &self,
        training: Option<&Table>,
        fresh: Option<&Table>,
        sampling: &Sampling,
    ) -> Result<Evaluation<'_>> {
        sampling.check_plain("an evaluation")?;
        let is_training = |table: &&Table| self.spec.is_made_for(table);
        let evaluator = Evaluator::new(
            &self.spec,
            training.or(fresh.filter(is_training)),
            fresh.filter(|table| !is_training(table)),
        )?;
        let sampler = sampling.sampler(&self.spec)?;
        let (samples, nfe) = self.codes(&sampler, evaluator.real.count(), sampling.seed)?;
        let kind = if evaluator.is_seen {
            "rows that the model trained on, since too few were held out"
        } else {
            "held-out rows"
        };
        let count = samples.count();
        let reference = evaluator.reference.count();
        let notes = vec![format!(
            "{count} samples at {nfe:.0} evaluations, and as many real rows, each against {reference} {kind}."
        )];
        let scores = METRICS
            .into_iter()
            .zip(evaluator.scores(&samples)?)
            .zip(evaluator.scores(&evaluator.real)?);
        let metrics = scores
            .map(|(((key, meaning), model), real)| Metric { key, model, real: Some(real), meaning })
            .collect();
        // Only in flat space is a path a list of points to subtract.
        let is_flat = self.spec.kind().is_flat();
        let trajectory = if is_flat { self.trajectory(sampling.seed)? } else { Vec::new() };
        let mut evaluation = Evaluation {
            metrics,
            columns: Vec::new(),
            pairs: Vec::new(),
            notes,
            nfe,
            generator: self,
            evaluator,
            samples,
            trajectory,
            seed: sampling.seed,
        };
        evaluation.add_w2()?;
        evaluation.add_fidelity();
        evaluation.add_features()?;
        evaluation.add_nearness()?;
        evaluation.add_likelihood()?;
        if is_flat {
            evaluation.add_paths()?;
        }
        Ok(evaluation)
    }

    fn trajectory(&self, seed: u64) -> Result<Vec<(f64, Rows)>> {
        let rows = self
            .affordable_rows(PATH_WORK)
            .clamp(if self.spec.is_expensive() { 16 } else { MIN_ROWS }, 2000);
        let solver = (!self.spec.is_distilled).then_some(Solver::Midpoint);
        let sampler = Sampling { solver, nfe: Some(PATH_NFE), ..Sampling::default() }
            .sampler(&self.spec)?
            .trajectory();
        // The first chunk is enough.
        let chunk = self
            .integrate(sampler, self.request(Start::Random(rows), &Given::Training, seed)?)
            .next()
            .transpose()?;
        let states = chunk.into_iter().flat_map(|chunk| chunk.solution.trajectory);
        states.map(|(t, state)| Ok((t, Rows::from_tensor(state)?))).collect()
    }
}

impl Evaluation<'_> {
    /// The figures as a table with a header.
    pub fn table(&self) -> Vec<Vec<String>> {
        let row = |found: &Metric| {
            vec![
                found.key.into(),
                figure(found.model),
                found.real.map_or("-".into(), figure),
                found.meaning.into(),
            ]
        };
        [["metric", "model", "real rows", "meaning"].map(String::from).into()]
            .into_iter()
            .chain(self.metrics.iter().map(row))
            .collect()
    }

    fn add_w2(&mut self) -> Result<()> {
        let rows = W2_ROWS.min(self.evaluator.reference.count()).min(self.samples.count());
        let points = |codes: &Rows| self.evaluator.view(&codes.head(rows));
        let wide = |rows: Rows| rows.values().iter().copied().map(f64::from).collect::<Vec<_>>();
        let reference = points(&self.evaluator.reference)?;
        let dim = reference.dim();
        let reference = wide(reference);
        let measure = |codes| -> Result<f64> {
            Ok(wasserstein_squared(&wide(points(codes)?), &reference, dim)?)
        };
        let meaning = "exact transport cost, on at most 1,000 rows";
        self.metrics.insert(
            0,
            Metric {
                key: "w2_squared",
                model: measure(&self.samples)?,
                real: Some(measure(&self.evaluator.real)?),
                meaning,
            },
        );
        Ok(())
    }

    fn add_features(&mut self) -> Result<()> {
        if self.evaluator.features.is_some() {
            let model = self.evaluator.distance(&self.samples)?;
            let real = Some(self.evaluator.distance(&self.evaluator.real)?);
            self.metrics.insert(
                0,
                Metric {
                    key: "feature_distance",
                    model,
                    real,
                    meaning: "distance between responses to random filters; no FID",
                },
            );
        }
        Ok(())
    }

    fn add_nearness(&mut self) -> Result<()> {
        let Some(training) = &self.evaluator.training else {
            self.notes.push("No nearness: the training data is not at hand.".into());
            return Ok(());
        };
        let rows = (NEARNESS_WORK / training.values().len()).clamp(MIN_ROWS, 2000);
        let measure = |codes: &Rows| -> Result<f64> {
            Ok(nearness(&self.evaluator.view(&codes.head(rows))?, training)?)
        };
        let meaning = "median distance to a training row; far less means copying";
        let model = measure(&self.samples)?;
        let real = measure(&self.evaluator.reference)?;
        if real == 0.0 && model > 0.0 && !self.evaluator.is_seen {
            let note = "Most of those rows also occur in the training data, so the figures may flatter the model.";
            self.notes.push(note.into());
        }
        self.metrics.push(Metric { key: "nearness", model, real: Some(real), meaning });
        Ok(())
    }

    fn add_likelihood(&mut self) -> Result<()> {
        if let Err(reason) = self.generator.check_density() {
            self.notes.push(format!("No NLL: {reason}."));
            return Ok(());
        }
        if self.generator.spec.is_expensive() {
            self.notes.push("No NLL: it takes seconds for each image; `score()` gives it.".into());
            return Ok(());
        }
        let passes = 1 + self.generator.spec.codec.dim().min(64);
        let rows = self
            .evaluator
            .reference
            .head(self.generator.affordable_rows(NLL_WORK / passes as f64).max(MIN_ROWS / 4));
        let densities = self.generator.score_codes(rows, &Scoring::default(), &mut |_| Ok(()))?;
        let count = densities.len() as f64;
        let mean = densities.iter().sum::<f64>() / count;
        let error =
            densities.iter().map(|density| (density - mean).powi(2)).sum::<f64>().sqrt() / count;
        self.notes.push(format!(
            "NLL is the mean over {count} of those rows, with a standard error of {}.",
            figure(error)
        ));
        let entropy = self
            .evaluator
            .neighbourhoods
            .entropy()
            .filter(|_| self.generator.spec.kind().is_flat());
        let entropy = entropy
            .map(|entropy| self.evaluator.entropy_shift().map(|shift| entropy + shift))
            .transpose()?;
        // With conditions, the estimate would be of the joint entropy.
        let entropy = entropy.filter(|_| self.generator.stored.conditions.is_none());
        let meaning = "nats per real row, beside a rough estimate of the data's entropy";
        self.metrics.push(Metric { key: "nll", model: -mean, real: entropy, meaning });
        Ok(())
    }

    fn add_paths(&mut self) -> Result<()> {
        let PathShape { energy, straightness } = PathShape::of(&self.trajectory)?;
        self.metrics.extend([
            Metric {
                key: "straightness",
                model: straightness,
                real: Some(0.0),
                meaning: "how much paths bend, beside straight lines",
            },
            Metric {
                key: "path_energy",
                model: energy,
                real: Some(energy - straightness),
                meaning: "mean squared speed, beside straight lines",
            },
        ]);
        Ok(())
    }
}
