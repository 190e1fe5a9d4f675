//! Drawing samples from a generator.

use std::ops::Range;

use fm_core::{Key, Rows, ensure};
use fm_data::{Schema, Table, check_memory, check_size};
use fm_sample::{Sampler, Solution, chunks};
use fm_train::{Alone, Team};

use super::draw::Drawn;
use super::ends::Ends;
use super::region::Region;
use super::request::Request;
use crate::train::team::agree;
use crate::{Destination, Generator, Given, Result, Sampling, Start};

/// The work done so far, as measured.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// The rows.
    pub rows: usize,
    /// The mean number of draws for each. A row is drawn again if it breaks a rule or fails a filter.
    pub draws: f64,
    /// The mean number of network evaluations in one draw.
    pub nfe: f64,
    /// Their mean number of derivative passes.
    pub derivative_passes: f64,
}

impl Statistics {
    pub(crate) fn of(solution: &Solution<2>) -> Self {
        let Solution { end, nfe, derivative_passes, .. } = solution;
        Self { rows: end.dims()[0], draws: 1.0, nfe: *nfe, derivative_passes: *derivative_passes }
    }

    pub(crate) fn add(&mut self, solution: &Solution<2>) {
        self.merge(Self::of(solution));
    }

    /// These draws as the work for so many `rows`.
    pub(crate) fn for_rows(self, rows: usize) -> Self {
        Self { rows, draws: self.rows as f64 / rows as f64, ..self }
    }

    /// The reverse.
    pub(crate) fn of_all_draws(self) -> Self {
        Self { rows: (self.rows as f64 * self.draws).round() as usize, draws: 1.0, ..self }
    }

    pub(crate) fn merge(&mut self, more: Self) {
        self.rows += more.rows;
        let share = more.rows as f64 / self.rows.max(1) as f64;
        self.draws += (more.draws - self.draws) * share;
        self.nfe += (more.nfe - self.nfe) * share;
        self.derivative_passes += (more.derivative_passes - self.derivative_passes) * share;
    }
}

/// Whether the flow itself is asked for, or another distribution than a critic or a likelihood has learnt.
fn is_raw(start: Start<'_>, sampling: &Sampling) -> bool {
    sampling.log_density || sampling.guidance.is_some() || matches!(start, Start::Points(_))
}

impl Generator {
    /// The Metropolis steps that carry each such sample towards the posterior of a learnt likelihood; 0 for none.
    pub fn refinement_steps(&self, start: Start<'_>, sampling: &Sampling) -> usize {
        let applies =
            self.refiner.is_some() && !is_raw(start, sampling) && sampling.filter.is_none();
        if applies { self.spec.recipe.refine } else { 0 }
    }

    /// `count` samples, in the units, names and type of the data.
    pub fn sample(&self, count: usize, sampling: &Sampling) -> Result<Table> {
        self.sample_from(Start::Random(count), sampling)
    }

    /// One sample from each starting point.
    pub fn sample_from(&self, start: Start<'_>, sampling: &Sampling) -> Result<Table> {
        let (schema, draw) = self.rows(start, sampling)?;
        let count = start.count();
        let remedy = "`Generator::write` streams them";
        check_size(count, schema.dim())?;
        check_memory("a table of these samples", 8.0 * (count * schema.dim()) as f64, remedy)?;
        let mut values = Vec::with_capacity(count * schema.dim());
        for rows in chunks(count, self.chunk_rows()) {
            values.extend(draw(rows)?.values);
        }
        Ok(Table::new(schema, values)?)
    }

    /// Streams samples to `destination` in constant memory. `on_progress` is called after each chunk, and
    /// an error from it abandons the file.
    pub fn write(
        &self,
        start: Start<'_>,
        sampling: &Sampling,
        destination: &Destination,
        on_progress: &mut dyn FnMut(Statistics) -> Result<()>,
    ) -> Result<Statistics> {
        self.write_together(&Alone, start, sampling, destination, on_progress)
    }

    /// The same samples, with the processes of `team` taking their chunks in turn. Only the lead
    /// writes, and only its result counts the work.
    pub fn write_together(
        &self,
        team: &dyn Team,
        start: Start<'_>,
        sampling: &Sampling,
        destination: &Destination,
        on_progress: &mut dyn FnMut(Statistics) -> Result<()>,
    ) -> Result<Statistics> {
        let (schema, draw) = self.rows(start, sampling)?;
        let mut statistics = Statistics::default();
        agree(team, "the run", &(&self.spec.recipe, &self.spec.fingerprint, self.summary.steps))?;
        let size = team.all(self.chunk_rows() as f64).into_iter().fold(f64::MAX, f64::min);
        let turns = chunks(start.count(), size as usize).zip((0..team.ranks()).cycle());
        if team.rank() > 0 {
            for (rows, _) in turns.filter(|&(_, rank)| rank == team.rank()) {
                let Drawn { mut values, statistics: work } = draw(rows)?;
                values.extend([work.draws, work.nfe, work.derivative_passes]);
                team.send(&values);
            }
            return Ok(statistics);
        }
        let chunks = turns.map(|(rows, rank)| {
            let Drawn { values, statistics: work } = if rank == 0 {
                draw(rows)?
            } else {
                let mut values = team.receive(rank);
                let work = values.split_off(rows.len() * schema.dim());
                Drawn {
                    values,
                    statistics: Statistics {
                        rows: rows.len(),
                        draws: work[0],
                        nfe: work[1],
                        derivative_passes: work[2],
                    },
                }
            };
            statistics.merge(work);
            on_progress(statistics).map(|()| values)
        });
        destination.write(
            &schema,
            self.spec.codec.pixels().filter(|_| !sampling.log_density),
            start.count(),
            chunks,
        )?;
        Ok(statistics)
    }

    /// The samples' schema, and a function that draws some of them.
    fn rows(
        &self,
        start: Start<'_>,
        sampling: &Sampling,
    ) -> Result<(Schema, impl Fn(Range<usize>) -> Result<Drawn>)> {
        let codec = &self.spec.codec;
        let (filter, sampling) = &sampling.filtered(&self.spec)?;
        ensure!(
            filter.is_none() || matches!(start, Start::Random(_)),
            "`where` cannot apply to the points of `from`, since each leads to just one sample"
        );
        let mut sampler = sampling.sampler(&self.spec)?;
        let mut schema = codec.schema().clone().for_seed(sampling.seed);
        if sampling.log_density {
            self.check_density()?;
            sampler = sampler.divergence(self.default_divergence());
            sampler.check()?;
            let names = codec.schema().labels().into_iter().chain(["log_density".into()]);
            schema = Schema {
                categories: schema.categories,
                styles: schema.styles,
                declared: schema.declared,
                conditions: schema.conditions,
                ..Schema::named(names.collect::<Vec<_>>())
            };
        }
        let is_raw = is_raw(start, sampling);
        let critic = self.critic.clone().filter(|_| !is_raw);
        let mut request = Request {
            filter: filter.clone(),
            critic: critic.map(|critic| (critic, Key::new(sampling.seed).purpose("critic"))),
            refiner: self
                .refiner(sampling.seed)
                .filter(|_| self.refinement_steps(start, sampling) > 0 && filter.is_none()),
            is_stochastic: sampling.noise > 0.0,
            ..self.request(start, &sampling.given, sampling.seed)?
        };
        let ends = (!is_raw).then(|| Ends::of(self, sampling, &mut request)).transpose()?.flatten();
        let region = Region::find(self, sampling, &sampler, &request)?;
        Ok((schema, move |rows: Range<usize>| {
            if let Some(region) = &region {
                return region.draw(rows);
            }
            let mut drawn = self.draw(&sampler, &request, rows.clone())?;
            ends.iter().try_for_each(|ends| ends.place(self, rows.clone(), &mut drawn))?;
            Ok(drawn)
        }))
    }

    /// `count` samples, row-major, and the work that they took.
    pub(crate) fn values(&self, count: usize, sampling: &Sampling) -> Result<Drawn> {
        self.watched_values(count, sampling, &mut || Ok(()))
    }

    /// The same, with a call of `on_chunk` before each chunk. An error from it ends the work.
    pub(crate) fn watched_values(
        &self,
        count: usize,
        sampling: &Sampling,
        on_chunk: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Drawn> {
        let (_, draw) = self.rows(Start::Random(count), sampling)?;
        let mut all = Drawn { values: Vec::new(), statistics: Statistics::default() };
        for rows in chunks(count, self.chunk_rows()) {
            on_chunk()?;
            let drawn = draw(rows)?;
            all.values.extend(drawn.values);
            all.statistics.merge(drawn.statistics);
        }
        Ok(all)
    }

    /// The codes of `count` samples with the training data's conditions, and their evaluations each.
    pub(crate) fn codes(&self, sampler: &Sampler, count: usize, seed: u64) -> Result<(Rows, f64)> {
        let mut codes = Vec::new();
        let mut statistics = Statistics::default();
        for chunk in self
            .integrate(sampler.clone(), self.request(Start::Random(count), &Given::Training, seed)?)
        {
            let chunk = chunk?;
            statistics.add(&chunk.solution);
            codes.extend(chunk.codes);
        }
        Ok((Rows::new(codes, self.spec.codec.width())?, statistics.nfe))
    }

    /// How many rows one network call can take within `work` multiply-adds.
    pub(crate) fn affordable_rows(&self, work: f64) -> usize {
        (work / self.spec.work()) as usize
    }
}
