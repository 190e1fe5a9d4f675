//! Drawing samples from a generator.

use fm_core::Rows;
use fm_core::tensor::to_vec;
use fm_data::{Schema, Table};
use fm_sample::{Sampler, Solution};

use crate::supply::Carried;
use crate::{Destination, Generator, Given, Model, Result, Sampling, Start};

/// Decoded rows, and the integration that they came from.
type Chunk = (Vec<f64>, Solution<2>);

/// The work done so far, as measured.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Written {
    /// The rows.
    pub rows: usize,
    /// Their mean number of network evaluations.
    pub nfe: f64,
    /// Their mean number of derivative passes.
    pub derivative_passes: f64,
}

impl Written {
    pub(crate) fn add(&mut self, solution: &Solution<2>) {
        let rows = solution.end.dims()[0];
        self.rows += rows;
        let share = rows as f64 / self.rows as f64;
        self.nfe += (solution.nfe - self.nfe) * share;
        self.derivative_passes += (solution.derivative_passes - self.derivative_passes) * share;
    }
}

impl Generator {
    /// `count` samples, in the units, names and type of the data.
    pub fn sample(&self, count: usize, sampling: &Sampling) -> Result<Table> {
        self.sample_from(Start::Random(count), sampling)
    }

    /// One sample from each starting point.
    pub fn sample_from(&self, start: Start<'_>, sampling: &Sampling) -> Result<Table> {
        let (schema, chunks) = self.rows(start, sampling)?;
        Ok(Table::new(
            schema,
            chunks.map(|chunk| Ok(chunk?.0)).collect::<Result<Vec<_>>>()?.concat(),
        )?)
    }

    /// Streams samples to `destination` in constant memory. `watch` is called after each chunk, and
    /// an error from it abandons the file.
    pub fn write(
        &self,
        start: Start<'_>,
        sampling: &Sampling,
        destination: &Destination,
        watch: &mut dyn FnMut(Written) -> Result<()>,
    ) -> Result<Written> {
        let ((schema, chunks), mut written) = (self.rows(start, sampling)?, Written::default());
        let chunks = chunks.map(|chunk| {
            let (values, solution) = chunk?;
            written.add(&solution);
            watch(written).map(|()| values)
        });
        destination.write(
            &schema,
            self.spec.codec.pixels().filter(|_| !sampling.log_density),
            start.count(),
            chunks,
        )?;
        Ok(written)
    }

    /// The samples' schema, and their decoded values a chunk at a time.
    fn rows(
        &self,
        start: Start<'_>,
        sampling: &Sampling,
    ) -> Result<(Schema, impl Iterator<Item = Result<Chunk>>)> {
        let (codec, mut sampler) = (&self.spec.codec, sampling.sampler(&self.spec)?);
        let (mut schema, width) = (codec.schema().clone(), codec.schema().dim());
        if sampling.log_density {
            self.check_density()?;
            sampler = sampler.divergence(self.default_divergence());
            sampler.check()?;
            let names = codec.schema().labels().into_iter().chain(["log_density".into()]);
            schema = Schema {
                categories: schema.categories,
                styles: schema.styles,
                conditions: schema.conditions,
                ..Schema::named(names.collect::<Vec<_>>())
            };
        }
        let order = self.order(start, &sampling.given, sampling.seed)?;
        let decode = move |carried: Result<Carried>| {
            let mut carried = carried?;
            let mut values = carried.values(&self.spec);
            if let Some(densities) = &carried.solution.log_density {
                let densities = to_vec::<f64, 1>(densities.clone())?
                    .into_iter()
                    .zip(codec.log_jacobians(&carried.codes));
                let rows = values.chunks_exact(width).zip(densities);
                values = rows
                    .flat_map(|(row, (density, shift))| {
                        row.iter().copied().chain([density + shift])
                    })
                    .collect();
            }
            Ok((values, carried.solution))
        };
        Ok((schema, self.carry(sampler, order).map(decode)))
    }

    /// The codes of `count` samples with the training data's conditions, and their evaluations each.
    pub(crate) fn codes(&self, sampler: &Sampler, count: usize, seed: u64) -> Result<(Rows, f64)> {
        let (mut codes, mut written) = (Vec::new(), Written::default());
        for carried in
            self.carry(sampler.clone(), self.order(Start::Random(count), &Given::Training, seed)?)
        {
            let carried = carried?;
            written.add(&carried.solution);
            codes.extend(carried.codes);
        }
        Ok((Rows::new(codes, self.spec.codec.width())?, written.nfe))
    }

    /// How many rows one network call can take within `work` multiply-adds.
    pub(crate) fn affordable_rows(&self, work: f64) -> usize {
        // The exact field's scalar f64 arithmetic is far slower than a matrix product.
        let slowdown = if self.spec.recipe.model == Model::Exact { 32.0 } else { 1.0 };
        (work / slowdown / self.spec.work()) as usize
    }
}
