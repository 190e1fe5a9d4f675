use burn::tensor::{DType, Device, Tensor};
use fm_kernels::{Dense, Extent, Norm, Rearrangement, add_gated, attend, convolve};
use fm_testkit::{assert_close, cpus, devices, normal, values};

/// Asserts that `op` on strided inputs of `shapes` has the values and the gradients of its portable
/// form, which `f64` selects.
#[track_caller]
fn assert_parity<const N: usize>(
    shapes: [[usize; 2]; N],
    op: impl Fn([Tensor<2>; N]) -> Tensor<2>,
) {
    let run = |device: &Device, dtype| {
        let input = |index: usize| {
            normal([shapes[index][1], shapes[index][0]], index as u64, device)
                .cast(dtype)
                .transpose()
                .autodiff()
                .require_grad()
        };
        let inputs: [Tensor<2>; N] = std::array::from_fn(input);
        let output = op(inputs.clone());
        let gradients =
            (output.clone() * normal(output.dims(), 9, device).cast(dtype)).sum().backward();
        [values(&output)]
            .into_iter()
            .chain(inputs.iter().map(|input| values(&input.grad(&gradients).unwrap())))
            .collect::<Vec<_>>()
    };
    let expected = run(&Device::flex(), DType::F64);
    for device in devices() {
        run(&device, DType::F32)
            .iter()
            .zip(&expected)
            .for_each(|(found, expected)| assert_close(found, expected, 5e-4));
    }
}

#[test]
fn a_convolution_shifts_an_image_and_pads_with_zeros() {
    for device in devices() {
        // Only the tap to the upper right is set.
        let weight =
            Tensor::<2>::from_floats([[0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]], &device)
                .transpose();
        let layer = Dense { weight, bias: Tensor::from_floats([0.5], &device) };
        let x = Tensor::<2>::from_floats([[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]], &device).transpose();
        assert_close(
            &values(&convolve(x, Extent { height: 2, width: 3 }, &layer, None)),
            &[0.5, 0.5, 0.5, 4.5, 6.5, 0.5],
            1e-5,
        );
    }
}

#[test]
fn convolutions_match_the_portable_op() {
    for (images, height, width, inputs, outputs) in
        [(5, 7, 9, 5, 19), (3, 1, 1, 40, 3), (2, 4, 1, 1, 1), (9, 8, 9, 8, 12)]
    {
        let rows = images * height * width;
        assert_parity(
            [[rows, inputs], [9 * inputs, outputs], [1, outputs], [rows, outputs]],
            |[x, weight, bias, residual]| {
                convolve(
                    x,
                    Extent { height, width },
                    &Dense { weight, bias: bias.reshape([outputs]) },
                    Some(&residual),
                )
            },
        );
    }
}

#[test]
fn norms_gates_and_attention_match_the_portable_ops() {
    for norm in [Norm::Layer, Norm::GroupThenSilu(3)] {
        assert_parity([[5 * 13, 21], [5, 42]], |[x, film]| norm.apply(x * 3.0 + 10.0, film));
    }
    assert_parity([[5 * 13, 21], [5 * 13, 21], [5, 21]], |[x, branch, gate]| {
        add_gated(x, branch, gate)
    });
    assert_parity([[3 * 19, 3 * 10]], |[joined]| attend(joined, 19, 2));
    // A GPU loads these four values at a time.
    assert_parity([[3 * 19, 3 * 16]], |[joined]| attend(joined, 19, 2));
    assert_parity([[6, 8], [6, 8], [2, 8]], |[x, branch, gate]| add_gated(x, branch, gate));
    let fours = Rearrangement::new([Some(1), None, Some(0)], 2, 4);
    assert_parity([[3, 8]], |[x]| fours.apply(x, 4));
    let moves = Rearrangement::new([Some(2), None, Some(0), Some(3)], 5, 3);
    assert_parity([[4, 15]], |[x]| moves.inverse().apply(moves.apply(x, 6).square(), 5));
}

#[test]
fn layer_norm_and_even_attention_have_their_closed_forms() {
    let device = Device::flex();
    let film = Tensor::<2>::from_floats([[1.0, 0.0, 0.0, 5.0]], &device);
    assert_close(
        &values(&Norm::Layer.apply(Tensor::from_floats([[10.0, 30.0]], &device), film)),
        &[-2.0, 6.0],
        1e-5,
    );
    let joined = Tensor::<2>::from_floats([[0.0, 1.0, 2.0], [0.0, 7.0, 4.0]], &device);
    assert_close(&values(&attend(joined, 2, 1)), &[3.0, 3.0], 1e-5);
}

#[test]
fn a_nan_reaches_its_own_item_and_no_other() {
    for device in cpus() {
        let x = normal([8, 6], 0, &device).slice_fill([0..1, 0..6], f32::NAN);
        let layer = Dense { weight: normal([54, 6], 1, &device), bias: normal([6], 2, &device) };
        let outputs = [
            convolve(x.clone(), Extent { height: 2, width: 2 }, &layer, None),
            Norm::GroupThenSilu(1).apply(x.clone(), normal([2, 12], 3, &device)),
            attend(x, 4, 1),
        ];
        for found in outputs.iter().map(values) {
            let (first, second) = found.split_at(found.len() / 2);
            assert!(
                first.iter().all(|value| value.is_nan())
                    && second.iter().all(|value| value.is_finite())
            );
        }
    }
}
