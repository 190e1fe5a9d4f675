//! The convolution on a GPU: a product with each pixel's window, which is never stored.

use burn::backend::{Cube, DispatchTensor, TensorMetadata};
use burn::tensor::Tensor;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::{permute, reshape};

use super::Extent;
use crate::gpu::op::{Queued, enqueue, queued};
use crate::gpu::product::{Factor, Finish, Other, layer_gradients, product};
use crate::graph::{self, FusedBackend};

/// `tensors` are `x`, the weight, the bias and any residual. `None` unless they are `f32` on a GPU.
pub fn convolve(tensors: &[DispatchTensor], extent: Extent) -> Option<Tensor<2>> {
    let values = queued(tensors)?;
    let [rows, inputs] = values[0].shape().dims();
    let [outputs] = values[2].shape().dims();
    let output = enqueue("convolve", values.clone(), vec![[rows, outputs].into()], move |all| {
        let other = all.get(3).map_or(Other::None, |residual| Other::Added(residual, [1.0; 2]));
        let finish = Finish { bias: Some(&all[2]), other, ..Finish::default() };
        vec![product(Factor::of(&all[0]).windows(extent, false), Factor::of(&all[1]), finish)]
    })
    .pop()?;
    let tracked: Vec<bool> = tensors.iter().map(Cube::is_tracked).collect();
    let pullback = move |gradient: Queued| {
        let with = |index: usize| vec![gradient.clone(), values[index].clone()];
        let mut results = Vec::new();
        if tracked[0] {
            results = enqueue("convolve back", with(1), vec![values[0].shape()], move |all| {
                let by_tap =
                    permute(reshape(all[1].clone(), [9, inputs, outputs].into()), &[0, 2, 1]);
                let weight = reshape(into_contiguous(by_tap), [9 * outputs, inputs].into());
                let windows = Factor::of(&all[0]).windows(extent, true);
                vec![product(windows, Factor::of(&weight), Finish::default())]
            });
        }
        if tracked[1] || tracked[2] {
            let shapes = vec![values[1].shape(), values[2].shape()];
            let both = enqueue("convolve gradients", with(0), shapes, move |all| {
                layer_gradients(Factor::of(&all[1]).windows(extent, false), &all[0]).into()
            });
            results.extend(
                both.into_iter().zip(&tracked[1..]).filter(|pair| *pair.1).map(|pair| pair.0),
            );
        }
        results.extend((tracked.get(3) == Some(&true)).then_some(gradient));
        results
    };
    Some(graph::record::<Cube, 2>(tensors, output, Box::new(pullback)))
}
