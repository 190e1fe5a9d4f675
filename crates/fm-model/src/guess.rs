//! A head start for a model that cannot be told its known values.
//!
//! Holding those values to their path from pure noise often ends beside the data, because the rest
//! settles before they tell it anything. So each row starts later, near a sample that nearly has them.

use fm_core::{Distribution, Key, Rows};
use fm_kernels::parallel;
use rand::RngExt;

use crate::given::Fixed;
use crate::{Generator, Result, Sampling};

/// The multiply-adds that one network call on the samples may take, and the range of their number.
const WORK: f64 = 1e9;
const SAMPLE_RANGE: (usize, usize) = (64, 30_000);
/// A guess is the nearest of this many samples, which leaves the guesses for one row varied.
const CANDIDATES: usize = 512;
/// The noise at the start, as a multiple of how far guesses typically miss, and its least.
const BLUR: (f64, f64) = (3.0, 0.05);

#[derive(Clone)]
pub(crate) struct Guesses {
    samples: Rows,
    key: Key,
    /// Where the integration starts.
    pub time: f64,
    weights: [f32; 2],
}

impl Guesses {
    /// For `count` rows with these `fixed` cells; `None` if the network needs no guess.
    pub fn new(
        generator: &Generator,
        fixed: &Fixed,
        count: usize,
        key: Key,
    ) -> Result<Option<Self>> {
        let (spec, dim) = (&generator.spec, generator.spec.codec.dim());
        let Some(known) =
            fixed.rows(&spec.codec, 0..count.min(256)).1.filter(|_| !spec.takes_known())
        else {
            return Ok(None);
        };
        let size = generator.affordable_rows(WORK).clamp(SAMPLE_RANGE.0, SAMPLE_RANGE.1);
        let (samples, _) =
            generator.codes(&Sampling::default().sampler(spec)?, size, key.rng().random())?;
        let mut guesses = Self { samples, key, time: 0.0, weights: [0.0; 2] };
        let miss = |(row, known): (usize, &[f32])| {
            f64::from(
                guesses.nearest(row, known, &[]).1
                    / known.iter().filter(|value| !value.is_nan()).count().max(1) as f32,
            )
        };
        let misses: Vec<f64> = known.chunks_exact(dim).enumerate().map(miss).collect();
        let (path, miss) =
            (spec.recipe.path(), (misses.iter().sum::<f64>() / misses.len() as f64).sqrt());
        guesses.time = path.time_of_ratio(1.0, (BLUR.0 * miss).max(BLUR.1));
        guesses.weights = [path.at(guesses.time).sigma as f32, path.at(guesses.time).alpha as f32];
        Ok(Some(guesses))
    }

    /// The sample that is nearest in the `known` values and the condition, and its squared distance.
    fn nearest(&self, row: usize, known: &[f32], condition: &[f32]) -> (&[f32], f32) {
        let mut rng = self.key.index(row as u64).rng();
        let candidates = (0..CANDIDATES.min(self.samples.count()))
            .map(|_| self.samples.row(rng.random_range(0..self.samples.count() as u64) as usize));
        // `max` passes over the NaN of an open value.
        let distance = |sample: &[f32]| {
            known
                .iter()
                .chain(condition)
                .zip(sample)
                .map(|(a, b)| ((a - b) * (a - b)).max(0.0))
                .sum::<f32>()
        };
        candidates
            .map(|sample| (sample, distance(sample)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there are samples")
    }

    /// Moves the noise `starts`, whose rows are numbered from `first`, to [`Guesses::time`].
    pub fn advance(
        &self,
        starts: &mut [f32],
        first: usize,
        known: &[f32],
        conditions: &[f32],
        dim: usize,
    ) {
        let ([sigma, alpha], given) = (self.weights, self.samples.dim() - dim);
        parallel::for_rows(starts, dim, 8 * CANDIDATES * dim, |row, start| {
            let known = &known[row * dim..][..dim];
            let (guess, _) = self.nearest(first + row, known, &conditions[row * given..][..given]);
            for ((start, &known), &guess) in start.iter_mut().zip(known).zip(guess) {
                *start = sigma * *start + alpha * if known.is_nan() { guess } else { known };
            }
        });
    }
}
