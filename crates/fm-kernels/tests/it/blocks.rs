use burn::tensor::{DType, Device, Tensor};
use fm_kernels::Blocks;
use fm_testkit::{assert_close, devices, normal, values};

#[test]
fn softmax_and_loss_match_their_formulas() {
    let blocks = Blocks { plain: 1, groups: [2, 2].into() };
    for device in devices() {
        let x = Tensor::<2>::from_floats([[0.5, 0.0, 3f32.ln(), 1e9, 0.0]], &device);
        assert_close(&values(&blocks.softmax(x.clone(), 2.0)), &[0.5, 0.5, 1.5, 2.0, 0.0], 1e-5);
        assert_close(
            &values(&blocks.root_softmax(x.clone(), 2.0)),
            &[0.5, 1.0, 3f64.sqrt(), 2.0, 0.0],
            1e-5,
        );
        // The second group has no target, so it adds nothing.
        let x = x.autodiff().require_grad();
        let target = Tensor::<2>::from_floats([[1.5, 2.0, 0.0, 0.0, 0.0]], &device);
        let loss = blocks.loss(x.clone(), &target, vec![3.0], 0.5);
        assert_close(&values(&loss), &[3.0 + 4f64.ln()], 1e-5);
        assert_close(
            &values(&x.grad(&loss.backward()).unwrap()),
            &[-6.0, -0.75, 0.75, 0.0, 0.0],
            1e-5,
        );
    }
}

#[test]
fn odd_and_strided_shapes_match_the_portable_ops() {
    for (plain, groups) in [(3, vec![2, 19, 5]), (0, vec![7]), (5, vec![])] {
        let blocks = Blocks { plain, groups: groups.into() };
        let run = |device: &Device, dtype| {
            let random = |seed| normal([blocks.width(), 37], seed, device).cast(dtype).transpose();
            let x = random(1).autodiff().require_grad();
            let factors = (0..37).map(|row| [row as f32 / 30.0, 1.5]).collect();
            let blended = blocks.blend(&x, factors, Some(&random(2)), &random(3).narrow(0, 0, 1));
            let loss = blocks.loss(blended, &blocks.softmax(random(4), 2.0), vec![0.7; 37], 0.5);
            let gradients = (loss.clone() * normal([37], 5, device).cast(dtype)).sum().backward();
            [
                values(&loss),
                values(&x.grad(&gradients).unwrap()),
                values(&blocks.root_softmax(random(6), 2.0)),
            ]
            .concat()
        };
        for device in devices() {
            assert_close(&run(&device, DType::F32), &run(&Device::flex(), DType::F64), 1e-4);
        }
    }
}
