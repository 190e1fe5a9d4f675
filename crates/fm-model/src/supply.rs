//! Where each sample starts, and what it is given.

use std::ops::Range;
use std::sync::Arc;

use fm_core::tensor::{from_rows, to_vec};
use fm_core::{Distribution, Key, Known, Rows, ensure};
use fm_data::Table;
use fm_sample::{Sampler, Solution, chunk_rows, chunks};

use crate::given::Fixed;
use crate::guess::Guesses;
use crate::split::Records;
use crate::{Generator, Given, Result, Spec};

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
pub(crate) struct Memory {
    pub conditions: Option<Rows>,
    pub source: Option<Rows>,
}

impl Memory {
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
        self.source.as_ref().map_or_else(|| spec.noise(), |rows| Ok(Arc::new(rows.clone())))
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
    pub fixed: Option<Fixed>,
    pub guesses: Option<Guesses>,
}

/// One chunk of an [`Order`], integrated.
pub(crate) struct Carried {
    pub starts: Vec<f32>,
    /// The ends, each followed by its condition.
    pub codes: Vec<f32>,
    /// The cells that were given, in rows that are NaN elsewhere.
    pub fixed: Option<Vec<f64>>,
    pub solution: Solution<2>,
}

impl Generator {
    pub(crate) fn order(&self, start: Start<'_>, given: &Given, seed: u64) -> Result<Order> {
        self.order_with(start, Fixed::of(given, &self.spec, start.count(), seed)?, seed)
    }

    pub(crate) fn order_with(
        &self,
        start: Start<'_>,
        fixed: Option<Fixed>,
        seed: u64,
    ) -> Result<Order> {
        let (key, dim) = (Key::new(seed), self.spec.codec.dim());
        let listed = |points| match Rows::new(points, dim) {
            Err(fm_core::Error::NonFinite { row }) => Err(fm_core::Error::Invalid(format!(
                "starting point {} has a gap, or a value that is too large",
                row + 1
            ))),
            rows => rows.map(Supply::Listed),
        };
        let starts = match (start, &self.spec.source) {
            (Start::Random(_), _) => {
                Supply::Drawn(self.memory.source(&self.spec)?, key.purpose("source"))
            }
            (Start::Points(table), Some(codec)) => {
                listed(codec.encode(table.aligned_to(codec.schema())?.rows())?)?
            }
            (Start::Points(table), None) => {
                ensure!(
                    !self.spec.has_tokens(),
                    "lines start from masks or from random tokens; `fm fill` completes given ones"
                );
                let found = table.schema().dim();
                ensure!(
                    found == dim,
                    "a starting point has {found} values, but the model's source has {dim}"
                );
                listed(table.values().iter().map(|&value| value as f32).collect())?
            }
        };
        let conditions = self.memory.conditions.as_ref().map(|kept| match &fixed {
            Some(fixed) => fixed.conditions(&self.spec.codec, kept, key.purpose("conditions")),
            None => Ok(Supply::Drawn(Arc::new(kept.clone()), key.purpose("conditions"))),
        });
        let guesses = fixed
            .as_ref()
            .map(|fixed| Guesses::new(self, fixed, start.count(), key.purpose("guesses")));
        Ok(Order {
            count: start.count(),
            guesses: guesses.transpose()?.flatten(),
            starts,
            conditions: conditions.transpose()?,
            fixed,
        })
    }

    /// Integrates `order`, a chunk at a time.
    pub(crate) fn carry(
        &self,
        sampler: Sampler,
        order: Order,
    ) -> impl Iterator<Item = Result<Carried>> {
        chunks(order.count, self.chunk_rows())
            .map(move |rows| self.carry_chunk(&sampler, &order, rows))
    }

    pub(crate) fn chunk_rows(&self) -> usize {
        chunk_rows(self.spec.codec.dim(), &self.net, &self.device)
    }

    pub(crate) fn carry_chunk(
        &self,
        sampler: &Sampler,
        order: &Order,
        rows: Range<usize>,
    ) -> Result<Carried> {
        let (codec, device) = (&self.spec.codec, &self.device);
        let (dim, given_width) = (codec.dim(), codec.conditioning().width());
        let (mut starts, given) = (
            order.starts.values(rows.clone()),
            order.conditions.as_ref().map(|all| all.values(rows.clone())),
        );
        let fixed = order.fixed.as_ref().map(|fixed| fixed.rows(codec, rows.clone()));
        let mut sampler = sampler.clone().first_row(rows.start);
        if let Some(given) = &given {
            sampler = sampler.given(from_rows(given.clone(), given_width, device));
        }
        if let Some((_, Some(known))) = &fixed {
            sampler = sampler.known(Known::from_rows(known, dim, device));
            if let Some(guesses) = &order.guesses {
                guesses.advance(
                    &mut starts,
                    rows.start,
                    known,
                    given.as_deref().unwrap_or_default(),
                    dim,
                );
                sampler = sampler.span(guesses.time, 1.0);
            }
        }
        let solution = sampler.sample(&self.net, from_rows(starts.clone(), dim, device))?;
        let mut codes = to_vec(solution.end.clone())?;
        if let Some(given) = given {
            codes = codes
                .chunks_exact(dim)
                .zip(given.chunks_exact(given_width))
                .flat_map(|(end, given)| end.iter().chain(given))
                .copied()
                .collect();
        }
        Ok(Carried { starts, codes, fixed: fixed.map(|(values, _)| values), solution })
    }
}

impl Carried {
    /// The rows in the data's units. What was given comes back as it was, not rounded through its code.
    pub fn values(&mut self, spec: &Spec) -> Vec<f64> {
        let Some(mut values) = self.fixed.take() else { return spec.codec.decode(&self.codes) };
        spec.codec.complete(&self.codes, &mut values);
        values
    }
}
