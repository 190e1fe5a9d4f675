//! Solvers against reference values, their orders and their promises.

mod fixed;

use burn::tensor::Tensor;
use fm_core::Query;

/// The nonlinear, time-dependent field of the reference files.
fn reference_field(x: Tensor<2>, query: &Query) -> Tensor<2> {
    let t = query.time.of_row(0);
    let [a, b] = [0, 1].map(|column| x.clone().narrow(1, column, 1));
    let first = b.clone().sin() * 2.0 + a.clone() * t + (5.0 * t).cos();
    Tensor::cat(vec![first, a * -(1.0 + t) - b.clone() * b.square() * 0.3 + (3.0 * t).sin()], 1)
}
