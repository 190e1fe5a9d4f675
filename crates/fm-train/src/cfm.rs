use fm_core::{
    AffinePath, Error, Network, Pairs, Prediction, Query, Result, Rng, TimeSampler, named_variants,
};
use fm_kernels::squared_error;

use crate::{BINS, Loss, Objective};

/// Under [`Weighting::Velocity`], an error counts at most this many times its plain size.
const MAX_GAIN: f64 = 20.0;

/// How much the squared error of a prediction counts at each time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weighting {
    /// As much as the error of the velocity that it implies, but at most 400 times `Plain`.
    #[default]
    Velocity,
    /// Equally at all times. A score's error is multiplied by sigma first, to keep it finite.
    Plain,
}

named_variants!(Weighting, "loss weighting", { Velocity => "velocity", Plain => "plain" });

/// Conditional flow matching (Lipman et al., 2022): `weight(t) * |network(x_t, t) - target|^2`,
/// summed over coordinates. Bin `i` of the history holds the times from `i / BINS` up to the next.
#[derive(Clone, Debug)]
pub struct Cfm {
    path: AffinePath,
    times: TimeSampler,
    prediction: Prediction,
    weighting: Weighting,
    factor: Option<fn(f64) -> f64>,
}

impl Cfm {
    /// Trains a velocity on `path` at `times`.
    pub fn new(path: AffinePath, times: TimeSampler) -> Self {
        Self {
            path,
            times,
            prediction: Prediction::Velocity,
            weighting: Weighting::Velocity,
            factor: None,
        }
    }

    /// Trains another prediction instead. The sampler must be told too.
    pub fn predicting(self, prediction: Prediction, weighting: Weighting) -> Self {
        Self { prediction, weighting, ..self }
    }

    /// Multiplies the loss at time `t` by `factor(t)`.
    pub fn weighted_by(self, factor: fn(f64) -> f64) -> Self {
        Self { factor: Some(factor), ..self }
    }

    /// The weight of the squared error at `t`.
    pub fn weight(&self, t: f64) -> f64 {
        let at = self.path.at(t);
        let (_, plain) = self.prediction.fraction(at);
        let gain = match self.weighting {
            Weighting::Plain => plain,
            Weighting::Velocity => {
                let conversion = self.prediction.conversion(Prediction::Velocity, at);
                conversion
                    .map_or(f64::INFINITY, |conversion| conversion.output.abs())
                    .min(MAX_GAIN * plain)
            }
        };
        gain * gain * self.factor.map_or(1.0, |factor| factor(t))
    }
}

impl Default for Cfm {
    /// The linear path at uniform times.
    fn default() -> Self {
        Self::new(AffinePath::linear(), TimeSampler::UNIFORM)
    }
}

impl<M: Network> Objective<M> for Cfm {
    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        let dims = pairs.data.dims();
        let time = self.times.draw(dims[0], rng);
        let x = self.path.sample(&time, &pairs.source, &pairs.data)?;
        let target = self.path.target(self.prediction, &time, &pairs.source, &pairs.data)?;
        let output = model.forward(x, &Query::at(&time));
        Error::check_shape("the network's output", &dims, &output.dims())?;
        let mut rows = squared_error(output, target);
        if self.prediction != Prediction::Velocity || self.factor.is_some() {
            let [weights] = time.weights(|t| [self.weight(t)]);
            rows = rows * weights.column(&pairs.data).squeeze_dim(1);
        }
        Ok(Loss { rows, bins: time.values().iter().map(|t| (t * BINS as f64) as u8).collect() })
    }
}
