use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::{Key, Network, Query, Result};

use crate::layers::Linear;
use crate::{Shape, stack};

/// The textbook network: `[x, t]` through affine layers with SiLU between them.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// use fm_core::{Network, Query};
///
/// let device = Device::flex();
/// let network = fm_nn::Mlp::new(3, &[32, 32], 0, &device)?;
/// assert_eq!(network.forward(Tensor::zeros([5, 3], &device), &Query::at(0.0)).dims(), [5, 3]);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Module, Debug)]
pub struct Mlp {
    layers: Vec<Linear>,
    #[module(skip)]
    shape: Shape,
}

impl Mlp {
    /// A network whose weights are a function of `seed` alone.
    pub fn new(
        shape: impl Into<Shape>,
        hidden: &[usize],
        seed: u64,
        device: &Device,
    ) -> Result<Self> {
        let shape = shape.into();
        let key = Key::new(seed).purpose("weights");
        Ok(Self { layers: stack::init(shape.inputs(1), hidden, shape.dim, key, device)?, shape })
    }

    fn op(&self, x: &Tensor<2>, query: &Query) -> fm_kernels::Mlp {
        stack::op(&self.layers, self.shape.context(x, query, |t| [t]), None)
    }
}

impl Network for Mlp {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.op(&x, query).forward(x)
    }

    fn forward_with_vjps(
        &self,
        x: Tensor<2>,
        query: &Query,
        vectors: &[Tensor<2>],
    ) -> (Tensor<2>, Vec<Tensor<2>>) {
        stack::vjps(&self.op(&x, query), x, vectors)
    }

    fn width(&self) -> usize {
        stack::width(&self.layers)
    }
}
