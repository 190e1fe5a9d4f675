//! Ops on rows that hold plain values first, and then groups of logits.

use std::sync::Arc;

use burn::tensor::activation::log_softmax;
use burn::tensor::{Tensor, TensorData};

use crate::cpu::math::{exp2, vectorized};
use crate::cpu::{op::Inputs, parallel};

/// A logit this far below the largest of its group counts as no lower, which keeps subnormals out.
const FLOOR: f32 = -40.0;
/// The multiply-adds that take as long as one value does here.
const VALUE_WORK: usize = 40;

/// The layout of a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocks {
    /// The leading values, which belong to no group.
    pub plain: usize,
    /// The size of each group.
    pub groups: Arc<[usize]>,
}

impl Blocks {
    /// The values in a row.
    pub fn width(&self) -> usize {
        self.plain + self.groups.iter().sum::<usize>()
    }

    fn ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.groups.iter().scan(self.plain, |start, size| {
            *start += size;
            Some(*start - size..*start)
        })
    }

    /// `offset + gate * factor * x`. `factors` is `[rows, 2]` or `[1, 2]`: one for a row's plain values
    /// and one for its groups. `offset` has one row or all.
    pub fn blend(
        &self,
        x: &Tensor<2>,
        factors: Vec<[f32; 2]>,
        gate: Option<&Tensor<2>>,
        offset: &Tensor<2>,
    ) -> Tensor<2> {
        let [rows, cols] = x.dims();
        let plain = self.plain;
        assert!(
            cols == self.width() && [1, rows].contains(&factors.len()),
            "the factors fit the rows"
        );
        assert!(
            [[1, cols], [rows, cols]].contains(&offset.dims())
                && gate.is_none_or(|gate| gate.dims() == [rows, cols]),
            "the shapes agree"
        );
        let inputs = Inputs::new(
            [x, offset]
                .into_iter()
                .chain(gate)
                .map(|tensor| tensor.clone().into_dispatch())
                .collect(),
        );
        let Some(inputs) = inputs.filter(|inputs| !inputs.tracked[1..].contains(&true)) else {
            let options = (&x.device().without_autodiff(), x.dtype());
            let is_plain = Tensor::<2>::from_data(
                TensorData::new((0..cols).map(|col| f32::from(col < plain)).collect(), [1, cols]),
                options,
            );
            let factors = Tensor::<2>::from_data(
                TensorData::new(factors.concat(), [factors.len(), 2]),
                options,
            );
            let factor = factors.clone().narrow(1, 0, 1) * is_plain.clone()
                + factors.narrow(1, 1, 1) * (1.0 - is_plain);
            return gate
                .into_iter()
                .fold(x.clone() * factor, |product, gate| product * gate.clone())
                + offset.clone();
        };
        let gate = inputs.values.get(2).cloned();
        let apply = move |values: &[f32], offset: Option<&[f32]>| {
            let gate = gate.as_deref();
            parallel::build_rows([rows, cols], 8 * cols, |row, out| {
                let values = &values[row * cols..][..cols];
                let [first, second] = factors[row % factors.len()];
                let scale = |out: &mut [f32], values: &[f32], by: f32| {
                    out.iter_mut().zip(values).for_each(|(out, value)| *out = by * value)
                };
                scale(&mut out[..plain], values, first);
                scale(&mut out[plain..], &values[plain..], second);
                if let Some(gate) = gate {
                    out.iter_mut().zip(&gate[row * cols..]).for_each(|(out, gate)| *out *= gate);
                }
                if let Some(offset) = offset {
                    out.iter_mut()
                        .zip(&offset[row * cols % offset.len()..])
                        .for_each(|(out, offset)| *out += offset);
                }
            })
        };
        let output = apply(&inputs.values[0], Some(&inputs.values[1]));
        inputs.finish(output, [rows, cols], move |gradient| vec![apply(gradient, None)])
    }

    /// `x` with each group replaced by `scale` times its softmax.
    pub fn softmax(&self, x: Tensor<2>, scale: f32) -> Tensor<2> {
        self.shares(x, scale, false)
    }

    /// The same with the square root of the softmax.
    pub fn root_softmax(&self, x: Tensor<2>, scale: f32) -> Tensor<2> {
        self.shares(x, scale, true)
    }

    fn shares(&self, x: Tensor<2>, scale: f32, is_root: bool) -> Tensor<2> {
        let [rows, cols] = x.dims();
        assert_eq!(cols, self.width(), "the rows fit the blocks");
        if self.groups.is_empty() {
            return x;
        }
        let Some(inputs) =
            Inputs::new(vec![x.clone().into_dispatch()]).filter(|inputs| !inputs.tracked[0])
        else {
            return self.map_groups(&x, |group| {
                (log_softmax(group, 1) * if is_root { 0.5 } else { 1.0 }).exp() * scale
            });
        };
        let values = &*inputs.values[0];
        let output = parallel::build_rows([rows, cols], VALUE_WORK * cols, |row, out| {
            self.normalize(&values[row * cols..][..cols], scale, is_root, out);
        });
        inputs.finish(output, [rows, cols], |_| Vec::new())
    }

    /// For each row, its weight times the squared error of the plain values, plus the cross-entropy of
    /// each group's logits against `scale` times its target. A group whose target is all 0 adds nothing.
    pub fn loss(
        &self,
        output: Tensor<2>,
        target: &Tensor<2>,
        weights: Vec<f32>,
        scale: f32,
    ) -> Tensor<1> {
        let [rows, cols] = output.dims();
        let plain = self.plain;
        assert!(
            cols == self.width() && target.dims() == [rows, cols] && weights.len() == rows,
            "the shapes agree"
        );
        let inputs =
            Inputs::new(vec![output.clone().into_dispatch(), target.clone().into_dispatch()]);
        let Some(inputs) = inputs.filter(|inputs| !inputs.tracked[1]) else {
            let weights = Tensor::<2>::from_data(
                TensorData::new(weights, [rows, 1]),
                (&target.device(), target.dtype()),
            );
            let part = |all: &Tensor<2>, start, len| all.clone().narrow(1, start, len);
            let squares = (plain > 0).then(|| {
                (part(&output, 0, plain) - part(target, 0, plain)).square().sum_dim(1) * weights
            });
            let entropies = (plain < cols).then(|| {
                let logs = self.map_groups(&output, |group| log_softmax(group, 1));
                (part(&logs, plain, cols - plain) * part(target, plain, cols - plain)).sum_dim(1)
                    * -scale
            });
            return squares
                .into_iter()
                .chain(entropies)
                .reduce(|a, b| a + b)
                .expect("a row has a value")
                .reshape([rows]);
        };
        // Each row's slopes, followed by its loss.
        let output = &*inputs.values[0];
        let target = &*inputs.values[1];
        let results = parallel::build_rows([rows, cols + 1], VALUE_WORK * cols, |row, result| {
            let [output, target] = [output, target].map(|all| &all[row * cols..][..cols]);
            let (slopes, loss) = result.split_at_mut(cols);
            self.normalize(output, 1.0, false, slopes);
            for range in self.ranges() {
                let shares = &mut slopes[range.clone()];
                let target = &target[range];
                let mut mass = 0.0;
                for (share, target) in
                    shares.iter().zip(target).filter(|(_, target)| **target != 0.0)
                {
                    mass += scale * target;
                    loss[0] -= scale * target * share.ln();
                }
                shares
                    .iter_mut()
                    .zip(target)
                    .for_each(|(share, target)| *share = mass * *share - scale * target);
            }
            for (slope, target) in slopes[..plain].iter_mut().zip(target) {
                let error = *slope - target;
                *slope = 2.0 * weights[row] * error;
                loss[0] += weights[row] * error * error;
            }
        });
        let losses = results.chunks_exact(cols + 1).map(|result| result[cols]).collect();
        inputs.finish(losses, [rows], move |gradient| {
            vec![parallel::build_rows([rows, cols], 8 * cols, |row, out| {
                let slopes = &results[row * (cols + 1)..];
                out.iter_mut().zip(slopes).for_each(|(out, slope)| *out = slope * gradient[row]);
            })]
        })
    }

    /// Writes one row's softmax over `out`.
    fn normalize(&self, row: &[f32], scale: f32, is_root: bool, out: &mut [f32]) {
        let blocks = self;
        vectorized!(|simd: S,
                     blocks: &'a Blocks,
                     row: &'a [f32],
                     scale: f32,
                     is_root: bool,
                     out: &'a mut [f32]| {
            out.copy_from_slice(row);
            for range in blocks.ranges() {
                let top = row[range.clone()]
                    .iter()
                    .fold(f32::NEG_INFINITY, |top, &logit| if logit > top { logit } else { top });
                out[range].iter_mut().for_each(|logit| *logit -= top);
            }
            let (vectors, rest) = S::as_mut_simd_f32s(&mut out[blocks.plain..]);
            let mut last = [simd.partial_load_f32s(rest)];
            for vector in vectors.iter_mut().chain(&mut last) {
                let floored = simd.max_f32s(simd.splat_f32s(FLOOR), *vector);
                *vector = exp2(
                    simd,
                    simd.mul_f32s(
                        floored,
                        simd.splat_f32s(std::f32::consts::LOG2_E * if is_root { 0.5 } else { 1.0 }),
                    ),
                );
            }
            simd.partial_store_f32s(rest, last[0]);
            for range in blocks.ranges() {
                let powers = out[range.clone()].iter();
                let factor = scale
                    / if is_root {
                        powers.map(|root| root * root).sum::<f32>().sqrt()
                    } else {
                        powers.sum()
                    };
                out[range].iter_mut().for_each(|share| *share *= factor);
            }
        });
    }

    fn map_groups(&self, x: &Tensor<2>, change: impl Fn(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
        let plain = (self.plain > 0).then(|| x.clone().narrow(1, 0, self.plain));
        Tensor::cat(
            plain
                .into_iter()
                .chain(
                    self.ranges()
                        .map(|range| change(x.clone().narrow(1, range.start, range.len()))),
                )
                .collect(),
            1,
        )
    }
}
