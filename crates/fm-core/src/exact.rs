use std::f64::consts::TAU;
use std::sync::Arc;

use burn::tensor::Tensor;
use fm_kernels::parallel;

use crate::tensor::{from_rows_like, to_vec};
use crate::{
    AffinePath, Coefficients, Distribution, Error, Mixture, Network, Prediction, Query, Result,
    Time,
};

/// A component this far below the likeliest, in nats, cannot change an `f64` sum.
const NEGLIGIBLE: f64 = 60.0;

/// The marginal path from a standard normal source to a [`Mixture`], in closed form.
///
/// As a [`Network`] it is what flow matching would learn with unlimited capacity: the conditional
/// predictions, averaged over the posterior of the components. It computes on the host in `f64`,
/// in time proportional to the rows times the components.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// use fm_core::{AffinePath, ExactField, Mixture, Network, Query, Rows};
///
/// // With one data point at 3, the velocity from x = 1 at t = 0.5 is (3 - 1) / (1 - 0.5).
/// let field = ExactField::new(Mixture::from(&Rows::new(vec![3.0], 1)?), AffinePath::linear());
/// let velocity = field.forward(Tensor::ones([1, 1], &Device::flex()), &Query::at(0.5));
/// assert!((velocity.into_scalar::<f32>() - 4.0).abs() < 1e-5);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ExactField {
    data: Arc<Mixture>,
    path: AffinePath,
    prediction: Prediction,
}

/// The components that matter at one point, and the log-density there.
struct Posterior {
    shares: Vec<(usize, f64)>,
    log_density: f64,
}

impl ExactField {
    /// The marginal velocity of `data` on `path`.
    pub fn new(data: Mixture, path: AffinePath) -> Self {
        Self { data: Arc::new(data), path, prediction: Prediction::Velocity }
    }

    /// Makes another prediction instead.
    pub fn predicting(self, prediction: Prediction) -> Self {
        Self { prediction, ..self }
    }

    /// `[rows, components]`: the probability that each row of `x` came from each component.
    pub fn posterior(&self, t: impl Into<Time>, x: &Tensor<2>) -> Result<Tensor<2>> {
        self.map_rows(&t.into(), x, self.data.log_weights.len(), |_, at, x, out| {
            self.weigh(at, x)
                .shares
                .into_iter()
                .for_each(|(component, share)| out[component] = share);
        })
    }

    /// The marginal log-density `log p_t(x)` of each row.
    ///
    /// # Errors
    /// Points have none at t = 1.
    pub fn log_density(&self, t: impl Into<Time>, x: &Tensor<2>) -> Result<Tensor<1>> {
        let time = t.into();
        if let Some(&t) = time.values().iter().find(|&&t| self.is_point_mass(t)) {
            return Err(Error::Singular { what: "the density of a finite data set".into(), t });
        }
        Ok(self
            .map_rows(&time, x, 1, |_, at, x, out| out[0] = self.weigh(at, x).log_density)?
            .squeeze_dim(1))
    }

    fn is_point_mass(&self, t: f64) -> bool {
        self.data.deviations.is_none() && self.path.at(t).sigma == 0.0
    }

    /// `cols` results for each row of `x`, which `work` writes given the row's index and time.
    fn map_rows(
        &self,
        time: &Time,
        x: &Tensor<2>,
        cols: usize,
        work: impl Fn(usize, Coefficients, &[f64], &mut [f64]) + Sync,
    ) -> Result<Tensor<2>> {
        let [rows, _] = x.dims();
        let dim = self.data.dim();
        Error::check_shape("the state", &[rows, dim], &x.dims())?;
        time.check(rows)?;
        let values = to_vec::<f64, 2>(x.clone())?;
        let mut results = vec![0.0; rows * cols];
        parallel::for_rows(&mut results, cols, 16 * self.data.means.len() + 1000, |row, out| {
            work(row, self.path.at(time.of_row(row)), &values[row * dim..][..dim], out);
        });
        Ok(from_rows_like(results, cols, x))
    }

    /// The variance of the data, and of `x_t`, at one coordinate of one component.
    fn variances(&self, at: Coefficients, index: usize) -> [f64; 2] {
        let own = self.data.deviations.as_ref().map_or(0.0, |all| all[index] * all[index]);
        // The floor turns the posterior at t = 1 into its limit, the nearest point.
        [own, (at.alpha * at.alpha * own + at.sigma * at.sigma).max(1e-200)]
    }

    fn weigh(&self, at: Coefficients, x: &[f64]) -> Posterior {
        let data = &*self.data;
        let dim = x.len();
        let components = data.means.chunks_exact(dim).zip(&data.log_weights);
        let logits: Vec<f64> = if data.deviations.is_none() {
            let [_, variance] = self.variances(at, 0);
            let rate = 0.5 / variance;
            let norm = 0.5 * dim as f64 * (TAU * variance).ln();
            let distance = |mean| scaled_distance(x, at.alpha, mean);
            components.map(|(mean, log_weight)| log_weight - norm - rate * distance(mean)).collect()
        } else {
            let term = |index: usize| {
                let [_, variance] = self.variances(at, index);
                (x[index % dim] - at.alpha * data.means[index]).powi(2) / variance
                    + (TAU * variance).ln()
            };
            components
                .zip((0..).step_by(dim))
                .map(|((_, log_weight), first)| {
                    log_weight - 0.5 * (first..first + dim).map(term).sum::<f64>()
                })
                .collect()
        };
        let top = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        // Written so that a NaN is kept, and reaches the result.
        let relevant = logits.iter().enumerate().filter(|(_, logit)| {
            (top - *logit).partial_cmp(&NEGLIGIBLE) != Some(std::cmp::Ordering::Greater)
        });
        let mut shares: Vec<(usize, f64)> =
            relevant.map(|(component, logit)| (component, (logit - top).exp())).collect();
        let total: f64 = shares.iter().map(|(_, share)| share).sum();
        shares.iter_mut().for_each(|(_, share)| *share /= total);
        Posterior { shares, log_density: top + total.ln() }
    }

    /// At one coordinate of one component: its prediction, that prediction's slope, and its score.
    fn conditional(&self, at: Coefficients, index: usize, mean: f64, x: f64) -> [f64; 3] {
        let [own, variance] = self.variances(at, index);
        let ([source, data], _) = self.prediction.fraction(at);
        // A score's divisor cancels the source's sigma.
        let source = if self.prediction == Prediction::Score { source } else { source * at.sigma };
        let slope = (source + data * at.alpha * own) / variance;
        let offset = x - at.alpha * mean;
        [data * mean + slope * offset, slope, -offset / variance]
    }

    /// Writes the prediction at `x`, followed by its product with each of `vectors`, to `out`.
    fn predict(&self, at: Coefficients, x: &[f64], vectors: &[&[f64]], out: &mut [f64]) {
        let dim = x.len();
        let shares = self.weigh(at, x).shares;
        let means = &self.data.means;
        let are_points = self.data.deviations.is_none();
        let parts = |component: usize| {
            let part = move |(&x, index)| self.conditional(at, index, means[index], x);
            x.iter().zip(component * dim..).map(part)
        };
        let (mean, products) = out.split_at_mut(dim);
        if are_points {
            // A point's prediction is affine in it, so the points can be averaged first.
            for &(component, share) in &shares {
                let point = &means[component * dim..];
                mean.iter_mut().zip(point).for_each(|(mean, value)| *mean += share * value);
            }
            mean.iter_mut()
                .zip(x)
                .for_each(|(mean, &x)| *mean = self.conditional(at, 0, *mean, x)[0]);
        } else {
            for &(component, share) in &shares {
                mean.iter_mut()
                    .zip(parts(component))
                    .for_each(|(mean, [value, ..])| *mean += share * value);
            }
        }
        for (product, vector) in products.chunks_exact_mut(dim).zip(vectors) {
            for &(component, share) in &shares {
                // Moving x shifts the posterior towards the components whose score points that way.
                let excess: f64 = parts(component)
                    .zip(&*mean)
                    .zip(*vector)
                    .map(|(([value, ..], mean), v)| v * (value - mean))
                    .sum();
                for ((product, [_, slope, score]), v) in
                    product.iter_mut().zip(parts(component)).zip(*vector)
                {
                    *product += share * (v * slope + excess * score);
                }
            }
        }
    }
}

/// `|x - scale * point|^2`, in several sums so that the additions overlap.
fn scaled_distance(x: &[f64], scale: f64, point: &[f64]) -> f64 {
    const SUMS: usize = 8;
    let square = |(x, value): (&f64, &f64)| (x - scale * value).powi(2);
    let (x, x_rest) = x.as_chunks::<SUMS>();
    let (point, point_rest) = point.as_chunks::<SUMS>();
    let sums = x.iter().zip(point).fold([0.0; SUMS], |sums, (x, point)| {
        std::array::from_fn(|lane| sums[lane] + square((&x[lane], &point[lane])))
    });
    sums.iter().sum::<f64>() + x_rest.iter().zip(point_rest).map(square).sum::<f64>()
}

impl Network for ExactField {
    /// # Panics
    /// If `x` does not have the mixture's dimension, or a time is outside `[0, 1]`.
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.forward_with_vjps(x, query, &[]).0
    }

    fn forward_with_vjps(
        &self,
        x: Tensor<2>,
        query: &Query,
        vectors: &[Tensor<2>],
    ) -> (Tensor<2>, Vec<Tensor<2>>) {
        let dim = self.data.dim();
        let joined =
            vectors.iter().cloned().map(to_vec).collect::<Result<Vec<Vec<f64>>>>().and_then(
                |vectors| {
                    self.map_rows(&query.time, &x, dim * (1 + vectors.len()), |row, at, x, out| {
                        let vectors: Vec<&[f64]> =
                            vectors.iter().map(|vector| &vector[row * dim..][..dim]).collect();
                        self.predict(at, x, &vectors, out);
                    })
                },
            );
        let mut parts = joined.unwrap_or_else(|error| panic!("{error}")).split(dim, 1);
        (parts.remove(0), parts)
    }

    fn is_singular(&self, t: f64) -> bool {
        let is_infinite = !self.prediction.fraction(self.path.at(t)).0[0].is_finite();
        is_infinite || self.is_point_mass(t)
    }
}
