//! The iteration on a GPU. Matrices of one shape share its launches.

use std::collections::BTreeMap;

use burn::backend::{Cube, TensorMetadata};
use burn::tensor::Tensor;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::cubics;
use crate::gpu::op::{blank, enqueue, grid, queued, slice};
use crate::gpu::product::{Factor, Finish, Other, product};
use crate::graph::FusedBackend;

/// The values of the matrices that are stacked at a time. Larger ones fill a GPU alone.
const STACK_VALUES: usize = 1 << 22;
/// Added to a trace, so that a zero matrix stays zero.
const TINY: f32 = 1e-30;

/// `None` unless the matrices are `f32` on a GPU.
pub fn orthogonalize(matrices: &[Tensor<2>], steps: usize) -> Option<Vec<Tensor<2>>> {
    queued(&[matrices.first()?.clone().into_dispatch()])?;
    let mut by_shape = BTreeMap::<_, Vec<usize>>::new();
    let mut results = matrices.to_vec();
    (0..matrices.len())
        .for_each(|index| by_shape.entry(matrices[index].dims()).or_default().push(index));
    for ([rows, cols], indices) in by_shape {
        for indices in indices.chunks(STACK_VALUES.div_ceil(rows * cols)) {
            let stack =
                Tensor::cat(indices.iter().map(|&index| matrices[index].clone()).collect(), 0);
            let stack = stack.reshape([indices.len(), rows, cols]);
            let shapes = vec![stack.shape()];
            let values = queued(&[stack.into_dispatch()])?;
            let done =
                enqueue("orthogonalize", values, shapes, move |all| vec![iterate(&all[0], steps)]);
            let done: Tensor<3> = Cube::untracked(done.into_iter().next()?);
            for (place, &index) in indices.iter().enumerate() {
                results[index] = done.clone().narrow(0, place, 1).reshape([rows, cols]);
            }
        }
    }
    Some(results)
}

fn iterate(stack: &CubeTensor, steps: usize) -> CubeTensor {
    let [_, rows, cols] = stack.shape().dims();
    cubics(steps).enumerate().fold(stack.clone(), |x, (step, (a, b))| {
        // The Gram matrix is that of the shorter side.
        let own = Factor::of(&x);
        let [a, b] = [a as f32, b as f32];
        let [left, right] =
            if rows < cols { [own, own.transposed()] } else { [own.transposed(), own] };
        let gram = product(left, right, Finish::default());
        let (factor, other) = match step {
            0 => (first_factor(&gram, [a, b]), Other::None),
            _ => (gram, Other::Added(&x, [b, a])),
        };
        let [left, right] =
            if rows < cols { [Factor::of(&factor), own] } else { [own, Factor::of(&factor)] };
        product(left, right, Finish { other, ..Finish::default() })
    })
}

/// `(a I + b G / n) / sqrt(n)`, where `n` is the norm of each Gram matrix `G`.
fn first_factor(gram: &CubeTensor, [a, b]: [f32; 2]) -> CubeTensor {
    let [count, side, _] = gram.shape().dims();
    let client = &gram.client;
    let squares = blank(gram, [count, side]);
    let factor = blank(gram, gram.shape());
    let (cubes, dim) = grid(gram, count * side);
    square_columns::launch(client, cubes.clone(), dim, slice(gram), slice(&squares), count, side);
    scale_columns::launch(
        client,
        cubes,
        dim,
        slice(gram),
        slice(&squares),
        slice(&factor),
        count,
        side,
        a,
        b,
    );
    factor
}

#[cube]
fn trace(gram: &[f32], first: usize, side: usize) -> f32 {
    let mut sum = 0.0f32;
    for index in 0..side {
        sum += gram[first + index * (side + 1)];
    }
    sum + TINY
}

/// Each column's squared length, in units of its matrix's trace, which keeps it from underflowing.
#[cube(launch)]
fn square_columns(gram: &[f32], squares: &mut [f32], count: usize, side: usize) {
    if ABSOLUTE_POS < count * side {
        let first = ABSOLUTE_POS / side * side * side;
        let unit = trace(gram, first, side);
        let mut sum = 0.0f32;
        for row in 0..side {
            let value = gram[first + row * side + ABSOLUTE_POS % side] / unit;
            sum += value * value;
        }
        squares[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch)]
fn scale_columns(
    gram: &[f32],
    squares: &[f32],
    factor: &mut [f32],
    count: usize,
    side: usize,
    a: f32,
    b: f32,
) {
    if ABSOLUTE_POS < count * side {
        let matrix = ABSOLUTE_POS / side;
        let col = ABSOLUTE_POS % side;
        let mut sum = 0.0f32;
        for index in 0..side {
            sum += squares[matrix * side + index];
        }
        let norm = trace(gram, matrix * side * side, side) * sum.sqrt() + TINY;
        for row in 0..side {
            let place = (matrix * side + row) * side + col;
            factor[place] =
                (a * f32::cast_from(row == col) + b * (gram[place] / norm)) / norm.sqrt();
        }
    }
}
