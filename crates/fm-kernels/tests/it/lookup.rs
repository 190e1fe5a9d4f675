use burn::tensor::activation::silu;
use burn::tensor::{Tensor, TensorData};
use fm_kernels::{Dense, Layer, Mlp, look_up};
use fm_testkit::{assert_close, cpus, normal, values};

#[test]
fn it_matches_a_layer_on_one_hot_rows() {
    let rows = 71;
    let length = 5;
    let choices = 3;
    // A token past the choices is all zeros.
    let tokens: Vec<f32> = (0..rows * length).map(|index| (index * index / 7 % 4) as f32).collect();
    let one_hot: Vec<f32> =
        tokens.iter().flat_map(|&token| [0., 1., 2.].map(|at| f32::from(at == token))).collect();
    for (device, contexts) in cpus().into_iter().zip([1, rows].into_iter().cycle()) {
        let tensor = |values: &[f32]| {
            let data = TensorData::new(values.to_vec(), [rows, values.len() / rows]);
            Tensor::<2>::from_data(data, &device)
        };
        let context = normal([contexts, 4], 1, &device);
        let run = |apply: &dyn Fn(&Dense) -> Tensor<2>| {
            let layer = Dense {
                weight: normal([length * choices + 4, 19], 2, &device).autodiff().require_grad(),
                bias: normal([19], 3, &device).autodiff().require_grad(),
            };
            let output = apply(&layer);
            let gradients = (output.clone() * normal([rows, 19], 4, &device)).sum().backward();
            [
                values(&output),
                values(&layer.weight.grad(&gradients).unwrap()),
                values(&layer.bias.grad(&gradients).unwrap()),
            ]
            .concat()
        };
        let dense = run(&|layer| {
            let op = Mlp {
                layers: vec![Layer { dense: layer.clone(), activation: None }],
                context: vec![context.clone()],
                waves: None,
            };
            silu(op.forward(tensor(&one_hot)))
        });
        let sparse = run(&|layer| look_up(layer, &tensor(&tokens), choices, &context).unwrap());
        assert_close(&sparse, &dense, 1e-4);
    }
}
