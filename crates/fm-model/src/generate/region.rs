//! Samples that pass a filter which few draws pass, by importance sampling of the noise.

use std::ops::Range;

use fm_core::{Error, Key, ensure};
use fm_data::{Filter, Outcome, Table};
use fm_kernels::parallel;
use fm_sample::Sampler;
use rand::seq::SliceRandom;

use super::draw::{Drawn, MAX_FILTER_DRAWS, Merit};
use super::given::Fixed;
use super::request::Request;
use super::source::{Draw, RowSource};
use super::tilt::{Tilt, copies, effective_count};
use crate::{Generator, Given, Result, Sampling, Spec, Statistics};

/// Drawing until a row passes is exact. It serves if it takes so few draws for each row, or in all.
const PLAIN_DRAWS_EACH: f64 = 5.0;
const PLAIN_DRAWS: f64 = 30_000.0;
/// The rows that must have passed before the noise is tilted for the first, second and last time.
const STAGES: [f64; 3] = [30.0, 120.0, 400.0];
/// With fewer after [`MAX_FILTER_DRAWS`], the region is too rare to be learnt.
const MIN_HITS: usize = 5;
const FIRST_BATCH: usize = 256;
/// A later stage ends after so many draws, however few have passed.
const STAGE_DRAWS: usize = 8000;
/// After so many draws for each sample, rows may share the cells that the filter reads, so many at most.
const SHARING_DRAWS: usize = 2;
const MAX_SHARING: f64 = 30.0;
/// The share of the weight that rows may lose by being drawn too seldom, until there are so many draws each.
const MAX_LOSS: f64 = 0.02;
const PATIENT_DRAWS: usize = 20;

impl Sampling {
    /// Its filter, and itself with the values that the filter fixes among the given ones.
    pub(crate) fn filtered(&self, spec: &Spec) -> Result<(Option<Filter>, Self)> {
        let mut sampling = Self { filter: None, ..self.clone() };
        let Some(text) = &self.filter else { return Ok((None, sampling)) };
        let codec = &spec.codec;
        let schema = codec.schema();
        ensure!(
            schema.vocabulary.is_none() && schema.image.is_none(),
            "`where` needs a model of a table or an array"
        );
        ensure!(
            !self.log_density,
            "`log_density` is not known for the samples of `where`; `score()` gives the model's own"
        );
        let filter = Filter::parse(text, codec)?;
        let mut values = match &self.given {
            Given::Training => Vec::new(),
            Given::Values(values) => values.clone(),
            Given::Rows(_) => return Ok((Some(filter), sampling)),
        };
        let mut known = vec![f64::NAN; schema.dim()];
        schema.parse_given(&values)?.into_iter().for_each(|(column, value)| known[column] = value);
        for (column, value) in filter.equalities() {
            let can_be_told = spec.kind().takes_known(spec) || schema.conditions.contains(&column);
            if can_be_told && known[column].is_nan() {
                known[column] = value;
                values.push((schema.label(column), schema.cell(column, value)));
            }
        }
        if let Some(reason) = codec.obstacle(Some(&filter), &known) {
            return Err(Error::Invalid(format!("no row can meet `where`: {reason}")).into());
        }
        sampling.given = Given::Values(values);
        Ok((Some(filter), sampling))
    }
}

/// The draws that passed.
#[derive(Default)]
struct Hits {
    noise: Vec<f32>,
    values: Vec<f64>,
    weights: Vec<f64>,
    work: Statistics,
}

pub(crate) struct Region<'a> {
    generator: &'a Generator,
    sampler: Sampler,
    request: Request,
    tilt: Tilt,
    /// The sampler for the rest of a row, given the filter's cells, if the model can do that.
    completer: Option<Sampler>,
    /// What it took to fit the tilt.
    trials: Statistics,
    key: Key,
}

impl<'a> Region<'a> {
    /// `None` unless `request` has a filter that is too rare to wait for.
    pub fn find(
        generator: &'a Generator,
        sampling: &Sampling,
        sampler: &Sampler,
        request: &Request,
    ) -> Result<Option<Self>> {
        let spec = &generator.spec;
        let is_alike = request.fixed.as_ref().is_none_or(|fixed| fixed.is_shared);
        let is_normal = spec.source.is_none() && spec.kind().is_flat();
        let Some(filter) = request.filter.as_ref().filter(|_| is_alike && is_normal) else {
            return Ok(None);
        };
        let schema = spec.codec.schema();
        let read = spec.codec.sources(filter.columns());
        let has_rest = schema
            .modelled()
            .any(|column| !read.contains(&column) && spec.codec.constant(column).is_none());
        let completer =
            (has_rest && spec.kind().takes_known(spec)).then(|| sampling.sampler_given(spec, true));
        let mut region = Self {
            generator,
            sampler: sampler.clone(),
            request: request.clone(),
            tilt: Tilt::default(),
            completer: completer.transpose()?,
            trials: Statistics::default(),
            key: Key::new(sampling.seed).purpose("where"),
        };
        let mut hits = Hits::default();
        for (stage, wanted) in STAGES.into_iter().enumerate() {
            let end = hits.work.rows + if stage == 0 { MAX_FILTER_DRAWS } else { STAGE_DRAWS };
            while effective_count(&hits.weights) < wanted && hits.work.rows < end {
                let count = (hits.work.rows / 4).max(FIRST_BATCH).min(generator.chunk_rows());
                region.explore(usize::MAX, count, &mut hits)?;
            }
            ensure!(
                hits.weights.len() >= MIN_HITS,
                "only {} of {} draws met `where`, which is too few to sample from; widen it, or fix columns with `given`",
                hits.weights.len(),
                hits.work.rows
            );
            let each = hits.work.rows as f64 / hits.weights.len() as f64;
            if stage == 0
                && (each <= PLAIN_DRAWS_EACH || each * request.count as f64 <= PLAIN_DRAWS)
            {
                return Ok(None);
            }
            region.tilt =
                Tilt::fit(&hits.noise, &hits.weights, &mut region.key.index(stage as u64).rng());
            // Rows from plain noise would outweigh the many more that the tilt finds.
            if stage == 0 {
                let typical: Vec<f64> = hits
                    .noise
                    .chunks_exact(spec.codec.dim())
                    .map(|noise| region.tilt.weight(noise))
                    .collect();
                hits.weights.fill(
                    typical.len() as f64 / typical.iter().map(|weight| weight.recip()).sum::<f64>(),
                );
            }
        }
        region.trials = hits.work;
        Ok(Some(region))
    }

    /// Adds those of `count` more draws that pass. Each `stream` has noise of its own.
    fn explore(&self, stream: usize, count: usize, hits: &mut Hits) -> Result<()> {
        let codec = &self.generator.spec.codec;
        let dim = codec.dim();
        let first = hits.work.rows;
        let draws: Vec<Draw> =
            (first..first + count).map(|row| Draw { row, attempt: stream }).collect();
        let mut noise = vec![0.0; count * dim];
        parallel::for_rows(&mut noise, dim, 64 * dim, |index, row| {
            self.tilt.fill(row, &mut draws[index].key(self.key).rng())
        });
        let (drawn, merits) =
            self.generator.attempt(&self.sampler, &self.request, &draws, noise.clone())?;
        hits.work.merge(drawn.statistics);
        let rows = drawn.values.chunks_exact(codec.schema().dim()).zip(noise.chunks_exact(dim));
        for ((row, noise), Merit { outcome, chance }) in rows.zip(merits) {
            if outcome <= Outcome::Stretched
                && self.request.filter.as_ref().is_some_and(|filter| filter.takes(row))
            {
                hits.noise.extend(noise);
                hits.values.extend(row);
                hits.weights.push(self.tilt.weight(noise) * chance);
            }
        }
        Ok(())
    }

    pub fn draw(&self, rows: Range<usize>) -> Result<Drawn> {
        let count = rows.len();
        let mut hits = Hits::default();
        let dues = loop {
            self.explore(rows.start + 1, count.max(FIRST_BATCH), &mut hits)?;
            hits.noise.clear();
            let each = hits.work.rows / count.max(FIRST_BATCH);
            let may_share = self.completer.is_some() && each >= SHARING_DRAWS;
            let loss = if each >= PATIENT_DRAWS { 1.0 } else { MAX_LOSS };
            let found = dues(&hits.weights, count, 1.0, MAX_LOSS).or_else(|| {
                dues(&hits.weights, count, if may_share { MAX_SHARING } else { 1.0 }, loss)
            });
            if let Some(dues) = found {
                break dues;
            }
            ensure!(
                hits.work.rows < MAX_FILTER_DRAWS || !hits.weights.is_empty(),
                "none of {} draws met `where`",
                hits.work.rows
            );
        };
        let columns = self.generator.spec.codec.schema().dim();
        let mut rng = self.key.purpose("copies").index(rows.start as u64).rng();
        let mut chosen: Vec<&[f64]> = Vec::new();
        let mut repeated = Vec::new();
        for (row, copies) in
            hits.values.chunks_exact(columns).zip(copies(dues.into_iter(), &mut rng))
        {
            chosen.extend((copies > 0).then_some(row));
            (1..copies).for_each(|_| repeated.extend(row));
        }
        let mut work = hits.work;
        if rows.start == 0 {
            work.merge(self.trials);
        }
        let others = self.completed(repeated, rows.start)?;
        work.merge(others.statistics.of_all_draws());
        chosen.extend(others.values.chunks_exact(columns));
        chosen.shuffle(&mut rng);
        Ok(Drawn { values: chosen[..count].concat(), statistics: work.for_rows(count) })
    }

    /// New rows that agree with the row-major `values` in what is given and what the filter reads.
    fn completed(&self, values: Vec<f64>, stream: usize) -> Result<Drawn> {
        let (Some(sampler), Some(filter), false) =
            (&self.completer, &self.request.filter, values.is_empty())
        else {
            return Ok(Drawn { values, statistics: Statistics::default() });
        };
        let Generator { spec, stored, .. } = self.generator;
        let schema = spec.codec.schema();
        let given = self.request.fixed.iter().flat_map(|fixed| &fixed.positions);
        let mut kept: Vec<usize> = given
            .chain(&schema.conditions)
            .copied()
            .chain(spec.codec.sources(filter.columns()))
            .collect();
        kept.sort_unstable();
        kept.dedup();
        let cells = values
            .chunks_exact(schema.dim())
            .flat_map(|row| kept.iter().map(|&column| row[column]));
        let cells = Table::new(fm_data::Schema::unnamed(kept.len()), cells.collect())?;
        let key = self.key.purpose("rest").index(stream as u64);
        let count = cells.count();
        let fixed = Fixed::listed(cells, kept, key);
        let conditions = self.generator.conditions(Some(&fixed), key)?;
        let starts = RowSource::Drawn(stored.source(spec)?, key.purpose("source"));
        let request =
            Request { count, starts, conditions, fixed: Some(fixed), ..self.request.clone() };
        let mut drawn =
            self.generator.draw(sampler, &Request { is_lenient: true, ..request }, 0..count)?;
        for (new, old) in
            drawn.values.chunks_exact_mut(schema.dim()).zip(values.chunks_exact(schema.dim()))
        {
            if spec.codec.rules().iter().any(|rule| rule.is_broken_by(new)) {
                new.copy_from_slice(old);
            }
        }
        Ok(drawn)
    }
}

/// How often each row is due among `count`, in proportion to its weight but at `most` so often. `None` if
/// that takes more than a share `loss` of the weight from the heaviest.
fn dues(weights: &[f64], count: usize, most: f64, loss: f64) -> Option<Vec<f64>> {
    // A little more than the count, so that rounding cannot leave a row short.
    let count = count as f64 + 1e-6;
    let mut falling = weights.to_vec();
    falling.sort_unstable_by(|a, b| b.total_cmp(a));
    let total: f64 = weights.iter().sum();
    let mut rest = total;
    for (capped, &weight) in falling.iter().enumerate() {
        let unit = rest / (count - capped as f64 * most);
        if weight <= most * unit {
            let is_fair = unit * count >= (1.0 - loss) * total;
            return is_fair
                .then(|| weights.iter().map(|weight| (weight / unit).min(most)).collect());
        }
        rest -= weight;
    }
    None
}
