use std::ops::Range;
use std::sync::{Arc, OnceLock};

use burn::tensor::{Device, Int, Tensor, TensorData};
use fm_kernels::parallel;
use rand::RngExt;

use crate::tensor::{flatten, from_rows, to_vec};
use crate::{Error, Key, Result, Rng, Share, ensure};

/// Something to draw flat rows from, on the host: a source or a data set.
pub trait Distribution: Send + Sync {
    /// The values in one row.
    fn dim(&self) -> usize;

    /// Fills `rows`, a whole number of rows, with independent draws.
    fn fill(&self, rows: &mut [f32], rng: &mut Rng);

    /// `count` independent rows, row-major.
    fn draw(&self, count: usize, rng: &mut Rng) -> Vec<f32> {
        let mut rows = vec![0.0; count * self.dim()];
        self.fill(&mut rows, rng);
        rows
    }

    /// The `share` of the rows that [`Distribution::draw`] would give, taken from a copy that stays
    /// on `device`. `None`, with `rng` untouched, if it keeps none there.
    fn draw_resident(&self, _share: Share, _rng: &mut Rng, _device: &Device) -> Option<Tensor<2>> {
        None
    }

    /// The rows number `indices` of the endless sequence that `key` defines. A row does not depend
    /// on which others are asked for with it.
    fn sequence(&self, key: Key, indices: Range<usize>, device: &Device) -> Tensor<2> {
        from_rows(self.sequence_values(key, indices), self.dim(), device)
    }

    /// The same rows on the host, row-major.
    fn sequence_values(&self, key: Key, indices: Range<usize>) -> Vec<f32> {
        let mut rows = vec![0.0; indices.len() * self.dim()];
        // A draw costs about as much as 64 multiply-adds.
        parallel::for_rows(&mut rows, self.dim(), 64 * self.dim(), |index, row| {
            self.fill(row, &mut key.index((indices.start + index) as u64).rng());
        });
        rows
    }
}

impl<D: Distribution + ?Sized> Distribution for Arc<D> {
    fn dim(&self) -> usize {
        (**self).dim()
    }

    fn fill(&self, rows: &mut [f32], rng: &mut Rng) {
        (**self).fill(rows, rng);
    }

    fn draw_resident(&self, share: Share, rng: &mut Rng, device: &Device) -> Option<Tensor<2>> {
        (**self).draw_resident(share, rng, device)
    }
}

/// `N(0, I)` in this many dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StandardNormal(pub usize);

impl StandardNormal {
    /// The log-density of each row of `x`.
    pub fn log_density(x: Tensor<2>) -> Tensor<1> {
        let [rows, dim] = x.dims();
        (x.square().sum_dim(1).reshape([rows]) + dim as f64 * std::f64::consts::TAU.ln()) * -0.5
    }
}

impl Distribution for StandardNormal {
    fn dim(&self) -> usize {
        self.0
    }

    fn fill(&self, rows: &mut [f32], rng: &mut Rng) {
        // Each block has a stream of its own, so that the threads can share a large draw.
        const BLOCK: usize = 8192;
        if rows.len() <= 2 * BLOCK {
            return rows.fill_with(|| rng.sample(rand_distr::StandardNormal));
        }
        let key = Key::new(rng.random());
        parallel::map(parallel::threads(), rows.chunks_mut(BLOCK).zip(0..), |(block, index)| {
            self.fill(block, &mut key.index(index).rng())
        });
    }
}

/// A finite data set, drawn from uniformly and with replacement. Clones share the rows.
///
/// ```
/// use fm_core::{Distribution, Key, Rows};
///
/// let rows = Rows::new(vec![0.0, 0.0, 1.0, 1.0], 2)?;
/// assert_eq!(rows.row(1), [1.0, 1.0]);
/// // As a distribution, it draws its rows at random.
/// assert_eq!(rows.draw(5, &mut Key::new(0).rng()).len(), 10);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rows {
    values: Arc<Vec<f32>>,
    dim: usize,
    /// A copy on the first GPU that was drawn for.
    resident: Arc<OnceLock<Tensor<2>>>,
}

impl PartialEq for Rows {
    fn eq(&self, other: &Self) -> bool {
        (self.dim, &self.values) == (other.dim, &other.values)
    }
}

impl Rows {
    /// The data set of row-major `values` with `dim` columns.
    ///
    /// # Errors
    /// If there is no whole, positive number of rows. [`Error::NonFinite`] names the first row that
    /// holds a NaN or an infinity.
    pub fn new(values: Vec<f32>, dim: usize) -> Result<Self> {
        let count = values.len();
        ensure!(
            count > 0 && count.is_multiple_of(dim),
            "{count} values do not make one or more rows of {dim}"
        );
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(Error::NonFinite { row: index / dim }),
            None => Ok(Self::unchecked(values, dim)),
        }
    }

    fn unchecked(values: Vec<f32>, dim: usize) -> Self {
        Self { values: Arc::new(values), dim, resident: Arc::default() }
    }

    /// The data set whose items lie along the first axis of `items`.
    pub fn from_tensor<const D: usize>(items: Tensor<D>) -> Result<Self> {
        let flat = flatten(items);
        let [_, dim] = flat.dims();
        Self::new(to_vec(flat)?, dim)
    }

    /// The number of rows, which is never 0.
    pub fn count(&self) -> usize {
        self.values.len() / self.dim
    }

    /// All values, row-major.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The first `count` rows, or all if there are fewer; at least one.
    pub fn head(&self, count: usize) -> Self {
        Self::unchecked(self.values[..count.clamp(1, self.count()) * self.dim].into(), self.dim)
    }

    /// Up to `count` rows, and at least one, in random order and without replacement.
    pub fn shuffled(&self, count: usize, rng: &mut Rng) -> Self {
        let indices = rand::seq::index::sample(rng, self.count(), count.clamp(1, self.count()));
        Self::unchecked(
            indices.iter().flat_map(|index| self.row(index)).copied().collect(),
            self.dim,
        )
    }

    /// The rows as a tensor.
    pub fn to_tensor(&self, device: &Device) -> Tensor<2> {
        from_rows(self.values.to_vec(), self.dim, device)
    }

    /// Row number `index`.
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.dim..][..self.dim]
    }

    fn draw_indices(&self, count: usize, rng: &mut Rng) -> Vec<u64> {
        let rows = self.count() as u64;
        (0..count).map(|_| rng.random_range(0..rows)).collect()
    }
}

impl Distribution for Rows {
    fn dim(&self) -> usize {
        self.dim
    }

    fn fill(&self, rows: &mut [f32], rng: &mut Rng) {
        // Indices first, so that the cache misses of the copies overlap.
        let indices = self.draw_indices(rows.len() / self.dim, rng);
        for (row, index) in rows.chunks_exact_mut(self.dim).zip(indices) {
            row.copy_from_slice(self.row(index as usize));
        }
    }

    fn draw_resident(&self, share: Share, rng: &mut Rng, device: &Device) -> Option<Tensor<2>> {
        if fm_kernels::is_cpu(device) || self.values.len() > fm_kernels::buffer_values(device) {
            return None;
        }
        let all = self.resident.get_or_init(|| self.to_tensor(device));
        (all.device() == *device).then(|| {
            let indices = share.keep(self.draw_indices(share.total(), rng));
            let indices: Vec<i32> = indices.into_iter().map(|index| index as i32).collect();
            let indices = TensorData::new(indices, [share.range().len()]);
            all.clone().select(0, Tensor::<1, Int>::from_data(indices, device))
        })
    }
}
