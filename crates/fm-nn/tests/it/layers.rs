//! Each layer against Burn's own with the same weights: its output, and every gradient.

use burn::module::{Module, Param};
use burn::nn::attention::{MhaInput, MultiHeadAttentionConfig};
use burn::nn::{self, PaddingConfig2d};
use burn::tensor::{Device, Tensor, activation};
use fm_core::{Key, Query};
use fm_nn::layers::{
    Activation, Conv2dConfig, GroupNormConfig, LayerNormConfig, Linear, LinearConfig,
    SelfAttentionConfig, TimeEmbeddingConfig, gelu, silu,
};
use fm_testkit::{assert_close, devices, normal, values};

use crate::gradients::{Collect, Shake};

const ACTIVATIONS: [Option<Activation>; 4] =
    [None, Some(Activation::Silu), Some(Activation::Gelu), Some(Activation::Relu)];

/// The output, and the gradients of the input and of every weight.
fn results<M: Module, const D: usize>(
    layer: M,
    shape: [usize; D],
    device: &Device,
    forward: &dyn Fn(&M, Tensor<D>) -> Tensor<D>,
) -> Vec<Vec<f64>> {
    let layer = layer.map(&mut Shake(0)).train();
    let x = normal(shape, 100, device).autodiff().require_grad();
    let output = forward(&layer, x.clone());
    let gradients = (output.clone() * normal(output.dims(), 101, device)).sum().backward();
    let own = vec![values(&output), values(&x.grad(&gradients).unwrap())];
    let mut results = Collect(gradients, own);
    layer.visit(&mut results);
    results.1
}

#[track_caller]
fn assert_parity<M: Module, const D: usize>(
    shape: [usize; D],
    build: impl Fn(&Device) -> M,
    ours: impl Fn(&M, Tensor<D>) -> Tensor<D>,
    burns: impl Fn(&M, Tensor<D>) -> Tensor<D>,
) {
    let expected = results(build(&Device::flex()), shape, &Device::flex(), &burns);
    for device in devices() {
        let found = results(build(&device), shape, &device, &ours);
        assert_eq!(found.len(), expected.len());
        found.iter().zip(&expected).for_each(|(found, same)| assert_close(found, same, 5e-4));

        let layer = build(&device).map(&mut Shake(0));
        assert_close(&values(&ours(&layer, normal(shape, 100, &device))), &expected[0], 5e-4);
    }
}

/// Burn's `gelu` has these values, but the gradient of an approximation.
fn exact_gelu<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    x.clone() * ((x / 2f64.sqrt()).erf() + 1.0) / 2.0
}

fn activate<const D: usize>(kind: Option<Activation>, x: Tensor<D>) -> Tensor<D> {
    match kind {
        None => x,
        Some(Activation::Silu) => activation::silu(x),
        Some(Activation::Gelu) => exact_gelu(x),
        Some(Activation::Relu) => activation::relu(x),
    }
}

fn burn_linear<const D: usize>(layer: &Linear, x: Tensor<D>) -> Tensor<D> {
    nn::Linear { weight: layer.weight.clone(), bias: layer.bias.clone() }.forward(x)
}

#[test]
fn linear_layers_and_their_activations() {
    for (kind, has_bias) in ACTIVATIONS.into_iter().zip([true, false].into_iter().cycle()) {
        let build = |device: &Device| {
            [(7, 35), (35, 3)].map(|(inputs, outputs)| {
                let config = LinearConfig::new(inputs, outputs).with_key(Key::new(1));
                let config = kind.map_or(config, |kind| config.with_activation(kind));
                config.with_bias(has_bias).init(device)
            })
        };
        let burns = |layers: &[Linear; 2], x| {
            layers.iter().fold(x, |x, layer| activate(kind, burn_linear(layer, x)))
        };
        assert_parity([3, 11, 7], build, |layers, x| Linear::forward_all(layers, x), burns);
        assert_parity([1, 1, 7], build, |[a, b], x| b.forward(a.forward(x)), burns);
    }
}

#[test]
fn layer_norm_and_activations_of_their_own() {
    let ours = |x| gelu(silu(x) * 3.0);
    let burns = |x| exact_gelu(activation::silu(x) * 3.0);
    assert_parity(
        [4, 9, 21],
        |device| LayerNormConfig::new(21).init(device),
        |norm, x| ours(norm.forward(x)),
        |norm, x| {
            let mut same = nn::LayerNormConfig::new(21).init(&x.device());
            same.gamma = norm.gamma.clone();
            same.beta = Some(norm.beta.clone());
            burns(same.forward(x))
        },
    );
}

#[test]
fn group_norm() {
    for kind in ACTIVATIONS {
        let config = GroupNormConfig::new(3, 12);
        assert_parity(
            [2, 12, 5, 7],
            |device| kind.map_or(config, |kind| config.with_activation(kind)).init(device),
            |norm, x| norm.forward(x),
            |norm, x| {
                let mut same = nn::GroupNormConfig::new(3, 12).init(&x.device());
                same.gamma = Some(norm.gamma.clone());
                same.beta = Some(norm.beta.clone());
                activate(kind, same.forward(x))
            },
        );
    }
}

#[test]
fn convolutions() {
    use PaddingConfig2d::{Explicit, Same, Valid};
    let windows = [
        ([3, 3], [1, 1], Same),
        ([3, 3], [1, 1], Explicit(1, 1, 1, 1)),
        ([1, 1], [1, 1], Valid),
        ([3, 3], [1, 1], Valid),
        ([3, 2], [2, 1], Same),
    ];
    for (kernel, stride, padding) in windows {
        let config = Conv2dConfig::new([3, 5], kernel).with_key(Key::new(2));
        let config = config.with_stride(stride).with_padding(padding.clone());
        assert_parity(
            [2, 3, 6, 7],
            |device| config.init(device),
            |conv, x| conv.forward(x),
            |conv, x| {
                let config = nn::conv::Conv2dConfig::new([3, 5], kernel).with_stride(stride);
                let mut same = config.with_padding(padding.clone()).init(&x.device());
                let weight = conv.weight.val().reshape([kernel[0], kernel[1], 3, 5]);
                same.weight = view(weight.permute([3, 2, 0, 1]));
                same.bias = conv.bias.clone();
                same.forward(x)
            },
        );
    }
}

/// A parameter whose gradient flows on into `tensor`.
fn view<const D: usize>(tensor: Tensor<D>) -> Param<Tensor<D>> {
    Param::initialized(Default::default(), tensor)
}

#[test]
fn self_attention() {
    assert_parity(
        [2, 9, 24],
        |device| SelfAttentionConfig::new(24, 3).with_key(Key::new(3)).init(device),
        |attention, x| attention.forward(x),
        |attention, x| {
            let part = |index: usize| nn::Linear {
                weight: view(attention.qkv.weight.val().narrow(1, 24 * index, 24)),
                bias: attention
                    .qkv
                    .bias
                    .as_ref()
                    .map(|all| view(all.val().narrow(0, 24 * index, 24))),
            };
            let mut same = MultiHeadAttentionConfig::new(24, 3).with_dropout(0.0).init(&x.device());
            [same.query, same.key, same.value] = [0, 1, 2].map(part);
            same.output.weight = attention.mix.weight.clone();
            same.output.bias = attention.mix.bias.clone();
            same.forward(MhaInput::self_attn(x)).context
        },
    );
}

#[test]
fn a_time_has_one_embedding_whether_it_is_shared_or_not() {
    for device in devices() {
        let embedding = TimeEmbeddingConfig::new(10).with_key(Key::new(4)).init(&device);
        let x = Tensor::zeros([2, 3], &device);
        let at = |query| values(&embedding.forward(&x, &query));
        let early = at(Query::at(0.2));
        let late = at(Query::at(0.9));
        assert_close(&at(Query::at(vec![0.2, 0.9])), &[&early[..10], &late[10..]].concat(), 1e-5);
        assert_ne!(early, late);
    }
}
