//! The squared distance between matching rows.

use burn::tensor::Tensor;

use crate::cpu::{math::sum_by, op::Inputs};

/// `sum((output - target)^2)` over each row: `[rows, n]` twice to `[rows]`.
///
/// # Panics
/// If the shapes differ.
pub fn squared_error(output: Tensor<2>, target: Tensor<2>) -> Tensor<1> {
    let [rows, cols] = output.dims();
    assert_eq!(target.dims(), [rows, cols], "output and target have one shape");
    let inputs = Inputs::new(vec![output.clone().into_dispatch(), target.clone().into_dispatch()]);
    let Some(inputs) = inputs.filter(|inputs| cols > 0 && !inputs.tracked[1]) else {
        return (output - target).square().sum_dim(1).reshape([rows]);
    };
    let output = inputs.values[0].clone();
    let target = inputs.values[1].clone();
    let pairs = output.chunks_exact(cols).zip(target.chunks_exact(cols));
    let errors = pairs.map(|(a, b)| sum_by(a, b, |a, b| (a - b) * (a - b))).collect();
    inputs.finish(errors, [rows], move |gradient| {
        let mut slopes: Vec<f32> = output.iter().zip(target.iter()).map(|(a, b)| a - b).collect();
        for (row, gradient) in slopes.chunks_exact_mut(cols).zip(gradient) {
            row.iter_mut().for_each(|slope| *slope *= 2.0 * gradient);
        }
        vec![slopes]
    })
}
