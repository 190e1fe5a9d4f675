use burn::tensor::Tensor;
use fm_kernels::Blocks;

use crate::{Network, Query};

/// The layout of a state that holds numbers first, and then categories as one-hot groups.
#[derive(Clone, Debug, PartialEq)]
pub struct Mixed {
    /// How many numbers there are. Each is about standard normal in the data.
    pub numbers: usize,
    /// For each group, the number of rows in which each of its slots is set.
    pub groups: Vec<Vec<f64>>,
    /// The value of a slot that is set; the others are 0.
    pub one_hot_scale: f64,
}

impl Mixed {
    /// The layout as the kernels take it.
    pub fn blocks(&self) -> Blocks {
        Blocks { plain: self.numbers, groups: self.groups.iter().map(Vec::len).collect() }
    }
}

/// A network that predicts the data end of a [`Mixed`] state.
pub trait MixedNetwork: Network {
    /// The mean of each number, and the logits of each group.
    fn logits(&self, x: Tensor<2>, query: &Query) -> Tensor<2>;

    /// A first guess at the probability of each slot, which takes no learning; `None` if there is none.
    /// The result has the shape of `x`, and anything in place of the numbers.
    fn chances(&self, _x: &Tensor<2>, _query: &Query) -> Option<Tensor<2>> {
        None
    }
}
