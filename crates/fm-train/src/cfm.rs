use burn::tensor::Tensor;
use fm_core::tensor::from_rows;
use fm_core::{
    AffinePath, BridgePath, Distribution, Error, Network, Pairs, Prediction, Result, Rng,
    StandardNormal, Time, TimeSampler, ensure,
};
use fm_kernels::squared_error;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::dropout::{self, DEFAULT_DROPOUT};
use crate::{Loss, Objective};

/// Under [`Weighting::Velocity`], an error counts at most this many times its plain size.
const MAX_GAIN: f64 = 20.0;

/// How much the squared error of a prediction counts at each time.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum Weighting {
    /// As much as the error of the velocity that it implies, but at most 400 times `Plain`.
    #[default]
    Velocity,
    /// Equally at all times. A score's error is multiplied by sigma first, to keep it finite.
    Plain,
}

/// Conditional flow matching (Lipman et al., 2022): `weight(t) * |network(x_t, t) - target|^2`,
/// summed over coordinates.
///
/// ```
/// use fm_core::{AffinePath, Prediction, TimeSampler};
/// use fm_train::{Cfm, Weighting};
///
/// // The network predicts the data, and its error is weighted as that of the velocity.
/// let objective = Cfm::new(AffinePath::linear(), TimeSampler::UNIFORM)
///     .predicting(Prediction::Data, Weighting::Velocity);
/// ```
#[derive(Clone, Debug)]
pub struct Cfm {
    path: AffinePath,
    times: TimeSampler,
    prediction: Prediction,
    weighting: Weighting,
    factor: Option<fn(f64) -> f64>,
    bridge: f64,
    dropout: f64,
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
            bridge: 0.0,
            dropout: DEFAULT_DROPOUT,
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

    /// Adds a Brownian bridge of this level to the path; see [`BridgePath`]. It needs a velocity.
    pub fn bridge(self, level: f64) -> Self {
        Self { bridge: level, ..self }
    }

    /// The chance that a row trains without its condition; 0.1 by default.
    pub fn condition_dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
    }

    /// The point on the path, and the target there.
    fn example(
        &self,
        time: &Time,
        Pairs { source, data, share, .. }: &Pairs,
        rng: &mut Rng,
    ) -> Result<[Tensor<2>; 2]> {
        if self.bridge == 0.0 {
            return Ok([
                self.path.sample(time, source, data)?,
                self.path.target(self.prediction, time, source, data)?,
            ]);
        }
        ensure!(
            self.prediction == Prediction::Velocity,
            "with a bridge, the {} does not determine the velocity",
            self.prediction
        );
        let [_, dim] = data.dims();
        let path = BridgePath::new(self.path.clone(), self.bridge)?;
        let noise = from_rows(
            share.keep(StandardNormal(dim).draw(share.total(), rng)),
            dim,
            &data.device(),
        )
        .cast(data.dtype());
        Ok([path.sample(time, source, data, &noise)?, path.velocity(time, source, data, &noise)?])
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
        // A bridge's target has infinite variance at the ends, so their weight fades.
        let fade = if self.bridge == 0.0 { 1.0 } else { (100.0 * t * (1.0 - t)).min(1.0) };
        fade * gain * gain * self.factor.map_or(1.0, |factor| factor(t))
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
        let time = pairs.share.times(self.times, rng);
        let [x, target] = self.example(&time, &pairs, rng)?;
        let output = model.forward(x, &dropout::query(&time, &pairs, self.dropout, rng));
        Error::check_shape("the network's output", &dims, &output.dims())?;
        let mut rows = squared_error(output, target);
        if self.prediction != Prediction::Velocity || self.factor.is_some() || self.bridge != 0.0 {
            let [weights] = time.weights(|t| [self.weight(t)]);
            rows = rows * weights.column(&pairs.data).squeeze_dim(1);
        }
        Ok(Loss::by_time(rows, &time))
    }
}
