//! Joint distributions of source and data.

mod ahead;
mod fixed;
mod independent;
mod matched;
mod semidiscrete;

use burn::tensor::{Device, Tensor};

pub use fixed::FixedPairs;
pub use independent::Independent;
pub use matched::{Matched, Matching};
pub use semidiscrete::Semidiscrete;

use crate::tensor::{columns_of, from_rows};
use crate::{Error, Key, Result, Rng};

/// Source rows and the data rows that they travel to, both `[rows, n]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pairs {
    /// The points at t = 0.
    pub source: Tensor<2>,
    /// The points at t = 1.
    pub data: Tensor<2>,
    /// Each data row's condition, `[rows, k]`.
    pub condition: Option<Tensor<2>>,
}

impl Pairs {
    /// Pairs row `i` of `source` with row `i` of `data`.
    pub fn new(source: Tensor<2>, data: Tensor<2>) -> Result<Self> {
        Error::check_shape("the source", &data.dims(), &source.dims())?;
        Ok(Self { source, data, condition: None })
    }

    /// Gives each data row a condition.
    pub fn given(self, condition: Tensor<2>) -> Result<Self> {
        Error::check_shape(
            "the list of conditions",
            &self.data.dims()[..1],
            &condition.dims()[..1],
        )?;
        Ok(Self { condition: Some(condition), ..self })
    }

    /// From row-major `source` rows of `dim` values, and data `rows` that may end in a condition.
    fn from_host(source: Vec<f32>, rows: Vec<f32>, dim: usize, device: &Device) -> Result<Self> {
        let width = rows.len() / (source.len() / dim);
        let source = from_rows(source, dim, device);
        if width == dim {
            return Self::new(source, from_rows(rows, dim, device));
        }
        let part = |columns: std::ops::Range<usize>| {
            from_rows(columns_of(&rows, width, columns.clone()), columns.len(), device)
        };
        Self::new(source, part(0..dim))?.given(part(dim..width))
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

impl<C: Coupling + ?Sized> Coupling for Box<C> {
    fn draw(&self, batch: Batch, device: &Device) -> Result<Pairs> {
        (**self).draw(batch, device)
    }
}

/// What follows the values of a data row: first classes, then continuous values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conditioning {
    /// Columns that rows share exactly or not at all, such as a one-hot label.
    pub classes: usize,
    /// Columns with about unit variance, in which nearness counts.
    pub values: usize,
}

impl Conditioning {
    /// All its columns.
    pub fn width(self) -> usize {
        self.classes + self.values
    }

    /// The indices of the `rows` of each class, where a row has `dim` values before its condition.
    fn groups(self, rows: &[f32], dim: usize) -> Vec<Vec<usize>> {
        let mut groups = std::collections::BTreeMap::<Vec<u32>, Vec<usize>>::new();
        for (index, row) in rows.chunks_exact(dim + self.width()).enumerate() {
            groups
                .entry(row[dim..dim + self.classes].iter().map(|value| value.to_bits()).collect())
                .or_default()
                .push(index);
        }
        groups.into_values().collect()
    }
}
