//! Where each sample starts, and what it is given.

use std::ops::Range;
use std::sync::Arc;

use fm_core::tensor::{columns_of, from_rows, to_vec};
use fm_core::{Distribution, Key, Rows, StandardNormal, ensure};
use fm_data::Table;
use fm_sample::{Sampler, Solution, chunks};

use crate::{Generator, Result, Spec};

/// The most rows, and values, of conditions or of a source that a run keeps.
const MAX_KEPT_ROWS: usize = 100_000;
const MAX_KEPT_VALUES: usize = 4_000_000;
/// Conditions that are left open come from at least this many training rows.
const NEAREST_ROWS: usize = 20;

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

/// The conditions of the samples.
#[derive(Clone, Debug, Default)]
pub enum Given {
    /// As often as in the training data.
    #[default]
    Training,
    /// These columns have these values. Any others follow the training rows that are nearest in them.
    Values(Vec<(String, String)>),
    /// One row per sample, with the columns of [`fm_data::Schema::of_conditions`].
    Rows(Table),
}

/// The rows that a generator keeps so that it can sample without being told more.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    pub conditions: Option<Rows>,
    pub source: Option<Rows>,
}

impl Memory {
    pub fn new(spec: &Spec, train: &Rows, source: Option<&Rows>) -> Result<Self> {
        let (dim, width, mut rng) =
            (spec.codec.dim(), spec.codec.width(), Key::new(0).purpose("memory").rng());
        let mut some = |rows: &Rows| {
            rows.shuffled((MAX_KEPT_VALUES / rows.dim()).min(MAX_KEPT_ROWS), &mut rng)
        };
        let conditions = (width > dim)
            .then(|| Rows::new(columns_of(train.values(), width, dim..width), width - dim))
            .transpose()?;
        Ok(Self { conditions: conditions.as_ref().map(&mut some), source: source.map(&mut some) })
    }

    /// The law of the starting points, as codes.
    pub fn source(&self, spec: &Spec) -> Arc<dyn Distribution> {
        match &self.source {
            Some(rows) => Arc::new(rows.clone()),
            None => Arc::new(StandardNormal(spec.codec.dim())),
        }
    }
}

/// One row of codes per sample.
#[derive(Clone)]
pub(crate) enum Supply {
    Drawn(Arc<dyn Distribution>, Key),
    Listed(Rows),
}

impl Supply {
    fn values(&self, rows: Range<usize>) -> Vec<f32> {
        match self {
            Self::Drawn(from, key) => from.sequence_values(*key, rows),
            Self::Listed(all) => all.values()[rows.start * all.dim()..rows.end * all.dim()].into(),
        }
    }
}

/// The starts and conditions of some samples.
#[derive(Clone)]
pub(crate) struct Order {
    pub count: usize,
    pub starts: Supply,
    pub conditions: Option<Supply>,
}

/// One chunk of an [`Order`], integrated.
pub(crate) struct Carried {
    pub rows: Range<usize>,
    pub starts: Vec<f32>,
    /// The ends, each followed by its condition.
    pub codes: Vec<f32>,
    pub solution: Solution<2>,
}

impl Generator {
    pub(crate) fn order(&self, start: Start<'_>, given: &Given, seed: u64) -> Result<Order> {
        let (key, dim) = (Key::new(seed), self.spec.codec.dim());
        let starts = match (start, &self.spec.source) {
            (Start::Random(_), _) => {
                Supply::Drawn(self.memory.source(&self.spec), key.purpose("source"))
            }
            (Start::Points(table), Some(codec)) => {
                Supply::Listed(Rows::new(codec.encode(table.rows())?, dim)?)
            }
            (Start::Points(table), None) => {
                let found = table.schema().dim();
                ensure!(
                    found == dim,
                    "a starting point has {found} values, but the model's source has {dim}"
                );
                Supply::Listed(Rows::new(
                    table.values().iter().map(|&value| value as f32).collect(),
                    dim,
                )?)
            }
        };
        let drawn = |rows: Rows| Some(Supply::Drawn(Arc::new(rows), key.purpose("conditions")));
        let conditions = match (&self.memory.conditions, given) {
            (kept, Given::Training) => kept.clone().and_then(drawn),
            (None, _) => {
                return Err(fm_core::Error::Invalid(
                    "the model has no conditions; train it with --condition or --labels".into(),
                )
                .into());
            }
            (Some(kept), Given::Values(values)) => drawn(self.nearest_conditions(kept, values)?),
            (Some(kept), Given::Rows(table)) => {
                ensure!(
                    table.count() == start.count(),
                    "there are {} rows of conditions for {} samples",
                    table.count(),
                    start.count()
                );
                Some(Supply::Listed(self.listed_conditions(kept.dim(), table)?))
            }
        };
        Ok(Order { count: start.count(), starts, conditions })
    }

    fn listed_conditions(&self, width: usize, table: &Table) -> Result<Rows> {
        let (codec, mut codes) = (&self.spec.codec, vec![0.0; table.count() * width]);
        let positions = &codec.schema().conditions;
        fm_core::Error::check_shape(
            "a row of conditions",
            &[positions.len()],
            &[table.schema().dim()],
        )?;
        for (code, row) in codes.chunks_exact_mut(width).zip(table.rows()) {
            for (&position, &value) in positions.iter().zip(row) {
                let (place, part) = codec.encode_condition(position, value)?;
                code[place].copy_from_slice(&part);
            }
        }
        Ok(Rows::new(codes, width)?)
    }

    /// The `kept` rows that are nearest to `values`, with those values put in.
    fn nearest_conditions(&self, kept: &Rows, values: &[(String, String)]) -> Result<Rows> {
        let codec = &self.spec.codec;
        let (mut codes, mut distances) = (kept.values().to_vec(), vec![0.0f32; kept.count()]);
        for (position, value) in codec.schema().parse_conditions(values)? {
            let (place, part) = codec.encode_condition(position, value)?;
            for (row, distance) in codes.chunks_exact_mut(kept.dim()).zip(&mut distances) {
                *distance += row[place.clone()]
                    .iter()
                    .zip(&part)
                    .map(|(a, b)| (a - b) * (a - b))
                    .sum::<f32>();
                row[place.clone()].copy_from_slice(&part);
            }
        }
        let mut sorted = distances.clone();
        sorted.sort_unstable_by(f32::total_cmp);
        // Rows that match exactly are enough, however few.
        let reach = if sorted[0] == 0.0 { 0.0 } else { sorted[NEAREST_ROWS.min(sorted.len()) - 1] };
        let near = codes
            .chunks_exact(kept.dim())
            .zip(distances)
            .filter(|(_, distance)| *distance <= reach);
        Ok(Rows::new(near.flat_map(|(row, _)| row).copied().collect(), kept.dim())?)
    }

    /// Integrates `order`, a chunk at a time.
    pub(crate) fn carry(
        &self,
        sampler: Sampler,
        order: Order,
    ) -> impl Iterator<Item = Result<Carried>> {
        let (dim, given_width) = (self.spec.codec.dim(), self.spec.codec.conditioning().width());
        chunks(order.count, dim, &self.net, &self.device).map(move |rows| {
            let (starts, given) = (
                order.starts.values(rows.clone()),
                order.conditions.as_ref().map(|all| all.values(rows.clone())),
            );
            let sampler = given.iter().fold(sampler.clone(), |sampler, given| {
                sampler.given(from_rows(given.clone(), given_width, &self.device))
            });
            let solution = sampler
                .first_row(rows.start)
                .sample(&self.net, from_rows(starts.clone(), dim, &self.device))?;
            let mut codes = to_vec(solution.end.clone())?;
            if let Some(given) = given {
                codes = codes
                    .chunks_exact(dim)
                    .zip(given.chunks_exact(given_width))
                    .flat_map(|(end, given)| end.iter().chain(given))
                    .copied()
                    .collect();
            }
            Ok(Carried { rows, starts, codes, solution })
        })
    }
}
