//! Parameter updates in one pass over memory. These ops take untracked tensors.

#[cfg(feature = "wgpu")]
mod gpu;

use burn::tensor::Tensor;

use crate::combine::combine;
use crate::cpu::math::{sum_of_squares, vectorized};
use crate::cpu::{host::Host, parallel};

/// Parameters that one thread updates at a time.
const CHUNK: usize = 1 << 15;

/// The factor, as a `[1, 1]` tensor, that turns `gradients` into `scale * gradients` clipped to a
/// joint norm of `max_norm`. It stays on the device.
///
/// # Panics
/// If there are no gradients.
pub fn clip_factor(gradients: &[&Tensor<2>], scale: f64, max_norm: Option<f64>) -> Tensor<2> {
    let Some(max_norm) = max_norm else {
        return Tensor::full([1, 1], scale, (&gradients[0].device(), gradients[0].dtype()));
    };
    if let Some(hosts) = gradients.iter().map(|g| Host::of(g)).collect::<Option<Vec<_>>>() {
        let norm = hosts.iter().map(|g| f64::from(sum_of_squares(g))).sum::<f64>().sqrt();
        return hosts[0].sibling(vec![scale.min(max_norm / norm) as f32], [1, 1]);
    }
    let flat = gradients.iter().map(|&gradient| gradient.clone().flatten::<1>(0, 1));
    let norm = Tensor::cat(flat.collect(), 0).square().sum().sqrt();
    (norm.clamp_min(max_norm / scale).recip() * max_norm).reshape([1, 1])
}

/// Adam's constants at one step (Kingma and Ba, 2015).
#[derive(Clone, Copy, Debug)]
pub struct Adam {
    /// The learning rate.
    pub rate: f64,
    /// The decay of the first and the second moment.
    pub betas: [f64; 2],
    /// Added to the root of the second moment.
    pub epsilon: f64,
    /// The number of this step, from 1.
    pub step: u64,
}

impl Adam {
    /// The rate and epsilon with both bias corrections folded in.
    fn corrected(&self) -> (f64, f64) {
        let [first, second] = self.betas.map(|beta| 1.0 - beta.powf(self.step as f64));
        (self.rate * second.sqrt() / first, self.epsilon * second.sqrt())
    }

    fn apply(self, weights: &mut [f32], moments: [&mut [f32]; 2], gradient: &[f32], factor: f32) {
        let (rate, epsilon) = self.corrected();
        let [beta1, beta2] = self.betas;
        let constants = [rate, epsilon, beta1, beta2, 1.0 - beta1, 1.0 - beta2].map(|c| c as f32);
        vectorized!(|_simd: S,
                     weights: &'a mut [f32],
                     moments: [&'a mut [f32]; 2],
                     gradient: &'a [f32],
                     factor: f32,
                     constants: [f32; 6]| {
            let [rate, epsilon, beta1, beta2, gain1, gain2] = constants;
            let len = weights.len();
            let [first, second] = moments;
            let gradient = &gradient[..len];
            let first = &mut first[..len];
            let second = &mut second[..len];
            for i in 0..len {
                let gradient = factor * gradient[i];
                first[i] = flush(beta1 * first[i] + gain1 * gradient);
                second[i] = flush(beta2 * second[i] + gain2 * gradient * gradient);
                weights[i] -= rate * first[i] / (second[i].sqrt() + epsilon);
            }
        });
    }
}

/// Adam's running means of the gradient and of its square.
pub type Moments = [Tensor<2>; 2];

/// An exponential moving average of a parameter.
pub struct Average {
    /// The average so far.
    pub value: Tensor<2>,
    /// The share of it that one update keeps.
    pub decay: f64,
}

/// One parameter and the state that moves with it.
pub struct Update {
    /// The parameter.
    pub weights: Tensor<2>,
    /// Its average, if one is kept.
    pub average: Option<Average>,
}

impl Update {
    /// One step of Adam on `factor * gradient`, where `factor` comes from [`clip_factor`].
    pub fn adam(
        self,
        moments: Moments,
        gradient: &Tensor<2>,
        factor: &Tensor<2>,
        adam: Adam,
    ) -> (Self, Moments) {
        #[cfg(feature = "wgpu")]
        if crate::gpu::op::queued(&[gradient.clone().into_dispatch()]).is_some() {
            return gpu::adam(self, moments, [gradient, factor], adam);
        }
        let [first, second] = moments;
        let (Some(gradient), Some(factor)) = (Host::of(gradient), Host::of(factor)) else {
            let (rate, epsilon) = adam.corrected();
            let [beta1, beta2] = adam.betas;
            let gradient = gradient.clone() * factor.clone();
            let first = first * beta1 + gradient.clone() * (1.0 - beta1);
            let second = second * beta2 + gradient.square() * (1.0 - beta2);
            let direction = first.clone() / (second.clone().sqrt() + epsilon);
            return (apply_update(self, &direction, rate, 0.0), [first, second]);
        };
        let mut first = take(first);
        let mut second = take(second);
        let factor = factor[0];
        let state =
            gradient.chunks(CHUNK).zip(first.chunks_mut(CHUNK).zip(second.chunks_mut(CHUNK)));
        let moved = self.in_chunks(state, |weights, (gradient, (first, second))| {
            adam.apply(weights, [first, second], gradient, factor);
        });
        (moved, [first.into_tensor(), second.into_tensor()])
    }

    /// Lets `step` move each chunk of the weights, and updates its average while it is in cache.
    fn in_chunks<T: Send>(
        self,
        state: impl Iterator<Item = T>,
        step: impl Fn(&mut [f32], T) + Sync,
    ) -> Self {
        let mut weights = take(self.weights);
        let mut average = self.average.map(|average| (take(average.value), average.decay));
        let gain = average.as_ref().map_or(0.0, |(_, decay)| (1.0 - decay) as f32);
        let mut averages = average.iter_mut().flat_map(|(values, _)| values.chunks_mut(CHUNK));
        let shares = parallel::shares(8 * weights.len());
        let chunks = weights.chunks_mut(CHUNK).zip(state).map(|chunk| (chunk, averages.next()));
        parallel::map(shares, chunks, |((weights, state), average)| {
            step(weights, state);
            for (average, weight) in average.unwrap_or_default().iter_mut().zip(weights) {
                *average += gain * (*weight - *average);
            }
        });
        Self {
            weights: weights.into_tensor(),
            average: average.map(|(value, decay)| Average { value: value.into_tensor(), decay }),
        }
    }
}

/// Subtracts `rate * (direction + decay * weights)` from the weights, and updates their average.
pub fn apply_update(update: Update, direction: &Tensor<2>, rate: f64, decay: f64) -> Update {
    let keep = 1.0 - rate * decay;
    if let Some(direction) = Host::of(direction) {
        return update.in_chunks(direction.chunks(CHUNK), |weights, direction| {
            weights
                .iter_mut()
                .zip(direction)
                .for_each(|(weight, by)| *weight = keep as f32 * *weight - rate as f32 * by);
        });
    }
    let weights = combine(&[(keep.into(), &update.weights), ((-rate).into(), direction)]);
    let average = update.average.map(|Average { value, decay }| Average {
        value: combine(&[(decay.into(), &value), ((1.0 - decay).into(), &weights)]),
        decay,
    });
    Update { weights, average }
}

/// Adds `factor * gradient` to a decaying `momentum`. Returns the new momentum and Nesterov's
/// look-ahead direction.
pub fn nesterov(
    momentum: Tensor<2>,
    gradient: &Tensor<2>,
    factor: &Tensor<2>,
    decay: f64,
) -> (Tensor<2>, Tensor<2>) {
    let shape = gradient.dims();
    let (Some(gradient), Some(factor)) = (Host::of(gradient), Host::of(factor)) else {
        let gradient = gradient.clone() * factor.clone();
        let momentum = momentum * decay + gradient.clone();
        return (momentum.clone(), momentum * decay + gradient);
    };
    let mut momentum = take(momentum);
    let factor = factor[0];
    let decay = decay as f32;
    let direction = momentum.iter_mut().zip(gradient.iter()).map(|(momentum, gradient)| {
        *momentum = flush(decay * *momentum + factor * gradient);
        decay * *momentum + factor * gradient
    });
    let direction = gradient.sibling(direction.collect(), shape);
    (momentum.into_tensor(), direction)
}

fn take(tensor: Tensor<2>) -> Host {
    Host::take(tensor).expect("a parameter's state has the device and type of its gradient")
}

/// The moments of a dead unit decay into subnormal numbers, which are slow.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}
