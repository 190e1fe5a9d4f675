//! Group and layer normalisation, with a scale and a shift for each item.

mod cpu;
#[cfg(feature = "wgpu")]
mod gpu;

use std::ops::Deref;

use burn::tensor::Tensor;
use burn::tensor::activation::silu;

use crate::cpu::math::add;
use crate::cpu::{op::Inputs, parallel};

const EPSILON: f32 = 1e-5;
/// The multiply-adds that take as long as one value does here.
const VALUE_WORK: usize = 20;
/// The values that a thread takes at a time, where rows are independent.
const BLOCK: usize = 4096;

/// What is brought to mean 0 and variance 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Norm {
    /// Each of this many groups of neighbouring channels, over all rows of an item.
    Group(usize),
    /// The same, and SiLU follows.
    GroupThenSilu(usize),
    /// Each row.
    Layer,
}

impl Norm {
    fn groups(self) -> Option<usize> {
        match self {
            Self::Group(groups) | Self::GroupThenSilu(groups) => Some(groups),
            Self::Layer => None,
        }
    }

    fn has_silu(self) -> bool {
        matches!(self, Self::GroupThenSilu(_))
    }

    /// `normalised * (1 + scale) + shift`. `x` is `[items * rows, channels]`, and each row of `film` is
    /// one item's scales followed by its shifts.
    ///
    /// # Panics
    /// If the shapes do not fit together.
    pub fn apply(self, x: Tensor<2>, film: Tensor<2>) -> Tensor<2> {
        let [rows, channels] = x.dims();
        let [items, both] = film.dims();
        self.check(x.dims(), items, both);
        let tensors = [&x, &film].map(|tensor| tensor.clone().into_dispatch());
        #[cfg(feature = "wgpu")]
        if let Some(output) = gpu::apply(self, &tensors) {
            return output;
        }
        let Some(inputs) = Inputs::new(tensors.into()) else {
            return self.portable(x, film);
        };
        let films = inputs.values[1].clone();
        self.fused(inputs, [rows, channels], rows / items, films, |parts| vec![parts.concat()])
    }

    /// `normalised * gamma + beta`, which are the same for all of so many `items`.
    ///
    /// # Panics
    /// If the shapes do not fit together.
    pub fn apply_shared(
        self,
        x: Tensor<2>,
        items: usize,
        gamma: Tensor<1>,
        beta: Tensor<1>,
    ) -> Tensor<2> {
        let [rows, channels] = x.dims();
        self.check(x.dims(), items, gamma.dims()[0] + beta.dims()[0]);
        let tensors = vec![
            x.clone().into_dispatch(),
            gamma.clone().into_dispatch(),
            beta.clone().into_dispatch(),
        ];
        let Some(inputs) = Inputs::new(tensors) else {
            let film = Tensor::cat(vec![gamma - 1.0, beta], 0).unsqueeze::<2>();
            return self.apply(x, film.expand([items, 2 * channels]));
        };
        let scales = inputs.values[1].iter().map(|gamma| gamma - 1.0);
        let film: Vec<f32> = scales.chain(inputs.values[2].iter().copied()).collect();
        let block_rows = if self == Self::Layer { BLOCK.div_ceil(channels) } else { rows / items };
        self.fused(inputs, [rows, channels], block_rows, film, move |parts| {
            let mut of_gamma = vec![0.0; 2 * channels];
            parts.iter().for_each(|part| add(&mut of_gamma, part));
            let of_beta = of_gamma.split_off(channels);
            vec![of_gamma, of_beta]
        })
    }

    fn check(self, [rows, channels]: [usize; 2], items: usize, factors: usize) {
        assert!(
            factors == 2 * channels && rows.is_multiple_of(items),
            "each item has a scale and a shift for each channel"
        );
        assert!(
            self.groups().is_none_or(|groups| channels.is_multiple_of(groups)),
            "the groups are equal"
        );
    }

    /// Works on blocks of rows. `films` has one film for all, or one for each. `of_films` turns the
    /// gradient of each block's film into those of the inputs after `x`.
    fn fused(
        self,
        inputs: Inputs,
        [rows, channels]: [usize; 2],
        block_rows: usize,
        films: impl Deref<Target = [f32]> + Send + 'static,
        of_films: impl FnOnce(Vec<Vec<f32>>) -> Vec<Vec<f32>> + Send + 'static,
    ) -> Tensor<2> {
        let x = inputs.values[0].clone();
        let sizes = [rows * channels, block_rows * channels];
        let shares = parallel::shares(VALUE_WORK * x.len());
        let (output, moments) = {
            let whole = cpu::Blocks { norm: self, x: &x, films: &films, channels, block_rows };
            parallel::build(shares, sizes, |index, out| whole.get(index).forward(out))
        };
        inputs.finish(output, [rows, channels], move |gradient| {
            let whole = cpu::Blocks { norm: self, x: &x, films: &films, channels, block_rows };
            let (of_x, parts) = parallel::build(shares, sizes, |index, out| {
                let gradient = &gradient[index * block_rows * channels..][..out.len()];
                whole.get(index).backward(&moments[index], gradient, out)
            });
            std::iter::once(of_x).chain(of_films(parts)).collect()
        })
    }

    fn portable(self, x: Tensor<2>, film: Tensor<2>) -> Tensor<2> {
        let [rows, channels] = x.dims();
        let [items, _] = film.dims();
        let shape = match self.groups() {
            Some(groups) => [items, rows / items, groups, channels / groups],
            None => [rows, 1, 1, channels],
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
        if self.has_silu() { silu(output) } else { output }
    }
}
