use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use fm_core::tensor::from_rows;
use fm_core::{
    AffinePath, Distribution, Key, Network, Prediction, Query, Result, StandardNormal, ensure,
};
use fm_kernels::{WAVE_BLOCK, Waves};
use serde::{Deserialize, Serialize};

use crate::baseline::{Baseline, posterior};
use crate::layers::Linear;
use crate::{Shape, stack};

/// Wider rows get one more output, a factor on `x_t`. With it the layers need not carry the noise of
/// every column through to cancel it, and can be narrower than the row.
const MAX_UNGATED_DIM: usize = 16;

/// The Fourier features of a [`FourierMlp`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FourierConfig {
    /// The number of frequencies, a multiple of 16. Each gives a sine and a cosine.
    pub waves: usize,
    /// The lowest and highest frequency, in radians per standard deviation of the data. Those in
    /// between are spaced geometrically.
    pub band: [f64; 2],
    /// For pairs other than independent noise and data: how far a source point leaves its data point
    /// open, as a deviation. Fourier features then fade by that much only, and there is no baseline.
    pub blur: Option<f64>,
}

impl Default for FourierConfig {
    fn default() -> Self {
        Self { waves: 64, band: [1.0, 32.0], blur: None }
    }
}

impl FourierConfig {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<()> {
        let Self { waves, band: [low, high], blur } = *self;
        ensure!(blur.is_none_or(|blur| (0.0..=10.0).contains(&blur)), "blur must be from 0 to 10");
        ensure!(
            (1..=4096).contains(&waves) && waves.is_multiple_of(WAVE_BLOCK),
            "waves must be a multiple of {WAVE_BLOCK} up to 4096, not {waves}"
        );
        ensure!(
            0.0 < low && low <= high && high <= 1e4,
            "band must be two rising, positive frequencies up to 10000, not [{low}, {high}]"
        );
        Ok(())
    }

    /// `[dim, waves]`: random directions with the band's lengths.
    fn frequencies(&self, dim: usize, key: Key, device: &Device) -> Tensor<2> {
        let [low, high] = self.band;
        let mut values = StandardNormal(self.waves).draw(dim, &mut key.rng());
        for wave in 0..self.waves {
            let length = low * (high / low).powf(wave as f64 / (self.waves - 1) as f64);
            let norm = values[wave..].iter().step_by(self.waves).map(|v| v * v).sum::<f32>().sqrt();
            values[wave..]
                .iter_mut()
                .step_by(self.waves)
                .for_each(|value| *value *= length as f32 / norm);
        }
        from_rows(values, self.waves, device)
    }
}

/// The default network, for data scaled to about unit variance.
///
/// It starts from what is known if the data were standard normal: then `x_t` gives a normal
/// posterior over the data point. The layers see the posterior means of Fourier features, so fine
/// Fourier features fade out while the noise is high, and they learn only the difference from that case's
/// exact prediction, in units of its error (as in Karras et al., 2022).
#[derive(Module, Debug)]
pub struct FourierMlp {
    layers: Vec<Linear>,
    frequencies: Param<Tensor<2>>,
    #[module(skip)]
    baseline: Baseline,
    #[module(skip)]
    shape: Shape,
    #[module(skip)]
    blur: Option<f64>,
}

impl FourierMlp {
    /// A network that makes `prediction` on `path`. Its weights are a
    /// function of `seed` alone.
    pub fn new(
        shape: impl Into<Shape>,
        hidden: &[usize],
        config: &FourierConfig,
        (path, prediction): (AffinePath, Prediction),
        seed: u64,
        device: &Device,
    ) -> Result<Self> {
        config.check()?;
        let shape = shape.into();
        let key = Key::new(seed).purpose("weights");
        let Shape { dim, .. } = shape;
        let layers = stack::init(
            2 * config.waves + shape.inputs(2),
            hidden,
            dim + usize::from(dim > MAX_UNGATED_DIM),
            key,
            device,
        )?;
        let frequencies = Param::from_tensor(config.frequencies(dim, key.purpose("waves"), device));
        Ok(Self {
            layers,
            frequencies: frequencies.set_require_grad(false),
            baseline: Baseline {
                path,
                prediction,
                applies: config.blur.is_none() && !shape.has_end,
            },
            shape,
            blur: config.blur,
        })
    }

    /// The gain on `x_t` and the variance of the posterior over a standard normal data point. A mean
    /// velocity needs the detail of its end `t` at every start, so it gets no gain.
    fn posterior(&self, t: f64) -> [f64; 2] {
        let [gain, variance] = posterior(&self.baseline.path, t);
        let gain = if self.shape.has_end { 1.0 } else { gain };
        self.blur
            .map_or([gain, variance], |blur| [1.0, (blur * self.baseline.path.at(t).sigma).powi(2)])
    }

    fn op(&self, x: &Tensor<2>, query: &Query) -> fm_kernels::Mlp {
        let detail = query.end.as_ref().filter(|_| self.shape.has_end).unwrap_or(&query.time);
        let waves = Waves {
            frequencies: self.frequencies.val(),
            focus: stack::of_time(detail, x, |t| self.posterior(t)),
        };
        let context = self.shape.context(x, query, |t| stack::embed_time(&self.baseline.path, t));
        stack::op(&self.layers, context, Some(waves))
    }

    /// The layers' correction, and their factor on `x` if they give one.
    fn split(&self, output: Tensor<2>, x: &Tensor<2>) -> (Tensor<2>, Option<Tensor<2>>) {
        let dim = self.shape.dim;
        if dim <= MAX_UNGATED_DIM {
            return (output, None);
        }
        let gate = output.clone().narrow(1, dim, 1);
        (output.narrow(1, 0, dim) + gate.clone() * x.clone(), Some(gate))
    }
}

impl Network for FourierMlp {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.baseline.corrected(&x, &self.split(self.op(&x, query).forward(x.clone()), &x).0, query)
    }

    fn forward_with_vjps(
        &self,
        x: Tensor<2>,
        query: &Query,
        vectors: &[Tensor<2>],
    ) -> (Tensor<2>, Vec<Tensor<2>>) {
        let with_gate = |vector: &Tensor<2>| match self.shape.dim {
            ..=MAX_UNGATED_DIM => vector.clone(),
            _ => Tensor::cat(vec![vector.clone(), (vector.clone() * x.clone()).sum_dim(1)], 1),
        };
        let (output, products) = stack::vjps(
            &self.op(&x, query),
            x.clone(),
            &vectors.iter().map(with_gate).collect::<Vec<_>>(),
        );
        let (correction, gate) = self.split(output, &x);
        let products = vectors.iter().zip(products).map(|(vector, product)| {
            let product =
                gate.iter().fold(product, |product, gate| product + gate.clone() * vector.clone());
            self.baseline.corrected(vector, &product, query)
        });
        (self.baseline.corrected(&x, &correction, query), products.collect())
    }

    fn is_singular(&self, t: f64) -> bool {
        self.baseline.is_singular(t)
    }

    fn width(&self) -> usize {
        stack::width(&self.layers)
    }
}
