//! Where samples start, and where their conditions come from.

use std::ops::Range;
use std::sync::Arc;

use fm_core::{Distribution, Key, Rows};
use fm_data::Table;
use fm_kernels::parallel;

use crate::train::split::Records;
use crate::{Result, Spec};

/// The most rows, and values, of conditions or of a source that a run keeps.
const MAX_KEPT_ROWS: usize = 100_000;
const MAX_KEPT_VALUES: usize = 4_000_000;

/// Where samples start.
#[derive(Clone, Copy, Debug)]
pub enum Start<'a> {
    /// At this many random points of the source.
    Random(usize),
    /// At these points, one sample each: in the units of the source data, else standard normal.
    Points(&'a Table),
}

impl Start<'_> {
    /// The number of samples.
    pub fn count(self) -> usize {
        match self {
            Self::Random(count) => count,
            Self::Points(table) => table.count(),
        }
    }
}

/// The rows that a generator keeps so that it can sample without being told more.
#[derive(Clone, Debug, Default)]
pub(crate) struct StoredRows {
    pub conditions: Option<Rows>,
    pub source: Option<Rows>,
}

impl StoredRows {
    pub fn new(spec: &Spec, train: &Records, source: Option<&Rows>) -> Result<Self> {
        let mut rng = Key::new(0).purpose("memory").rng();
        let most = |dim: usize| (MAX_KEPT_VALUES / dim).min(MAX_KEPT_ROWS);
        let width = spec.codec.conditioning().width();
        let conditions =
            (width > 0).then(|| train.shuffled(most(width), &mut rng).condition_codes(spec));
        Ok(Self {
            conditions: conditions.transpose()?,
            source: source.map(|rows| rows.shuffled(most(rows.dim()), &mut rng)),
        })
    }

    /// The law of the starting points, as codes.
    pub fn source(&self, spec: &Spec) -> Result<Arc<dyn Distribution>> {
        self.source
            .as_ref()
            .map_or_else(|| spec.kind().noise(spec), |rows| Ok(Arc::new(rows.clone())))
    }
}

/// One row of codes per sample.
#[derive(Clone)]
pub(crate) enum RowSource {
    Drawn(Arc<dyn Distribution>, Key),
    Listed(Rows),
}

/// One attempt at a sample.
#[derive(Clone, Copy)]
pub(crate) struct Draw {
    pub row: usize,
    pub attempt: usize,
}

impl Draw {
    /// The first attempts at these `rows`.
    pub fn all(rows: Range<usize>) -> Vec<Self> {
        rows.map(|row| Self { row, attempt: 0 }).collect()
    }

    /// Its own branch of `key`.
    pub fn key(self, key: Key) -> Key {
        let key = key.index(self.row as u64);
        if self.attempt == 0 { key } else { key.index(self.attempt as u64) }
    }
}

impl RowSource {
    pub fn values(&self, draws: &[Draw]) -> Vec<f32> {
        match self {
            Self::Drawn(from, key) => {
                let dim = from.dim();
                let mut values = vec![0.0; draws.len() * dim];
                parallel::for_rows(&mut values, dim, 64 * dim, |index, row| {
                    from.fill(row, &mut draws[index].key(*key).rng())
                });
                values
            }
            Self::Listed(all) => draws.iter().flat_map(|draw| all.row(draw.row)).copied().collect(),
        }
    }
}
