//! The perceptron on a GPU: one launch for its input, and one for each layer.

use std::f32::consts::TAU;

use burn::backend::{Cube, DispatchTensor, TensorMetadata};
use burn::tensor::{Shape, Tensor};
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{Layer, MIN_LOG_ENVELOPE, Mlp, repeated};
use crate::Activation;
use crate::gpu::op::{Queued, blank, enqueue, grid, queued, slice};
use crate::gpu::product::{Factor, Finish, Other, layer_gradients, product};
use crate::graph::{self, FusedBackend};

impl Mlp {
    /// `None` unless the tensors are `f32` on a GPU.
    pub(super) fn on_gpu(&self, x: &Tensor<2>) -> Option<Tensor<2>> {
        let mut tensors = self.operands(x);
        queued(&tensors)?;
        if self.waves.is_some() || !self.context.is_empty() {
            let input = self.input_on_gpu(x).unwrap_or_else(|| self.portable_input(x.clone()));
            tensors[0] = input.into_dispatch();
        }
        let (last, hidden) = self.layers.split_last()?;
        // The kernel knows only SiLU between layers. Burn fuses any other activation by itself.
        if let Some(end) =
            hidden.iter().position(|layer| layer.activation != Some(Activation::Silu))
        {
            let part =
                |layers: &[Layer]| Self { layers: layers.into(), context: Vec::new(), waves: None };
            let input = Tensor::from_dispatch(tensors.swap_remove(0));
            return Some(
                part(&self.layers[end + 1..]).forward(part(&self.layers[..=end]).forward(input)),
            );
        }
        let values = queued(&tensors)?;
        let layers = self.layers.len();
        let tracked: Vec<bool> = tensors.iter().map(Cube::is_tracked).collect();
        let is_tracked = tracked.contains(&true);
        let shape =
            |layer: usize| Shape::new([x.dims()[0], self.layers[layer].dense.bias.dims()[0]]);
        let taped = (0..layers - 1).filter(|_| is_tracked).flat_map(|layer| [layer; 2]);
        let shapes = taped.chain([layers - 1]).map(shape).collect();
        let mut tape = enqueue("mlp", values.clone(), shapes, move |all| forward(&all, is_tracked));
        let output = tape.pop()?;
        let pullback = move |gradient: Queued| {
            let wanted = values.iter().zip(&tracked).filter(|(_, tracked)| **tracked);
            let shapes = wanted.map(|(values, _)| values.shape()).collect();
            enqueue("mlp backward", [values, tape, vec![gradient]].concat(), shapes, move |all| {
                backward(&all, &tracked)
            })
        };
        Some(last.activated(graph::record::<Cube, 2>(&tensors, output, Box::new(pullback))))
    }

    /// The first layer's input; `None` if it needs a gradient.
    fn input_on_gpu(&self, x: &Tensor<2>) -> Option<Tensor<2>> {
        let [rows, _] = x.dims();
        let context = match self.context.as_slice() {
            [] => x.clone(),
            [only] => only.clone(),
            parts => Tensor::cat(parts.iter().map(|part| repeated(part, rows)).collect(), 1),
        };
        let waves = self.waves.as_ref().map_or([x, x], |waves| [&waves.frequencies, &waves.focus]);
        let tensors: [DispatchTensor; 4] =
            [x, &context, waves[0], waves[1]].map(|tensor| tensor.clone().into_dispatch());
        let values = queued(&tensors).filter(|_| !tensors.iter().any(Cube::is_tracked))?;
        let count = self.waves.as_ref().map_or(0, |waves| waves.frequencies.dims()[1]);
        let width = self.layers[0].dense.weight.dims()[0];
        let mut input = enqueue("mlp input", values, vec![[rows, width].into()], move |all| {
            let input = blank(&all[0], [rows, width]);
            let (cubes, dim) = grid(&all[0], rows * width);
            let dims = |index: usize| all[index].shape().dims::<2>();
            let [_, cols] = dims(0);
            let [contexts, _] = dims(1);
            let [depth, _] = dims(2);
            let [focuses, focus_width] = dims(3);
            let [x, context, frequencies, focus] = [0, 1, 2, 3].map(|index| slice(&all[index]));
            let sizes =
                SizesLaunch::new(rows, width, cols, contexts, count, depth, focuses, focus_width);
            let client = &input.client;
            let out = slice(&input);
            join::launch(client, cubes, dim, x, context, frequencies, focus, out, sizes);
            vec![input]
        });
        input.pop().map(Cube::untracked)
    }
}

/// From the input and each weight and bias: each hidden layer's output and slopes if `is_tracked`,
/// and then the last layer's output.
fn forward(operands: &[CubeTensor], is_tracked: bool) -> Vec<CubeTensor> {
    let mut x = operands[0].clone();
    let mut results = Vec::new();
    let layers = operands[1..].as_chunks().0;
    for (index, [weight, bias]) in layers.iter().enumerate() {
        let silu = index + 1 < layers.len();
        let slopes = (silu && is_tracked).then(|| blank(&x, [x.shape()[0], bias.shape()[0]]));
        let finish = Finish { bias: Some(bias), silu, slopes: slopes.as_ref(), other: Other::None };
        x = product(Factor::of(&x), Factor::of(weight), finish);
        results.extend(slopes.into_iter().flat_map(|slopes| [x.clone(), slopes]));
    }
    results.push(x);
    results
}

/// From the operands, the tape and the output's gradient: the gradients of the `tracked` operands.
fn backward(all: &[CubeTensor], tracked: &[bool]) -> Vec<CubeTensor> {
    let (operands, tape) = all.split_at(tracked.len());
    let mut gradient = tape[tape.len() - 1].clone();
    let mut results = vec![None; tracked.len()];
    for layer in (0..operands.len() / 2).rev() {
        let weight = 2 * layer + 1;
        let before = layer.checked_sub(1).map(|last| &tape[2 * last..]);
        if tracked[weight] || tracked[weight + 1] {
            let input = Factor::of(before.map_or(&operands[0], |tape| &tape[0]));
            [results[weight], results[weight + 1]] = layer_gradients(input, &gradient).map(Some);
        }
        if before.is_some() || tracked[0] {
            let other = before.map_or(Other::None, |tape| Other::Multiplied(&tape[1]));
            let back = Factor::of(&operands[weight]).transposed();
            gradient = product(Factor::of(&gradient), back, Finish { other, ..Finish::default() });
        }
    }
    results[0] = Some(gradient);
    results
        .into_iter()
        .zip(tracked)
        .filter_map(|(result, tracked)| result.filter(|_| *tracked))
        .collect()
}

#[derive(CubeLaunch, CubeType)]
struct Sizes {
    rows: usize,
    width: usize,
    /// The columns of `x`.
    cols: usize,
    context_rows: usize,
    waves: usize,
    /// The columns of `x` that the Fourier features run through.
    depth: usize,
    focus_rows: usize,
    focus_width: usize,
}

/// Writes `[sines, cosines, x, context]`.
#[cube(launch)]
fn join(
    x: &[f32],
    context: &[f32],
    frequencies: &[f32],
    focus: &[f32],
    input: &mut [f32],
    sizes: &Sizes,
) {
    let row = ABSOLUTE_POS / sizes.width;
    let col = ABSOLUTE_POS % sizes.width;
    let context_start = 2 * sizes.waves + sizes.cols;
    if row >= sizes.rows {
        terminate!();
    }
    if col >= context_start {
        let first = row % sizes.context_rows * (sizes.width - context_start);
        input[ABSOLUTE_POS] = context[first + col - context_start];
    } else if col >= 2 * sizes.waves {
        input[ABSOLUTE_POS] = x[row * sizes.cols + col - 2 * sizes.waves];
    } else {
        let own = row % sizes.focus_rows * sizes.focus_width;
        let mut phase = 0.0f32;
        let mut square = 0.0f32;
        for axis in 0..sizes.depth {
            let frequency = frequencies[axis * sizes.waves + col % sizes.waves];
            phase += x[row * sizes.cols + axis] * frequency;
            square += frequency * frequency * focus[own + 1 + axis % (sizes.focus_width - 1)];
        }
        // WGSL bounds the error of a sine only between -pi and pi.
        phase *= focus[own];
        phase -= TAU * (phase / TAU).round();
        let envelope = (-0.5f32 * square).max(MIN_LOG_ENVELOPE).exp();
        input[ABSOLUTE_POS] = envelope * select(col < sizes.waves, phase.sin(), phase.cos());
    }
}
