//! A whole perceptron as one op.

mod backward;
mod forward;
#[cfg(feature = "wgpu")]
mod gpu;
mod waves;
mod weights;

use std::f64::consts::TAU;

use burn::backend::DispatchTensor;
use burn::tensor::{Tensor, module::linear};

use crate::Activation;
use crate::cpu::{host::Host, op::Inputs};
use forward::Plan;

/// The fused kernel takes a number of Fourier features that is a multiple of this.
pub const WAVE_BLOCK: usize = crate::cpu::matrix::LINE;

/// Fourier features fade no further than `exp` of this, which keeps subnormal numbers out.
const MIN_LOG_ENVELOPE: f32 = -20.0;

/// One affine layer.
#[derive(Clone, Debug)]
pub struct Dense {
    /// `[inputs, outputs]`.
    pub weight: Tensor<2>,
    /// `[outputs]`.
    pub bias: Tensor<1>,
}

impl Dense {
    /// The bias plus `multiply` of `x` and the weight. Only that runs in the weight's float type, so
    /// a weight in half precision leaves the rest of a network as it is.
    pub(crate) fn in_its_precision(
        &self,
        x: Tensor<2>,
        multiply: impl FnOnce(Tensor<2>, Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let dtype = x.dtype();
        multiply(x.cast(self.weight.dtype()), self.weight.clone()).cast(dtype)
            + self.bias.clone().unsqueeze()
    }
}

/// A layer of an [`Mlp`].
#[derive(Clone, Debug)]
pub struct Layer {
    /// Its weight and bias.
    pub dense: Dense,
    /// What its output goes through.
    pub activation: Option<Activation>,
}

impl Layer {
    fn activated(&self, output: Tensor<2>) -> Tensor<2> {
        match self.activation {
            Some(activation) => activation.portable(output),
            None => output,
        }
    }
}

/// Fourier features of a blurred point.
///
/// For a frequency `f` they are the means of `sin(f.y)` and `cos(f.y)` over
/// `y ~ N(gain * x, variance * I)`: the plain features of `gain * x` times
/// `exp(-variance * |f|^2 / 2)`.
#[derive(Clone, Debug)]
pub struct Waves {
    /// `[m, waves]`, in radians per unit, for the first `m` columns of `x`.
    pub frequencies: Tensor<2>,
    /// The gain, and then one variance for all `m` columns or one for each. It has one row or all.
    pub focus: Tensor<2>,
}

/// Layers that are applied to `[sines, cosines, x, context]`.
#[derive(Clone, Debug)]
pub struct Mlp {
    /// The layers, from the input on; at least one.
    pub layers: Vec<Layer>,
    /// Further inputs, each `[rows, c]`. One with fewer rows is repeated.
    pub context: Vec<Tensor<2>>,
    /// The Fourier features of `x`, if any.
    pub waves: Option<Waves>,
}

impl Mlp {
    /// Maps `x`, `[rows, n]`, to the last layer's output.
    ///
    /// # Panics
    /// If the shapes do not fit together.
    pub fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        #[cfg(feature = "wgpu")]
        if let Some(output) = self.on_gpu(&x) {
            return output;
        }
        self.fused(&x).unwrap_or_else(|| self.portable(x))
    }

    /// The output, and `v' J` for each `v` of `vectors`, where `J` is a row's Jacobian in `x`.
    /// Nothing is tracked. `None` where there is no fused kernel, and autodiff must serve.
    pub fn forward_with_vjps(
        &self,
        x: &Tensor<2>,
        vectors: &[Tensor<2>],
    ) -> Option<(Tensor<2>, Vec<Tensor<2>>)> {
        let (inputs, plan) = self.plan(x)?;
        let shape = [plan.rows, plan.outputs()];
        assert!(
            vectors.iter().all(|vector| vector.dims() == shape),
            "a vector has the output's shape"
        );
        let (output, products) =
            plan.vjps(&vectors.iter().map(Host::of).collect::<Option<Vec<_>>>()?);
        let like = &inputs.values[0];
        Some((
            like.sibling(output, shape),
            products.into_iter().map(|values| like.sibling(values, x.dims())).collect(),
        ))
    }

    /// The same function from stock Burn ops: the specification of [`Mlp::forward`].
    pub fn portable(&self, x: Tensor<2>) -> Tensor<2> {
        self.layers.iter().fold(self.portable_input(x), |input, layer| {
            layer.activated(
                layer.dense.in_its_precision(input, |input, weight| linear(input, weight, None)),
            )
        })
    }

    fn portable_input(&self, x: Tensor<2>) -> Tensor<2> {
        let [rows, _] = x.dims();
        let mut parts = Vec::new();
        if let Some(Waves { frequencies, focus }) = &self.waves {
            let phases = x.clone().narrow(1, 0, frequencies.dims()[0]).matmul(frequencies.clone())
                * focus.clone().narrow(1, 0, 1);
            let phases = within_one_turn(phases);
            let [inputs, _] = frequencies.dims();
            let [own, cols] = focus.dims();
            let variances = focus.clone().narrow(1, 1, cols - 1).expand([own, inputs]);
            let decay = frequencies.clone().square() * -0.5;
            let envelope = variances.matmul(decay).clamp_min(MIN_LOG_ENVELOPE).exp();
            parts.extend([phases.clone().sin() * envelope.clone(), phases.cos() * envelope]);
        }
        parts.push(x);
        parts.extend(self.context.iter().map(|part| repeated(part, rows)));
        Tensor::cat(parts, 1)
    }

    fn fused(&self, x: &Tensor<2>) -> Option<Tensor<2>> {
        let (inputs, plan) = self.plan(x)?;
        let x_tracked = inputs.tracked[0];
        let layers_tracked = inputs.tracked[1..].contains(&true);
        let shape = [plan.rows, plan.outputs()];
        let (output, tape) = plan.forward(x_tracked || layers_tracked);
        Some(inputs.finish(output, shape, move |gradient| {
            plan.backward(tape, gradient, x_tracked, layers_tracked)
        }))
    }

    /// `x`, and each weight and bias.
    fn operands(&self, x: &Tensor<2>) -> Vec<DispatchTensor> {
        let of = |Layer { dense: layer, .. }: &Layer| {
            [layer.weight.clone().into_dispatch(), layer.bias.clone().into_dispatch()]
        };
        [x.clone().into_dispatch()].into_iter().chain(self.layers.iter().flat_map(of)).collect()
    }

    /// The operands followed by the constants; `None` if only the portable expression can handle them.
    fn plan(&self, x: &Tensor<2>) -> Option<(Inputs, Plan)> {
        let mut tensors = self.operands(x);
        let differentiable = tensors.len();
        let waves = self.waves.iter().flat_map(|waves| [&waves.frequencies, &waves.focus]);
        tensors.extend(self.context.iter().chain(waves).map(|t| t.clone().into_dispatch()));
        let inputs = Inputs::new(tensors)?;
        let is_odd = self.waves.as_ref().is_some_and(|w| w.frequencies.dims()[1] % WAVE_BLOCK != 0);
        let is_empty = inputs.values.iter().any(|values| values.is_empty());
        if is_odd || is_empty || inputs.tracked[differentiable..].contains(&true) {
            return None;
        }
        let plan = Plan::new(self, x.dims(), &inputs.values);
        Some((inputs, plan))
    }
}

/// On a GPU, the same `angles` between -pi and pi: only there do its sine and cosine have a bounded error.
pub fn within_one_turn<const D: usize>(angles: Tensor<D>) -> Tensor<D> {
    if crate::is_cpu(&angles.device()) {
        return angles;
    }
    let turns = (angles.clone().detach() / TAU).round();
    angles - turns * TAU
}

/// `part` as often as fills `rows` rows.
fn repeated(part: &Tensor<2>, rows: usize) -> Tensor<2> {
    let [own, cols] = part.dims();
    part.clone().reshape([1, own, cols]).expand([rows / own, own, cols]).reshape([rows, cols])
}
