//! The stack of affine layers that the networks share.

use burn::module::Param;
use burn::nn::Linear;
use burn::tensor::{Device, Tensor, TensorData};
use fm_core::{AffinePath, Key, Result, Time, ensure, vjps_by_autodiff};
use fm_kernels::{Dense, Waves};
use rand::RngExt;

/// Layers from `inputs` through `hidden` to `outputs`, uniform within `1/sqrt(inputs)` as in PyTorch.
pub fn init(
    inputs: usize,
    hidden: &[usize],
    outputs: usize,
    key: Key,
    device: &Device,
) -> Result<Vec<Linear>> {
    let widths = [&[inputs], hidden, &[outputs]].concat();
    ensure!(!widths.contains(&0), "every layer needs a width of at least 1");
    Ok(widths
        .windows(2)
        .zip(0..)
        .map(|(widths, index)| random(widths[0], widths[1], key.index(index), device))
        .collect())
}

/// One such layer.
pub fn random(inputs: usize, outputs: usize, key: Key, device: &Device) -> Linear {
    let mut rng = key.rng();
    let bound = (inputs as f32).sqrt().recip();
    filled(inputs, outputs, &mut || rng.random_range(-bound..bound), device)
}

/// A layer that starts by giving 0.
pub fn zeros(inputs: usize, outputs: usize, device: &Device) -> Linear {
    filled(inputs, outputs, &mut || 0.0, device)
}

fn filled(inputs: usize, outputs: usize, next: &mut dyn FnMut() -> f32, device: &Device) -> Linear {
    let mut data = |shape: &[usize]| {
        TensorData::new((0..shape.iter().product()).map(|_| next()).collect(), shape.to_vec())
    };
    Linear {
        weight: Param::from_data(data(&[inputs, outputs]), device),
        bias: Some(Param::from_data(data(&[outputs]), device)),
    }
}

pub fn dense(layer: &Linear) -> Dense {
    Dense {
        weight: layer.weight.val(),
        bias: layer.bias.as_ref().expect("every layer is built with a bias").val(),
    }
}

/// The layers as one op.
pub fn op(layers: &[Linear], context: Vec<Tensor<2>>, waves: Option<Waves>) -> fm_kernels::Mlp {
    fm_kernels::Mlp { layers: layers.iter().map(dense).collect(), context, waves }
}

/// One layer's output, through the fused kernel.
pub fn affine(layer: &Linear, x: Tensor<2>) -> Tensor<2> {
    op(std::slice::from_ref(layer), Vec::new(), None).forward(x)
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
