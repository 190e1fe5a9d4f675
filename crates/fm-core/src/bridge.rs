use burn::tensor::Tensor;

use crate::tensor::{flatten, reshape};
use crate::{AffinePath, Error, Result, Time, combine, ensure};

/// An affine path plus a Brownian bridge: `x_t + level * sqrt(t (1 - t)) * noise`, with standard
/// normal `noise`. It is a stochastic interpolant (Albergo et al., 2023).
#[derive(Clone, Debug)]
pub struct BridgePath {
    path: AffinePath,
    level: f64,
}

impl BridgePath {
    /// Adds a bridge of this `level` to `path`.
    pub fn new(path: AffinePath, level: f64) -> Result<Self> {
        ensure!(
            level >= 0.0 && level.is_finite(),
            "a bridge needs a noise level of 0 or more, not {level}"
        );
        Ok(Self { path, level })
    }

    /// The point at `t`.
    pub fn sample<const D: usize>(
        &self,
        t: impl Into<Time>,
        source: &Tensor<D>,
        data: &Tensor<D>,
        noise: &Tensor<D>,
    ) -> Result<Tensor<D>> {
        let time = t.into();
        self.add(self.path.sample(&time, source, data)?, &time, noise, |t| (t * (1.0 - t)).sqrt())
    }

    /// Its velocity, which is infinite at both ends.
    pub fn velocity<const D: usize>(
        &self,
        t: impl Into<Time>,
        source: &Tensor<D>,
        data: &Tensor<D>,
        noise: &Tensor<D>,
    ) -> Result<Tensor<D>> {
        let time = t.into();
        if let Some(&t) = time.values().iter().find(|t| [0.0, 1.0].contains(*t)) {
            return Err(Error::Singular { what: "a bridge's velocity".into(), t });
        }
        self.add(self.path.velocity(&time, source, data)?, &time, noise, |t| {
            (0.5 - t) / (t * (1.0 - t)).sqrt()
        })
    }

    fn add<const D: usize>(
        &self,
        base: Tensor<D>,
        time: &Time,
        noise: &Tensor<D>,
        shape: fn(f64) -> f64,
    ) -> Result<Tensor<D>> {
        let dims = base.dims();
        Error::check_shape("the noise", &dims, &noise.dims())?;
        let [weight] = time.weights(|t| [self.level * shape(t)]);
        Ok(reshape(
            combine(&[(1.0.into(), &flatten(base)), (weight, &flatten(noise.clone()))]),
            dims,
        ))
    }
}
