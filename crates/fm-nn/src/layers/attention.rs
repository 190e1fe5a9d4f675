use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::Key;
use fm_kernels::attend;

use super::{Linear, LinearConfig, on_rows};

/// The settings of a [`SelfAttention`].
#[derive(Clone, Copy, Debug)]
pub struct SelfAttentionConfig {
    qkv: LinearConfig,
    mix: LinearConfig,
    heads: usize,
}

impl SelfAttentionConfig {
    /// For tokens of this `width`, split between this many `heads`.
    ///
    /// # Panics
    /// If `width` is not a multiple of `heads`.
    pub fn new(width: usize, heads: usize) -> Self {
        assert!(width.is_multiple_of(heads), "a width of {width} does not make {heads} heads");
        Self {
            qkv: LinearConfig::new(width, 3 * width),
            mix: LinearConfig::new(width, width),
            heads,
        }
    }

    /// See [`LinearConfig::with_key`].
    pub fn with_key(self, key: Key) -> Self {
        let qkv = self.qkv.with_key(key.purpose("qkv"));
        Self { qkv, mix: self.mix.with_key(key.purpose("mix")), ..self }
    }

    /// A new layer.
    pub fn init(&self, device: &Device) -> SelfAttention {
        SelfAttention { qkv: self.qkv.init(device), mix: self.mix.init(device), heads: self.heads }
    }
}

/// Multi-head attention of every token to every other of its sequence (Vaswani et al., 2017).
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// let device = Device::flex();
/// let attention = fm_nn::layers::SelfAttentionConfig::new(64, 2).init(&device);
/// assert_eq!(attention.forward(Tensor::ones([3, 10, 64], &device)).dims(), [3, 10, 64]);
/// ```
#[derive(Module, Debug)]
pub struct SelfAttention {
    /// From a token to its query, key and value, side by side.
    pub qkv: Linear,
    /// From the heads' results to the output.
    pub mix: Linear,
    #[module(skip)]
    heads: usize,
}

impl SelfAttention {
    /// Keeps the shape of `x`, which is `[batch, tokens, width]`.
    pub fn forward(&self, x: Tensor<3>) -> Tensor<3> {
        let [_, tokens, _] = x.dims();
        on_rows(x, |x| self.mix.forward(attend(self.qkv.forward(x), tokens, self.heads)))
    }
}
