//! Noise that leads into a rare region more often than standard normal noise does.

use fm_core::{Distribution, Rng, StandardNormal};
use rand::RngExt;

/// A coordinate matters if its mean or variance is this many standard errors from a normal's.
const SIGNIFICANT: f64 = 3.5;
const MAX_COORDINATES: usize = 12;
const KERNELS: usize = 200;
/// This share of the noise stays standard normal, which bounds the weights.
const PLAIN: f64 = 0.1;
/// The kernels are wider than the noise that they were fitted to, so that its tails are covered.
const MIN_DEVIATION: f64 = 0.6;
const WIDENING: f64 = 1.15;

/// A mixture of Gaussians in the coordinates that matter, and standard normal in the others.
#[derive(Default)]
pub struct Tilt {
    /// Each coordinate, and the deviation of the kernels in it.
    coordinates: Vec<(usize, f64)>,
    /// Row-major.
    centres: Vec<f64>,
}

/// As many equal weights would give estimates that are as precise.
pub fn effective_count(weights: &[f64]) -> f64 {
    let squares: f64 = weights.iter().map(|weight| weight * weight).sum();
    if squares > 0.0 { weights.iter().sum::<f64>().powi(2) / squares } else { 0.0 }
}

/// How often each item is drawn, when it is due so many times on average: systematic sampling.
pub fn copies(dues: impl Iterator<Item = f64>, rng: &mut Rng) -> Vec<usize> {
    let mut sum: f64 = rng.random();
    let copies = dues.map(|due| {
        let before = sum as usize;
        sum += due;
        sum as usize - before
    });
    copies.collect()
}

impl Tilt {
    /// For row-major `noise` that led into the region, with the weight of each row.
    pub fn fit(noise: &[f32], weights: &[f64], rng: &mut Rng) -> Self {
        let dim = noise.len() / weights.len();
        let total: f64 = weights.iter().sum();
        let count = effective_count(weights);
        let moments = |at: usize| {
            let values = noise.iter().skip(at).step_by(dim).map(|&value| f64::from(value));
            let mean_of = |power| {
                values
                    .clone()
                    .zip(weights)
                    .map(|(value, weight)| weight * value.powi(power))
                    .sum::<f64>()
                    / total
            };
            let (mean, square) = (mean_of(1), mean_of(2));
            let surprise =
                (mean.abs() * count.sqrt()).max((square - 1.0).abs() * (count / 2.0).sqrt());
            (surprise, at, mean, (square - mean * mean).max(0.0).sqrt())
        };
        let mut chosen: Vec<_> =
            (0..dim).map(moments).filter(|found| found.0 > SIGNIFICANT || dim <= 3).collect();
        chosen.sort_by(|a, b| b.0.total_cmp(&a.0));
        chosen.truncate(MAX_COORDINATES);
        // Few points cover many dimensions only with wide kernels.
        let closeness: f64 = match chosen.len() {
            ..=3 => 0.9,
            4..=6 => 0.6,
            _ => 0.3,
        };
        let picks = copies(weights.iter().map(|weight| weight / total * KERNELS as f64), rng);
        let rows = noise
            .chunks_exact(dim)
            .zip(picks)
            .flat_map(|(row, copies)| std::iter::repeat_n(row, copies));
        let centres = rows.flat_map(|row| {
            chosen
                .iter()
                .map(move |&(_, at, mean, _)| mean + closeness * (f64::from(row[at]) - mean))
        });
        let width = WIDENING * (1.0 - closeness * closeness).sqrt();
        Self {
            centres: centres.collect(),
            coordinates: chosen
                .iter()
                .map(|&(_, at, _, deviation)| (at, width * deviation.max(MIN_DEVIATION)))
                .collect(),
        }
    }

    fn kernels(&self) -> std::slice::ChunksExact<'_, f64> {
        self.centres.chunks_exact(self.coordinates.len().max(1))
    }

    /// Writes one row of noise.
    pub fn fill(&self, noise: &mut [f32], rng: &mut Rng) {
        StandardNormal(noise.len()).fill(noise, rng);
        if self.centres.is_empty() || rng.random_bool(PLAIN) {
            return;
        }
        let centre = self.kernels().nth(rng.random_range(0..self.kernels().len() as u64) as usize);
        for (&(at, deviation), centre) in self.coordinates.iter().zip(centre.unwrap_or_default()) {
            noise[at] = (centre + deviation * f64::from(noise[at])) as f32;
        }
    }

    /// The standard normal density of `noise`, over this one.
    pub fn weight(&self, noise: &[f32]) -> f64 {
        if self.centres.is_empty() {
            return 1.0;
        }
        let scale: f64 = self
            .coordinates
            .iter()
            .map(|&(at, deviation)| 0.5 * f64::from(noise[at]).powi(2) - deviation.ln())
            .sum();
        let ratio = |centre: &[f64]| {
            let offsets = self
                .coordinates
                .iter()
                .zip(centre)
                .map(|(&(at, deviation), centre)| (f64::from(noise[at]) - centre) / deviation);
            (scale - 0.5 * offsets.map(|offset| offset * offset).sum::<f64>()).exp()
        };
        let mean = self.kernels().map(ratio).sum::<f64>() / self.kernels().len() as f64;
        (PLAIN + (1.0 - PLAIN) * mean).recip()
    }
}
