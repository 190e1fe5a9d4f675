use burn::module::{Module, Param};
use burn::nn::Initializer;
use burn::tensor::{Device, Tensor};
use fm_kernels::{Activation, Norm};

use super::{on_pixels, on_rows};

/// The settings of a [`LayerNorm`].
#[derive(Clone, Copy, Debug)]
pub struct LayerNormConfig {
    width: usize,
}

impl LayerNormConfig {
    /// For a last axis of this `width`.
    pub fn new(width: usize) -> Self {
        Self { width }
    }

    /// A new layer.
    pub fn init(&self, device: &Device) -> LayerNorm {
        LayerNorm {
            gamma: Initializer::Ones.init([self.width], device),
            beta: Initializer::Zeros.init([self.width], device),
        }
    }
}

/// Brings the last axis to mean 0 and variance 1, with an epsilon of 1e-5, and scales and shifts it.
#[derive(Module, Debug)]
pub struct LayerNorm {
    /// The scale of each channel.
    pub gamma: Param<Tensor<1>>,
    /// Its shift.
    pub beta: Param<Tensor<1>>,
}

impl LayerNorm {
    /// Keeps the shape of `x`.
    pub fn forward<const D: usize>(&self, x: Tensor<D>) -> Tensor<D> {
        on_rows(x, |rows| Norm::Layer.apply_shared(rows, 1, self.gamma.val(), self.beta.val()))
    }
}

/// The settings of a [`GroupNorm`].
#[derive(Clone, Copy, Debug)]
pub struct GroupNormConfig {
    groups: usize,
    channels: usize,
    activation: Option<Activation>,
}

impl GroupNormConfig {
    /// For this many `channels`, split into equal `groups`.
    pub fn new(groups: usize, channels: usize) -> Self {
        Self { groups, channels, activation: None }
    }

    /// Applies `activation` to the output. SiLU takes no pass of its own.
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// A new layer.
    ///
    /// # Panics
    /// If `channels` is not a multiple of `groups`.
    pub fn init(&self, device: &Device) -> GroupNorm {
        let Self { groups, channels, activation } = *self;
        assert!(channels.is_multiple_of(groups), "{channels} channels do not make {groups} groups");
        let LayerNorm { gamma, beta } = LayerNormConfig::new(channels).init(device);
        GroupNorm { gamma, beta, groups, activation }
    }
}

/// Brings each group of an image's channels to mean 0 and variance 1, with an epsilon of 1e-5, and
/// scales and shifts each channel.
#[derive(Module, Debug)]
pub struct GroupNorm {
    /// The scale of each channel.
    pub gamma: Param<Tensor<1>>,
    /// Its shift.
    pub beta: Param<Tensor<1>>,
    #[module(skip)]
    groups: usize,
    #[module(skip)]
    activation: Option<Activation>,
}

impl GroupNorm {
    /// Keeps the shape of `x`, which is `[batch, channels, height, width]`.
    pub fn forward(&self, x: Tensor<4>) -> Tensor<4> {
        let [batch, ..] = x.dims();
        on_pixels(x, |pixels| {
            let apply =
                |norm: Norm| norm.apply_shared(pixels, batch, self.gamma.val(), self.beta.val());
            match self.activation {
                None => apply(Norm::Group(self.groups)),
                Some(Activation::Silu) => apply(Norm::GroupThenSilu(self.groups)),
                Some(other) => other.apply(apply(Norm::Group(self.groups))),
            }
        })
    }
}
