//! Layers for a network of your own. They are made and used like those of `burn::nn`, and mix freely
//! with them.
//!
//! On flex, ndarray and wgpu they run on `fm`'s fused kernels. On any other backend, and in any float
//! type but `f32`, they are Burn's own ops.
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use fm_nn::layers::{Activation, LayerNormConfig, LinearConfig};
//!
//! let device = Device::flex();
//! let norm = LayerNormConfig::new(16).init(&device);
//! let linear = LinearConfig::new(16, 32).with_activation(Activation::Gelu).init(&device);
//! let x = Tensor::<3>::ones([4, 10, 16], &device);
//! assert_eq!(linear.forward(norm.forward(x)).dims(), [4, 10, 32]);
//! ```

mod attention;
mod conv;
pub(crate) mod linear;
mod norm;
mod time;

use burn::tensor::Tensor;
use fm_core::tensor::reshape;

pub use attention::{SelfAttention, SelfAttentionConfig};
pub use conv::{Conv2d, Conv2dConfig};
pub use fm_kernels::Activation;
pub use linear::{Linear, LinearConfig};
pub use norm::{GroupNorm, GroupNormConfig, LayerNorm, LayerNormConfig};
pub use time::{TimeEmbedding, TimeEmbeddingConfig};

/// `x * sigmoid(x)`. After a [`Linear`], [`LinearConfig::with_activation`] is faster.
pub fn silu<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    Activation::Silu.apply(x)
}

/// `x` times the standard normal CDF at `x`. After a [`Linear`], [`LinearConfig::with_activation`] is
/// faster.
pub fn gelu<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    Activation::Gelu.apply(x)
}

/// `op` on the rows along the last axis of `x`. It may change their length.
fn on_rows<const D: usize>(x: Tensor<D>, op: impl FnOnce(Tensor<2>) -> Tensor<2>) -> Tensor<D> {
    let mut dims = x.dims();
    let output = op(reshape(x, [dims[..D - 1].iter().product(), dims[D - 1]]));
    dims[D - 1] = output.dims()[1];
    reshape(output, dims)
}

/// `op` on the pixels of `[batch, channels, height, width]`, as rows of channels.
///
/// The result is a view of such rows, so the next layer of this kind copies nothing.
fn on_pixels(x: Tensor<4>, op: impl FnOnce(Tensor<2>) -> Tensor<2>) -> Tensor<4> {
    on_rows(x.permute([0, 2, 3, 1]), op).permute([0, 3, 1, 2])
}
