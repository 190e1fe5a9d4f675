//! The 3x3 convolution, on pixels that are rows of channels.

mod fused;
#[cfg(feature = "wgpu")]
mod gpu;
mod winograd;

use burn::tensor::Tensor;
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;

use crate::Dense;
use crate::cpu::op::Inputs;
use fused::Sizes;

/// The size of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Its rows.
    pub height: usize,
    /// Its columns.
    pub width: usize,
}

impl Extent {
    /// The pixels of one image.
    pub fn pixels(self) -> usize {
        self.height * self.width
    }
}

/// `residual` plus the 3x3 convolution of `x`, with zeros around each image.
///
/// `x` is `[images * pixels, inputs]`. The weight is `[9 * inputs, outputs]`, by row of the window,
/// then its column, then the input.
///
/// # Panics
/// If the shapes do not fit together.
pub fn convolve(
    x: Tensor<2>,
    extent: Extent,
    layer: &Dense,
    residual: Option<&Tensor<2>>,
) -> Tensor<2> {
    let [rows, inputs] = x.dims();
    let [outputs] = layer.bias.dims();
    assert!(
        rows.is_multiple_of(extent.pixels()) && layer.weight.dims() == [9 * inputs, outputs],
        "the weight fits the images"
    );
    assert!(
        residual.is_none_or(|residual| residual.dims() == [rows, outputs]),
        "a residual has the output's shape"
    );
    let mut tensors = vec![
        x.clone().into_dispatch(),
        layer.weight.clone().into_dispatch(),
        layer.bias.clone().into_dispatch(),
    ];
    tensors.extend(residual.map(|all| all.clone().into_dispatch()));
    #[cfg(feature = "wgpu")]
    if let Some(output) = gpu::convolve(&tensors, extent) {
        return output;
    }
    let Some(operands) = Inputs::new(tensors) else {
        let output = portable(x, extent, layer);
        return match residual {
            Some(residual) => output + residual.clone(),
            None => output,
        };
    };
    let [x, weight, bias] = [0, 1, 2].map(|index| operands.values[index].clone());
    let sizes = Sizes { extent, images: rows / extent.pixels(), inputs, outputs };
    let tracked = operands.tracked.clone();
    let output =
        sizes.convolve(&x, &weight, &bias, operands.values.get(3).map(|residual| &**residual));
    operands.finish(output, [rows, outputs], move |gradient| {
        let of_x = tracked[0].then(|| sizes.input_gradient(&weight, gradient));
        let [of_weight, of_bias] = if tracked[1] || tracked[2] {
            sizes.layer_gradients(&x, gradient)
        } else {
            Default::default()
        };
        let of_residual = (tracked.get(3) == Some(&true)).then(|| gradient.to_vec());
        vec![of_x.unwrap_or_default(), of_weight, of_bias, of_residual.unwrap_or_default()]
    })
}

fn portable(x: Tensor<2>, Extent { height, width }: Extent, layer: &Dense) -> Tensor<2> {
    let [rows, inputs] = x.dims();
    let [outputs] = layer.bias.dims();
    layer.in_its_precision(x, |x, weight| {
        let images =
            x.reshape([rows / (height * width), height, width, inputs]).permute([0, 3, 1, 2]);
        let weight = weight.reshape([3, 3, inputs, outputs]).permute([3, 2, 0, 1]);
        let output = conv2d(images, weight, None, ConvOptions::new([1, 1], [1, 1], [1, 1], 1));
        output.permute([0, 2, 3, 1]).reshape([rows, outputs])
    })
}
