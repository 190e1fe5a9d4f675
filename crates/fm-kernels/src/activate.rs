//! An activation function by itself.

use std::f64::consts::FRAC_1_SQRT_2;

use burn::tensor::Tensor;
use burn::tensor::activation::{relu, silu};

use crate::Activation;
use crate::cpu::matrix::{Scratch, ViewMut};
use crate::cpu::{op::Inputs, parallel};

/// The values that a thread takes at a time.
const CHUNK: usize = 4096;
/// The multiply-adds that take as long as one value does here.
const VALUE_WORK: usize = 20;

impl Activation {
    /// The function of each value of `x`.
    pub fn apply<const D: usize>(self, x: Tensor<D>) -> Tensor<D> {
        let inputs = Inputs::new(vec![x.clone().into_dispatch()]);
        let Some(inputs) = inputs.filter(|inputs| !inputs.values[0].is_empty()) else {
            return self.portable(x);
        };
        let values: &[f32] = &inputs.values[0];
        let is_tracked = inputs.tracked[0];
        let shares = parallel::shares(VALUE_WORK * values.len());
        let (output, slopes) = parallel::build(shares, [values.len(), CHUNK], |chunk, out| {
            let len = out.len();
            out.copy_from_slice(&values[chunk * CHUNK..][..len]);
            let mut slopes = is_tracked.then(|| Scratch::new(len));
            self.over(
                ViewMut::dense(out, len),
                slopes.as_mut().map(|all| ViewMut::dense(all, len)),
            );
            slopes
        });
        inputs.finish(output, x.dims(), move |gradient| {
            let (of_x, _) = parallel::build(shares, [gradient.len(), CHUNK], |chunk, out| {
                let slopes = slopes[chunk].as_deref().unwrap_or_default();
                for ((out, by), slope) in out.iter_mut().zip(&gradient[chunk * CHUNK..]).zip(slopes)
                {
                    *out = by * slope;
                }
            });
            vec![of_x]
        })
    }

    /// The same from stock Burn ops.
    pub fn portable<const D: usize>(self, x: Tensor<D>) -> Tensor<D> {
        match self {
            Self::Silu => silu(x),
            // Burn's own `gelu` has the gradient of the tanh approximation, which is off by 1e-3.
            Self::Gelu => ((x.clone() * FRAC_1_SQRT_2).erf() + 1.0) * x * 0.5,
            Self::Relu => relu(x),
        }
    }
}
