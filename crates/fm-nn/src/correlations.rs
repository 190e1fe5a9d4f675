//! The best Gaussian guess at a table's numbers, which the network then only has to correct.

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use fm_core::tensor::{from_rows, to_vec};
use fm_kernels::parallel;
use nalgebra::{DMatrix, DVector};

use crate::layers::linear::product;

/// One row in so many shows how far the correlations of the others can be trusted.
const HELD_OUT: usize = 5;
/// The weights that are tried for independence, as powers of a half.
const SHRINKAGES: i32 = 14;
/// Known values that contradict each other would lie far beyond what the layers have seen.
const MAX_WHITENED: f64 = 8.0;

/// The principal axes of the first `count` values of a state, which are standard normal one by one.
#[derive(Module, Debug)]
pub struct Correlations {
    /// `[dim, count]`, with 0 for the other values, and its transpose.
    axes: Param<Tensor<2>>,
    back: Param<Tensor<2>>,
    /// `[1, count]`.
    variances: Param<Tensor<2>>,
}

/// What the correlations say about one batch.
pub struct Guess<'a> {
    correlations: &'a Correlations,
    /// The guess along each axis, in units of its deviation.
    pub whitened: Tensor<2>,
    /// What to add to the guess for independent values, in units of that one's deviation.
    shift: Tensor<2>,
    /// The deviation that is left along each axis in the same units, less 1.
    stretch: Tensor<2>,
}

impl Correlations {
    /// For independent values.
    pub fn none(count: usize, dim: usize, device: &Device) -> Self {
        Self::new(&DMatrix::identity(count, count), vec![1.0; count], dim, device)
    }

    fn new(axes: &DMatrix<f64>, variances: Vec<f32>, dim: usize, device: &Device) -> Self {
        let count = variances.len();
        let padded = axes.clone().resize_vertically(dim, 0.0).cast::<f32>();
        let fixed = |values, cols| {
            Param::from_tensor(from_rows(values, cols, device)).set_require_grad(false)
        };
        Self {
            axes: fixed(padded.transpose().as_slice().into(), count),
            back: fixed(padded.as_slice().into(), dim),
            variances: fixed(variances, count),
        }
    }

    pub fn count(&self) -> usize {
        self.variances.dims()[1]
    }

    /// Those of row-major `rows` with `width` values each, shrunk towards independence as far as helps.
    pub fn fitted(&self, rows: &[f32], width: usize) -> Self {
        let count = self.count();
        let [held_out, training] = [true, false].map(|is_held| {
            let mut products = DMatrix::<f64>::zeros(count, count);
            let own = rows
                .chunks_exact(width)
                .enumerate()
                .filter(|(index, _)| (index % HELD_OUT == 0) == is_held);
            for (_, row) in own {
                for (sums, &a) in products.as_mut_slice().chunks_exact_mut(count).zip(row) {
                    sums.iter_mut().zip(row).for_each(|(sum, &b)| *sum += f64::from(a * b));
                }
            }
            products
        });
        let normalized = |products: &DMatrix<f64>| {
            let scales = products.diagonal().map(|square| square.max(1e-12).sqrt().recip());
            products.map_with_location(|a, b, product| product * scales[a] * scales[b])
        };
        let shrunk = |variance: f64, weight: f64| weight + (1.0 - weight) * variance.max(0.0);
        let trial = normalized(&training).symmetric_eigen();
        let scale = training.trace() / held_out.trace().max(1e-12);
        let unit = training.diagonal().map(|square| (scale / square.max(1e-12)).sqrt());
        let held = held_out.map_with_location(|a, b, product| product * unit[a] * unit[b]);
        let seen: Vec<f64> =
            trial.eigenvectors.column_iter().map(|axis| axis.dot(&(&held * axis))).collect();
        let loss = |weight: f64| -> f64 {
            let variances = trial.eigenvalues.iter().map(|&variance| shrunk(variance, weight));
            variances.zip(&seen).map(|(variance, seen)| variance.ln() + seen / variance).sum()
        };
        let weights = (0..SHRINKAGES).map(|power| 0.5f64.powi(power));
        let weight = weights.min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(1.0);
        let all = normalized(&(training + held_out)).symmetric_eigen();
        let variances =
            all.eigenvalues.iter().map(|&variance| shrunk(variance, weight) as f32).collect();
        Self::new(&all.eigenvectors, variances, self.back.dims()[1], &self.back.device())
    }

    /// `alone` with each known value replaced by one for which [`Correlations::guess`], which takes all values
    /// as noisy, gives the mean given the known ones. `signals` has one share for all rows, or one for each.
    pub fn evidence(
        &self,
        alone: &Tensor<2>,
        open: &Tensor<2>,
        signals: &[f64],
    ) -> fm_core::Result<Tensor<2>> {
        let [count, dim] = self.back.dims();
        let numbers = |tensor: &Tensor<2>| to_vec::<f32, 2>(tensor.clone().without_autodiff());
        let open = numbers(open)?;
        let axes =
            DMatrix::from_column_slice(count, count, &numbers(&self.axes.val())?[..count * count]);
        let axes = axes.cast::<f64>();
        let variances = DVector::from_vec(numbers(&self.variances.val())?).cast::<f64>();
        let mut values = numbers(alone)?;
        parallel::for_rows(&mut values, dim, 16 * count * count, |row, values| {
            let open = &open[row * dim % open.len()..][..count];
            if open.contains(&0.0) {
                let signal = signals[row % signals.len()];
                let gains = variances.map(|variance| variance / (signal * (variance - 1.0) + 1.0));
                condition(&axes, gains, open, &mut values[..count]);
            }
        });
        Ok(from_rows(values, dim, &alone.device().without_autodiff()).cast(alone.dtype()))
    }

    /// `alone` is the guess for independent values. `signal` is the share of the state's variance that is data,
    /// `[rows, 1]` or `[1, 1]`.
    pub fn guess(&self, alone: Tensor<2>, signal: Tensor<2>) -> Guess<'_> {
        let variances = self.variances.val().without_autodiff();
        let excess = variances.clone() - 1.0;
        let spread = signal.clone() * excess.clone() + 1.0;
        let along = product(alone, &self.axes) / spread.clone();
        Guess {
            correlations: self,
            whitened: (along.clone() * variances.clone().sqrt()).clamp(-MAX_WHITENED, MAX_WHITENED),
            shift: along * ((signal.neg() + 1.0).sqrt() * excess),
            stretch: (variances / spread).sqrt() - 1.0,
        }
    }
}

impl Guess<'_> {
    /// A correction to this guess, as a correction to the one for independent values.
    pub fn corrected(self, output: Tensor<2>) -> Tensor<2> {
        let Correlations { axes, back, .. } = self.correlations;
        let along = product(output.clone(), axes) * self.stretch + self.shift;
        output + product(along, back)
    }
}

/// The mean is `M e` for the evidence `e`, where `M` has these `gains` along the axes, and each column of `axes`
/// belongs to one value. `values` has `e` where it is `open` and the mean elsewhere, and gets all of `e`.
///
/// That is one linear system in either `M` or its inverse, and the smaller one is solved.
fn condition(axes: &DMatrix<f64>, gains: DVector<f64>, open: &[f32], values: &mut [f32]) {
    let (drawn, known): (Vec<usize>, Vec<usize>) = (0..open.len()).partition(|&at| open[at] != 0.0);
    let is_inverse = drawn.len() < known.len();
    let (solved, given) = if is_inverse { (&drawn, &known) } else { (&known, &drawn) };
    let roots = gains.map(|gain| if is_inverse { gain.recip() } else { gain }.sqrt());
    let mut along = DVector::zeros(open.len());
    given.iter().for_each(|&at| along.axpy(values[at].into(), &axes.column(at), 1.0));
    along.component_mul_assign(&roots);
    let own = DMatrix::from_fn(open.len(), solved.len(), |axis, at| {
        roots[axis] * axes[(axis, solved[at])]
    });
    let wanted = DVector::from_fn(solved.len(), |at, _| f64::from(values[solved[at]]));
    let Some(system) = own.tr_mul(&own).cholesky() else { return };
    let solution = system.solve(&(wanted - own.tr_mul(&along)));
    if is_inverse {
        let along = (along + own * solution).component_mul(&roots);
        known.iter().for_each(|&at| values[at] = axes.column(at).dot(&along) as f32);
    } else {
        known.iter().zip(&solution).for_each(|(&at, &value)| values[at] = value as f32);
    }
}
