use burn::module::{Module, Param};
use burn::nn::Initializer;
use burn::tensor::{Device, Tensor, TensorData};
use fm_core::Key;
use fm_kernels::{Activation, Dense, Layer};
use rand::RngExt;

use super::on_rows;

/// Where a layer's first weights come from.
#[derive(Clone, Copy, Debug)]
enum Start {
    /// The device's random numbers, as in Burn.
    Device,
    Key(Key),
    Zeros,
}

/// The settings of a [`Linear`].
#[derive(Clone, Copy, Debug)]
pub struct LinearConfig {
    inputs: usize,
    outputs: usize,
    has_bias: bool,
    start: Start,
    activation: Option<Activation>,
}

impl LinearConfig {
    /// A layer with a bias. Its weights start uniform within `1 / sqrt(inputs)`.
    pub fn new(inputs: usize, outputs: usize) -> Self {
        Self { inputs, outputs, has_bias: true, start: Start::Device, activation: None }
    }

    /// Applies `activation` to the output while it is still in the cache.
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// Whether there is a bias.
    pub fn with_bias(self, has_bias: bool) -> Self {
        Self { has_bias, ..self }
    }

    /// Draws the weights from `key`, so that they are the same on every backend.
    pub fn with_key(self, key: Key) -> Self {
        Self { start: Start::Key(key), ..self }
    }

    /// Starts at 0, as the last layer of a residual branch often does.
    pub fn with_zeros(self) -> Self {
        Self { start: Start::Zeros, ..self }
    }

    /// A new layer.
    pub fn init(&self, device: &Device) -> Linear {
        let Self { inputs, outputs, has_bias, start, activation } = *self;
        let bound = (inputs as f32).sqrt().recip();
        let mut rng = match start {
            Start::Key(key) => Some(key.rng()),
            _ => None,
        };
        let mut values = |count: usize| -> Option<Vec<f32>> {
            match (&mut rng, start) {
                (Some(rng), _) => {
                    Some((0..count).map(|_| rng.random_range(-bound..bound)).collect())
                }
                (None, Start::Zeros) => Some(vec![0.0; count]),
                (None, _) => None,
            }
        };
        let weight = parameter(values(inputs * outputs), [inputs, outputs], bound, device);
        let bias = has_bias.then(|| parameter(values(outputs), [outputs], bound, device));
        Linear { weight, bias, activation }
    }
}

fn parameter<const D: usize>(
    values: Option<Vec<f32>>,
    shape: [usize; D],
    bound: f32,
    device: &Device,
) -> Param<Tensor<D>> {
    match values {
        Some(values) => Param::from_data(TensorData::new(values, shape), device),
        None => {
            Initializer::Uniform { min: (-bound).into(), max: bound.into() }.init(shape, device)
        }
    }
}

/// `activation(x * weight + bias)` along the last axis.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// use fm_nn::layers::{Activation, Linear, LinearConfig};
///
/// let device = Device::flex();
/// let layers = [
///     LinearConfig::new(8, 32).with_activation(Activation::Silu).init(&device),
///     LinearConfig::new(32, 2).init(&device),
/// ];
/// assert_eq!(Linear::forward_all(&layers, Tensor::<2>::ones([5, 8], &device)).dims(), [5, 2]);
/// ```
#[derive(Module, Debug)]
pub struct Linear {
    /// `[inputs, outputs]`.
    pub weight: Param<Tensor<2>>,
    /// `[outputs]`.
    pub bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    activation: Option<Activation>,
}

impl Linear {
    /// Maps `[..., inputs]` to `[..., outputs]`.
    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        Self::forward_all(std::slice::from_ref(self), x)
    }

    /// Applies `layers` in order. This is faster than calling each, because a few rows go through
    /// all of them while they are in the cache.
    pub fn forward_all<const D: usize>(layers: &[Self], x: Tensor<D>) -> Tensor<D> {
        if layers.is_empty() {
            return x;
        }
        on_rows(x, |rows| crate::stack::op(layers, Vec::new(), None).forward(rows))
    }

    /// A new layer like this one, with so many `more` inputs.
    pub(crate) fn widened(&self, more: usize, key: Key) -> Self {
        let [inputs, outputs] = self.weight.dims();
        let layer =
            LinearConfig::new(inputs + more, outputs).with_key(key).init(&self.weight.device());
        Self { activation: self.activation, ..layer }
    }

    pub(crate) fn operands(&self) -> Layer {
        Layer { dense: dense(&self.weight, &self.bias), activation: self.activation }
    }
}

pub(super) fn dense(weight: &Param<Tensor<2>>, bias: &Option<Param<Tensor<1>>>) -> Dense {
    let weight = weight.val();
    let no_bias =
        || Tensor::zeros([weight.dims()[1]], (&weight.device().without_autodiff(), weight.dtype()));
    Dense { bias: bias.as_ref().map_or_else(no_bias, Param::val), weight }
}

/// `x` times a fixed `matrix`, by the layers' own kernel.
pub(crate) fn product(x: Tensor<2>, matrix: &Param<Tensor<2>>) -> Tensor<2> {
    let layers = vec![Layer { dense: dense(matrix, &None), activation: None }];
    fm_kernels::Mlp { layers, context: Vec::new(), waves: None }.forward(x)
}
