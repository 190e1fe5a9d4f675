//! Does a predictor that learns from samples do as well on real rows as one that learns from real rows?

use fm_core::{Key, ensure};
use fm_eval::{Booster, Boosting, auc};
use serde::Serialize;

use crate::features::FeatureMap;
use crate::{Evaluation, Metric, Result};

const TREES: usize = 100;
const BOOSTING: Boosting = Boosting { depth: 4, rate: 0.1, min_weight: 2.0, is_logistic: true };
/// Only the commonest classes are predicted.
const MAX_CLASSES: usize = 20;
const MIN_ROWS: usize = 10;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Usefulness {
    pub column: String,
    pub measure: &'static str,
    /// After learning from samples, and from as many real rows.
    pub samples: f64,
    pub real: f64,
}

/// Rows that have a value in the target column.
struct Cases {
    features: Vec<f32>,
    targets: Vec<f64>,
}

impl Evaluation<'_> {
    /// Adds the metric `usefulness`: how well the column called `name` is predicted in real rows.
    pub fn add_usefulness(&mut self, name: &str) -> Result<()> {
        let codec = &self.generator.spec.codec;
        let schema = codec.schema();
        ensure!(
            schema.image.is_none() && schema.vocabulary.is_none(),
            "`target` needs a model of a table or an array"
        );
        let column = schema.position(name)?;
        let map = FeatureMap::new(codec, Some(column));
        ensure!(
            codec.constant(column).is_none() && map.columns().len() > 0,
            "`target` cannot be '{name}': it must vary and be modelled, and so must another column"
        );
        let cases = |values: &[f64], most: usize| {
            let rows =
                values.chunks_exact(schema.dim()).filter(|row| !row[column].is_nan()).take(most);
            Cases {
                targets: rows.clone().map(|row| row[column]).collect(),
                features: map.values(&rows.flatten().copied().collect::<Vec<_>>()),
            }
        };
        let test = cases(&self.evaluator.reference_values, usize::MAX);
        let count = self.values.len() / schema.dim();
        let real = cases(
            &self
                .evaluator
                .others
                .shuffled(count, &mut Key::new(0).purpose("usefulness").rng())
                .values(),
            usize::MAX,
        );
        let drawn = cases(&self.values, real.targets.len());
        ensure!(
            [&test, &real, &drawn].iter().all(|cases| cases.targets.len() >= MIN_ROWS),
            "too few rows have a value for the `target` '{name}'"
        );

        let mut sorted = real.targets.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let mut runs: Vec<&[f64]> = sorted.chunk_by(f64::eq).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        let has_classes = schema.categories.contains_key(&column) || runs.len() == 2;
        let classes: Vec<f64> =
            runs.iter().take(if has_classes { MAX_CLASSES } else { 0 }).map(|run| run[0]).collect();
        let predict = |cases: &Cases, target: &dyn Fn(f64) -> f32| {
            let features = map.features(&cases.features);
            let boosting = Boosting { is_logistic: has_classes, ..BOOSTING };
            let mut booster = Booster::new(
                features,
                features,
                cases.targets.iter().map(|&value| target(value)).collect(),
                boosting,
            );
            (0..TREES).for_each(|_| booster.grow());
            let mut predictions = vec![0.0; test.targets.len()];
            booster.forest.add_predictions(0, &test.features, &mut predictions);
            predictions
        };
        let of_class =
            |cases: &Cases, class: f64| predict(cases, &|value| f32::from(value == class));
        let scaled = |value: f64| {
            ((value - sorted[sorted.len() / 2])
                / (sorted[sorted.len() - 1] - sorted[0]).max(f64::MIN_POSITIVE)
                * 100.0) as f32
        };
        let score = |cases: &Cases| match classes[..] {
            [] => r_squared(
                &predict(cases, &scaled),
                &test.targets.iter().map(|&value| scaled(value)).collect::<Vec<_>>(),
            ),
            [class, _] => auc(of_class(cases, class)
                .into_iter()
                .zip(test.targets.iter().map(|&value| value == class))),
            _ => {
                let logits: Vec<Vec<f32>> =
                    classes.iter().map(|&class| of_class(cases, class)).collect();
                let guess = |row: usize| {
                    (0..classes.len())
                        .max_by(|&a, &b| logits[a][row].total_cmp(&logits[b][row]))
                        .map(|best| classes[best])
                };
                let right = test
                    .targets
                    .iter()
                    .enumerate()
                    .filter(|&(row, &value)| guess(row) == Some(value));
                right.count() as f64 / test.targets.len() as f64
            }
        };
        let measure = match classes.len() {
            0 => "R squared",
            2 => "AUC",
            _ => "accuracy",
        };
        let usefulness = Usefulness {
            column: schema.label(column),
            measure,
            samples: score(&drawn),
            real: score(&real),
        };
        let meaning = "how well trees that learnt from them predict the target in real rows";
        self.metrics.push(Metric {
            key: "usefulness",
            model: usefulness.samples,
            real: Some(usefulness.real),
            meaning,
        });
        self.usefulness = Some(usefulness);
        Ok(())
    }
}

fn r_squared(predictions: &[f32], truths: &[f32]) -> f64 {
    let mean = truths.iter().sum::<f32>() / truths.len() as f32;
    let squares = |guess: &dyn Fn(usize) -> f32| {
        (0..truths.len()).map(|row| f64::from(truths[row] - guess(row)).powi(2)).sum::<f64>()
    };
    1.0 - squares(&|row| predictions[row]) / squares(&|_| mean).max(f64::MIN_POSITIVE)
}
