use burn::tensor::{DType, Device, Tensor};
use fm_kernels::{Weight, combine, squared_error};
use fm_testkit::{assert_close, devices, normal, values};

#[test]
fn combine_and_squared_error_match_their_formulas() {
    for device in devices() {
        let a =
            Tensor::<2>::from_floats([[1.0, 2.0], [3.0, 4.0]], &device).autodiff().require_grad();
        let b = Tensor::<2>::from_floats([[1.0, 0.0], [-1.0, 2.0]], &device);
        let sum = combine(&[(Weight::PerRow(vec![2.0, -1.0]), &a), (0.5.into(), &b)]);
        assert_eq!(values(&sum), [2.5, 4.0, -3.5, -3.0]);
        let errors = squared_error(sum, b);
        assert_eq!(values(&errors), [18.25, 31.25]);
        assert_eq!(values(&a.grad(&errors.backward()).unwrap()), [6.0, 16.0, 5.0, 10.0]);
    }
}

#[test]
fn odd_and_strided_shapes_match_the_portable_ops() {
    let run = |device: &Device, dtype| {
        let a = normal([37, 19], 1, device).cast(dtype).autodiff().require_grad();
        let b = normal([19, 37], 2, device).cast(dtype).transpose();
        let weights = Weight::PerRow((0..37).map(|row| f64::from(row) / 20.0).collect());
        let errors =
            squared_error(combine(&[(weights, &a), ((-0.3).into(), &a), (2.0.into(), &b)]), b);
        let gradients = (errors.clone() * normal([37], 3, device).cast(dtype)).sum().backward();
        [values(&errors), values(&a.grad(&gradients).unwrap())].concat()
    };
    for device in devices() {
        assert_close(&run(&device, DType::F32), &run(&Device::flex(), DType::F64), 1e-5);
    }
}
