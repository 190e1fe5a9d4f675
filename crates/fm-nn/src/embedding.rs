//! The query as a vector for each item, which scales and shifts a network's normalisations.

use std::f64::consts::PI;

use burn::tensor::{Device, Tensor};
use fm_core::{AffinePath, Key, Query};

use crate::layers::{Activation, Linear, LinearConfig};
use crate::{Shape, stack};

/// The width of that vector.
pub const EMBEDDING: usize = 64;
const TIME_INPUTS: usize = 8;

fn inputs(shape: Shape) -> usize {
    shape.inputs(TIME_INPUTS) - shape.dim
}

pub fn weights(shape: Shape) -> usize {
    (inputs(shape) + EMBEDDING + 2) * EMBEDDING
}

pub fn init(shape: Shape, key: Key, device: &Device) -> Vec<Linear> {
    let layer = |index, inputs| {
        let config = LinearConfig::new(inputs, EMBEDDING).with_activation(Activation::Silu);
        config.with_key(key.purpose("embedding").index(index)).init(device)
    };
    vec![layer(0, inputs(shape)), layer(1, EMBEDDING)]
}

/// One row for each of `x`.
pub fn embed(
    layers: &[Linear],
    shape: Shape,
    path: &AffinePath,
    x: &Tensor<2>,
    query: &Query,
) -> Tensor<2> {
    let of_time = |t: f64| {
        let [plain, late] = stack::embed_time(path, t);
        let [a, b, c] = [1.0, 2.0, 4.0].map(|wave| (wave * PI * t).sin_cos());
        [plain, late, a.0, a.1, b.0, b.1, c.0, c.1]
    };
    let parts = shape.context::<TIME_INPUTS>(x, query, of_time);
    Linear::forward_all(layers, stack::joined(&parts, x.dims()[0]))
}
