use std::sync::Arc;

use burn::tensor::Tensor;

use crate::tensor::{flatten, reshape};
use crate::{
    Coefficients, Error, NamedSchedule, Prediction, Result, Schedule, StandardNormal, Time, Weight,
    combine,
};

/// The path `x_t = alpha(t) * data + sigma(t) * source`.
///
/// Tensors have any rank, with the batch first. A time is one `f64` or a `Vec` with one per row.
///
/// # Errors
/// Every method refuses unequal shapes, times outside `[0, 1]`, and times at which its result is
/// infinite.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// let device = Device::flex();
/// let source = Tensor::<2>::from_floats([[0.0]], &device);
/// let data = Tensor::<2>::from_floats([[4.0]], &device);
/// let halfway = fm_core::AffinePath::linear().sample(0.5, &source, &data)?;
/// assert_eq!(halfway.into_scalar::<f32>(), 2.0);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AffinePath {
    schedule: Arc<dyn Schedule>,
}

impl AffinePath {
    /// The path of `schedule`.
    pub fn new(schedule: impl Schedule + 'static) -> Self {
        Self { schedule: Arc::new(schedule) }
    }

    /// Straight lines at constant speed.
    pub fn linear() -> Self {
        Self::new(NamedSchedule::Linear)
    }

    /// The schedule's coefficients at `t`.
    pub fn at(&self, t: f64) -> Coefficients {
        self.schedule.at(t)
    }

    /// The point `alpha * data + sigma * source`. As a function of `source`, this is the conditional flow.
    pub fn sample<const D: usize>(
        &self,
        t: impl Into<Time>,
        source: &Tensor<D>,
        data: &Tensor<D>,
    ) -> Result<Tensor<D>> {
        self.mix("the path", t.into(), [source, data], |at| Some([at.sigma, at.alpha]))
    }

    /// Its velocity, `d_alpha * data + d_sigma * source`.
    pub fn velocity<const D: usize>(
        &self,
        t: impl Into<Time>,
        source: &Tensor<D>,
        data: &Tensor<D>,
    ) -> Result<Tensor<D>> {
        self.target(Prediction::Velocity, t, source, data)
    }

    /// The conditional field `u(x | data)` at any `x`: the velocity of the one path through `x`
    /// that ends at `data`.
    pub fn conditional_field<const D: usize>(
        &self,
        t: impl Into<Time>,
        x: &Tensor<D>,
        data: &Tensor<D>,
    ) -> Result<Tensor<D>> {
        self.convert(Prediction::Data, Prediction::Velocity, t, x, data)
    }

    /// `log N(x; alpha * data, sigma^2 I)` for each row: the conditional path's log-density under a
    /// standard normal source.
    pub fn conditional_log_density<const D: usize>(
        &self,
        t: impl Into<Time>,
        x: &Tensor<D>,
        data: &Tensor<D>,
    ) -> Result<Tensor<1>> {
        let time = t.into();
        let source = flatten(self.convert(Prediction::Data, Prediction::Source, &time, x, data)?);
        let [rows, dim] = source.dims();
        let [log_volume] = time.weights(|t| [dim as f64 * self.at(t).sigma.ln()]);
        Ok(StandardNormal::log_density(source.clone()) - log_volume.column(&source).reshape([rows]))
    }

    /// Paths that use alpha alone need it to start at 0.
    pub(crate) fn check_starts_at_source(&self) -> Result<()> {
        crate::ensure!(
            self.at(0.0).alpha == 0.0,
            "on a manifold or over tokens, a schedule's alpha must start at 0; vp's does not"
        );
        Ok(())
    }

    /// The time at which `alpha / sigma` is `signal / noise`, or the end that comes nearest.
    pub fn time_of_ratio(&self, signal: f64, noise: f64) -> f64 {
        let is_early = |t| self.at(t).alpha * noise < self.at(t).sigma * signal;
        if noise == 0.0 || !is_early(0.0) {
            return if noise == 0.0 { 1.0 } else { 0.0 };
        }
        let halve = |(low, high): (f64, f64), _| {
            let middle = low.midpoint(high);
            if is_early(middle) { (middle, high) } else { (low, middle) }
        };
        (0..64).fold((0.0, 1.0), halve).1
    }

    /// What a network that makes `prediction` is trained towards.
    pub fn target<const D: usize>(
        &self,
        prediction: Prediction,
        t: impl Into<Time>,
        source: &Tensor<D>,
        data: &Tensor<D>,
    ) -> Result<Tensor<D>> {
        let what = format_args!("the {prediction}");
        self.mix(what, t.into(), [source, data], |at| Some(prediction.weights(at)))
    }

    /// Rewrites `value`, a prediction of kind `given` at the point `x`, as one of kind `wanted`.
    pub fn convert<const D: usize>(
        &self,
        given: Prediction,
        wanted: Prediction,
        t: impl Into<Time>,
        x: &Tensor<D>,
        value: &Tensor<D>,
    ) -> Result<Tensor<D>> {
        let what = format_args!("the {wanted}, given the {given},");
        self.mix(what, t.into(), [x, value], |at| {
            given.conversion(wanted, at).map(|c| [c.state, c.output])
        })
    }

    fn mix<const D: usize>(
        &self,
        what: impl std::fmt::Display,
        time: Time,
        tensors: [&Tensor<D>; 2],
        weights: impl Fn(Coefficients) -> Option<[f64; 2]>,
    ) -> Result<Tensor<D>> {
        let dims = tensors[0].dims();
        Error::check_shape("the second tensor", &dims, &tensors[1].dims())?;
        time.check(dims[0])?;
        let [first, second] = self
            .finite_weights(&time, &weights)
            .map_err(|t| Error::Singular { what: what.to_string(), t })?;
        let [a, b] = tensors.map(|tensor| flatten(tensor.clone()));
        Ok(reshape(combine(&[(first, &a), (second, &b)]), dims))
    }

    /// The weights at each time, or the first time at which they are not finite.
    fn finite_weights(
        &self,
        time: &Time,
        weights: &dyn Fn(Coefficients) -> Option<[f64; 2]>,
    ) -> Result<[Weight; 2], f64> {
        let weights = time.weights(|t| weights(self.at(t)).unwrap_or([f64::NAN; 2]));
        let infinite = weights
            .iter()
            .find_map(|weight| weight.values().iter().position(|value| !value.is_finite()));
        infinite.map_or(Ok(weights), |row| Err(time.of_row(row)))
    }
}
