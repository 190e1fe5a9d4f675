use std::f64::consts::PI;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::{Key, Query};

use super::{Activation, Linear, LinearConfig};
use crate::stack;

/// The sines and cosines of a time, at `pi / 2` times 1, 2, 4 and so on.
const FEATURES: usize = 16;

/// The settings of a [`TimeEmbedding`].
#[derive(Clone, Copy, Debug)]
pub struct TimeEmbeddingConfig {
    layers: [LinearConfig; 2],
}

impl TimeEmbeddingConfig {
    /// For vectors of this `width`.
    pub fn new(width: usize) -> Self {
        let first = LinearConfig::new(FEATURES, width).with_activation(Activation::Silu);
        Self { layers: [first, LinearConfig::new(width, width)] }
    }

    /// See [`LinearConfig::with_key`].
    pub fn with_key(self, key: Key) -> Self {
        Self { layers: [0, 1].map(|index| self.layers[index].with_key(key.index(index as u64))) }
    }

    /// A new layer.
    pub fn init(&self, device: &Device) -> TimeEmbedding {
        TimeEmbedding { layers: self.layers.iter().map(|layer| layer.init(device)).collect() }
    }
}

/// The time of each row as a vector: sinusoids of it, through a small perceptron.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// let device = Device::flex();
/// let embedding = fm_nn::layers::TimeEmbeddingConfig::new(32).init(&device);
/// let x = Tensor::zeros([5, 2], &device);
/// assert_eq!(embedding.forward(&x, &fm_core::Query::at(0.5)).dims(), [5, 32]);
/// ```
#[derive(Module, Debug)]
pub struct TimeEmbedding {
    layers: Vec<Linear>,
}

impl TimeEmbedding {
    /// One vector for each row of the state `x`.
    pub fn forward(&self, x: &Tensor<2>, query: &Query) -> Tensor<2> {
        let features = stack::of_time(&query.time, x, |t| {
            let mut features = [0.0; FEATURES];
            let (mut sin, mut cos) = (PI / 2.0 * t).sin_cos();
            for pair in features.as_chunks_mut().0 {
                *pair = [sin, cos];
                (sin, cos) = (2.0 * sin * cos, cos * cos - sin * sin);
            }
            features
        });
        // In sampling, all rows share one time.
        let vectors = Linear::forward_all(&self.layers, features);
        match (vectors.dims(), x.dims()[0]) {
            ([own, _], rows) if own == rows => vectors,
            ([_, width], rows) => vectors.expand([rows, width]),
        }
    }
}
