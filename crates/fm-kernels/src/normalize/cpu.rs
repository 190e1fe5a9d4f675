//! Normalisation of one block of rows, and its gradient, on slices.

use super::{EPSILON, Norm};
use crate::Activation;
use crate::cpu::math::{sum_by, vectorized};
use crate::cpu::matrix::{Scratch, ViewMut};

pub struct Blocks<'a> {
    pub norm: Norm,
    pub x: &'a [f32],
    /// One film for all blocks, or one for each.
    pub films: &'a [f32],
    pub channels: usize,
    pub block_rows: usize,
}

impl Blocks<'_> {
    pub fn get(&self, index: usize) -> Block<'_> {
        let len = self.block_rows * self.channels;
        let film = &self.films[2 * self.channels * index % self.films.len()..];
        let (scales, shifts) = film[..2 * self.channels].split_at(self.channels);
        let x = &self.x[index * len..self.x.len().min((index + 1) * len)];
        Block { norm: self.norm, x, scales, shifts }
    }
}

/// Rows that share their scales and shifts.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    norm: Norm,
    x: &'a [f32],
    scales: &'a [f32],
    shifts: &'a [f32],
}

/// For each row under [`Norm::Layer`], and else for each channel.
#[derive(Default)]
pub struct Moments {
    means: Vec<f32>,
    /// The reciprocals of the deviations.
    precisions: Vec<f32>,
}

impl Block<'_> {
    pub fn forward(self, out: &mut [f32]) -> Moments {
        let block = self;
        let mut result = Moments::default();
        let moments = &mut result;
        vectorized!(|_simd: S, block: Block<'a>, moments: &'a mut Moments, out: &'a mut [f32]| {
            *moments = block.moments();
            block.modulate(moments, out);
        });
        if self.norm.has_silu() {
            Activation::Silu.over(ViewMut::dense(out, self.x.len()), None);
        }
        result
    }

    /// Writes the gradient of `x` over `out`, and gives those of the scales and then the shifts.
    pub fn backward(self, moments: &Moments, gradient: &[f32], out: &mut [f32]) -> Vec<f32> {
        let block = self;
        let mut result = vec![0.0; 2 * self.scales.len()];
        let of_film = &mut result[..];
        vectorized!(|_simd: S,
                     block: Block<'a>,
                     moments: &'a Moments,
                     gradient: &'a [f32],
                     out: &'a mut [f32],
                     of_film: &'a mut [f32]| {
            let mut before_silu;
            let mut gradient = gradient;
            if block.norm.has_silu() {
                // Computing the slopes again is faster than fetching them from memory.
                let len = block.x.len();
                before_silu = Scratch::new(len);
                block.modulate(moments, out);
                Activation::Silu
                    .over(ViewMut::dense(out, len), Some(ViewMut::dense(&mut before_silu, len)));
                before_silu.iter_mut().zip(gradient).for_each(|(slope, by)| *slope *= by);
                gradient = &before_silu;
            }
            match block.norm.groups() {
                Some(groups) => block.pull_groups(groups, moments, gradient, out, of_film),
                None => block.pull_rows(moments, gradient, out, of_film),
            }
        });
        result
    }

    #[inline(always)]
    fn rows<'b>(&self, values: &'b [f32]) -> std::slice::ChunksExact<'b, f32> {
        values.chunks_exact(self.scales.len())
    }

    /// Replaces each channel's sum by the mean of its group.
    #[inline(always)]
    fn pool(self, groups: usize, sums: &mut [f32]) {
        for group in sums.chunks_exact_mut(self.scales.len() / groups) {
            group.fill(group.iter().sum::<f32>() / (self.x.len() / groups) as f32);
        }
    }

    #[inline(always)]
    fn moments(self) -> Moments {
        let channels = self.scales.len();
        let count = if self.norm == Norm::Layer { self.x.len() / channels } else { channels };
        let mut means = vec![0.0; count];
        let mut variances = vec![0.0; count];
        if let Some(groups) = self.norm.groups() {
            for row in self.rows(self.x) {
                means.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            self.pool(groups, &mut means);
            for row in self.rows(self.x) {
                for ((sum, value), mean) in variances.iter_mut().zip(row).zip(&means) {
                    *sum += (value - mean) * (value - mean);
                }
            }
            self.pool(groups, &mut variances);
        } else {
            for (mean, row) in means.iter_mut().zip(self.rows(self.x)) {
                *mean = sum_by(row, row, |value, _| value) / channels as f32;
            }
            for ((variance, row), mean) in variances.iter_mut().zip(self.rows(self.x)).zip(&means) {
                *variance = sum_by(row, row, |a, b| (a - mean) * (b - mean)) / channels as f32;
            }
        }
        variances.iter_mut().for_each(|variance| *variance = (*variance + EPSILON).sqrt().recip());
        Moments { means, precisions: variances }
    }

    #[inline(always)]
    fn modulate(self, Moments { means, precisions }: &Moments, out: &mut [f32]) {
        let channels = self.scales.len();
        let (scales, shifts) = (self.scales, &self.shifts[..channels]);
        let rows = out.chunks_exact_mut(channels).zip(self.rows(self.x));
        if self.norm == Norm::Layer {
            for ((out, x), (&mean, &precision)) in rows.zip(means.iter().zip(precisions)) {
                for at in 0..channels {
                    out[at] = (x[at] - mean) * precision * (1.0 + scales[at]) + shifts[at];
                }
            }
            return;
        }
        let gains = &self.gains(precisions)[..channels];
        let means = &means[..channels];
        for (out, x) in rows {
            for at in 0..channels {
                out[at] = (x[at] - means[at]) * gains[at] + shifts[at];
            }
        }
    }

    /// Each channel's output per unit of its input.
    #[inline(always)]
    fn gains(self, precisions: &[f32]) -> Vec<f32> {
        precisions
            .iter()
            .zip(self.scales)
            .map(|(precision, scale)| precision * (1.0 + scale))
            .collect()
    }

    /// An input's gradient is that of its normalised value, less their mean and less the part along
    /// the normalised values, over the deviation.
    #[inline(always)]
    fn pull_rows(self, moments: &Moments, gradient: &[f32], out: &mut [f32], of_film: &mut [f32]) {
        let channels = self.scales.len();
        let (of_scales, of_shifts) = of_film.split_at_mut(channels);
        let of_shifts = &mut of_shifts[..channels];
        let rows = out.chunks_exact_mut(channels).zip(self.rows(self.x)).zip(self.rows(gradient));
        let of_rows = moments.means.iter().zip(&moments.precisions);
        for (((out, x), gradient), (&mean, &precision)) in rows.zip(of_rows) {
            for at in 0..channels {
                of_scales[at] += gradient[at] * (x[at] - mean) * precision;
                of_shifts[at] += gradient[at];
                out[at] = gradient[at] * (1.0 + self.scales[at]) * precision;
            }
            let level = sum_by(out, out, |slope, _| slope) / channels as f32;
            let tilt = sum_by(out, x, |slope, x| slope * (x - mean)) / channels as f32;
            let tilt = tilt * precision * precision;
            for at in 0..channels {
                out[at] -= level + (x[at] - mean) * tilt;
            }
        }
    }

    /// The same, where both means follow from the gradients of the film.
    #[inline(always)]
    fn pull_groups(
        self,
        groups: usize,
        Moments { means, precisions }: &Moments,
        gradient: &[f32],
        out: &mut [f32],
        of_film: &mut [f32],
    ) {
        let channels = self.scales.len();
        let (of_scales, of_shifts) = of_film.split_at_mut(channels);
        let of_shifts = &mut of_shifts[..channels];
        let means = &means[..channels];
        for (x, gradient) in self.rows(self.x).zip(self.rows(gradient)) {
            for at in 0..channels {
                of_scales[at] += gradient[at] * (x[at] - means[at]);
                of_shifts[at] += gradient[at];
            }
        }
        let gains = &self.gains(precisions)[..channels];
        let mut levels = vec![0.0; channels];
        let mut tilts = vec![0.0; channels];
        for at in 0..channels {
            of_scales[at] *= precisions[at];
            levels[at] = of_shifts[at] * gains[at];
            tilts[at] = of_scales[at] * gains[at] * precisions[at];
        }
        self.pool(groups, &mut levels);
        self.pool(groups, &mut tilts);
        let rows = out.chunks_exact_mut(channels).zip(self.rows(self.x)).zip(self.rows(gradient));
        for ((out, x), gradient) in rows {
            for at in 0..channels {
                out[at] = gradient[at] * gains[at] - levels[at] - (x[at] - means[at]) * tilts[at];
            }
        }
    }
}
