//! Bayes' rule as a correction to a conditional flow.
//!
//! The conditions are often a simple, noisy function of the other columns, as a simulator's output is of its
//! parameters. That direction takes far fewer rows to learn. Metropolis steps then carry each sample of the flow
//! towards the posterior that follows from it.

mod fit;

use burn::tensor::Device;
use fm_core::tensor::from_rows;
use fm_core::{Distribution, Key, Rng, StandardNormal};
use fm_data::{Codec, Marginal};
use fm_kernels::parallel;
use fm_nn::{Gaussian, MixtureDensity};
use fm_train::Archive;
use rand::RngExt;
use serde::{Deserialize, Serialize};

pub use fit::TIME_SHARE;

use crate::Result;

/// The smallest and the largest step, in deviations of a column.
const STEP_SIZES: [f64; 2] = [0.01, 2.0];
/// The rows that one thread moves at a time.
const BLOCK: usize = 96;

/// All of a [`Refiner`] but its weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Design {
    columns: Vec<Parameter>,
    /// The prior of the parameters' codes.
    copula: Gaussian,
    hidden: Vec<usize>,
    components: usize,
}

/// A column that the flow draws.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parameter {
    position: usize,
    marginal: Marginal,
    mean: f64,
    deviation: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Refiner {
    pub design: Design,
    /// The density of the conditions' codes, given the scaled parameters.
    pub likelihood: MixtureDensity,
}

impl Design {
    fn network(&self, conditions: usize, seed: u64) -> Result<MixtureDensity> {
        let sizes = [self.columns.len(), conditions];
        Ok(MixtureDensity::new(sizes, &self.hidden, self.components, seed, &Device::flex())?)
    }

    /// The likelihood's rows for row-major `points`, which have just the parameters, and their `conditions`.
    fn inputs(&self, points: &[f64], conditions: &[f32]) -> Vec<f32> {
        let points = points.chunks_exact(self.columns.len());
        let conditions = conditions.chunks_exact(conditions.len() / points.len());
        let mut inputs = Vec::new();
        for (point, condition) in points.zip(conditions) {
            let scaled =
                |(own, value): (&Parameter, &f64)| ((value - own.mean) / own.deviation) as f32;
            inputs.extend(self.columns.iter().zip(point).map(scaled));
            inputs.extend(condition);
        }
        inputs
    }

    /// The parameters of row-major `values` with so many `columns`, inside their ranges.
    fn points(&self, values: &[f64], columns: usize) -> Vec<f64> {
        let rows = values.chunks_exact(columns);
        rows.flat_map(|row| self.columns.iter().map(|own| own.marginal.nearest(row[own.position])))
            .collect()
    }
}

impl Refiner {
    pub fn load(design: Design, codec: &Codec, archive: &Archive) -> Result<Self> {
        let likelihood = archive.load_into(design.network(codec.conditioning().width(), 0)?)?;
        Ok(Self { design, likelihood })
    }

    /// The posterior's log-density at each of the `points`, up to a term in its conditions.
    fn log_posteriors(&self, points: &[f64], conditions: &[f32]) -> Result<Vec<f64>> {
        let Design { columns, copula, .. } = &self.design;
        let inputs = self.design.inputs(points, conditions);
        let width = inputs.len() * columns.len() / points.len();
        let likelihoods =
            self.likelihood.log_densities(from_rows(inputs, width, &Device::flex()))?;
        let mut codes = vec![0.0; columns.len()];
        let posterior = |(point, likelihood): (&[f64], f32)| {
            let mut total = f64::from(likelihood);
            for ((own, &value), code) in columns.iter().zip(point).zip(&mut codes) {
                let Some((found, log_slope)) = own.marginal.code(value) else {
                    return f64::NEG_INFINITY;
                };
                *code = found;
                total += log_slope;
            }
            total + copula.log_density(&codes)
        };
        Ok(points.chunks_exact(columns.len()).zip(likelihoods).map(posterior).collect())
    }

    /// Takes so many `steps` from each of the row-major `values`, with one of the `keys` each. Only the cells that
    /// are NaN in `given` move.
    pub fn refine(
        &self,
        values: &mut [f64],
        given: &[f64],
        conditions: &[f32],
        keys: &[Key],
        steps: usize,
    ) -> Result<()> {
        let [columns, width] = [values.len(), conditions.len()].map(|len| len / keys.len());
        let blocks = values.chunks_mut(BLOCK * columns).zip(given.chunks(BLOCK * columns));
        let blocks = blocks.zip(conditions.chunks(BLOCK * width).zip(keys.chunks(BLOCK)));
        let results =
            parallel::map(parallel::threads(), blocks, |((values, given), (conditions, keys))| {
                self.walk(values, given, conditions, keys, steps)
            });
        results.into_iter().collect()
    }

    fn walk(
        &self,
        values: &mut [f64],
        given: &[f64],
        conditions: &[f32],
        keys: &[Key],
        steps: usize,
    ) -> Result<()> {
        let parameters = &self.design.columns;
        let [dim, columns] = [parameters.len(), values.len() / keys.len()];
        let open =
            |row: &[f64]| (0..dim).filter(|&at| row[parameters[at].position].is_nan()).collect();
        let open: Vec<Vec<usize>> = given.chunks_exact(columns).map(open).collect();
        let mut rngs: Vec<Rng> = keys.iter().map(|key| key.rng()).collect();
        let mut points = self.design.points(values, columns);
        let mut densities = self.log_posteriors(&points, conditions)?;
        for step in 0..steps {
            let mut proposed = points.clone();
            for ((point, open), rng) in proposed.chunks_exact_mut(dim).zip(&open).zip(&mut rngs) {
                // One column alone can jump between modes, and all together can follow a ridge.
                let moved = if step % 2 == 0 {
                    open
                } else {
                    open.chunks(1).nth(step / 2 % open.len().max(1)).unwrap_or(&[])
                };
                let [low, high] = STEP_SIZES;
                let size = low * (high / low).powf(rng.random()) / moved.len() as f64;
                for &at in moved {
                    let mut noise = [0.0];
                    StandardNormal(1).fill(&mut noise, rng);
                    point[at] += size * parameters[at].deviation * f64::from(noise[0]);
                }
            }
            for (row, density) in
                self.log_posteriors(&proposed, conditions)?.into_iter().enumerate()
            {
                if rngs[row].random::<f64>() < (density - densities[row]).exp() {
                    densities[row] = density;
                    points[row * dim..][..dim].copy_from_slice(&proposed[row * dim..][..dim]);
                }
            }
        }
        for ((row, point), open) in
            values.chunks_exact_mut(columns).zip(points.chunks_exact(dim)).zip(open)
        {
            for at in open {
                row[parameters[at].position] = parameters[at].marginal.nearest(point[at]);
            }
        }
        Ok(())
    }
}
