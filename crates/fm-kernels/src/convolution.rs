//! The 3x3 convolution, on pixels that are rows of channels.

use burn::tensor::Tensor;
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;

use crate::Dense;
use crate::cpu::matmul::{Packed, add_product, product};
use crate::cpu::matrix::{Matrix, View};
use crate::cpu::{op::Inputs, parallel};

const TAPS: usize = 9;
/// The pixels whose neighbourhoods are gathered at a time; a multiple of every micro-kernel's height.
const TILE: usize = 96;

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

    /// The 3x3 neighbourhood of `count` pixels from number `first` on, one to a row, followed by a 1.
    fn neighbourhoods(self, values: &[f32], channels: usize, first: usize, count: usize) -> Matrix {
        let (mut matrix, run) = (Matrix::new(count, TAPS * channels), 3 * channels);
        let (mut y, mut x) = (first / self.width % self.height, first % self.width);
        for (row, pixel) in matrix.padded_rows_mut().zip(first..) {
            let (left, right) = (usize::from(x == 0), 3 - usize::from(x + 1 == self.width));
            for (line, out) in row.chunks_exact_mut(run).take(3).enumerate() {
                if y + line == 0 || y + line > self.height {
                    out.fill(0.0);
                    continue;
                }
                let start = pixel + line * self.width + left - self.width - 1;
                out[left * channels..right * channels]
                    .copy_from_slice(&values[start * channels..][..(right - left) * channels]);
                if right - left < 3 {
                    out[..left * channels].fill(0.0);
                    out[right * channels..].fill(0.0);
                }
            }
            row[TAPS * channels] = 1.0;
            (y, x) = if x + 1 < self.width { (y, x + 1) } else { ((y + 1) % self.height, 0) };
        }
        matrix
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
    let ([rows, inputs], [outputs]) = (x.dims(), layer.bias.dims());
    assert!(
        rows.is_multiple_of(extent.pixels()) && layer.weight.dims() == [TAPS * inputs, outputs],
        "the weight fits the images"
    );
    assert!(
        residual.is_none_or(|residual| residual.dims() == [rows, outputs]),
        "a residual has the output's shape"
    );
    let tensors = [
        x.clone().into_dispatch(),
        layer.weight.clone().into_dispatch(),
        layer.bias.clone().into_dispatch(),
    ];
    let Some(operands) = Inputs::new(
        tensors.into_iter().chain(residual.map(|all| all.clone().into_dispatch())).collect(),
    ) else {
        return residual
            .into_iter()
            .fold(portable(x, extent, layer), |sum, residual| sum + residual.clone());
    };
    let [x, weight, bias] = [0, 1, 2].map(|index| operands.values[index].clone());
    let packed = Packed::new(&[View::dense(&weight, outputs), View::dense(&bias, outputs)]);
    let (mut output, work) = (
        operands
            .values
            .get(3)
            .map_or_else(|| vec![0.0; rows * outputs], |residual| residual.to_vec()),
        rows * weight.len(),
    );
    let values: &[f32] = &x;
    parallel::map(
        parallel::shares(work),
        output.chunks_mut(4 * TILE * outputs).enumerate(),
        |(job, output)| {
            for (output, tile) in output.chunks_mut(TILE * outputs).zip(4 * job..) {
                let windows =
                    extent.neighbourhoods(values, inputs, tile * TILE, output.len() / outputs);
                product(windows.view().columns(0, TAPS * inputs + 1), packed.panels())
                    .add_to(output);
            }
        },
    );
    let tracked = operands.tracked.clone();
    operands.finish(output, [rows, outputs], move |gradient| {
        let mut gradients = backward(
            extent,
            [&x, &weight, gradient],
            outputs,
            [tracked[0], tracked[1] || tracked[2]],
        );
        gradients.extend((tracked.get(3) == Some(&true)).then(|| gradient.to_vec()));
        gradients
    })
}

/// The gradients of `x`, the weight and the bias. The first two both come from the neighbourhoods of
/// the output's gradient, whose windows are the weight's turned by half a circle.
fn backward(
    extent: Extent,
    [x, weight, gradient]: [&[f32]; 3],
    outputs: usize,
    [of_x, of_layer]: [bool; 2],
) -> Vec<Vec<f32>> {
    let (rows, inputs) = (gradient.len() / outputs, weight.len() / TAPS / outputs);
    let turned: Vec<View<'_>> = weight
        .chunks_exact(inputs * outputs)
        .rev()
        .map(|tap| View::dense(tap, outputs).transposed())
        .collect();
    let (turned, mut slopes) = (Packed::new(&turned), vec![0.0; x.len()]);
    // Even shares, so that the weight's gradient is summed in a fixed order.
    let shares = parallel::shares(rows * weight.len());
    let share_rows = rows.div_ceil(shares).next_multiple_of(TILE);
    let sums = parallel::map(
        shares,
        slopes.chunks_mut(share_rows * inputs).enumerate(),
        |(share, slopes)| {
            let (mut sum, mut bias) = (Matrix::new(TAPS * outputs, inputs), vec![0.0; outputs]);
            sum.values.fill(0.0);
            for (slopes, first) in
                slopes.chunks_mut(TILE * inputs).zip((share * share_rows..).step_by(TILE))
            {
                let count = slopes.len() / inputs;
                let windows = extent.neighbourhoods(gradient, outputs, first, count);
                if of_x {
                    product(windows.view(), turned.panels()).write_to(slopes);
                }
                if of_layer {
                    add_product(
                        &mut sum,
                        windows.view().transposed(),
                        Packed::new(&[View::dense(&x[first * inputs..][..count * inputs], inputs)])
                            .panels(),
                    );
                    for row in gradient[first * outputs..][..count * outputs].chunks_exact(outputs)
                    {
                        bias.iter_mut().zip(row).for_each(|(sum, slope)| *sum += slope);
                    }
                }
            }
            (sum, bias)
        },
    );
    let (mut of_weight, mut of_bias) = (vec![0.0; weight.len()], vec![0.0; outputs]);
    for (sum, bias) in &sums {
        for (index, row) in sum.padded_rows().enumerate() {
            let column =
                &mut of_weight[(TAPS - 1 - index / outputs) * inputs * outputs + index % outputs..];
            column
                .iter_mut()
                .step_by(outputs)
                .zip(&row[..inputs])
                .for_each(|(total, part)| *total += part);
        }
        of_bias.iter_mut().zip(bias).for_each(|(total, part)| *total += part);
    }
    vec![slopes, of_weight, of_bias]
}

fn portable(x: Tensor<2>, Extent { height, width }: Extent, layer: &Dense) -> Tensor<2> {
    let ([rows, inputs], [outputs]) = (x.dims(), layer.bias.dims());
    let images = x.reshape([rows / (height * width), height, width, inputs]).permute([0, 3, 1, 2]);
    let weight = layer.weight.clone().reshape([3, 3, inputs, outputs]).permute([3, 2, 0, 1]);
    let output = conv2d(
        images,
        weight,
        Some(layer.bias.clone()),
        ConvOptions::new([1, 1], [1, 1], [1, 1], 1),
    );
    output.permute([0, 2, 3, 1]).reshape([rows, outputs])
}
