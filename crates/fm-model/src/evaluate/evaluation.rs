use fm_core::Distribution;
use fm_core::Rows;
use fm_core::transport::wasserstein_squared;
use fm_data::Table;
use fm_eval::{PathShape, nearness};
use fm_sample::Solver;

use crate::evaluate::calibration::Ranks;
use crate::evaluate::evaluator::{Evaluator, METRICS, figure};
use crate::evaluate::fidelity::Detected;
use crate::evaluate::privacy::Privacy;
use crate::evaluate::usefulness::Usefulness;
use crate::evaluate::verdict::RuleCheck;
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
    /// The samples, row-major, and whether another tool made them.
    pub(crate) values: Vec<f64>,
    pub(crate) is_foreign: bool,
    pub(crate) detection: Option<Detected>,
    pub(crate) rules: Vec<RuleCheck>,
    pub(crate) privacy: Privacy,
    pub(crate) usefulness: Option<Usefulness>,
    /// The worst column first.
    pub(crate) calibration: Vec<Ranks>,
    pub(crate) trajectory: Vec<(f64, Rows)>,
    pub(crate) seed: u64,
    pub(crate) respell: fn(&str) -> String,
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
        let (training, fresh) = self.sorted_out(training, fresh);
        let evaluator = Evaluator::new(&self.spec, training, fresh)?;
        let drawn = self.values(evaluator.wanted_samples(&self.spec), sampling)?;
        let mut evaluation =
            Evaluation::new(self, evaluator, drawn.values, Some(drawn.statistics.nfe))?;
        evaluation.seed = sampling.seed;
        evaluation.measure(training)?;
        evaluation.add_likelihood()?;
        evaluation.add_calibration(sampling)?;
        // Only in flat space is a path a list of points to subtract.
        if self.spec.kind().is_flat() {
            evaluation.trajectory = self.trajectory(sampling.seed)?;
            evaluation.add_paths()?;
        }
        Ok(evaluation)
    }

    /// The same two tables, with `fresh` as the training data if it is that.
    pub(crate) fn sorted_out<'t>(
        &self,
        training: Option<&'t Table>,
        fresh: Option<&'t Table>,
    ) -> (Option<&'t Table>, Option<&'t Table>) {
        match fresh {
            Some(table) if self.spec.is_made_for(table) => (training.or(fresh), None),
            _ => (training, fresh),
        }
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

impl<'a> Evaluation<'a> {
    /// With the metrics that every kind of sample has. Those of another tool have no `nfe`.
    pub(crate) fn new(
        generator: &'a Generator,
        evaluator: Evaluator,
        values: Vec<f64>,
        nfe: Option<f64>,
    ) -> Result<Self> {
        let kind = if evaluator.is_seen {
            "rows that the model trained on, since too few were held out"
        } else if nfe.is_none() && evaluator.fresh.is_none() {
            "other rows of the training data"
        } else {
            "held-out rows"
        };
        let first = evaluator.head(&values, evaluator.count);
        let count = first.len() / generator.spec.codec.schema().dim();
        let effort = nfe.map(|nfe| format!(" at {nfe:.0} evaluations")).unwrap_or_default();
        let reference = evaluator.reference.count();
        let real = evaluator.scores(evaluator.head(&evaluator.real_values, count))?;
        let scores = METRICS.into_iter().zip(evaluator.scores(first)?).zip(real);
        Ok(Self {
            metrics: scores
                .map(|(((key, meaning), model), real)| Metric {
                    key,
                    model,
                    real: Some(real),
                    meaning,
                })
                .collect(),
            columns: Vec::new(),
            pairs: Vec::new(),
            notes: vec![format!(
                "{count} samples{effort}, and as many real rows, each against {reference} {kind}."
            )],
            nfe: nfe.unwrap_or(0.0),
            generator,
            evaluator,
            values,
            is_foreign: nfe.is_none(),
            detection: None,
            rules: Vec::new(),
            privacy: Privacy::default(),
            usefulness: None,
            calibration: Vec::new(),
            trajectory: Vec::new(),
            seed: 0,
            respell: str::to_owned,
        })
    }

    /// Adds all else that needs only the samples, and not their model.
    pub(crate) fn measure(&mut self, training: Option<&Table>) -> Result<()> {
        self.add_w2()?;
        self.add_fidelity();
        self.add_features()?;
        self.add_nearness()?;
        self.add_rules(training)?;
        self.add_privacy()
    }

    /// As many samples as there are real rows to stand beside them.
    pub(crate) fn first_samples(&self) -> &[f64] {
        self.evaluator.head(&self.values, self.evaluator.count)
    }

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
        let rows = W2_ROWS
            .min(self.evaluator.reference.count())
            .min(self.first_samples().len() / self.generator.spec.codec.schema().dim());
        let points = |values: &[f64]| self.evaluator.view(self.evaluator.head(values, rows));
        let wide = |rows: Rows| rows.values().iter().copied().map(f64::from).collect::<Vec<_>>();
        let reference = points(&self.evaluator.reference_values)?;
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
                model: measure(&self.values)?,
                real: Some(measure(&self.evaluator.real_values)?),
                meaning,
            },
        );
        Ok(())
    }

    fn add_features(&mut self) -> Result<()> {
        if self.evaluator.features.is_some() {
            let model = self.evaluator.distance(self.first_samples())?;
            let real = Some(self.evaluator.distance(&self.evaluator.real_values)?);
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
        let measure = |values: &[f64]| -> Result<f64> {
            Ok(nearness(&self.evaluator.view(self.evaluator.head(values, rows))?, training)?)
        };
        let meaning = "median distance to a training row; far less means copying";
        let model = measure(&self.values)?;
        let real = measure(&self.evaluator.reference_values)?;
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
