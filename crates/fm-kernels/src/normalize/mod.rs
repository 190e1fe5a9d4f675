//! Group and layer normalisation, with a scale and a shift for each item.

#[cfg(feature = "wgpu")]
mod gpu;

use burn::tensor::Tensor;
use burn::tensor::activation::silu;

use crate::cpu::math::{sum_by, vectorized};
use crate::cpu::matrix::{Matrix, Scratch};
use crate::cpu::{activation, op::Inputs, parallel};

const EPSILON: f32 = 1e-5;
/// The multiply-adds that take as long as one value does here.
const VALUE_WORK: usize = 40;

/// What is brought to mean 0 and variance 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Norm {
    /// Each of this many groups of neighbouring channels, over all rows of an item. SiLU follows.
    GroupThenSilu(usize),
    /// Each row.
    Layer,
}

impl Norm {
    /// `normalised * (1 + scale) + shift`. `x` is `[items * rows, channels]`, and each row of `film` is
    /// one item's scales followed by its shifts.
    ///
    /// # Panics
    /// If the shapes do not fit together.
    pub fn apply(self, x: Tensor<2>, film: Tensor<2>) -> Tensor<2> {
        let [rows, channels] = x.dims();
        let [items, both] = film.dims();
        assert!(
            both == 2 * channels && rows.is_multiple_of(items),
            "each item has a scale and a shift for each channel"
        );
        assert!(
            !matches!(self, Self::GroupThenSilu(groups) if !channels.is_multiple_of(groups)),
            "the groups are equal"
        );
        let tensors = [&x, &film].map(|tensor| tensor.clone().into_dispatch());
        #[cfg(feature = "wgpu")]
        if let Some(output) = gpu::apply(self, &tensors) {
            return output;
        }
        let Some(inputs) = Inputs::new(tensors.into()) else {
            return self.portable(x, film);
        };
        let [x, film] = [0, 1].map(|index| inputs.values[index].clone());
        let len = rows / items * channels;
        let (values, films): (&[f32], &[f32]) = (&x, &film);
        let output = parallel::build_rows([items, len], VALUE_WORK * len, |item, out| {
            let norm = self;
            let x = &values[item * len..][..len];
            let film = &films[item * both..][..both];
            vectorized!(|_simd: S,
                         norm: Norm,
                         x: &'a [f32],
                         film: &'a [f32],
                         out: &'a mut [f32]| {
                norm.standardize(x, film.len() / 2, out);
                let mut modulated = modulate(out, film);
                if norm != Norm::Layer {
                    activation::silu(&mut modulated);
                }
                out.copy_from_slice(&modulated.values[..x.len()]);
            });
        });
        inputs.finish(output, [rows, channels], move |gradient| {
            let (x, film): (&[f32], &[f32]) = (&x, &film);
            let (slopes, of_film) = parallel::build(
                parallel::shares(2 * VALUE_WORK * x.len()),
                [x.len(), len],
                |item, slopes| {
                    let mut result = vec![0.0; both];
                    let of_film = &mut result[..];
                    let norm = self;
                    let x = &x[item * len..][..len];
                    let film = &film[item * both..][..both];
                    slopes.copy_from_slice(&gradient[item * len..][..len]);
                    vectorized!(|_simd: S,
                                 norm: Norm,
                                 x: &'a [f32],
                                 film: &'a [f32],
                                 slopes: &'a mut [f32],
                                 of_film: &'a mut [f32]| {
                        norm.pull_back(x, film, slopes, of_film);
                    });
                    result
                },
            );
            vec![slopes, of_film.concat()]
        })
    }

    /// The mean of `f(a, b)` for each row, or for each channel's group.
    #[inline(always)]
    fn means(self, [a, b]: [&[f32]; 2], channels: usize, f: impl Fn(f32, f32) -> f32) -> Vec<f32> {
        let rows = a.chunks_exact(channels).zip(b.chunks_exact(channels));
        let mut sums = Vec::new();
        let Self::GroupThenSilu(groups) = self else {
            for (a, b) in rows {
                sums.push(sum_by(a, b, &f) / channels as f32);
            }
            return sums;
        };
        sums.resize(channels, 0.0);
        for (a, b) in rows {
            sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (&a, &b))| *sum += f(a, b));
        }
        for group in sums.chunks_exact_mut(channels / groups) {
            group.fill(group.iter().sum::<f32>() / (a.len() / groups) as f32);
        }
        sums
    }

    /// Replaces each of `values` by `f` of it, of its twin in `others`, and of its two `statistics`.
    #[inline(always)]
    fn update(
        self,
        values: &mut [f32],
        others: &[f32],
        channels: usize,
        [first, second]: [&[f32]; 2],
        f: impl Fn(f32, f32, [f32; 2]) -> f32,
    ) {
        for (row, (values, others)) in
            values.chunks_exact_mut(channels).zip(others.chunks_exact(channels)).enumerate()
        {
            let pairs = values.iter_mut().zip(others);
            if self == Self::Layer {
                let statistics = [first[row], second[row]];
                pairs.for_each(|(value, &other)| *value = f(*value, other, statistics));
            } else {
                pairs
                    .zip(first.iter().zip(second))
                    .for_each(|((value, &other), (&a, &b))| *value = f(*value, other, [a, b]));
            }
        }
    }

    /// Writes the normalised item over `out`, and gives the reciprocals of the deviations.
    #[inline(always)]
    fn standardize(self, x: &[f32], channels: usize, out: &mut [f32]) -> Vec<f32> {
        let means = self.means([x, x], channels, |value, _| value);
        self.update(out, x, channels, [&means, &means], |_, value, [mean, _]| value - mean);
        let mut scales = self.means([out, out], channels, |a, b| a * b);
        scales.iter_mut().for_each(|variance| *variance = (*variance + EPSILON).sqrt().recip());
        self.update(out, x, channels, [&scales, &scales], |value, _, [scale, _]| value * scale);
        scales
    }

    /// Turns one item's output gradient, in `slopes`, into that of `x`.
    #[inline(always)]
    fn pull_back(self, x: &[f32], film: &[f32], slopes: &mut [f32], of_film: &mut [f32]) {
        let channels = film.len() / 2;
        let mut standard = Scratch::new(x.len());
        let scales = self.standardize(x, channels, &mut standard);
        if self != Self::Layer {
            let of_silu = activation::silu_with_slopes(&mut modulate(&standard, film));
            slopes
                .iter_mut()
                .zip(of_silu.values.iter())
                .for_each(|(slope, factor)| *slope *= factor);
        }
        let (of_scale, of_shift) = of_film.split_at_mut(channels);
        for (slopes, standard) in
            slopes.chunks_exact_mut(channels).zip(standard.chunks_exact(channels))
        {
            let sums = of_scale.iter_mut().zip(of_shift.iter_mut());
            for ((slope, value), ((of_scale, of_shift), scale)) in
                slopes.iter_mut().zip(standard).zip(sums.zip(film))
            {
                *of_scale += *slope * value;
                *of_shift += *slope;
                *slope *= 1.0 + scale;
            }
        }
        let level = self.means([slopes, slopes], channels, |slope, _| slope);
        let tilt = self.means([slopes, &standard], channels, |a, b| a * b);
        self.update(slopes, &standard, channels, [&level, &tilt], |slope, value, [level, tilt]| {
            slope - level - value * tilt
        });
        self.update(slopes, &standard, channels, [&scales, &scales], |slope, _, [scale, _]| {
            slope * scale
        });
    }

    fn portable(self, x: Tensor<2>, film: Tensor<2>) -> Tensor<2> {
        let [rows, channels] = x.dims();
        let [items, _] = film.dims();
        let shape = match self {
            Self::GroupThenSilu(groups) => [items, rows / items, groups, channels / groups],
            Self::Layer => [rows, 1, 1, channels],
        };
        let x = x.reshape(shape);
        let mean = |all: Tensor<4>| all.mean_dim(1).mean_dim(3);
        let centred = x.clone() - mean(x);
        let standard = (centred.clone() / (mean(centred.square()) + EPSILON).sqrt()).reshape([
            items,
            rows / items,
            channels,
        ]);
        let part = |start| film.clone().narrow(1, start, channels).reshape([items, 1, channels]);
        let output = (standard * (part(0) + 1.0) + part(channels)).reshape([rows, channels]);
        if self == Self::Layer { output } else { silu(output) }
    }
}

/// One item as a single row, scaled and shifted.
#[inline(always)]
fn modulate(standard: &[f32], film: &[f32]) -> Matrix {
    let (scales, shifts) = film.split_at(film.len() / 2);
    let mut result = Matrix::new(1, standard.len());
    for (out, row) in
        result.values.chunks_exact_mut(scales.len()).zip(standard.chunks_exact(scales.len()))
    {
        out.iter_mut()
            .zip(row)
            .zip(scales.iter().zip(shifts))
            .for_each(|((out, value), (scale, shift))| *out = value * (1.0 + scale) + shift);
    }
    result
}
