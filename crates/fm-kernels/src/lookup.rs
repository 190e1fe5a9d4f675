//! A layer on one-hot tokens, which adds rows of its weight and never multiplies by the zeros.

use burn::tensor::Tensor;

use crate::cpu::math::vectorized;
use crate::cpu::matrix::{Matrix, ViewMut};
use crate::cpu::{op::Inputs, parallel};
use crate::{Activation, Dense};

const TILE_ROWS: usize = 32;
/// The multiply-adds of a matrix product that take as long as adding one value does here.
const VALUE_WORK: usize = 8;

/// The SiLU of `layer` on the `tokens` of each row, one-hot among `choices`, and then its `context`.
/// `None` where there is no fused kernel, for which an [`Mlp`](crate::Mlp) gives the same.
///
/// # Panics
/// If the shapes do not fit together. `context` has one row or all.
pub fn look_up(
    layer: &Dense,
    tokens: &Tensor<2>,
    choices: usize,
    context: &Tensor<2>,
) -> Option<Tensor<2>> {
    let [rows, length] = tokens.dims();
    let [contexts, extra] = context.dims();
    let [depth, cols] = layer.weight.dims();
    assert!(depth == length * choices + extra && [1, rows].contains(&contexts), "the shapes agree");
    let inputs = Inputs::new(vec![
        layer.weight.clone().into_dispatch(),
        layer.bias.clone().into_dispatch(),
        tokens.clone().into_dispatch(),
        context.clone().into_dispatch(),
    ])
    .filter(|inputs| !inputs.tracked[2..].contains(&true))?;
    let [weight, bias, tokens, context] = std::array::from_fn(|at| inputs.values[at].clone());
    // A row's input at each place: the row of the weight that it takes, and how much of it.
    let term = move |row: usize, place: usize| match place.checked_sub(length) {
        None => {
            let token = tokens[row * length + place] as usize;
            (place * choices + token.min(choices - 1), f32::from(token < choices))
        }
        Some(col) => (length * choices + col, context[row % contexts * extra + col]),
    };
    let places = length + extra;
    let is_tracked = inputs.tracked.contains(&true);
    let shares = parallel::shares(VALUE_WORK * rows * places * cols);
    let (output, slopes) = parallel::build(shares, [rows * cols, TILE_ROWS * cols], |tile, out| {
        for (row, out) in (tile * TILE_ROWS..).zip(out.chunks_exact_mut(cols)) {
            out.copy_from_slice(&bias);
            for (index, by) in (0..places).map(|place| term(row, place)) {
                add_scaled(out, &weight[index * cols..], by);
            }
        }
        let mut slopes = is_tracked.then(|| Matrix::new(out.len() / cols, cols));
        Activation::Silu.over(ViewMut::dense(out, cols), slopes.as_mut().map(Matrix::view_mut));
        slopes
    });
    Some(inputs.finish(output, [rows, cols], move |gradient| {
        let slopes: Vec<&[f32]> = slopes.iter().flatten().flat_map(Matrix::padded_rows).collect();
        let deltas = parallel::build_rows([rows, cols], VALUE_WORK * cols, |row, out| {
            let factors = gradient[row * cols..].iter().zip(slopes[row]);
            out.iter_mut().zip(factors).for_each(|(out, (by, slope))| *out = by * slope);
        });
        let mut of_weight = vec![0.0; depth * cols];
        let mut of_bias = vec![0.0; cols];
        // Each place has rows of its own, so the sums do not depend on the threads.
        let (of_tokens, of_context) = of_weight.split_at_mut(length * choices * cols);
        let parts = of_tokens.chunks_mut(choices * cols).chain(of_context.chunks_mut(cols));
        parallel::map(shares, parts.enumerate(), |(place, part)| {
            let first = place.min(length) * choices + place.saturating_sub(length);
            for (row, delta) in deltas.chunks_exact(cols).enumerate() {
                let (index, by) = term(row, place);
                add_scaled(&mut part[(index - first) * cols..], delta, by);
            }
        });
        deltas.chunks_exact(cols).for_each(|delta| add_scaled(&mut of_bias, delta, 1.0));
        vec![of_weight, of_bias]
    }))
}

/// As far as the shorter of the two goes.
fn add_scaled(sum: &mut [f32], values: &[f32], by: f32) {
    vectorized!(|_simd: S, sum: &'a mut [f32], values: &'a [f32], by: f32| {
        sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += by * value);
    });
}
