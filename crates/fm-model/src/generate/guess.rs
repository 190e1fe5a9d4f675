//! A head start for a model that cannot be told its known values.
//!
//! Holding those values to their path from pure noise often ends beside the data, because the rest
//! settles before they tell it anything. So each row starts later, near a sample that nearly has them.

use fm_core::{AffinePath, Distribution, Key, Rows};
use fm_kernels::parallel;
use rand::RngExt;

/// The multiply-adds that one network call on the samples may take, and the range of their number.
pub const WORK: f64 = 1e9;
pub const MIN_SAMPLES: usize = 64;
pub const MAX_SAMPLES: usize = 30_000;
/// So many rows show how far guesses typically miss.
pub const MEASURED_ROWS: usize = 256;
/// A guess is the nearest of this many samples, which leaves the guesses for one row varied.
const CANDIDATES: usize = 512;
/// The noise at the start, as a multiple of how far guesses typically miss, and its least value.
const NOISE_PER_MISS: f64 = 3.0;
const MIN_NOISE: f64 = 0.05;

#[derive(Clone)]
pub(crate) struct Guesses {
    samples: Rows,
    key: Key,
    /// Where the integration starts.
    pub time: f64,
    weights: [f32; 2],
}

impl Guesses {
    /// Guesses among `samples`, for rows of `dim` codes like the `known` ones, which are NaN where open.
    pub fn new(samples: Rows, known: &[f32], dim: usize, path: &AffinePath, key: Key) -> Self {
        let guesses = Self { samples, key, time: 0.0, weights: [0.0; 2] };
        let squared_miss = |(row, known): (usize, &[f32])| {
            let values = known.iter().filter(|value| !value.is_nan()).count().max(1);
            f64::from(guesses.nearest(row, known, &[]).1 / values as f32)
        };
        let total: f64 = known.chunks_exact(dim).enumerate().map(squared_miss).sum();
        let miss = (total / (known.len() / dim) as f64).sqrt();
        let time = path.time_of_ratio(1.0, (NOISE_PER_MISS * miss).max(MIN_NOISE));
        let at = path.at(time);
        Self { time, weights: [at.sigma as f32, at.alpha as f32], ..guesses }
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
        let [sigma, alpha] = self.weights;
        let given = self.samples.dim() - dim;
        parallel::for_rows(starts, dim, 8 * CANDIDATES * dim, |row, start| {
            let known = &known[row * dim..][..dim];
            let (guess, _) = self.nearest(first + row, known, &conditions[row * given..][..given]);
            for ((start, &known), &guess) in start.iter_mut().zip(known).zip(guess) {
                *start = sigma * *start + alpha * if known.is_nan() { guess } else { known };
            }
        });
    }
}
