use burn::module::Module;
use burn::tensor::Tensor;
use fm_core::{Network, Query};
use fm_kernels::within_one_turn;

use crate::FourierMlp;

/// A network for angles, which has no seam. The inner one sees their cosines and then their sines, and
/// moves each point of those circles; what it does along the circle is the angle's velocity.
#[derive(Module, Debug)]
pub struct Periodic {
    inner: FourierMlp,
}

impl Periodic {
    /// `inner` takes twice as many values as there are angles.
    pub fn new(inner: FourierMlp) -> Self {
        Self { inner }
    }
}

impl Network for Periodic {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let angles = x.dims()[1];
        let x = within_one_turn(x);
        let cos = x.clone().cos();
        let sin = x.sin();
        let moves = self.inner.forward(Tensor::cat(vec![cos.clone(), sin.clone()], 1), query);
        moves.clone().narrow(1, angles, angles) * cos - moves.narrow(1, 0, angles) * sin
    }

    fn width(&self) -> usize {
        self.inner.width()
    }
}
