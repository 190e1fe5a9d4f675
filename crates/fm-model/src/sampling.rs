//! Drawing samples from a generator.

use fm_core::tensor::{from_rows, to_vec};
use fm_core::{AffinePath, NamedSchedule, Rows, StandardNormal, ensure};
use fm_data::{Schema, Table};
use fm_sample::{Grid, Sampler, Solution, Solver, chunks};

use crate::{Destination, Generator, Model, Recipe, Result};

/// Choices for one call of sampling.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// The solver; by default the best for the budget, or Tsit5 for a tolerance.
    pub solver: Option<Solver>,
    /// The grid; by default uniform for a chosen solver.
    pub grid: Option<Grid>,
    /// The most network evaluations per sample; by default the recipe's, with its solver and grid.
    pub nfe: Option<usize>,
    /// Takes adaptive steps; see [`Sampler::tolerance`].
    pub tolerance: Option<f64>,
    /// Samples an SDE; see [`Sampler::noise`].
    pub noise: f64,
    /// Follows another schedule than the model was trained on.
    pub schedule: Option<NamedSchedule>,
    /// Adds the column `log_density`.
    pub log_density: bool,
    /// The seed of the source points and of all other noise.
    pub seed: u64,
}

impl Sampling {
    /// The sampler for a generator made by `recipe`.
    ///
    /// # Errors
    /// If the choices do not go together.
    pub fn sampler(&self, recipe: &Recipe) -> Result<Sampler> {
        let readout = self
            .schedule
            .iter()
            .fold(recipe.readout(), |readout, &new| readout.rescheduled(AffinePath::new(new)));
        let sampler = self.method(recipe).readout(readout).noise(self.noise).seed(self.seed);
        sampler.check()?;
        Ok(sampler)
    }

    fn method(&self, recipe: &Recipe) -> Sampler {
        let is_open = self.solver.is_none() && self.nfe.is_none() && self.tolerance.is_none();
        let (solver, grid) = if is_open {
            (recipe.solver, self.grid.clone().or(recipe.grid.clone()))
        } else {
            (self.solver, self.grid.clone())
        };
        let budget = self.nfe.unwrap_or(recipe.nfe);
        let mut sampler = match solver {
            Some(solver) => Sampler::new(solver),
            None if self.tolerance.is_some() => Sampler::new(Solver::Tsit5),
            None if self.noise > 0.0 || self.log_density => {
                Sampler::new(if budget < 2 { Solver::Euler } else { Solver::Midpoint })
            }
            None if grid.as_ref().and_then(Grid::fixed_steps).is_some() => {
                Sampler::new(Solver::Midpoint)
            }
            None => Sampler::best_for(budget),
        };
        // Only very short last steps tell the exact model's neighbouring rows apart.
        let is_exact =
            recipe.model == Model::Exact && self.solver.is_none() && self.tolerance.is_none();
        if let Some(grid) = grid.or(is_exact.then_some(Grid::Power(4.0))) {
            sampler = sampler.grid(grid);
        }
        sampler = self.tolerance.into_iter().fold(sampler, Sampler::tolerance);
        let chooses_steps =
            sampler.adaptive_tolerance().is_some() || sampler.method().1.fixed_steps().is_some();
        if self.nfe.is_none() && chooses_steps { sampler } else { sampler.budget(budget) }
    }
}

/// Decoded rows, and the integration that they came from.
type Chunk = (Vec<f64>, Solution<2>);

/// Where samples start.
#[derive(Clone, Copy, Debug)]
pub enum Start<'a> {
    /// At this many standard normal points.
    Noise(usize),
    /// At these points of the standard normal source, one sample each.
    Points(&'a Table),
}

impl Start<'_> {
    /// The number of samples.
    pub fn count(self) -> usize {
        match self {
            Self::Noise(count) => count,
            Self::Points(table) => table.count(),
        }
    }
}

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
        let (schema, chunks) = self.rows(Start::Noise(count), sampling)?;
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
        destination.write(&schema, start.count(), chunks)?;
        Ok(written)
    }

    /// The samples' schema, and their decoded values a chunk at a time.
    fn rows(
        &self,
        start: Start<'_>,
        sampling: &Sampling,
    ) -> Result<(Schema, impl Iterator<Item = Result<Chunk>>)> {
        let (codec, mut sampler) = (&self.spec.codec, sampling.sampler(&self.spec.recipe)?);
        let (mut schema, mut log_jacobian) = (codec.schema().clone(), 0.0);
        if sampling.log_density {
            (log_jacobian, sampler) =
                (self.log_jacobian()?, sampler.divergence(self.default_divergence()));
            sampler.check()?;
            schema = Schema::named(schema.labels().into_iter().chain(["log_density".into()]));
        }
        let solutions: Box<dyn Iterator<Item = fm_sample::Result<Solution<2>>>> = match start {
            Start::Noise(count) => Box::new(sampler.stream(
                &self.net,
                StandardNormal(codec.dim()),
                count,
                sampling.seed,
                &self.device,
            )),
            Start::Points(table) => {
                let (found, needed) = (table.schema().dim(), codec.dim());
                ensure!(
                    found == needed,
                    "a starting point has {found} values, but the model's source has {needed}"
                );
                Box::new(self.carry(
                    sampler,
                    Rows::new(table.values().iter().map(|&value| value as f32).collect(), found)?,
                ))
            }
        };
        let decode = move |solution: fm_sample::Result<Solution<2>>| {
            let solution = solution?;
            let mut values = codec.decode(&to_vec(solution.end.clone())?);
            if let Some(densities) = &solution.log_density {
                let rows = values
                    .chunks_exact(codec.schema().dim())
                    .zip(to_vec::<f64, 1>(densities.clone())?);
                values = rows
                    .flat_map(|(row, density)| row.iter().copied().chain([density + log_jacobian]))
                    .collect();
            }
            Ok((values, solution))
        };
        Ok((schema, solutions.map(decode)))
    }

    /// Integrates from each of `points`, a chunk at a time.
    pub(crate) fn carry(
        &self,
        sampler: Sampler,
        points: Rows,
    ) -> impl Iterator<Item = fm_sample::Result<Solution<2>>> {
        let dim = self.spec.codec.dim();
        chunks(points.count(), dim, &self.net, &self.device).map(move |rows| {
            let start = from_rows(
                points.values()[rows.start * dim..rows.end * dim].into(),
                dim,
                &self.device,
            );
            sampler.clone().first_row(rows.start).sample(&self.net, start)
        })
    }

    /// The codes of `count` samples, and their evaluations per sample.
    pub(crate) fn codes(&self, sampler: &Sampler, count: usize, seed: u64) -> Result<(Rows, f64)> {
        let (dim, mut codes, mut written) = (self.spec.codec.dim(), Vec::new(), Written::default());
        for solution in sampler.stream(&self.net, StandardNormal(dim), count, seed, &self.device) {
            let solution = solution?;
            written.add(&solution);
            codes.extend(to_vec::<f32, 2>(solution.end)?);
        }
        Ok((Rows::new(codes, dim)?, written.nfe))
    }

    /// How many rows one network call can take within `work` multiply-adds.
    pub(crate) fn affordable_rows(&self, work: f64) -> usize {
        // The exact field's scalar f64 arithmetic is far slower than a matrix product.
        let slowdown = if self.spec.recipe.model == Model::Exact { 32.0 } else { 1.0 };
        (work / slowdown / self.spec.parameters()) as usize
    }
}
