//! Normalisation on a GPU: one launch forwards, and two back. A few neighbouring threads take one
//! set of values that share their mean.

use burn::backend::{DispatchTensor, TensorMetadata};
use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{EPSILON, Norm};
use crate::gpu::op::{Queued, THREADS, blank, enqueue, grid, queued, record, slice};
use crate::gpu::tiles::sigmoid;

/// `None` unless `x` and the film are `f32` on a GPU.
pub fn apply(norm: Norm, tensors: &[DispatchTensor; 2]) -> Option<Tensor<2>> {
    let values = queued(tensors)?;
    let shapes: Vec<_> = values.iter().map(TensorMetadata::shape).collect();
    let [rows, channels] = shapes[0].dims();
    let [items, _] = shapes[1].dims();
    let (set_rows, groups) = match norm.groups() {
        Some(groups) => (rows / items, groups),
        None => (1, 1),
    };
    let count = rows / set_rows * groups;
    let cols = channels / groups;
    // A thread then adds about as many values as it adds other threads' sums.
    let threads = (set_rows * cols).isqrt().next_power_of_two().min(THREADS);
    let has_silu = u32::from(norm.has_silu());
    let sets =
        move || SetsLaunch::new(count, threads, set_rows, cols, channels, rows / items, has_silu);

    let outputs = vec![[count, 2].into(), shapes[0].clone()];
    let mut results = enqueue("normalize", values.clone(), outputs, move |all| {
        let moments = blank(&all[0], [count, 2]);
        let output = blank(&all[0], [rows, channels]);
        let [x, film, of_sets, out] = [&all[0], &all[1], &moments, &output].map(slice);
        let (cubes, dim) = grid(&output, count * threads);
        forward::launch(&output.client, cubes, dim, x, film, of_sets, out, sets());
        vec![moments, output]
    });
    let output = results.pop()?;
    Some(record(tensors, output, move |gradient: Queued| {
        let inputs = [values, results, vec![gradient]].concat();
        enqueue("normalize back", inputs, shapes, move |all| {
            let [of_x, of_film] = [0, 1].map(|index| blank(&all[0], all[index].shape()));
            let client = &of_x.client;
            let inputs = || [0, 1, 2, 3].map(|index| slice(&all[index]));

            let (cubes, dim) = grid(&of_x, count * threads);
            let [x, film, moments, by] = inputs();
            backward::launch(client, cubes, dim, x, film, moments, by, slice(&of_x), sets());

            let (cubes, dim) = grid(&of_x, items * channels);
            let [x, film, moments, by] = inputs();
            let out = slice(&of_film);
            film_gradient::launch(client, cubes, dim, x, film, moments, by, out, sets(), items);
            vec![of_x, of_film]
        })
    }))
}

#[derive(CubeLaunch, CubeType)]
struct Sets {
    count: usize,
    /// The threads that share one set: a power of two.
    threads: usize,
    rows: usize,
    cols: usize,
    channels: usize,
    item_rows: usize,
    has_silu: u32,
}

/// The set that a thread works on.
#[derive(CubeType)]
struct Set {
    index: usize,
    /// The thread's number among those of the set.
    thread: usize,
    /// Its values; none for a spare thread.
    size: usize,
    /// Where its first value is.
    first: usize,
    /// Where that value's scale is in the film.
    first_scale: usize,
}

#[cube]
fn own_set(sets: &Sets) -> Set {
    let position = CUBE_POS * THREADS + UNIT_POS as usize;
    let index = position / sets.threads;
    let groups = sets.channels / sets.cols;
    let row = index / groups * sets.rows;
    let col = index % groups * sets.cols;
    Set {
        index,
        thread: position % sets.threads,
        size: usize::cast_from(index < sets.count) * sets.rows * sets.cols,
        first: row * sets.channels + col,
        first_scale: row / sets.item_rows * 2 * sets.channels + col,
    }
}

/// Where value number `index` of `set` is, and where its scale is in the film.
#[cube]
fn places(sets: &Sets, set: &Set, index: usize) -> (usize, usize) {
    let row = index / sets.cols;
    let col = index - row * sets.cols;
    (set.first + row * sets.channels + col, set.first_scale + col)
}

/// The mean over the set, from each thread's `sum`.
#[cube]
fn mean(sets: &Sets, set: &Set, sum: f32) -> f32 {
    let mut sums = Shared::<[f32]>::new_slice(THREADS);
    sums[UNIT_POS as usize] = sum;
    sync_cube();
    let mut total = 0.0f32;
    for thread in 0..sets.threads {
        total += sums[UNIT_POS as usize - set.thread + thread];
    }
    sync_cube();
    total / (sets.rows * sets.cols) as f32
}

#[cube(launch)]
fn forward(x: &[f32], film: &[f32], moments: &mut [f32], output: &mut [f32], sets: &Sets) {
    let set = own_set(sets);
    let mut sum = 0.0f32;
    for index in range_stepped(set.thread, set.size, sets.threads) {
        let (at, _) = places(sets, &set, index);
        sum += x[at];
    }
    let centre = mean(sets, &set, sum);
    let mut squares = 0.0f32;
    for index in range_stepped(set.thread, set.size, sets.threads) {
        let (at, _) = places(sets, &set, index);
        squares += (x[at] - centre) * (x[at] - centre);
    }
    let factor = 1.0 / (mean(sets, &set, squares) + EPSILON).sqrt();
    if set.thread == 0 && set.size > 0 {
        moments[2 * set.index] = centre;
        moments[2 * set.index + 1] = factor;
    }
    for index in range_stepped(set.thread, set.size, sets.threads) {
        let (at, scale) = places(sets, &set, index);
        let value = modulated(film, sets, scale, (x[at] - centre) * factor);
        output[at] = select(sets.has_silu == 1, value * sigmoid(value), value);
    }
}

#[cube]
fn modulated(film: &[f32], sets: &Sets, scale: usize, standard: f32) -> f32 {
    standard * (1.0 + film[scale]) + film[scale + sets.channels]
}

#[cube]
fn standardized(value: f32, moments: &[f32], set: usize) -> f32 {
    (value - moments[2 * set]) * moments[2 * set + 1]
}

/// The output's slope in the modulated value.
#[cube]
fn slope(film: &[f32], sets: &Sets, scale: usize, standard: f32) -> f32 {
    let value = modulated(film, sets, scale, standard);
    let gate = sigmoid(value);
    select(sets.has_silu == 1, gate + value * gate * (1.0 - gate), 1.0)
}

#[cube(launch)]
fn backward(x: &[f32], film: &[f32], moments: &[f32], by: &[f32], of_x: &mut [f32], sets: &Sets) {
    let set = own_set(sets);
    let mut sum = 0.0f32;
    let mut products = 0.0f32;
    for index in range_stepped(set.thread, set.size, sets.threads) {
        let (at, scale) = places(sets, &set, index);
        let standard = standardized(x[at], moments, set.index);
        let of_standard = by[at] * slope(film, sets, scale, standard) * (1.0 + film[scale]);
        of_x[at] = of_standard;
        sum += of_standard;
        products += of_standard * standard;
    }
    let level = mean(sets, &set, sum);
    let tilt = mean(sets, &set, products);
    for index in range_stepped(set.thread, set.size, sets.threads) {
        let (at, _) = places(sets, &set, index);
        let standard = standardized(x[at], moments, set.index);
        of_x[at] = moments[2 * set.index + 1] * (of_x[at] - level - standard * tilt);
    }
}

/// One thread for each channel of each item.
#[cube(launch)]
fn film_gradient(
    x: &[f32],
    film: &[f32],
    moments: &[f32],
    by: &[f32],
    of_film: &mut [f32],
    sets: &Sets,
    items: usize,
) {
    if ABSOLUTE_POS < items * sets.channels {
        let item = ABSOLUTE_POS / sets.channels;
        let channel = ABSOLUTE_POS % sets.channels;
        let scale = 2 * item * sets.channels + channel;
        let groups = sets.channels / sets.cols;
        let group = channel / sets.cols;
        let mut of_scale = 0.0f32;
        let mut of_shift = 0.0f32;
        for row in item * sets.item_rows..(item + 1) * sets.item_rows {
            let at = row * sets.channels + channel;
            let standard = standardized(x[at], moments, row / sets.rows * groups + group);
            let of_value = by[at] * slope(film, sets, scale, standard);
            of_scale += of_value * standard;
            of_shift += of_value;
        }
        of_film[scale] = of_scale;
        of_film[scale + sets.channels] = of_shift;
    }
}
