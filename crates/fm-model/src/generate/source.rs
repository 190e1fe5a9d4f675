//! Where samples start, and where their conditions come from.

use std::ops::Range;
use std::sync::Arc;

use fm_core::{Distribution, Key, Rows};
use fm_data::{Table, probit};
use fm_kernels::parallel;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::conditions::DrawnConditions;
use crate::train::conditions::Conditions;
use crate::train::split::Records;
use crate::{Result, Spec};

/// The most rows, and values, of a source that a run keeps.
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

/// What a generator keeps so that it can sample without being told more.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stored {
    pub conditions: Option<Conditions>,
    pub source: Option<Rows>,
}

impl Stored {
    pub fn new(spec: &Spec, train: &Records, source: Option<&Rows>) -> Result<Self> {
        let mut rng = Key::new(0).purpose("memory").rng();
        let most = |dim: usize| (MAX_KEPT_VALUES / dim).min(MAX_KEPT_ROWS);
        Ok(Self {
            conditions: Conditions::fit(spec, train)?,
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
    /// Conditions from their own model.
    Generated(Arc<DrawnConditions>),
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
    pub fn values(&self, draws: &[Draw]) -> Result<Vec<f32>> {
        Ok(match self {
            Self::Drawn(from, key) => {
                let dim = from.dim();
                let mut values = vec![0.0; draws.len() * dim];
                parallel::for_rows(&mut values, dim, 64 * dim, |index, row| {
                    from.fill(row, &mut draws[index].key(*key).rng())
                });
                values
            }
            Self::Listed(all) => draws.iter().flat_map(|draw| all.row(draw.row)).copied().collect(),
            Self::Generated(conditions) => conditions.codes(draws)?,
        })
    }
}

/// Standard normal rows of `dim` values, in so many `groups` of `size`. In each column, a group has one value
/// from each of `size` equally likely stretches, which makes its mean and its quantiles far less noisy.
pub(crate) fn stratified(groups: usize, size: usize, dim: usize, key: Key) -> Vec<f32> {
    let mut values = vec![0.0; groups * size * dim];
    parallel::for_rows(&mut values, size * dim, 100 * size * dim, |group, values| {
        let mut rng = key.purpose("strata").index(group as u64).rng();
        let mut strata: Vec<usize> = (0..size).collect();
        for column in 0..dim {
            strata.shuffle(&mut rng);
            for (value, &stratum) in values[column..].iter_mut().step_by(dim).zip(&strata) {
                *value = probit((stratum as f64 + rng.random::<f64>()) / size as f64);
            }
        }
    });
    values
}
