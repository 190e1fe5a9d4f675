//! The real rows that samples are held against, and the metrics that compare the two.

use fm_core::{Key, Rows, ensure};
use fm_data::{Codec, Purpose, Table};
use fm_eval::{ImageFeatures, Mmd, Modes, Neighbourhoods, Slices};

use crate::train::split::{Records, Split};
use crate::{Result, Spec};

/// The most rows on either side of a metric, and the most values.
const MAX_ROWS: usize = 10_000;
const MAX_EXPENSIVE_ROWS: usize = 1000;
const MAX_VALUES: usize = 2_000_000;
/// Beyond this many values, nearness is to a part of the training rows.
const MAX_TRAINING_VALUES: usize = 16_000_000;
pub const MIN_ROWS: usize = 6;
/// A classifier and the tests of privacy take more samples: as many as there are real rows, within these.
const MIN_TABLE_SAMPLES: usize = 3000;
pub const MAX_TABLE_ROWS: usize = 35_000;

/// The metrics that need only samples: each one's key, and how to read it.
pub(crate) const METRICS: [(&str, &str); 5] = [
    ("sliced_wasserstein", "distance between the two sets; lower is better"),
    ("mmd2", "squared kernel distance; 0 up to noise is best"),
    ("precision", "share of samples that lie where real rows do"),
    ("coverage", "share of real rows with a sample nearby"),
    ("mode_coverage", "share of clusters that get half their due"),
];

pub(crate) struct Evaluator {
    codec: Codec,
    /// Standardises the codes of a recipe that does not, so that metrics mean the same for all.
    rescaling: Option<Codec>,
    /// Real rows to compare with, as codes.
    pub reference: Rows,
    /// The same in the data's units.
    pub reference_values: Vec<f64>,
    /// Other real rows, which stand for a perfect model, and their number.
    pub real_values: Vec<f64>,
    pub count: usize,
    /// All real rows that are not in the reference.
    pub others: Records,
    /// The training data and the fresh rows, where they are at hand.
    pub split: Option<Split>,
    pub fresh: Option<Records>,
    /// The view of the training rows that are not in the reference, if they are at hand.
    pub training: Option<Rows>,
    pub features: Option<ImageFeatures>,
    /// Whether the model has trained on the reference.
    pub is_seen: bool,
    slices: Slices,
    mmd: Mmd,
    modes: Modes,
    pub neighbourhoods: Neighbourhoods,
}

impl Evaluator {
    /// The reference is `fresh` data if there is any, else the held-out part of `training`, else a
    /// part of what was trained on.
    pub fn new(spec: &Spec, training: Option<&Table>, fresh: Option<&Table>) -> Result<Self> {
        let codec = &spec.codec;
        let mut rng = Key::new(0).purpose("judge").rng();
        let most = (MAX_VALUES / codec.width())
            .clamp(MIN_ROWS, if spec.is_expensive() { MAX_EXPENSIVE_ROWS } else { MAX_ROWS });
        let fresh = fresh.map(|table| table.aligned_to(codec.schema())).transpose()?;
        let fresh = fresh.as_ref();
        let split = training.map(|table| Split::new(spec, table)).transpose()?;
        let (training_rows, held_out) =
            split.clone().map_or((None, None), |split| (Some(split.train), split.held_out));
        let fresh_rows = fresh.map(|table| Records::usable(table, codec)).transpose()?;
        let unseen = fresh_rows.clone().or(held_out.filter(|rows| rows.count() >= MIN_ROWS));
        let is_seen = unseen.is_none();
        let has_training = training_rows.is_some();
        let (reference, others) = match (unseen, training_rows) {
            (Some(unseen), Some(training)) => (unseen.shuffled(most, &mut rng), training),
            (Some(all), None) | (None, Some(all)) => {
                let count = (all.count() / 2).min(most);
                let all = all.shuffled(usize::MAX, &mut rng);
                (all.pick(0..count), all.pick(count..all.count()))
            }
            (None, None) => {
                return Err(fm_core::Error::Invalid(
                    "there is no data to judge the model against".into(),
                )
                .into());
            }
        };
        ensure!(
            reference.count() >= MIN_ROWS && others.count() >= MIN_ROWS,
            "judging a model needs at least {} real rows",
            2 * MIN_ROWS
        );
        let rescaling = training
            .or(fresh)
            .filter(|_| !spec.recipe.scale && codec.is_linear())
            .map(Codec::standardizing)
            .transpose()?;
        let real = others.shuffled(most, &mut rng);
        let training =
            others.shuffled(MAX_TRAINING_VALUES / spec.kind().metric_width(spec), &mut rng);
        let reference_values = reference.values();
        let seen = rescaling.as_ref().unwrap_or(codec).embed(&reference_values)?;
        let reference = reference.codes(codec, Purpose::Measuring)?;
        Ok(Self {
            training: has_training
                .then(|| rescaling.as_ref().unwrap_or(codec).embed(&training.values()))
                .transpose()?,
            others,
            split,
            fresh: fresh_rows,
            features: spec.kind().features(spec, &seen)?,
            codec: codec.clone(),
            rescaling,
            count: real.count(),
            reference_values,
            real_values: real.values(),
            is_seen,
            slices: Slices::new(&seen),
            mmd: Mmd::new(&seen)?,
            modes: Modes::find(&seen)?,
            neighbourhoods: Neighbourhoods::new(&seen)?,
            reference,
        })
    }

    /// How many samples an evaluation takes. Most metrics take only the first [`Evaluator::count`].
    pub fn wanted_samples(&self, spec: &Spec) -> usize {
        let rows =
            self.fresh.as_ref().map_or(0, Records::count).max(spec.rows).max(MIN_TABLE_SAMPLES);
        let most = MAX_TABLE_ROWS.min(MAX_VALUES / spec.codec.schema().dim());
        if spec.entity.is_some() { rows.min(most).max(self.count) } else { self.count }
    }

    /// The first so many `rows` of the row-major `values`.
    pub fn head<'a>(&self, values: &'a [f64], rows: usize) -> &'a [f64] {
        &values[..values.len().min(rows * self.codec.schema().dim())]
    }

    /// `values` as the metrics see them.
    pub fn view(&self, values: &[f64]) -> Result<Rows> {
        Ok(self.rescaling.as_ref().unwrap_or(&self.codec).embed(values)?)
    }

    /// What to add to the entropy of the metrics' view to get that of the data.
    pub fn entropy_shift(&self) -> Result<f64> {
        let codec = self.rescaling.as_ref().unwrap_or(&self.codec);
        let seen = self.view(&self.reference_values)?;
        Ok(-codec.log_jacobians(seen.values()).sum::<f64>() / seen.count() as f64)
    }

    /// The sliced Wasserstein distance of `values`, or for images of their features.
    pub fn distance(&self, values: &[f64]) -> Result<f64> {
        let seen = self.view(values)?;
        Ok(self
            .features
            .as_ref()
            .map_or_else(|| self.slices.distance(&seen), |features| features.distance(&seen))?)
    }

    /// The [`METRICS`] of `values`.
    pub fn scores(&self, values: &[f64]) -> Result<[f64; METRICS.len()]> {
        let rows = self.view(values)?;
        let overlap = self.neighbourhoods.overlap(&rows)?;
        Ok([
            self.slices.distance(&rows)?,
            self.mmd.squared(&rows)?,
            overlap.precision,
            overlap.coverage,
            self.modes.coverage(&rows)?,
        ])
    }
}

/// `value` to at least three significant digits.
pub(crate) fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if (1e-3..1e6).contains(&size) => format!(
            "{value:.*}",
            (2.0 - size.log10().floor()).max(if size < 1e3 { 3.0 } else { 0.0 }) as usize
        ),
        _ => format!("{value:.2e}"),
    }
}
