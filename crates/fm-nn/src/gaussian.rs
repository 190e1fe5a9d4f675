//! A normal distribution that is fitted to rows, with no more trust in their correlations than they earn.

use fm_core::{Distribution, Rng, StandardNormal};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// One row in so many shows how far the correlations of the others can be trusted.
const HELD_OUT: usize = 5;
/// The weights that are tried for independence, as powers of a half.
const SHRINKAGES: i32 = 16;
const MIN_VARIANCE: f64 = 1e-6;

/// A normal distribution of some of the values in a row.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Gaussian {
    places: Vec<usize>,
    pub(crate) mean: DVector<f64>,
    pub(crate) covariance: DMatrix<f64>,
    precision: DMatrix<f64>,
}

/// The places, the mean and the covariance.
type Stored = (Vec<usize>, Vec<f64>, Vec<f64>);

impl From<Gaussian> for Stored {
    fn from(own: Gaussian) -> Self {
        (own.places, own.mean.as_slice().into(), own.covariance.as_slice().into())
    }
}

impl TryFrom<Stored> for Gaussian {
    type Error = &'static str;

    fn try_from((places, mean, covariance): Stored) -> Result<Self, Self::Error> {
        let count = places.len();
        if mean.len() != count || covariance.len() != count * count {
            return Err("the parts of a Gaussian differ in size");
        }
        Ok(Self::new(places, DVector::from_vec(mean), DMatrix::from_vec(count, count, covariance)))
    }
}

/// That of a positive definite `matrix`, or else of its diagonal.
fn inverse(matrix: DMatrix<f64>) -> DMatrix<f64> {
    let diagonal = matrix.diagonal().map(f64::recip);
    matrix.cholesky().map_or_else(|| DMatrix::from_diagonal(&diagonal), |root| root.inverse())
}

impl Gaussian {
    /// That of the values at `places` in the row-major `rows` of `width` values. Its correlations are shrunk
    /// as far as helps to predict the first so many `drawn` places from the others.
    pub fn fit(rows: &[f32], width: usize, places: Vec<usize>, drawn: usize) -> Self {
        let count = rows.len() / width;
        let mut all = DMatrix::from_fn(count, places.len(), |row, at| {
            f64::from(rows[row * width + places[at]])
        });
        let mean = all.row_mean_tr();
        let deviations = all.row_variance_tr().map(|variance| variance.max(MIN_VARIANCE).sqrt());
        for (at, mut column) in all.column_iter_mut().enumerate() {
            column.apply(|value| *value = (*value - mean[at]) / deviations[at]);
        }
        let moments = |is_wanted: &dyn Fn(&usize) -> bool| {
            let own = all.select_rows(&(0..count).filter(is_wanted).collect::<Vec<_>>());
            own.transpose() * &own / own.nrows().max(1) as f64
        };
        let held_out = moments(&|row| row % HELD_OUT == 0);
        let training = moments(&|row| row % HELD_OUT > 0);
        let joint = losses(&training, &held_out, 0);
        let given = losses(&training, &held_out, drawn);
        let best = (0..joint.len())
            .min_by(|&a, &b| (joint[a] - given[a]).total_cmp(&(joint[b] - given[b])));
        let weight = 0.5f64.powi(best.unwrap_or(0) as i32);
        let share = 1.0 / HELD_OUT as f64;
        let covariance =
            (held_out * share + training * (1.0 - share)).map_with_location(|a, b, moment| {
                ((1.0 - weight) * moment + weight * f64::from(a == b))
                    * deviations[a]
                    * deviations[b]
            });
        Self::new(places, mean, covariance)
    }

    fn new(places: Vec<usize>, mean: DVector<f64>, covariance: DMatrix<f64>) -> Self {
        Self { places, mean, precision: inverse(covariance.clone()), covariance }
    }

    /// For each of its first so many `drawn` values, the slope by each of the others and then an intercept;
    /// and the covariance that is left.
    pub(crate) fn regression(&self, drawn: usize) -> (DMatrix<f64>, DMatrix<f64>) {
        let given = self.places.len() - drawn;
        let left = inverse(self.precision.view((0, 0), (drawn, drawn)).into_owned());
        let slopes = -&left * self.precision.view((0, drawn), (drawn, given));
        let intercepts = self.mean.rows(0, drawn) - &slopes * self.mean.rows(drawn, given);
        let mut all = slopes.insert_column(given, 0.0);
        all.set_column(given, &intercepts);
        (all, left)
    }

    /// Replaces each NaN at its places in `row` by a draw, given the others.
    pub fn impute(&self, row: &mut [f32], rng: &mut Rng) {
        let missing: Vec<usize> =
            (0..self.places.len()).filter(|&at| row[self.places[at]].is_nan()).collect();
        if missing.is_empty() {
            return;
        }
        let offset = |at: usize, _| f64::from(row[self.places[at]]) - self.mean[at];
        let known = DVector::from_fn(self.places.len(), offset)
            .map(|offset| if offset.is_nan() { 0.0 } else { offset });
        let count = missing.len();
        let pull = DVector::from_fn(count, |at, _| -self.precision.column(missing[at]).dot(&known));
        let noise = DVector::from_vec(StandardNormal(count).draw(1, rng)).cast::<f64>();
        let own = DMatrix::from_fn(count, count, |a, b| self.precision[(missing[a], missing[b])]);
        let drawn =
            own.cholesky().map_or(noise.clone(), |root| root.solve(&(pull + root.l() * noise)));
        for (&at, offset) in missing.iter().zip(&drawn) {
            row[self.places[at]] = (self.mean[at] + offset) as f32;
        }
    }

    /// The logarithm of its density at the values of `row`, up to a constant.
    pub fn log_density(&self, row: &[f32]) -> f64 {
        let offsets =
            || self.places.iter().zip(&self.mean).map(|(&at, mean)| f64::from(row[at]) - mean);
        let columns = self.precision.as_slice().chunks_exact(self.places.len());
        let term = |(column, offset): (&[f64], f64)| {
            offset * column.iter().zip(offsets()).map(|(entry, other)| entry * other).sum::<f64>()
        };
        -0.5 * columns.zip(offsets()).map(term).sum::<f64>()
    }
}

/// For each shrinkage, how badly a Gaussian of the `training` moments fits the `held_out` ones, in the
/// values from `first` on.
fn losses(training: &DMatrix<f64>, held_out: &DMatrix<f64>, first: usize) -> Vec<f64> {
    let count = training.nrows() - first;
    if count == 0 {
        return vec![0.0; SHRINKAGES as usize];
    }
    let [training, held_out] =
        [training, held_out].map(|all| all.view((first, first), (count, count)).into_owned());
    let trial = training.symmetric_eigen();
    let seen = (held_out * &trial.eigenvectors).component_mul(&trial.eigenvectors).row_sum_tr();
    let loss = |weight: f64| {
        let variances = trial.eigenvalues.iter().map(|own| weight + (1.0 - weight) * own.max(0.0));
        variances.zip(&seen).map(|(variance, seen)| variance.ln() + seen / variance).sum()
    };
    (0..SHRINKAGES).map(|power| loss(0.5f64.powi(power))).collect()
}
