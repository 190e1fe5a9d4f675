//! The stack of layers that the networks share, and its inputs.

use burn::module::Param;
use burn::tensor::{Device, Tensor, TensorData};
use fm_core::tensor::from_rows;
use fm_core::{AffinePath, Key, Result, Time, ensure, vjps_by_autodiff};
use fm_kernels::{Activation, Waves};

use crate::layers::{Linear, LinearConfig};

/// Layers from `inputs` through `hidden` to `outputs`, with SiLU between them.
pub fn init(
    inputs: usize,
    hidden: &[usize],
    outputs: usize,
    key: Key,
    device: &Device,
) -> Result<Vec<Linear>> {
    let widths = [&[inputs], hidden, &[outputs]].concat();
    ensure!(!widths.contains(&0), "every layer needs a width of at least 1");
    let layer = |(index, &[inputs, outputs]): (usize, &[usize; 2])| {
        let config = LinearConfig::new(inputs, outputs).with_key(key.index(index as u64));
        if index < hidden.len() { config.with_activation(Activation::Silu) } else { config }
            .init(device)
    };
    Ok(widths.array_windows().enumerate().map(layer).collect())
}

/// One layer with random weights.
pub fn random(inputs: usize, outputs: usize, key: Key, device: &Device) -> Linear {
    LinearConfig::new(inputs, outputs).with_key(key).init(device)
}

/// A layer that starts by giving 0.
pub fn zeros(inputs: usize, outputs: usize, device: &Device) -> Linear {
    LinearConfig::new(inputs, outputs).with_zeros().init(device)
}

/// Row-major `values` that are saved with the weights, but not trained.
pub fn fixed(values: Vec<f32>, cols: usize, device: &Device) -> Param<Tensor<2>> {
    Param::from_tensor(from_rows(values, cols, device)).set_require_grad(false)
}

/// The layers as one op.
pub fn op(layers: &[Linear], context: Vec<Tensor<2>>, waves: Option<Waves>) -> fm_kernels::Mlp {
    fm_kernels::Mlp { layers: layers.iter().map(Linear::operands).collect(), context, waves }
}

/// `parts` side by side in `rows` rows; one with a single row is repeated.
pub fn joined(parts: &[Tensor<2>], rows: usize) -> Tensor<2> {
    Tensor::cat(parts.iter().map(|part| part.clone().expand([rows, part.dims()[1]])).collect(), 1)
}

/// `N` functions of time as a tensor beside `x`, with a single row if the time is shared.
pub fn of_time<const N: usize>(
    time: &Time,
    x: &Tensor<2>,
    at: impl Fn(f64) -> [f64; N],
) -> Tensor<2> {
    let values: Vec<f32> =
        time.values().iter().flat_map(|&t| at(t).map(|value| value as f32)).collect();
    let data = TensorData::new(values, [time.values().len(), N]);
    Tensor::from_data(data, (&x.device().without_autodiff(), x.dtype()))
}

/// Two inputs for a time. The second stretches the path's last moments, where the field changes fastest.
pub fn embed_time(path: &AffinePath, t: f64) -> [f64; 2] {
    [4.0 * t - 2.0, 0.1 / (0.04 + path.at(t).sigma)]
}

/// The most inputs or outputs of any layer.
pub fn width(layers: &[Linear]) -> usize {
    layers.iter().flat_map(|layer| layer.weight.dims()).max().unwrap_or(1)
}

/// [`fm_core::Network::forward_with_vjps`] for `op`.
pub fn vjps(
    op: &fm_kernels::Mlp,
    x: Tensor<2>,
    vectors: &[Tensor<2>],
) -> (Tensor<2>, Vec<Tensor<2>>) {
    op.forward_with_vjps(&x, vectors)
        .unwrap_or_else(|| vjps_by_autodiff(x, vectors, &|x| op.forward(x)))
}
