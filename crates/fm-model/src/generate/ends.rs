//! The ends of a column's range, which one row of the data stands for.
//!
//! Left to chance, as many samples as the data has rows miss such an end one time in three, and have it
//! twice one time in four. So it comes exactly once in every run of that many rows, at a random place.
//! This is systematic sampling of the tails: each row alone has the same distribution as before.

use std::ops::Range;

use fm_core::Key;
use fm_data::{RareEnd, Schema, Table};
use fm_sample::Sampler;
use rand::seq::index;

use super::draw::Drawn;
use super::given::Fixed;
use super::request::Request;
use crate::{Generator, Result, Sampling};

/// At most one row in so many has an end.
const MIN_ROWS_EACH: usize = 50;

pub(crate) struct Ends {
    /// The rows in one run, and the place of each end in it.
    period: usize,
    places: Vec<usize>,
    sampler: Sampler,
    request: Request,
}

impl Ends {
    /// Takes the ends out of the draws of `request`, if its model covers them and nothing else is asked for.
    pub fn of(
        generator: &Generator,
        sampling: &Sampling,
        request: &mut Request,
    ) -> Result<Option<Self>> {
        let spec = &generator.spec;
        let is_free =
            request.fixed.is_none() && request.filter.is_none() && request.conditions.is_none();
        if !(spec.recipe.cover_range && spec.kind().takes_known(spec) && is_free) {
            return Ok(None);
        }
        let ends: Vec<RareEnd> = spec.codec.rare_ends(spec.rows);
        if ends.is_empty() || ends.len() * MIN_ROWS_EACH > spec.rows {
            return Ok(None);
        }
        let dim = spec.codec.schema().dim();
        let key = Key::new(sampling.seed).purpose("ends");
        let places = index::sample(&mut key.rng(), spec.rows, ends.len()).into_vec();
        let row = |end: &RareEnd| {
            (0..dim)
                .map(|column| if column == end.column { end.value } else { f64::NAN })
                .collect::<Vec<_>>()
        };
        let cells = Table::new(Schema::unnamed(dim), ends.iter().flat_map(row).collect())?;
        let fixed =
            Fixed::listed(cells, (0..dim).collect(), key).recurring(spec.rows, places.clone());
        let own = Request { fixed: Some(fixed), critic: None, ..request.clone() };
        request.ends = ends.into();
        Ok(Some(Self {
            period: spec.rows,
            places,
            sampler: sampling.sampler_given(spec, true)?,
            request: Request { is_lenient: true, ..own },
        }))
    }

    /// Puts the ends that belong among these `rows` in their places.
    pub fn place(
        &self,
        generator: &Generator,
        rows: Range<usize>,
        drawn: &mut Drawn,
    ) -> Result<()> {
        let codec = &generator.spec.codec;
        let dim = codec.schema().dim();
        let runs =
            (rows.start / self.period..rows.end.div_ceil(self.period)).map(|run| run * self.period);
        let own: Vec<usize> = runs
            .flat_map(|first| self.places.iter().map(move |place| first + place))
            .filter(|row| rows.contains(row))
            .collect();
        if own.is_empty() {
            return Ok(());
        }
        let ends = generator.draw(&self.sampler, &self.request, own.iter().copied())?;
        drawn.statistics.draws += ends.statistics.draws * own.len() as f64 / rows.len() as f64;
        for (row, values) in own.into_iter().zip(ends.values.chunks_exact(dim)) {
            if !codec.rules().iter().any(|rule| rule.is_broken_by(values)) {
                drawn.values[(row - rows.start) * dim..][..dim].copy_from_slice(values);
            }
        }
        Ok(())
    }
}
