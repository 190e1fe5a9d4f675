//! A request for samples, and its integration a chunk at a time.

use std::sync::Arc;

use fm_core::tensor::{from_rows, to_vec};
use fm_core::{Key, Known, Rows, ensure};
use fm_data::{Filter, Purpose, RareEnd};
use fm_sample::{Sampler, Solution, chunk_rows, chunks};
use rand::RngExt;

use super::given::Fixed;
use super::guess::{self, Guesses};
use super::source::{Draw, RowSource};
use crate::critic::Critic;
use crate::refine::Refiner;
use crate::{Generator, Given, Result, Sampling, Start};

/// The starts and conditions of some samples.
#[derive(Clone)]
pub(crate) struct Request {
    pub count: usize,
    pub starts: RowSource,
    pub conditions: Option<RowSource>,
    pub fixed: Option<Fixed>,
    pub guesses: Option<Guesses>,
    /// Where a row starts that must be drawn again, if `starts` are listed.
    pub restarts: Option<RowSource>,
    pub filter: Option<Filter>,
    /// What turns some draws down, and the key of its luck.
    pub critic: Option<(Arc<Critic>, Key)>,
    /// What moves each draw towards a posterior, and the key of its steps.
    pub refiner: Option<(Arc<Refiner>, Key)>,
    /// Whether the user chose the `starts`, so that one is given up only if its row cannot be mended.
    pub keeps_starts: bool,
    /// The ends of columns that these draws leave to others.
    pub ends: Arc<[RareEnd]>,
    /// Whether a row that cannot be made to obey the rules is returned as it is, and is no error.
    pub is_lenient: bool,
    /// Whether the sampler adds noise of its own.
    pub is_stochastic: bool,
}

impl Request {
    /// For rows that start at `starts`, and are given nothing but their `conditions`.
    pub fn plain(count: usize, starts: RowSource, conditions: Option<RowSource>) -> Self {
        Self {
            count,
            starts,
            conditions,
            fixed: None,
            guesses: None,
            restarts: None,
            filter: None,
            critic: None,
            refiner: None,
            keeps_starts: false,
            ends: Arc::default(),
            is_lenient: false,
            is_stochastic: false,
        }
    }

    pub fn purpose(&self) -> Purpose {
        self.fixed.as_ref().map_or(Purpose::Given, |fixed| fixed.purpose)
    }

    /// `draws` are all first attempts, or none is.
    pub fn starts_of(&self, draws: &[Draw]) -> Result<Vec<f32>> {
        self.restarts
            .as_ref()
            .filter(|_| draws[0].attempt > 0)
            .unwrap_or(&self.starts)
            .values(draws)
    }
}

/// One chunk of a [`Request`], integrated.
pub(crate) struct Chunk {
    pub starts: Vec<f32>,
    /// The ends, each followed by its condition.
    pub codes: Vec<f32>,
    /// The cells that were given, in rows that are NaN elsewhere.
    pub fixed: Option<Vec<f64>>,
    pub solution: Solution<2>,
}

impl Generator {
    pub(crate) fn request(&self, start: Start<'_>, given: &Given, seed: u64) -> Result<Request> {
        self.request_with(start, Fixed::of(given, &self.spec, start.count(), seed)?, seed)
    }

    pub(crate) fn request_with(
        &self,
        start: Start<'_>,
        fixed: Option<Fixed>,
        seed: u64,
    ) -> Result<Request> {
        let key = Key::new(seed);
        let dim = self.spec.codec.dim();
        let listed = |points| match Rows::new(points, dim) {
            Err(fm_core::Error::NonFinite { row }) => Err(fm_core::Error::Invalid(format!(
                "starting point {} has a value that is missing or too large",
                row + 1
            ))),
            rows => rows.map(RowSource::Listed),
        };
        let drawn = RowSource::Drawn(self.stored.source(&self.spec)?, key.purpose("source"));
        let restarts = matches!(start, Start::Points(_)).then(|| drawn.clone());
        let starts = match (start, &self.spec.source) {
            (Start::Random(_), _) => drawn,
            (Start::Points(table), Some(codec)) => {
                listed(codec.encode(table.aligned_to(codec.schema())?.rows())?)?
            }
            (Start::Points(table), None) => {
                ensure!(
                    !self.spec.kind().is_discrete(),
                    "lines start from masks or from random tokens; `fill()` completes given ones"
                );
                let found = table.schema().dim();
                ensure!(
                    found == dim,
                    "a starting point has {found} values, but the model's source has {dim}"
                );
                listed(table.values().iter().map(|&value| value as f32).collect())?
            }
        };
        let conditions = self.conditions(fixed.as_ref(), key.purpose("conditions"))?;
        let guesses = match &fixed {
            Some(fixed) => self.guesses(fixed, start.count(), key.purpose("guesses"))?,
            None => None,
        };
        Ok(Request {
            guesses,
            fixed,
            keeps_starts: restarts.is_some(),
            restarts,
            ..Request::plain(start.count(), starts, conditions)
        })
    }

    pub(crate) fn refiner(&self, seed: u64) -> Option<(Arc<Refiner>, Key)> {
        self.refiner.clone().map(|refiner| (refiner, Key::new(seed).purpose("refine")))
    }

    /// For `count` rows with these `fixed` cells; `None` if the network needs no guess.
    fn guesses(&self, fixed: &Fixed, count: usize, key: Key) -> Result<Option<Guesses>> {
        let spec = &self.spec;
        let (_, known) = fixed.rows(&spec.codec, &Draw::all(0..count.min(guess::MEASURED_ROWS)));
        let Some(known) = known.filter(|_| !spec.kind().takes_known(spec)) else { return Ok(None) };
        let size = self.affordable_rows(guess::WORK).clamp(guess::MIN_SAMPLES, guess::MAX_SAMPLES);
        let (samples, _) =
            self.codes(&Sampling::default().sampler(spec)?, size, key.rng().random())?;
        Ok(Some(Guesses::new(samples, &known, spec.codec.dim(), &spec.recipe.path(), key)))
    }

    /// Integrates `request`, a chunk at a time.
    pub(crate) fn integrate(
        &self,
        sampler: Sampler,
        request: Request,
    ) -> impl Iterator<Item = Result<Chunk>> {
        chunks(request.count, self.chunk_rows()).map(move |rows| {
            let draws = Draw::all(rows);
            self.integrate_draws(&sampler, &request, &draws, request.starts_of(&draws)?)
        })
    }

    pub(crate) fn chunk_rows(&self) -> usize {
        chunk_rows(self.spec.codec.dim(), &self.net, &self.device)
    }

    pub(crate) fn integrate_draws(
        &self,
        sampler: &Sampler,
        request: &Request,
        draws: &[Draw],
        mut starts: Vec<f32>,
    ) -> Result<Chunk> {
        let codec = &self.spec.codec;
        let device = &self.device;
        let dim = codec.dim();
        let given_width = codec.conditioning().width();
        // A row keeps its conditions when it is drawn again, unless a filter may be asking for others.
        let kept = |draw: &Draw| {
            if request.filter.is_some() { *draw } else { Draw { attempt: 0, ..*draw } }
        };
        let given = request
            .conditions
            .as_ref()
            .map(|all| all.values(&draws.iter().map(kept).collect::<Vec<_>>()))
            .transpose()?;
        let fixed = request.fixed.as_ref().map(|fixed| fixed.rows(codec, draws));
        let first = match draws[0] {
            Draw { row, attempt: 0 } => row,
            again => again.key(Key::new(0)).rng().random::<u32>() as usize,
        };
        let mut sampler = sampler.clone().first_row(first);
        if let Some(given) = &given {
            sampler = sampler.given(from_rows(given.clone(), given_width, device));
        }
        if let Some((_, Some(known))) = &fixed {
            sampler = sampler.known(Known::from_rows(known, dim, device));
            if let Some(guesses) = &request.guesses {
                guesses.advance(
                    &mut starts,
                    first,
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
        Ok(Chunk { starts, codes, fixed: fixed.map(|(values, _)| values), solution })
    }
}
