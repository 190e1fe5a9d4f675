//! The gated sum on a GPU: one launch each way.

use burn::backend::{DispatchTensor, TensorMetadata};
use burn::tensor::Tensor;
use cubecl::prelude::*;

use crate::gpu::op::{Queued, blank, enqueue, grid, lanes, queued, record, slice};

/// `tensors` are `x`, the branch and the gate. `None` unless they are `f32` on a GPU.
pub fn add_gated(tensors: &[DispatchTensor; 3]) -> Option<Tensor<2>> {
    let values = queued(tensors)?;
    let [rows, channels] = values[0].shape().dims();
    let [items, _] = values[2].shape().dims();
    let lanes = lanes(channels);
    let cols = channels / lanes;
    let sizes = move || SizesLaunch::new(items, rows / items, cols);

    let output = enqueue("gate", values.clone(), vec![values[0].shape()], move |all| {
        let output = blank(&all[0], [rows, channels]);
        let [x, branch, gate, out] = [&all[0], &all[1], &all[2], &output].map(slice);
        let (cubes, dim) = grid(&output, rows * cols);
        forward::launch(&output.client, cubes, dim, lanes, x, branch, gate, out, sizes());
        vec![output]
    })
    .pop()?;
    Some(record(tensors, output, move |gradient: Queued| {
        let inputs = vec![values[1].clone(), values[2].clone(), gradient.clone()];
        let shapes = vec![values[1].shape(), values[2].shape()];
        let both = enqueue("gate back", inputs, shapes, move |all| {
            let slopes = [0, 1].map(|index| blank(&all[0], all[index].shape()));
            let [branch, gate, by] = [0, 1, 2].map(|index| slice(&all[index]));
            let [of_branch, of_gate] = slopes.each_ref().map(slice);
            let (cubes, dim) = grid(&all[0], items * cols);
            let client = &all[0].client;
            backward::launch(
                client,
                cubes,
                dim,
                lanes,
                branch,
                gate,
                by,
                of_branch,
                of_gate,
                sizes(),
            );
            slopes.into()
        });
        [vec![gradient], both].concat()
    }))
}

#[derive(CubeLaunch, CubeType)]
struct Sizes {
    items: usize,
    item_rows: usize,
    /// The vectors in a row.
    cols: usize,
}

#[cube(launch)]
fn forward<N: Size>(
    x: &[Vector<f32, N>],
    branch: &[Vector<f32, N>],
    gate: &[Vector<f32, N>],
    output: &mut [Vector<f32, N>],
    sizes: &Sizes,
) {
    let at = ABSOLUTE_POS;
    let item = at / (sizes.item_rows * sizes.cols);
    if item < sizes.items {
        output[at] = x[at] + gate[item * sizes.cols + at % sizes.cols] * branch[at];
    }
}

/// One thread for each vector of the gate.
#[cube(launch)]
fn backward<N: Size>(
    branch: &[Vector<f32, N>],
    gate: &[Vector<f32, N>],
    by: &[Vector<f32, N>],
    of_branch: &mut [Vector<f32, N>],
    of_gate: &mut [Vector<f32, N>],
    sizes: &Sizes,
) {
    let item = ABSOLUTE_POS / sizes.cols;
    if item < sizes.items {
        let own = gate[ABSOLUTE_POS];
        let mut sum = Vector::<f32, N>::new(0.0f32);
        for row in item * sizes.item_rows..(item + 1) * sizes.item_rows {
            let at = row * sizes.cols + ABSOLUTE_POS % sizes.cols;
            of_branch[at] = own * by[at];
            sum += branch[at] * by[at];
        }
        of_gate[ABSOLUTE_POS] = sum;
    }
}
