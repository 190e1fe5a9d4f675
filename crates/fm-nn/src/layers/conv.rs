use burn::module::{Module, Param};
use burn::nn::PaddingConfig2d;
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;
use burn::tensor::{Device, Tensor};
use fm_core::Key;
use fm_kernels::{Extent, Layer, Mlp, convolve};

use super::linear::dense;
use super::{Linear, LinearConfig, on_pixels};

#[derive(Clone, Debug)]
struct Window {
    kernel: [usize; 2],
    stride: [usize; 2],
    padding: PaddingConfig2d,
}

impl Window {
    /// The zeros before and after each axis of an image of this `size`.
    fn padding(&self, size: [usize; 2]) -> [(usize, usize); 2] {
        match self.padding {
            PaddingConfig2d::Valid => [(0, 0); 2],
            PaddingConfig2d::Explicit(top, left, bottom, right) => [(top, bottom), (left, right)],
            PaddingConfig2d::Same => [0, 1].map(|axis| {
                let reach = (size[axis].div_ceil(self.stride[axis]) - 1) * self.stride[axis];
                let total = (reach + self.kernel[axis]).saturating_sub(size[axis]);
                (total / 2, total - total / 2)
            }),
        }
    }

    /// Whether it is a square of this odd `side` around every pixel.
    fn is_centred(&self, side: usize, size: [usize; 2]) -> bool {
        self.kernel == [side; 2]
            && self.stride == [1, 1]
            && self.padding(size) == [(side / 2, side / 2); 2]
    }
}

/// The settings of a [`Conv2d`].
#[derive(Clone, Debug)]
pub struct Conv2dConfig {
    linear: LinearConfig,
    window: Window,
}

impl Conv2dConfig {
    /// `channels` is `[inputs, outputs]`. As in Burn, there is no padding by default.
    pub fn new(channels: [usize; 2], kernel: [usize; 2]) -> Self {
        Self {
            linear: LinearConfig::new(kernel[0] * kernel[1] * channels[0], channels[1]),
            window: Window { kernel, stride: [1, 1], padding: PaddingConfig2d::Valid },
        }
    }

    /// The zeros around an image.
    pub fn with_padding(self, padding: PaddingConfig2d) -> Self {
        Self { window: Window { padding, ..self.window }, ..self }
    }

    /// The steps down and across.
    pub fn with_stride(self, stride: [usize; 2]) -> Self {
        Self { window: Window { stride, ..self.window }, ..self }
    }

    /// Whether there is a bias.
    pub fn with_bias(self, has_bias: bool) -> Self {
        Self { linear: self.linear.with_bias(has_bias), ..self }
    }

    /// See [`LinearConfig::with_key`].
    pub fn with_key(self, key: Key) -> Self {
        Self { linear: self.linear.with_key(key), ..self }
    }

    /// See [`LinearConfig::with_zeros`].
    pub fn with_zeros(self) -> Self {
        Self { linear: self.linear.with_zeros(), ..self }
    }

    /// A new layer.
    pub fn init(&self, device: &Device) -> Conv2d {
        let Linear { weight, bias, .. } = self.linear.init(device);
        Conv2d { weight, bias, window: self.window.clone() }
    }
}

/// A convolution. Kernels of 3x3 and 1x1 that keep an image's size are fused, and others are Burn's.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// use burn::nn::PaddingConfig2d;
/// use fm_nn::layers::Conv2dConfig;
///
/// let device = Device::flex();
/// let conv = Conv2dConfig::new([3, 16], [3, 3]).with_padding(PaddingConfig2d::Same).init(&device);
/// assert_eq!(conv.forward(Tensor::ones([2, 3, 8, 8], &device)).dims(), [2, 16, 8, 8]);
/// ```
#[derive(Module, Debug)]
pub struct Conv2d {
    /// `[kernel height * kernel width * inputs, outputs]`, in that order.
    pub weight: Param<Tensor<2>>,
    /// `[outputs]`.
    pub bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    window: Window,
}

impl Conv2d {
    /// Maps `[batch, inputs, height, width]` to `[batch, outputs, new height, new width]`.
    pub fn forward(&self, x: Tensor<4>) -> Tensor<4> {
        let [_, _, height, width] = x.dims();
        if self.window.is_centred(3, [height, width]) {
            return on_pixels(x, |x| self.forward_pixels(x, Extent { height, width }, None));
        }
        let dense = dense(&self.weight, &self.bias);
        if self.window.is_centred(1, [height, width]) {
            let layers = vec![Layer { dense, activation: None }];
            return on_pixels(x, |x| Mlp { layers, context: Vec::new(), waves: None }.forward(x));
        }
        let Window { kernel: [down, across], stride, .. } = self.window;
        let [depth, outputs] = dense.weight.dims();
        let weight = dense.weight.reshape([down, across, depth / (down * across), outputs]);
        let options =
            ConvOptions::new_with_padding(stride, self.window.padding([height, width]), [1, 1], 1);
        conv2d(x, weight.permute([3, 2, 0, 1]), Some(dense.bias), options)
    }

    /// `residual` plus a 3x3 convolution, on `[batch * pixels, channels]`.
    pub(crate) fn forward_pixels(
        &self,
        x: Tensor<2>,
        extent: Extent,
        residual: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        convolve(x, extent, &dense(&self.weight, &self.bias), residual)
    }
}
