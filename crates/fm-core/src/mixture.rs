use rand::RngExt;

use crate::{Distribution, Error, Result, Rng, Rows, ensure};

/// One Gaussian with independent coordinates.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// Its share of the mixture, before normalising.
    pub weight: f64,
    /// Its centre.
    pub mean: Vec<f64>,
    /// Its standard deviation along each axis.
    pub deviation: Vec<f64>,
}

/// Data whose marginal path has a closed form: Gaussians, or weighted points.
#[derive(Clone, Debug, PartialEq)]
pub struct Mixture {
    dim: usize,
    pub(crate) log_weights: Vec<f64>,
    cumulative: Vec<f64>,
    /// `[components, dim]`.
    pub(crate) means: Vec<f64>,
    /// `[components, dim]`, or `None` for points.
    pub(crate) deviations: Option<Vec<f64>>,
}

impl Mixture {
    /// A mixture of Gaussians.
    pub fn new(components: &[Component]) -> Result<Self> {
        let dim = components.first().map_or(0, |first| first.mean.len());
        for Component { mean, deviation, .. } in components {
            Error::check_shape(
                "a component's mean and deviation",
                &[dim; 2],
                &[mean.len(), deviation.len()],
            )?;
            ensure!(
                deviation.iter().all(|value| *value > 0.0 && value.is_finite()),
                "a deviation must be a positive number"
            );
        }
        let weights: Vec<f64> = components.iter().map(|component| component.weight).collect();
        let means = components.iter().flat_map(|component| &component.mean).copied().collect();
        let deviations =
            components.iter().flat_map(|component| &component.deviation).copied().collect();
        Ok(Self { deviations: Some(deviations), ..Self::points(means, &weights)? })
    }

    /// `N(mean, deviation^2 I)`.
    pub fn gaussian(mean: Vec<f64>, deviation: f64) -> Result<Self> {
        Self::new(&[Component { weight: 1.0, deviation: vec![deviation; mean.len()], mean }])
    }

    /// A finite data set: row-major `points`, one for each of `weights`.
    pub fn points(points: Vec<f64>, weights: &[f64]) -> Result<Self> {
        let count = points.len();
        let total = weights.iter().sum::<f64>();
        ensure!(
            count > 0 && count.is_multiple_of(weights.len()),
            "{count} values do not make {} points",
            weights.len()
        );
        ensure!(
            weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite(),
            "weights must not be negative, and need a positive sum"
        );
        let dim = count / weights.len();
        if let Some(index) = points.iter().position(|value| !value.is_finite()) {
            return Err(Error::NonFinite { row: index / dim });
        }
        let running = weights.iter().scan(0.0, |sum, weight| {
            *sum += weight / total;
            Some(*sum)
        });
        let log_weights = weights.iter().map(|weight| (weight / total).ln()).collect();
        Ok(Self {
            dim,
            log_weights,
            cumulative: running.collect(),
            means: points,
            deviations: None,
        })
    }
}

impl From<&Rows> for Mixture {
    /// The rows as points of equal weight.
    fn from(rows: &Rows) -> Self {
        let points = rows.values().iter().copied().map(f64::from).collect();
        Self::points(points, &vec![1.0; rows.count()]).expect("rows are finite and not empty")
    }
}

impl Distribution for Mixture {
    fn dim(&self) -> usize {
        self.dim
    }

    fn fill(&self, rows: &mut [f32], rng: &mut Rng) {
        for row in rows.chunks_exact_mut(self.dim) {
            let level: f64 = rng.random();
            let component =
                self.cumulative.partition_point(|&sum| sum <= level).min(self.cumulative.len() - 1);
            for (value, index) in row.iter_mut().zip(component * self.dim..) {
                let noise = self
                    .deviations
                    .as_ref()
                    .map(|all| all[index] * rng.sample::<f64, _>(rand_distr::StandardNormal));
                *value = (self.means[index] + noise.unwrap_or(0.0)) as f32;
            }
        }
    }
}
