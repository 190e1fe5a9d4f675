//! Adam and the weight average on a GPU, in one launch and in place.

use burn::backend::{Cube, TensorMetadata};
use burn::tensor::Tensor;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{Adam, Average, Moments, Update};
use crate::gpu::op::{blank, enqueue, grid, queued, slice};
use crate::graph::FusedBackend;

/// [`Update::adam`], for `f32` tensors on a GPU.
pub fn adam(
    update: Update,
    moments: Moments,
    inputs: [&Tensor<2>; 2],
    adam: Adam,
) -> (Update, Moments) {
    let (average, decay) = update.average.map(|Average { value, decay }| (value, decay)).unzip();
    let state = [update.weights].into_iter().chain(moments).chain(average);
    let tensors = inputs.into_iter().cloned().chain(state).map(Tensor::into_dispatch);
    // The stream hands over a buffer only if no other handle to it is left.
    let values = queued(&tensors.collect::<Vec<_>>()).expect("the state is where its gradient is");
    let shapes = values[2..].iter().map(TensorMetadata::shape).collect();
    let (rate, epsilon) = adam.corrected();
    let [beta1, beta2] = adam.betas;
    let [rate, epsilon, gain1, gain2, gain] =
        [rate, epsilon, 1.0 - beta1, 1.0 - beta2, 1.0 - decay.unwrap_or(1.0)].map(|all| all as f32);
    let results = enqueue("adam", values, shapes, move |mut all| {
        let own = |tensor: CubeTensor| if tensor.can_mut() { tensor } else { tensor.copy() };
        let state: Vec<CubeTensor> = all.drain(2..).map(own).collect();
        let len = state[0].shape().num_elements();
        let (count, dim) = grid(&state[0], len);
        step::launch(
            &state[0].client,
            count,
            dim,
            slice(&all[0]),
            slice(&all[1]),
            slice(&state[0]),
            slice(&state[1]),
            slice(&state[2]),
            state.get(3).map_or_else(|| slice(&blank(&state[0], [1])), slice),
            RatesLaunch::new(len, rate, epsilon, gain1, gain2, gain),
        );
        state
    });
    let mut results = results.into_iter().map(Cube::untracked);
    let [weights, first, second] = [(); 3].map(|()| results.next().expect("one result per input"));
    let average = results.next().zip(decay).map(|(value, decay)| Average { value, decay });
    (Update { weights, average }, [first, second])
}

#[derive(CubeLaunch, CubeType)]
struct Rates {
    len: usize,
    rate: f32,
    epsilon: f32,
    first_gain: f32,
    second_gain: f32,
    /// 0 without an average.
    average_gain: f32,
}

#[cube(launch)]
fn step(
    gradient: &[f32],
    factor: &[f32],
    weights: &mut [f32],
    first: &mut [f32],
    second: &mut [f32],
    average: &mut [f32],
    rates: &Rates,
) {
    let at = ABSOLUTE_POS;
    if at < rates.len {
        let gradient = factor[0] * gradient[at];
        let mean = first[at] + rates.first_gain * (gradient - first[at]);
        let square = second[at] + rates.second_gain * (gradient * gradient - second[at]);
        let weight = weights[at] - rates.rate * mean / (square.sqrt() + rates.epsilon);
        first[at] = mean;
        second[at] = square;
        weights[at] = weight;
        if rates.average_gain > 0.0 {
            average[at] = average[at] + rates.average_gain * (weight - average[at]);
        }
    }
}
