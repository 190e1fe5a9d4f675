//! Normalisation on a GPU: one launch forwards, and two back. A workgroup takes one set of values
//! that share their mean.

use burn::backend::{Cube, DispatchTensor, TensorMetadata};
use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{EPSILON, Norm};
use crate::gpu::op::{Queued, blank, enqueue, grid, grid_of, queued, slice};
use crate::gpu::tiles::sigmoid;
use crate::graph::{self, FusedBackend};

const THREADS: usize = 64;

/// `None` unless `x` and the film are `f32` on a GPU.
pub fn apply(norm: Norm, tensors: &[DispatchTensor; 2]) -> Option<Tensor<2>> {
    let values = queued(tensors)?;
    let shapes: Vec<_> = values.iter().map(TensorMetadata::shape).collect();
    let ([rows, channels], [items, _]) = (shapes[0].dims(), shapes[1].dims());
    let (set_rows, groups) = match norm {
        Norm::GroupThenSilu(groups) => (rows / items, groups),
        Norm::Layer => (1, 1),
    };
    let (count, has_silu) = (rows / set_rows * groups, u32::from(norm != Norm::Layer));
    let sets = move || {
        SetsLaunch::new(count, set_rows, channels / groups, channels, rows / items, has_silu)
    };

    let outputs = vec![[count, 2].into(), shapes[0].clone()];
    let mut results = enqueue("normalize", values.clone(), outputs, move |all| {
        let (moments, output) = (blank(&all[0], [count, 2]), blank(&all[0], [rows, channels]));
        let [x, film, of_sets, out] = [&all[0], &all[1], &moments, &output].map(slice);
        let (cubes, dim) = grid_of(&output, count, THREADS);
        forward::launch(&output.client, cubes, dim, x, film, of_sets, out, sets());
        vec![moments, output]
    });
    let (output, tracked) = (results.pop()?, tensors.each_ref().map(Cube::is_tracked));
    let pullback = move |gradient: Queued| {
        let inputs = [values, results, vec![gradient]].concat();
        let both = enqueue("normalize back", inputs, shapes, move |all| {
            let [of_x, of_film] = [0, 1].map(|index| blank(&all[0], all[index].shape()));
            let (client, inputs) = (&of_x.client, || [0, 1, 2, 3].map(|index| slice(&all[index])));
            let ((cubes, dim), [x, film, moments, by]) = (grid_of(&of_x, count, THREADS), inputs());
            backward::launch(client, cubes, dim, x, film, moments, by, slice(&of_x), sets());
            let ((cubes, dim), [x, film, moments, by]) = (grid(&of_x, items * channels), inputs());
            film_gradient::launch(
                client,
                cubes,
                dim,
                x,
                film,
                moments,
                by,
                slice(&of_film),
                sets(),
                items,
            );
            vec![of_x, of_film]
        });
        both.into_iter()
            .zip(tracked)
            .filter_map(|(one, is_wanted)| is_wanted.then_some(one))
            .collect()
    };
    Some(graph::record::<Cube, 2>(tensors, output, Box::new(pullback)))
}

#[derive(CubeLaunch, CubeType)]
struct Sets {
    count: usize,
    rows: usize,
    cols: usize,
    channels: usize,
    item_rows: usize,
    has_silu: u32,
}

/// The values in this workgroup's set; none if it is a spare one.
#[cube]
fn size(sets: &Sets) -> usize {
    usize::cast_from(CUBE_POS < sets.count) * sets.rows * sets.cols
}

/// Where value number `index` of this workgroup's set is.
#[cube]
fn place(sets: &Sets, index: usize) -> usize {
    let groups = sets.channels / sets.cols;
    let row = CUBE_POS / groups * sets.rows + index / sets.cols;
    row * sets.channels + CUBE_POS % groups * sets.cols + index % sets.cols
}

/// Where the scale of the value at `place` is in the film.
#[cube]
fn scale_place(sets: &Sets, place: usize) -> usize {
    place / sets.channels / sets.item_rows * 2 * sets.channels + place % sets.channels
}

/// The mean over the set, from each thread's `sum`.
#[cube]
fn mean(sets: &Sets, sum: f32) -> f32 {
    let mut sums = Shared::<[f32]>::new_slice(THREADS);
    sums[UNIT_POS as usize] = sum;
    sync_cube();
    let mut total = 0.0f32;
    for thread in 0..THREADS {
        total += sums[thread];
    }
    sync_cube();
    total / (sets.rows * sets.cols) as f32
}

#[cube(launch)]
fn forward(x: &[f32], film: &[f32], moments: &mut [f32], output: &mut [f32], sets: &Sets) {
    let mut sum = 0.0f32;
    for index in range_stepped(UNIT_POS as usize, size(sets), THREADS) {
        sum += x[place(sets, index)];
    }
    let centre = mean(sets, sum);
    let mut squares = 0.0f32;
    for index in range_stepped(UNIT_POS as usize, size(sets), THREADS) {
        let centred = x[place(sets, index)] - centre;
        squares += centred * centred;
    }
    let factor = 1.0 / (mean(sets, squares) + EPSILON).sqrt();
    if UNIT_POS == 0 && CUBE_POS < sets.count {
        moments[2 * CUBE_POS] = centre;
        moments[2 * CUBE_POS + 1] = factor;
    }
    for index in range_stepped(UNIT_POS as usize, size(sets), THREADS) {
        let at = place(sets, index);
        let value = modulated(film, sets, at, (x[at] - centre) * factor);
        output[at] = select(sets.has_silu == 1, value * sigmoid(value), value);
    }
}

#[cube]
fn modulated(film: &[f32], sets: &Sets, at: usize, standard: f32) -> f32 {
    let scale = scale_place(sets, at);
    standard * (1.0 + film[scale]) + film[scale + sets.channels]
}

/// The normalised value at `at`, and the gradient of its modulated one.
#[cube]
fn slope(
    x: &[f32],
    film: &[f32],
    moments: &[f32],
    by: &[f32],
    sets: &Sets,
    at: usize,
) -> (f32, f32) {
    let set = at / sets.channels / sets.rows * (sets.channels / sets.cols)
        + at % sets.channels / sets.cols;
    let standard = (x[at] - moments[2 * set]) * moments[2 * set + 1];
    let value = modulated(film, sets, at, standard);
    let gate = sigmoid(value);
    (standard, by[at] * select(sets.has_silu == 1, gate + value * gate * (1.0 - gate), 1.0))
}

#[cube(launch)]
fn backward(x: &[f32], film: &[f32], moments: &[f32], by: &[f32], of_x: &mut [f32], sets: &Sets) {
    let mut sum = 0.0f32;
    let mut products = 0.0f32;
    for index in range_stepped(UNIT_POS as usize, size(sets), THREADS) {
        let at = place(sets, index);
        let (standard, of_value) = slope(x, film, moments, by, sets, at);
        let of_standard = of_value * (1.0 + film[scale_place(sets, at)]);
        of_x[at] = of_standard;
        sum += of_standard;
        products += of_standard * standard;
    }
    let level = mean(sets, sum);
    let tilt = mean(sets, products);
    for index in range_stepped(UNIT_POS as usize, size(sets), THREADS) {
        let at = place(sets, index);
        let factor = moments[2 * CUBE_POS + 1];
        of_x[at] = factor * (of_x[at] - level - (x[at] - moments[2 * CUBE_POS]) * factor * tilt);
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
        let first = ABSOLUTE_POS / sets.channels * sets.item_rows * sets.channels
            + ABSOLUTE_POS % sets.channels;
        let mut of_scale = 0.0f32;
        let mut of_shift = 0.0f32;
        for row in 0..sets.item_rows {
            let (standard, of_value) =
                slope(x, film, moments, by, sets, first + row * sets.channels);
            of_scale += of_value * standard;
            of_shift += of_value;
        }
        of_film[scale_place(sets, first)] = of_scale;
        of_film[scale_place(sets, first) + sets.channels] = of_shift;
    }
}
