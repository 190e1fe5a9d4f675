use burn::tensor::Tensor;

use crate::Time;

/// What a network is asked besides the state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The time of each row.
    pub time: Time,
}

impl Query {
    /// A query at `time`.
    pub fn at(time: impl Into<Time>) -> Self {
        Self { time: time.into() }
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
pub trait Network {
    /// The prediction for each row of `x`, in the shape of `x`.
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2>;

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
