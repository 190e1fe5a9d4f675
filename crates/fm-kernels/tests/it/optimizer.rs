use burn::tensor::{DType, Device, Tensor};
use fm_kernels::{Adam, Average, Update, apply_update, clip_factor, nesterov, orthogonalize};
use fm_testkit::{assert_close, devices, normal, values};

#[test]
fn the_first_adam_step_moves_each_weight_by_the_rate() {
    for device in devices() {
        let weights = Tensor::<2>::from_floats([[1.0, 1.0, 1.0]], &device);
        let gradient = Tensor::<2>::from_floats([[3.0, -0.01, 0.0]], &device);
        let update = Update {
            weights: weights.clone(),
            average: Some(Average { value: weights.clone(), decay: 0.75 }),
        };
        let adam = Adam { rate: 0.1, betas: [0.9, 0.999], epsilon: 1e-8, step: 1 };
        let moments = [weights.zeros_like(), weights.zeros_like()];
        let (update, _) =
            update.adam(moments, &gradient, &clip_factor(&[&gradient], 1.0, None), adam);
        assert_close(&values(&update.weights), &[0.9, 1.1, 1.0], 1e-6);
        assert_close(&values(&update.average.unwrap().value), &[0.975, 1.025, 1.0], 1e-6);
        assert_eq!(values(&weights), [1.0; 3], "a shared tensor is not written to");
    }
}

#[test]
fn clipping_takes_the_norm_of_all_gradients_together() {
    for device in devices() {
        let [a, b] = [3.0, 4.0].map(|value| Tensor::<2>::full([2, 2], value, &device));
        assert_close(&values(&clip_factor(&[&a, &b], 0.5, Some(1.0))), &[0.1], 1e-6);
        assert_close(&values(&clip_factor(&[&a, &b], 0.5, Some(6.0))), &[0.5], 1e-6);
        assert_close(&values(&clip_factor(&[&a.zeros_like()], 0.5, Some(1.0))), &[0.5], 1e-6);
    }
}

#[test]
fn several_fused_steps_match_the_portable_ones() {
    let run = |device: &Device, dtype| {
        let draw = |seed| normal([301, 223], seed, device).cast(dtype);
        let mut update =
            Update { weights: draw(0), average: Some(Average { value: draw(1), decay: 0.9 }) };
        let mut moments = [draw(2), draw(3).abs()];
        let mut momentum = draw(4);
        for step in 1..4 {
            let gradient = draw(10 + step);
            let factor = clip_factor(&[&gradient], 1.0, Some(100.0));
            let adam = Adam { rate: 0.1, betas: [0.9, 0.99], epsilon: 1e-8, step };
            (update, moments) = update.adam(moments, &gradient, &factor, adam);
            let direction;
            (momentum, direction) = nesterov(momentum, &gradient, &factor, 0.95);
            update = apply_update(update, &direction, 0.05, 0.3);
        }
        [&update.weights, &update.average.unwrap().value, &moments[0], &moments[1], &momentum]
            .map(values)
            .concat()
    };
    for device in devices() {
        assert_close(&run(&device, DType::F32), &run(&Device::flex(), DType::F64), 2e-5);
    }
}

#[test]
fn orthogonalized_matrices_are_orthogonal_and_match_the_portable_ones() {
    for device in devices() {
        let matrices = [([131, 40], 1e-5), ([17, 50], 1e3), ([131, 40], 2.0)]
            .map(|(shape, scale)| normal(shape, scale as u64, &device) * scale);
        let precise =
            matrices.clone().map(|matrix| matrix.to_device(&Device::flex()).cast(DType::F64));
        for (found, expected) in orthogonalize(&matrices, 4).iter().zip(orthogonalize(&precise, 4))
        {
            assert_close(&values(found), &values(&expected), 1e-4);
        }
        let wide = orthogonalize(&matrices, 7).remove(1);
        let identity = Tensor::<2>::eye(17, &Device::flex());
        assert_close(&values(&wide.clone().matmul(wide.transpose())), &values(&identity), 1e-3);
        assert_eq!(values(&orthogonalize(&[Tensor::zeros([16, 16], &device)], 4)[0]), [0.0; 256]);
    }
}
