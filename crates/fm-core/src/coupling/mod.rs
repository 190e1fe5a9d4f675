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
use crate::{Error, Key, Result, Rng, Share};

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
    /// Which rows of the batch these are.
    pub share: Share,
    /// The network's device. The tensors are on it, unless the objective asked for them on the host.
    pub device: Device,
}

impl Pairs {
    /// Pairs row `i` of `source` with row `i` of `data`.
    pub fn new(source: Tensor<2>, data: Tensor<2>) -> Result<Self> {
        Error::check_shape("the source", &data.dims(), &source.dims())?;
        let share = Share::whole(data.dims()[0]);
        let device = data.device();
        Ok(Self { source, data, condition: None, share, device })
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

    /// From data `rows` that may end in a condition.
    fn from_joined(source: Tensor<2>, rows: Tensor<2>) -> Result<Self> {
        let [_, dim] = source.dims();
        let [_, width] = rows.dims();
        if width == dim {
            return Self::new(source, rows);
        }
        Self::new(source, rows.clone().narrow(1, 0, dim))?.given(rows.narrow(1, dim, width - dim))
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

    /// Pairs for `share` from a sequence of its own, for a coupling that is too expensive to draw whole.
    fn drawn_apart(self, coupling: &impl Coupling, share: Share, device: &Device) -> Result<Pairs> {
        let rows = share.range();
        let key =
            if rows.len() == self.rows { self.key } else { self.key.index(rows.start as u64) };
        Ok(Pairs { share, ..coupling.draw(Self { key, rows: rows.len(), ..self }, device)? })
    }
}

/// A joint distribution of source and data.
pub trait Coupling {
    /// The pairs of `batch`, on `device`.
    fn draw(&self, batch: Batch, device: &Device) -> Result<Pairs>;

    /// One `share` of them, for one of several processes. By default all are drawn first.
    fn draw_share(&self, batch: Batch, share: Share, device: &Device) -> Result<Pairs> {
        let all = self.draw(batch, device)?;
        let rows = share.range();
        if rows.len() == batch.rows {
            return Ok(all);
        }
        let own = |all: Tensor<2>| all.narrow(0, rows.start, rows.len());
        let source = own(all.source);
        let data = own(all.data);
        let condition = all.condition.map(own);
        Ok(Pairs { source, data, condition, share, device: all.device })
    }
}

impl<C: Coupling + ?Sized> Coupling for Box<C> {
    fn draw(&self, batch: Batch, device: &Device) -> Result<Pairs> {
        (**self).draw(batch, device)
    }

    fn draw_share(&self, batch: Batch, share: Share, device: &Device) -> Result<Pairs> {
        (**self).draw_share(batch, share, device)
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
