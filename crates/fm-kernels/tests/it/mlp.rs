use burn::tensor::{Device, Tensor};
use fm_kernels::{Activation, Dense, Layer, Mlp, Waves};
use fm_testkit::{assert_close, cpus, devices, gpu, normal, values};

struct Case {
    rows: usize,
    dim: usize,
    hidden: &'static [usize],
    waves: usize,
    /// Whether context and focus have a single row.
    is_shared: bool,
}

const CASES: [Case; 9] = [
    Case { rows: 37, dim: 3, hidden: &[33, 7], waves: 16, is_shared: false },
    Case { rows: 1, dim: 1, hidden: &[], waves: 0, is_shared: true },
    Case { rows: 5, dim: 2, hidden: &[1], waves: 0, is_shared: false },
    Case { rows: 1001, dim: 2, hidden: &[64, 50, 128], waves: 32, is_shared: false },
    Case { rows: 431, dim: 17, hidden: &[331, 15], waves: 48, is_shared: true },
    Case { rows: 60, dim: 4, hidden: &[9; 12], waves: 0, is_shared: false },
    Case { rows: 8, dim: 2, hidden: &[8; 24], waves: 5, is_shared: true },
    Case { rows: 404, dim: 32, hidden: &[700, 40], waves: 0, is_shared: true },
    Case { rows: 203, dim: 4, hidden: &[3, 77], waves: 0, is_shared: true },
];

fn build(case: &Case, device: &Device) -> (Mlp, Tensor<2>) {
    let Case { rows, dim, hidden, waves, is_shared } = *case;
    let own_rows = if is_shared { 1 } else { rows };
    let widths = [&[2 * waves + dim + 2], hidden, &[dim]].concat();
    // Transposed and sliced tensors, so that the op meets strided views.
    let layers = widths.windows(2).zip(0..).map(|(widths, seed)| Dense {
        weight: (normal([widths[1], widths[0]], seed, device) * (2.0 / widths[0] as f64).sqrt())
            .transpose(),
        bias: normal([widths[1] + 3], 100 + seed, device).narrow(0, 2, widths[1]),
    });
    let waves = (waves > 0).then(|| Waves {
        frequencies: normal([dim, waves], 200, device),
        focus: normal([own_rows, if dim % 2 == 0 { 2 } else { 1 + dim }], 201, device).abs() * 0.3,
    });
    // Every other case mixes the activations, and may end in one.
    let mixed = [Some(Activation::Gelu), None, Some(Activation::Silu), Some(Activation::Relu)];
    let activated = |(dense, index): (Dense, usize)| {
        let usual = (index < hidden.len()).then_some(Activation::Silu);
        Layer { dense, activation: if is_shared { mixed[index % 4] } else { usual } }
    };
    let mlp = Mlp {
        layers: layers.zip(0..).map(activated).collect(),
        context: vec![normal([own_rows, 1], 202, device), normal([rows, 1], 205, device)],
        waves,
    };
    (mlp, normal([rows, dim + 1], 203, device).narrow(1, 1, dim))
}

/// The output, then the gradients of `x` and of each layer.
fn differentiate(
    case: &Case,
    device: &Device,
    run: fn(&Mlp, Tensor<2>) -> Tensor<2>,
) -> Vec<Vec<f64>> {
    let (mut mlp, x) = build(case, device);
    let x = x.autodiff().require_grad();
    for Layer { dense: layer, .. } in &mut mlp.layers {
        layer.weight = layer.weight.clone().autodiff().require_grad();
        layer.bias = layer.bias.clone().autodiff().require_grad();
    }
    let output = run(&mlp, x.clone());
    let gradients = (output.clone() * normal(output.dims(), 204, device)).sum().backward();
    let mut results = vec![values(&output), values(&x.grad(&gradients).unwrap())];
    for Layer { dense: Dense { weight, bias }, .. } in &mlp.layers {
        results.extend([
            values(&weight.grad(&gradients).unwrap()),
            values(&bias.grad(&gradients).unwrap()),
        ]);
    }
    results
}

fn assert_parity(case: &Case, device: &Device) {
    let expected = differentiate(case, &Device::flex(), Mlp::portable);
    for (found, expected) in differentiate(case, device, Mlp::forward).iter().zip(&expected) {
        assert_close(found, expected, 2e-4);
    }
    let (mlp, x) = build(case, device);
    assert_close(&values(&mlp.forward(x)), &expected[0], 2e-5);
}

#[test]
fn fused_values_and_gradients_match_the_portable_ones() {
    for device in cpus() {
        CASES.iter().for_each(|case| assert_parity(case, &device));
    }
}

#[test]
fn wgpu_values_and_gradients_match_the_cpu() {
    if let Some(device) = gpu() {
        CASES[..5].iter().for_each(|case| assert_parity(case, &device));
        // Enough results for the product's larger tiles.
        for hidden in [&[250, 256], &[192, 20]] {
            assert_parity(&Case { rows: 8300, dim: 2, hidden, waves: 0, is_shared: true }, &device);
        }
    }
}

#[test]
fn the_input_gradient_needs_no_tracked_weights() {
    for device in cpus() {
        let (mlp, x) = build(&CASES[3], &device);
        let [fused, portable] = [Mlp::forward, Mlp::portable].map(|run| {
            let x = x.clone().autodiff().require_grad();
            values(&x.grad(&run(&mlp, x.clone()).sum().backward()).unwrap())
        });
        assert_close(&fused, &portable, 1e-4);
    }
}

#[test]
fn a_nan_spoils_its_own_row_and_no_later_call() {
    for device in devices() {
        let (mlp, x) = build(&CASES[0], &device);
        let clean = values(&mlp.forward(x.clone()));
        let spoiled = values(&mlp.forward(x.clone().slice_fill([4..5, 0..1], f32::NAN)));
        assert!(spoiled[12..15].iter().all(|value| value.is_nan()));
        assert_eq!((&spoiled[..12], &spoiled[15..]), (&clean[..12], &clean[15..]));
        assert_eq!(values(&mlp.forward(x)), clean);
    }
}

#[test]
fn huge_inputs_saturate_as_the_portable_op_does() {
    let (mlp, x) = build(&CASES[5], &Device::flex());
    let x = x * 1e4;
    assert_close(&values(&mlp.forward(x.clone())), &values(&mlp.portable(x)), 1e-3);
}
