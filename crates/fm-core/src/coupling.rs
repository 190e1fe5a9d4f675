use burn::tensor::{Device, Tensor};

use crate::tensor::from_rows;
use crate::{Distribution, Error, Key, Result, Rng, StandardNormal};

/// Source rows and the data rows that they travel to, both `[rows, n]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pairs {
    /// The points at t = 0.
    pub source: Tensor<2>,
    /// The points at t = 1.
    pub data: Tensor<2>,
}

impl Pairs {
    /// Pairs row `i` of `source` with row `i` of `data`.
    pub fn new(source: Tensor<2>, data: Tensor<2>) -> Result<Self> {
        Error::check_shape("the source", &data.dims(), &source.dims())?;
        Ok(Self { source, data })
    }
}

/// Names one batch of a sequence. The same name must give the same pairs, which is what makes a
/// resumed run equal to an unbroken one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The sequence.
    pub key: Key,
    /// The position in it, such as the training step.
    pub index: u64,
    /// The number of pairs.
    pub rows: usize,
}

impl Batch {
    /// This batch's own random stream.
    pub fn rng(&self) -> Rng {
        self.key.index(self.index).rng()
    }
}

/// A joint distribution of source and data.
pub trait Coupling {
    /// The pairs of `batch`, on `device`.
    fn draw(&self, batch: Batch, device: &Device) -> Result<Pairs>;
}

/// Draws source and data with no regard to each other.
#[derive(Clone, Debug)]
pub struct Independent<S, D> {
    source: S,
    data: D,
}

impl<S: Distribution, D: Distribution> Independent<S, D> {
    /// Pairs any two distributions of one dimension.
    pub fn new(source: S, data: D) -> Result<Self> {
        Error::check_shape("a source row", &[data.dim()], &[source.dim()])?;
        Ok(Self { source, data })
    }
}

impl<D: Distribution> Independent<StandardNormal, D> {
    /// Pairs `data` with standard normal noise.
    pub fn from_noise(data: D) -> Self {
        Self { source: StandardNormal(data.dim()), data }
    }
}

impl<S: Distribution, D: Distribution> Coupling for Independent<S, D> {
    fn draw(&self, batch: Batch, device: &Device) -> Result<Pairs> {
        let mut rng = batch.rng();
        let mut draw = |from: &dyn Distribution| {
            from_rows(from.draw(batch.rows, &mut rng), from.dim(), device)
        };
        Pairs::new(draw(&self.source), draw(&self.data))
    }
}
