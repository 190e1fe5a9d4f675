use burn::tensor::{Device, Tensor};

use crate::tensor::from_rows;
use crate::{Time, Weight, combine};

/// What a network is asked besides the state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The time of each row.
    pub time: Time,
    /// For a network of mean velocities, the end of each row's interval; by default its start.
    pub end: Option<Time>,
    /// `[rows, k + 1]`: each row's condition followed by 1, or all 0 for a row without one.
    pub condition: Option<Tensor<2>>,
    /// The part of each data row that is known, for a network that [takes it](Network::takes_known).
    pub known: Option<Known>,
}

/// Data rows of which some values are known. Both tensors have the shape of the state.
#[derive(Clone, Debug)]
pub struct Known {
    /// The known values, and 0 elsewhere.
    pub values: Tensor<2>,
    /// 1 where a value is still to be drawn, and 0 where it is known.
    pub open: Tensor<2>,
}

impl Known {
    /// `x` with the known values in their places.
    pub fn imposed_on(&self, x: Tensor<2>) -> Tensor<2> {
        x * self.open.clone() + self.values.clone()
    }

    /// From row-major `values` with `cols` columns, in which a NaN is open.
    pub fn from_rows(values: &[f32], cols: usize, device: &Device) -> Self {
        let mapped = |map: fn(f32) -> f32| {
            from_rows(values.iter().copied().map(map).collect(), cols, device)
        };
        Self {
            values: mapped(|value| if value.is_nan() { 0.0 } else { value }),
            open: mapped(|value| value.is_nan().into()),
        }
    }
}

impl Query {
    /// A query at `time`.
    pub fn at(time: impl Into<Time>) -> Self {
        Self { time: time.into(), end: None, condition: None, known: None }
    }

    /// Asks for the mean velocity up to `end`.
    pub fn until(self, end: impl Into<Time>) -> Self {
        Self { end: Some(end.into()), ..self }
    }

    /// Adds `conditions`, `[rows, k]`, for the rows in which `kept` is 1 and not 0.
    pub fn given(self, conditions: &Tensor<2>, kept: &Weight) -> Self {
        let flagged =
            Tensor::cat(vec![conditions.clone(), Weight::Scalar(1.0).column(conditions)], 1);
        Self { condition: Some(combine(&[(kept.clone(), &flagged)])), ..self }
    }

    /// The times as a `[rows, 1]` tensor that can be joined to `x`.
    pub fn time_column(&self, x: &Tensor<2>) -> Tensor<2> {
        let [times] = self.time.weights(|t| [t]);
        times.column(x)
    }
}

/// A function of state and time: a trained module, a closure or an exact field.
///
/// States are flat, `[rows, n]`; a network for images reshapes at its edges. Rows must not affect
/// each other.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// use fm_core::{Network, Query};
///
/// /// The field u(x) = -x.
/// struct Decay;
///
/// impl Network for Decay {
///     fn forward(&self, x: Tensor<2>, _: &Query) -> Tensor<2> {
///         -x
///     }
/// }
///
/// let velocity = Decay.forward(Tensor::ones([3, 2], &Device::flex()), &Query::at(0.5));
/// assert_eq!(velocity.dims(), [3, 2]);
/// ```
pub trait Network {
    /// The prediction for each row of `x`, in the shape of `x`; for [tokens](crate::MixturePath), their logits.
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2>;

    /// The prediction, and `v' J` for each `v` of `vectors`, where `J` is a row's Jacobian in `x`.
    /// Likelihoods need this. By default it comes from [`vjps_by_autodiff`].
    fn forward_with_vjps(
        &self,
        x: Tensor<2>,
        query: &Query,
        vectors: &[Tensor<2>],
    ) -> (Tensor<2>, Vec<Tensor<2>>) {
        vjps_by_autodiff(x, vectors, &|x| self.forward(x, query))
    }

    /// Whether the prediction is undefined at `t`, an end of the path. Solvers then stay clear of it.
    fn is_singular(&self, _t: f64) -> bool {
        false
    }

    /// Whether it was trained with [`Query::known`], and so draws the rest given those values.
    fn takes_known(&self) -> bool {
        false
    }

    /// The most values per row that any tensor inside holds. It sizes the chunks on a GPU.
    fn width(&self) -> usize {
        512
    }
}

impl<F: Fn(Tensor<2>, &Query) -> Tensor<2>> Network for F {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self(x, query)
    }
}

/// `function(x)`, and its vector-Jacobian products with one or more `vectors`. Burn differentiates
/// a graph only once, so each product takes a forward and a backward pass.
pub fn vjps_by_autodiff(
    x: Tensor<2>,
    vectors: &[Tensor<2>],
    function: &dyn Fn(Tensor<2>) -> Tensor<2>,
) -> (Tensor<2>, Vec<Tensor<2>>) {
    let x = x.without_autodiff();
    let mut output = None;
    let products = vectors.iter().map(|vector| {
        let leaf = x.clone().autodiff().require_grad();
        let value = function(leaf.clone());
        let depends_on_x = value.is_tracked() && value.dims() == vector.dims();
        let product = depends_on_x.then(|| leaf.grad(&(value.clone() * vector.clone()).backward()));
        output = Some(value.without_autodiff());
        product.flatten().unwrap_or_else(|| x.zeros_like())
    });
    let products = products.collect();
    (output.unwrap_or_else(|| function(x)), products)
}
