//! Softmax attention among the tokens of each item.

#[cfg(feature = "wgpu")]
mod gpu;

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;

use crate::cpu::math::{exp2, sum_by, vectorized, vectors_mut};
use crate::cpu::matmul::{Packed, Start, multiply, product};
use crate::cpu::matrix::{LINE, Matrix, View, ViewMut};
use crate::cpu::{op::Inputs, parallel};

/// A score this far below its row's largest, in bits, counts as no lower, which keeps subnormals out.
const FLOOR: f32 = -50.0;

/// Self-attention with so many `heads`. Each row of `joined` is one token's query, key and value, and
/// each item has `tokens` rows.
///
/// # Panics
/// If the shapes do not fit together.
pub fn attend(joined: Tensor<2>, tokens: usize, heads: usize) -> Tensor<2> {
    let [rows, cols] = joined.dims();
    assert!(
        rows.is_multiple_of(tokens) && cols.is_multiple_of(3 * heads),
        "the items and the heads are equal"
    );
    let width = cols / 3;
    let size = cols / 3 / heads;
    let scale = (size as f32).sqrt().recip();
    let tensors = [joined.clone().into_dispatch()];
    #[cfg(feature = "wgpu")]
    if let Some(output) = gpu::attend(&tensors, tokens, heads) {
        return output;
    }
    let Some(inputs) = Inputs::new(tensors.into()) else {
        let part = |index| {
            joined
                .clone()
                .narrow(1, index * width, width)
                .reshape([rows / tokens, tokens, heads, size])
                .swap_dims(1, 2)
        };
        let shares = softmax(part(0).matmul(part(1).transpose()) * scale, 3);
        return shares.matmul(part(2)).swap_dims(1, 2).reshape([rows, width]);
    };
    let joined = inputs.values[0].clone();
    let work = 4 * tokens * tokens * width;
    let values: &[f32] = &joined;
    let output = parallel::build_rows([rows / tokens, tokens * width], work, |item, out| {
        for head in (0..width).step_by(size) {
            let [query, key, value] =
                parts(&values[item * tokens * cols..][..tokens * cols], [width, head, size]);
            put_product(shares(query, key, scale).view(), value, &mut out[head..], width);
        }
    });
    inputs.finish(output, [rows, width], move |gradient| {
        let values: &[f32] = &joined;
        let slopes = parallel::build_rows([rows / tokens, tokens * cols], 3 * work, |item, out| {
            for head in (0..width).step_by(size) {
                let [query, key, value] =
                    parts(&values[item * tokens * cols..][..tokens * cols], [width, head, size]);
                let of_output =
                    View::dense(&gradient[item * tokens * width..][..tokens * width], width)
                        .columns(head, size);
                let shares = shares(query, key, scale);
                let mut of_scores = times(of_output, value.transposed());
                for (slopes, shares) in of_scores.padded_rows_mut().zip(shares.padded_rows()) {
                    let mean =
                        sum_by(&slopes[..tokens], &shares[..tokens], |slope, share| slope * share);
                    slopes[..tokens]
                        .iter_mut()
                        .zip(shares)
                        .for_each(|(slope, share)| *slope = scale * share * (*slope - mean));
                }
                let of_scores = of_scores.view();
                put_product(of_scores, key, &mut out[head..], cols);
                put_product(of_scores.transposed(), query, &mut out[width + head..], cols);
                put_product(
                    shares.view().transposed(),
                    of_output,
                    &mut out[2 * width + head..],
                    cols,
                );
            }
        });
        vec![slopes]
    })
}

/// One item's queries, keys and values for the head of `size` columns that starts at column `head`.
fn parts(item: &[f32], [width, head, size]: [usize; 3]) -> [View<'_>; 3] {
    [0, 1, 2].map(|part| View::dense(item, 3 * width).columns(part * width + head, size))
}

fn times(left: View<'_>, right: View<'_>) -> Matrix {
    product(left, Packed::new(right).panels())
}

/// Writes the product to the front of rows that are `stride` apart.
fn put_product(left: View<'_>, right: View<'_>, out: &mut [f32], stride: usize) {
    if right.cols.is_multiple_of(LINE) {
        let out = ViewMut { values: out, rows: left.rows, cols: right.cols, stride };
        multiply(out, left, right.panels(), Start::Zero);
    } else {
        times(left, right).view().write_to(out, stride);
    }
}

/// The softmax of each query's scores.
fn shares(query: View<'_>, key: View<'_>, scale: f32) -> Matrix {
    let mut result = times(query, key.transposed());
    let scores = &mut result;
    vectorized!(|simd: S, scores: &'a mut Matrix, scale: f32| {
        let tokens = scores.cols;
        let scale = simd.splat_f32s(scale * std::f32::consts::LOG2_E);
        for row in scores.padded_rows_mut() {
            row[tokens..tokens.next_multiple_of(S::F32_LANES)].fill(f32::MIN);
            let row = vectors_mut::<S>(row, tokens);
            let mut top = simd.splat_f32s(f32::MIN);
            let mut sum = simd.splat_f32s(0.0);
            for scores in &*row {
                top = simd.max_f32s(top, *scores);
            }
            let top = simd.splat_f32s(simd.reduce_max_f32s(top));
            for scores in &mut *row {
                let bits = simd.mul_f32s(simd.sub_f32s(*scores, top), scale);
                *scores = exp2(simd, simd.max_f32s(simd.splat_f32s(FLOOR), bits));
                sum = simd.add_f32s(sum, *scores);
            }
            let factor = simd.splat_f32s(simd.reduce_sum_f32s(sum).recip());
            for shares in row {
                *shares = simd.mul_f32s(*shares, factor);
            }
        }
    });
    result
}
