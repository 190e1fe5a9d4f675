//! A residual sum whose branch each item scales for itself.

#[cfg(feature = "wgpu")]
mod gpu;

use burn::tensor::Tensor;

use crate::cpu::{op::Inputs, parallel};

/// `x + gate * branch`. Both are `[items * rows, channels]`, and `gate` is `[items, channels]`.
///
/// # Panics
/// If the shapes do not fit together.
pub fn add_gated(x: Tensor<2>, branch: Tensor<2>, gate: Tensor<2>) -> Tensor<2> {
    let [rows, channels] = x.dims();
    let [items, gates] = gate.dims();
    assert!(
        branch.dims() == [rows, channels] && gates == channels && rows.is_multiple_of(items),
        "each item has a gate for each channel"
    );
    let tensors = [&x, &branch, &gate].map(|tensor| tensor.clone().into_dispatch());
    #[cfg(feature = "wgpu")]
    if let Some(output) = gpu::add_gated(&tensors) {
        return output;
    }
    let Some(inputs) = Inputs::new(tensors.into()) else {
        return x
            + (branch.reshape([items, rows / items, channels])
                * gate.reshape([items, 1, channels]))
            .reshape([rows, channels]);
    };
    let [branch, gate] = [1, 2].map(|index| inputs.values[index].clone());
    let len = rows / items * channels;
    // `base + gate * values`
    let add = move |base: Option<&[f32]>, values: &[f32], gate: &[f32]| {
        parallel::build_rows([items, len], 8 * len, |item, sums| {
            base.iter().for_each(|base| sums.copy_from_slice(&base[item * len..][..len]));
            for (sums, values) in
                sums.chunks_exact_mut(channels).zip(values[item * len..].chunks_exact(channels))
            {
                sums.iter_mut()
                    .zip(values)
                    .zip(&gate[item * channels..])
                    .for_each(|((sum, value), gate)| *sum += gate * value);
            }
        })
    };
    let output = add(Some(&inputs.values[0]), &branch, &gate);
    inputs.finish(output, [rows, channels], move |gradient| {
        let (branch, mut of_gate): (&[f32], _) = (&branch, vec![0.0; items * channels]);
        parallel::for_rows(&mut of_gate, channels, 8 * len, |item, sums| {
            let [slopes, values] =
                [gradient, branch].map(|all| all[item * len..][..len].chunks_exact(channels));
            for (slopes, values) in slopes.zip(values) {
                sums.iter_mut()
                    .zip(slopes)
                    .zip(values)
                    .for_each(|((sum, slope), value)| *sum += slope * value);
            }
        });
        vec![gradient.to_vec(), add(None, gradient, &gate), of_gate]
    })
}
