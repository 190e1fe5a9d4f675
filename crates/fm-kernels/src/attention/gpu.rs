//! Attention on a GPU: one launch forwards, and two back. A thread takes one head of one token, and
//! the scores are never stored.

use burn::backend::{DispatchTensor, TensorMetadata};
use burn::tensor::Tensor;
use cubecl::prelude::*;

use crate::gpu::op::{Queued, blank, enqueue, grid, lanes, queued, record, slice};

/// A thread keeps four vectors of a head's size in its registers.
const MAX_HEAD: usize = 64;

/// `None` unless `joined` is `f32` on a GPU, and its heads are small.
pub fn attend(joined: &[DispatchTensor; 1], tokens: usize, heads: usize) -> Option<Tensor<2>> {
    let values = queued(joined)?;
    let [rows, cols] = values[0].shape().dims();
    let size = Some(cols / 3 / heads).filter(|&size| size <= MAX_HEAD)?;
    let lanes = lanes(size);
    let sizes = move || SizesLaunch::new(rows, tokens, heads, (size as f32).sqrt().recip());

    let shapes = vec![[rows, cols / 3].into(), [rows, heads].into()];
    let results = enqueue("attend", values.clone(), shapes, move |all| {
        let output = blank(&all[0], [rows, cols / 3]);
        let totals = blank(&all[0], [rows, heads]);
        let [joined, out, logs] = [&all[0], &output, &totals].map(slice);
        let (cubes, dim) = grid(&output, rows * heads);
        forward::launch(
            &output.client,
            cubes,
            dim,
            lanes,
            joined,
            out,
            logs,
            sizes(),
            size / lanes,
        );
        vec![output, totals]
    });
    Some(record(joined, results[0].clone(), move |gradient: Queued| {
        let inputs = [values, results, vec![gradient]].concat();
        enqueue("attend back", inputs, vec![[rows, cols].into()], move |all| {
            let slopes = blank(&all[0], [rows, cols]);
            let means = blank(&all[0], [rows, heads]);
            let tensors = || [&all[0], &all[2], &all[3], &means, &slopes].map(slice);
            let (cubes, dim) = grid(&slopes, rows * heads);
            let client = &slopes.client;
            let len = size / lanes;

            let [joined, logs, by, mean, out] = tensors();
            let output = slice(&all[1]);
            of_queries::launch(
                client,
                cubes.clone(),
                dim,
                lanes,
                joined,
                output,
                logs,
                by,
                mean,
                out,
                sizes(),
                len,
            );
            let [joined, logs, by, mean, out] = tensors();
            of_keys::launch(client, cubes, dim, lanes, joined, logs, by, mean, out, sizes(), len);
            vec![slopes]
        })
    }))
}

#[derive(CubeLaunch, CubeType)]
struct Sizes {
    rows: usize,
    tokens: usize,
    heads: usize,
    scale: f32,
}

/// A thread's token and head. Neighbouring threads have one head, so they read the same other token.
#[derive(CubeType)]
struct Head {
    first_row: usize,
    row: usize,
    head: usize,
}

#[cube]
fn own_head(sizes: &Sizes) -> Head {
    let first_row = ABSOLUTE_POS / (sizes.tokens * sizes.heads) * sizes.tokens;
    Head {
        first_row,
        row: first_row + ABSOLUTE_POS % sizes.tokens,
        head: ABSOLUTE_POS / sizes.tokens % sizes.heads,
    }
}

/// The number of a head's query (`part` 0), key (1) or value (2) in the joined rows.
#[cube]
fn joined_at(sizes: &Sizes, row: usize, part: usize, head: usize) -> usize {
    (3 * row + part) * sizes.heads + head
}

/// Head number `at` of `values`, which is `len` vectors long.
#[cube]
fn load<N: Size>(
    values: &[Vector<f32, N>],
    at: usize,
    #[comptime] len: usize,
) -> Array<Vector<f32, N>> {
    let mut head = Array::<Vector<f32, N>>::new(len);
    #[unroll]
    for index in 0..len {
        head[index] = values[at * len + index];
    }
    head
}

#[cube]
fn zeros<N: Size>(#[comptime] len: usize) -> Array<Vector<f32, N>> {
    let mut head = Array::<Vector<f32, N>>::new(len);
    #[unroll]
    for index in 0..len {
        head[index] = Vector::new(0.0f32);
    }
    head
}

#[cube]
fn store<N: Size>(
    head: &Array<Vector<f32, N>>,
    factor: f32,
    values: &mut [Vector<f32, N>],
    at: usize,
    #[comptime] len: usize,
) {
    #[unroll]
    for index in 0..len {
        values[at * len + index] = Vector::new(factor) * head[index];
    }
}

#[cube]
fn dot<N: Size>(
    a: &Array<Vector<f32, N>>,
    b: &Array<Vector<f32, N>>,
    #[comptime] len: usize,
) -> f32 {
    let mut sums = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for index in 0..len {
        sums += a[index] * b[index];
    }
    let mut sum = 0.0f32;
    #[unroll]
    for lane in 0..N::value().comptime() {
        sum += sums.extract(lane);
    }
    sum
}

/// `sum = keep * sum + factor * head`
#[cube]
fn add<N: Size>(
    sum: &mut Array<Vector<f32, N>>,
    keep: f32,
    factor: f32,
    head: &Array<Vector<f32, N>>,
    #[comptime] len: usize,
) {
    #[unroll]
    for index in 0..len {
        sum[index] = Vector::new(keep) * sum[index] + Vector::new(factor) * head[index];
    }
}

/// Also writes the logarithm of each softmax's total, from which the way back gets the shares.
#[cube(launch)]
fn forward<N: Size>(
    joined: &[Vector<f32, N>],
    output: &mut [Vector<f32, N>],
    logs: &mut [f32],
    sizes: &Sizes,
    #[comptime] len: usize,
) {
    let own = own_head(sizes);
    if own.row < sizes.rows {
        let query = load::<N>(joined, joined_at(sizes, own.row, 0, own.head), len);
        let mut sum = zeros::<N>(len);
        let mut top = f32::new(-1e30f32);
        let mut total = 0.0f32;
        for other in own.first_row..own.first_row + sizes.tokens {
            let key = load::<N>(joined, joined_at(sizes, other, 1, own.head), len);
            let value = load::<N>(joined, joined_at(sizes, other, 2, own.head), len);
            let score = sizes.scale * dot::<N>(&query, &key, len);
            let new_top = score.max(top);
            let keep = (top - new_top).exp();
            top = new_top;
            let weight = (score - top).exp();
            total = keep * total + weight;
            add::<N>(&mut sum, keep, weight, &value, len);
        }
        let at = own.row * sizes.heads + own.head;
        store::<N>(&sum, 1.0 / total, output, at, len);
        logs[at] = top + total.ln();
    }
}

/// Also writes the mean gradient of each query's shares.
#[cube(launch)]
#[allow(clippy::too_many_arguments)]
fn of_queries<N: Size>(
    joined: &[Vector<f32, N>],
    output: &[Vector<f32, N>],
    logs: &[f32],
    gradient: &[Vector<f32, N>],
    means: &mut [f32],
    slopes: &mut [Vector<f32, N>],
    sizes: &Sizes,
    #[comptime] len: usize,
) {
    let own = own_head(sizes);
    if own.row < sizes.rows {
        let at = own.row * sizes.heads + own.head;
        let query = load::<N>(joined, joined_at(sizes, own.row, 0, own.head), len);
        let by = load::<N>(gradient, at, len);
        let mean = dot::<N>(&by, &load::<N>(output, at, len), len);
        let log = logs[at];
        let mut sum = zeros::<N>(len);
        for other in own.first_row..own.first_row + sizes.tokens {
            let key = load::<N>(joined, joined_at(sizes, other, 1, own.head), len);
            let value = load::<N>(joined, joined_at(sizes, other, 2, own.head), len);
            let share = (sizes.scale * dot::<N>(&query, &key, len) - log).exp();
            add::<N>(&mut sum, 1.0, share * (dot::<N>(&by, &value, len) - mean), &key, len);
        }
        store::<N>(&sum, sizes.scale, slopes, joined_at(sizes, own.row, 0, own.head), len);
        means[at] = mean;
    }
}

/// The gradients of the keys and the values.
#[cube(launch)]
fn of_keys<N: Size>(
    joined: &[Vector<f32, N>],
    logs: &[f32],
    gradient: &[Vector<f32, N>],
    means: &[f32],
    slopes: &mut [Vector<f32, N>],
    sizes: &Sizes,
    #[comptime] len: usize,
) {
    let own = own_head(sizes);
    if own.row < sizes.rows {
        let key_at = joined_at(sizes, own.row, 1, own.head);
        let value_at = joined_at(sizes, own.row, 2, own.head);
        let key = load::<N>(joined, key_at, len);
        let value = load::<N>(joined, value_at, len);
        let mut of_key = zeros::<N>(len);
        let mut of_value = zeros::<N>(len);
        for other in own.first_row..own.first_row + sizes.tokens {
            let at = other * sizes.heads + own.head;
            let query = load::<N>(joined, joined_at(sizes, other, 0, own.head), len);
            let by = load::<N>(gradient, at, len);
            let share = (sizes.scale * dot::<N>(&query, &key, len) - logs[at]).exp();
            let of_score = share * (dot::<N>(&by, &value, len) - means[at]);
            add::<N>(&mut of_key, 1.0, of_score, &query, len);
            add::<N>(&mut of_value, 1.0, share, &by, len);
        }
        store::<N>(&of_key, sizes.scale, slopes, key_at, len);
        store::<N>(&of_value, 1.0, slopes, value_at, len);
    }
}
