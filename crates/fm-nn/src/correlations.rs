//! The best Gaussian guess at a table's numbers, which the network then only has to correct.

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use fm_core::tensor::{from_rows, to_vec};
use fm_kernels::parallel;
use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use crate::Gaussian;
use crate::layers::linear::product;
use crate::stack::fixed;

/// Known values that contradict each other would lie far beyond what the layers have seen.
const MAX_WHITENED: f64 = 8.0;
/// The most conditions, from their end, that the mean depends on.
const MAX_REGRESSORS: usize = 256;
/// The rows that one thread takes at a time.
const BLOCK: usize = 64;

/// A Gaussian of the first `count` values of a state, given its condition.
#[derive(Module, Debug)]
pub struct Correlations {
    /// The principal axes: `[dim, count]`, with 0 for the other values, and its transpose.
    axes: Param<Tensor<2>>,
    back: Param<Tensor<2>>,
    /// `[2, count]`: along each axis, without the condition and given it.
    variances: Param<Tensor<2>>,
    /// `[1, dim]`: without the condition.
    mean: Param<Tensor<2>>,
    /// `[conditions + 1, dim]`: what a [`fm_core::Query::condition`] adds to that.
    slopes: Param<Tensor<2>>,
}

/// What the correlations say about one batch.
pub struct Guess<'a> {
    correlations: &'a Correlations,
    /// The guess along each axis, in units of its deviation.
    pub whitened: Tensor<2>,
    /// What to add to the guess for independent values, in units of that one's deviation: along the axes,
    /// and for the mean.
    shift: Tensor<2>,
    offset: Tensor<2>,
    /// The deviation that is left along each axis in the same units, less 1.
    stretch: Tensor<2>,
}

impl Correlations {
    /// For independent values.
    pub fn none(count: usize, dim: usize, conditions: usize, device: &Device) -> Self {
        let [axes, variances] = [DMatrix::identity(count, count), DMatrix::repeat(count, 2, 1.0)];
        Self::new(&axes, &variances, &DMatrix::zeros(count, conditions + 2), dim, device)
    }

    /// `means` has a column for the mean, and then one for each slope.
    fn new(
        axes: &DMatrix<f64>,
        variances: &DMatrix<f64>,
        means: &DMatrix<f64>,
        dim: usize,
        device: &Device,
    ) -> Self {
        // The columns of a matrix become the rows of a tensor.
        let tensor = |matrix: DMatrix<f64>| {
            fixed(matrix.iter().map(|&value| value as f32).collect(), matrix.nrows(), device)
        };
        let [axes, means] = [axes, means].map(|matrix| matrix.clone().resize_vertically(dim, 0.0));
        Self {
            axes: tensor(axes.transpose()),
            back: tensor(axes),
            variances: tensor(variances.clone()),
            mean: tensor(means.columns(0, 1).into()),
            slopes: tensor(means.remove_column(0)),
        }
    }

    /// Those of row-major `rows`, each of which is a state followed by its condition.
    pub fn fitted(&self, rows: &[f32]) -> Self {
        let [count, dim] = self.back.dims();
        let conditions = self.slopes.dims()[0] - 1;
        let used = conditions.min(MAX_REGRESSORS);
        let width = dim + conditions;
        let places = (0..count).chain(width - used..width).collect();
        let gaussian = Gaussian::fit(rows, width, places, count);
        let (mut slopes, left) = gaussian.regression(count);
        let own = left.symmetric_eigen();
        let axes = own.eigenvectors;
        let given = own.eigenvalues;
        let total = gaussian.covariance.view((0, 0), (count, count));
        let free = (total * &axes).component_mul(&axes).row_sum_tr();
        let mean = gaussian.mean.rows(0, count);
        slopes.column_mut(used).axpy(-1.0, &mean, 1.0);
        let mut means = slopes.insert_columns(0, 1 + conditions - used, 0.0);
        means.set_column(0, &mean);
        Self::new(&axes, &DMatrix::from_columns(&[free, given]), &means, dim, &self.back.device())
    }

    /// `alone` is the guess for independent values, which is exact where they are not `open`. `signal` is the
    /// share of the state's variance that is data, for each row or for all, and `signals` has its values.
    pub fn guess(
        &self,
        alone: &Tensor<2>,
        open: Option<&Tensor<2>>,
        condition: Option<&Tensor<2>>,
        signal: Tensor<2>,
        signals: &[f64],
    ) -> Guess<'_> {
        let part = |index| self.variances.val().without_autodiff().narrow(0, index, 1);
        let mut variances = part(0);
        let mut mean = self.mean.val().without_autodiff();
        let has_condition = condition.map(|all| all.clone().narrow(1, all.dims()[1] - 1, 1));
        if let Some((condition, has_condition)) = condition.zip(has_condition.clone()) {
            variances = has_condition * (part(1) - variances.clone()) + variances;
            mean = product(condition.clone(), &self.slopes).without_autodiff() + mean;
        }
        let noise = signal.clone().neg() + 1.0;
        let hidden = open.map_or(noise.clone(), |open| open.clone() * noise.clone());
        let centred = alone.clone() + (hidden - 1.0) * mean.clone();
        // A device that cannot be read fails again when the result is read.
        let evidence = open
            .and_then(|open| self.evidence(&centred, open, has_condition.as_ref(), signals).ok());
        let excess = variances.clone() - 1.0;
        let spread = signal * excess.clone() + 1.0;
        let along = product(evidence.unwrap_or(centred), &self.axes) / spread.clone();
        let deviation = noise.sqrt();
        Guess {
            correlations: self,
            whitened: (along.clone() * variances.clone().sqrt()).clamp(-MAX_WHITENED, MAX_WHITENED),
            shift: along * (deviation.clone() * excess),
            offset: mean * deviation,
            stretch: (variances / spread).sqrt() - 1.0,
        }
    }

    /// `centred` with each known value replaced by one for which [`Correlations::guess`], which takes all
    /// values as noisy, gives the mean given the known ones.
    fn evidence(
        &self,
        centred: &Tensor<2>,
        open: &Tensor<2>,
        has_condition: Option<&Tensor<2>>,
        signals: &[f64],
    ) -> fm_core::Result<Tensor<2>> {
        let [count, dim] = self.back.dims();
        let numbers = |tensor: &Tensor<2>| to_vec::<f32, 2>(tensor.clone().without_autodiff());
        let open = numbers(open)?;
        let has_condition = has_condition.map_or(Ok(vec![0.0]), numbers)?;
        let axes =
            DMatrix::from_column_slice(count, count, &numbers(&self.axes.val())?[..count * count]);
        let axes = axes.cast::<f64>();
        let variances = DMatrix::from_vec(count, 2, numbers(&self.variances.val())?).cast::<f64>();
        let mut values = numbers(centred)?;
        let shares = parallel::shares(values.len() / dim * 16 * count * count);
        parallel::map(shares, values.chunks_mut(BLOCK * dim).enumerate(), |(block, values)| {
            // The rows of a file to fill mostly ask the same.
            let mut last = None;
            for (row, values) in (block * BLOCK..).zip(values.chunks_exact_mut(dim)) {
                let open = &open[row * dim % open.len()..][..count];
                let signal = signals[row % signals.len()];
                let variant = usize::from(has_condition[row % has_condition.len()] != 0.0);
                if !open.contains(&0.0) {
                    continue;
                }
                let question = (open, signal, variant);
                let (_, system) =
                    last.take().filter(|(own, _)| *own == question).unwrap_or_else(|| {
                        let gain = |variance: f64| variance / (signal * (variance - 1.0) + 1.0);
                        (question, System::new(&axes, variances.column(variant).map(gain), open))
                    });
                system.solve(&mut values[..count]);
                last = Some((question, system));
            }
        });
        Ok(from_rows(values, dim, &centred.device().without_autodiff()).cast(centred.dtype()))
    }
}

impl Guess<'_> {
    /// A correction to this guess, as a correction to the one for independent values.
    pub fn corrected(self, output: Tensor<2>) -> Tensor<2> {
        let Correlations { axes, back, .. } = self.correlations;
        let along = product(output.clone(), axes) * self.stretch + self.shift;
        output + self.offset + product(along, back)
    }
}

/// The mean is `M e` for the evidence `e`, where `M` has some gains along the axes. Given `e` where it is open
/// and the mean elsewhere, all of `e` follows from one linear system in either `M` or its inverse. This is
/// the smaller one.
struct System<'a> {
    /// Each column belongs to one value.
    axes: &'a DMatrix<f64>,
    drawn: Vec<usize>,
    known: Vec<usize>,
    roots: DVector<f64>,
    own: DMatrix<f64>,
    factors: Option<Cholesky<f64, Dyn>>,
}

impl<'a> System<'a> {
    fn new(axes: &'a DMatrix<f64>, gains: DVector<f64>, open: &[f32]) -> Self {
        let (drawn, known): (Vec<_>, Vec<_>) = (0..open.len()).partition(|&at| open[at] != 0.0);
        let is_inverse = drawn.len() < known.len();
        let roots = gains.map(|gain| if is_inverse { gain.recip() } else { gain }.sqrt());
        let mut own = axes.select_columns(if is_inverse { &drawn } else { &known });
        own.column_iter_mut().for_each(|mut column| column.component_mul_assign(&roots));
        Self { axes, drawn, known, roots, factors: own.tr_mul(&own).cholesky(), own }
    }

    fn solve(&self, values: &mut [f32]) {
        let Self { axes, drawn, known, roots, own, factors: Some(factors) } = self else { return };
        let is_inverse = drawn.len() < known.len();
        let (solved, given) = if is_inverse { (drawn, known) } else { (known, drawn) };
        let mut along = DVector::zeros(values.len());
        given.iter().for_each(|&at| along.axpy(values[at].into(), &axes.column(at), 1.0));
        along.component_mul_assign(roots);
        let mut solution = DVector::from_fn(solved.len(), |at, _| f64::from(values[solved[at]]));
        solution.gemv_tr(-1.0, own, &along, 1.0);
        factors.solve_mut(&mut solution);
        if is_inverse {
            along.gemv(1.0, own, &solution, 1.0);
            along.component_mul_assign(roots);
            known.iter().for_each(|&at| values[at] = axes.column(at).dot(&along) as f32);
        } else {
            known.iter().zip(&solution).for_each(|(&at, &value)| values[at] = value as f32);
        }
    }
}
