//! What is known of a prediction before anything is learnt.

use burn::tensor::Tensor;
use fm_core::{AffinePath, Prediction, Query, combine};

/// The exact prediction for standard normal data. A network learns only the difference from it, in
/// units of its error (as in Karras et al., 2022).
#[derive(Clone, Debug)]
pub struct Baseline {
    pub path: AffinePath,
    pub prediction: Prediction,
    /// It does not apply to a mean velocity, or to pairs other than independent noise and data.
    pub applies: bool,
}

/// The gain on `x_t`, and the variance, of the posterior over a standard normal data point.
pub fn posterior(path: &AffinePath, t: f64) -> [f64; 2] {
    let at = path.at(t);
    let variance = at.alpha * at.alpha + at.sigma * at.sigma;
    [at.alpha / variance, at.sigma * at.sigma / variance]
}

impl Baseline {
    /// The target's mean as a factor on `x_t`, and its deviation.
    fn at(&self, t: f64) -> [f64; 2] {
        if !self.applies {
            return [0.0, 1.0];
        }
        let at = self.path.at(t);
        let variance = at.alpha * at.alpha + at.sigma * at.sigma;
        let [source, data] = self.prediction.weights(at);
        [
            (source * at.sigma + data * at.alpha) / variance,
            (data * at.sigma - source * at.alpha).abs() / variance.sqrt(),
        ]
    }

    /// The baseline for `x` plus the layers' `correction`. It is linear, so it serves derivatives too.
    pub fn corrected(&self, x: &Tensor<2>, correction: &Tensor<2>, query: &Query) -> Tensor<2> {
        let [mean, deviation] = query.time.weights(|t| self.at(t));
        combine(&[(mean, x), (deviation, correction)])
    }

    pub fn is_singular(&self, t: f64) -> bool {
        self.at(t).iter().any(|factor| !factor.is_finite())
    }
}
