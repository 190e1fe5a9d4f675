//! A mixture density network (Bishop, 1994): the density of some values, given others.

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use fm_core::tensor::{from_rows, to_vec};
use fm_core::{Key, Result};
use fm_kernels::parallel;

use crate::layers::Linear;
use crate::layers::linear::product;
use crate::{Gaussian, stack};

/// Within a component, each value depends on at most so many before it.
const BAND: usize = 8;
/// The factors on the layers' outputs: on all, so that they start small, and on a log-deviation, which has far to go.
const GAIN: f32 = 0.3;
const DEVIATION_GAIN: f32 = 3.0;
/// No logarithm of a scale goes beyond this.
const MAX_LOG: f32 = 12.0;

/// A mixture of Gaussians over the targets, whose weights, means and covariances depend on the inputs.
/// It starts from a linear regression. A row holds the inputs and then the targets.
#[derive(Module, Debug)]
pub struct MixtureDensity {
    layers: Vec<Linear>,
    /// `[inputs + targets + 1, targets]`: from a row and a 1 to the regression's scaled residuals.
    residuals: Param<Tensor<2>>,
    #[module(skip)]
    components: usize,
}

/// The outputs for one component: its logit; for each target a mean, a log-deviation and the logarithm of a
/// diagonal entry; and the entries below the diagonal of a root of the precision.
fn component_width(targets: usize) -> usize {
    1 + 3 * targets + (0..targets).map(|target| target.min(BAND)).sum::<usize>()
}

impl MixtureDensity {
    /// A network for so many inputs and targets. Its weights are a function of `seed` alone.
    pub fn new(
        [inputs, targets]: [usize; 2],
        hidden: &[usize],
        components: usize,
        seed: u64,
        device: &Device,
    ) -> Result<Self> {
        let outputs = components * component_width(targets);
        let layers =
            stack::init(inputs, hidden, outputs, Key::new(seed).purpose("weights"), device)?;
        let residuals = stack::fixed(vec![0.0; (inputs + targets + 1) * targets], targets, device);
        Ok(Self { layers, residuals, components })
    }

    /// Sets the regression from the row-major `rows`.
    pub fn fitted(self, rows: &[f32]) -> Self {
        let [width, targets] = self.residuals.dims();
        let inputs = width - targets - 1;
        let places = (inputs..width - 1).chain(0..inputs).collect();
        let (slopes, covariance) =
            Gaussian::fit(rows, width - 1, places, targets).regression(targets);
        let entry = |at: usize| {
            let (from, target) = (at / targets, at % targets);
            let factor = match from {
                _ if from < inputs => -slopes[(target, from)],
                _ if from + 1 == width => -slopes[(target, inputs)],
                _ => f64::from(from == inputs + target),
            };
            (factor / covariance[(target, target)].sqrt()) as f32
        };
        let values = (0..width * targets).map(entry).collect();
        Self { residuals: stack::fixed(values, targets, &self.residuals.device()), ..self }
    }

    /// The log-density of each row's targets, up to a constant.
    pub fn log_densities(&self, rows: Tensor<2>) -> Result<Vec<f32>> {
        let (_, results) = self.evaluate(rows, false)?;
        Ok(results)
    }

    /// The negative of that, as a tensor that can be differentiated.
    pub fn loss(&self, rows: Tensor<2>) -> Result<Tensor<1>> {
        let (output, results) = self.evaluate(rows, true)?;
        let [_, cols] = output.dims();
        let results = from_rows(results, 1 + cols, &output.device().without_autodiff());
        // This is 0, and has the slopes that were worked out by hand.
        let change = (output.clone() - output.detach()) * results.clone().narrow(1, 1, cols);
        Ok((change.sum_dim(1) + results.narrow(1, 0, 1)).neg().squeeze_dim(1))
    }

    /// The layers' output; and each row's log-density, followed by its slopes in that output if they are wanted.
    fn evaluate(&self, rows: Tensor<2>, wants_slopes: bool) -> Result<(Tensor<2>, Vec<f32>)> {
        let [count, width] = rows.dims();
        let [_, targets] = self.residuals.dims();
        let one = Tensor::ones([1, 1], &rows.device());
        let residuals = product(stack::joined(&[rows.clone(), one], count), &self.residuals);
        let residuals: Vec<f32> = to_vec(residuals.without_autodiff())?;
        let output = Linear::forward_all(&self.layers, rows.narrow(1, 0, width - targets));
        let [_, cols] = output.dims();
        let outputs: Vec<f32> = to_vec(output.clone().without_autodiff())?;
        let size = if wants_slopes { 1 + cols } else { 1 };
        let results = parallel::build_rows([count, size], 100 * cols, |row, result| {
            let (density, slopes) = result.split_at_mut(1);
            let (outputs, residuals) =
                (&outputs[row * cols..][..cols], &residuals[row * targets..][..targets]);
            density[0] = mixture(outputs, self.components, residuals, slopes);
        });
        Ok((output, results))
    }
}

fn log_sum_exp(values: impl Iterator<Item = f32> + Clone) -> f32 {
    let top = values.clone().fold(f32::MIN, f32::max);
    top + values.map(|value| (value - top).exp()).sum::<f32>().ln()
}

/// The log-density of `point`. `slopes` is empty, or gets the derivative by each of the `outputs`.
fn mixture(outputs: &[f32], components: usize, point: &[f32], slopes: &mut [f32]) -> f32 {
    let width = outputs.len() / components;
    let parts = outputs.chunks_exact(width);
    let mut scratch = vec![[0.0; 4]; point.len()];
    let mut all_slopes = slopes.chunks_exact_mut(width);
    let joint = |own: &[f32]| {
        let slopes = all_slopes.next().map(|slopes| &mut slopes[1..]);
        own[0] + component(&own[1..], point, &mut scratch, slopes)
    };
    let joint: Vec<f32> = parts.clone().map(joint).collect();
    let total = log_sum_exp(joint.iter().copied());
    let norm = log_sum_exp(parts.clone().map(|own| own[0]));
    for ((slopes, own), joint) in slopes.chunks_exact_mut(width).zip(parts).zip(joint) {
        let share = (joint - total).exp();
        slopes[1..].iter_mut().for_each(|slope| *slope *= share);
        slopes[0] = share - (own[0] - norm).exp();
    }
    total - norm
}

/// The same for one Gaussian.
fn component(
    outputs: &[f32],
    point: &[f32],
    scratch: &mut [[f32; 4]],
    mut slopes: Option<&mut [f32]>,
) -> f32 {
    let count = point.len();
    let mut density = 0.0;
    let mut next = 3 * count;
    // The scratch has each target's scaled residual, the slope by it, and its two scales.
    for target in 0..count {
        let log_deviation =
            (GAIN * DEVIATION_GAIN * outputs[count + target]).clamp(-MAX_LOG, MAX_LOG);
        let log_diagonal = (GAIN * outputs[2 * count + target]).clamp(-MAX_LOG, MAX_LOG);
        let [scale, diagonal] = [(-log_deviation).exp(), log_diagonal.exp()];
        let residual = (point[target] - GAIN * outputs[target]) * scale;
        let (earlier, own) = scratch[target.saturating_sub(BAND)..].split_at_mut(target.min(BAND));
        let entries = &outputs[next..][..earlier.len()];
        let white = residual * diagonal
            + GAIN
                * entries.iter().zip(&*earlier).map(|(entry, other)| entry * other[0]).sum::<f32>();
        density += log_diagonal - log_deviation - 0.5 * white * white;
        own[0] = [residual, -white * diagonal, scale, diagonal];
        if let Some(slopes) = &mut slopes {
            slopes[2 * count + target] = GAIN * (1.0 - white * residual * diagonal);
            for ((slope, entry), other) in slopes[next..].iter_mut().zip(entries).zip(&mut *earlier)
            {
                *slope = -GAIN * white * other[0];
                other[1] -= GAIN * white * entry;
            }
        }
        next += entries.len();
    }
    if let Some(slopes) = slopes {
        for (target, &[residual, slope, scale, _]) in scratch.iter().enumerate() {
            slopes[target] = -GAIN * slope * scale;
            slopes[count + target] = -GAIN * DEVIATION_GAIN * (1.0 + slope * residual);
        }
    }
    density
}
