use fm_core::{Error, GeodesicPath, Network, Pairs, Result, Rng, TimeSampler};
use fm_kernels::squared_error;

use crate::dropout::{self, DEFAULT_DROPOUT};
use crate::objective::network_input;
use crate::{Loss, Objective};

/// Riemannian flow matching (Chen and Lipman, 2023): the squared error of the velocity along a geodesic.
/// The network need not give a tangent vector, since the sampler projects it.
#[derive(Clone, Debug)]
pub struct GeodesicCfm {
    path: GeodesicPath,
    times: TimeSampler,
    dropout: f64,
}

impl GeodesicCfm {
    /// Trains the velocity on `path` at `times`.
    pub fn new(path: GeodesicPath, times: TimeSampler) -> Self {
        Self { path, times, dropout: DEFAULT_DROPOUT }
    }

    /// The chance that a row trains without its condition; 0.1 by default.
    pub fn condition_dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
    }
}

impl<M: Network> Objective<M> for GeodesicCfm {
    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        let time = pairs.share.times(self.times, rng);
        let [x, velocity] = self
            .path
            .sample(&time, &pairs.source, &pairs.data)?
            .map(|part| network_input(part, &pairs));
        let output = model.forward(x, &dropout::query(&time, &pairs, self.dropout, rng));
        Error::check_shape("the network's output", &velocity.dims(), &output.dims())?;
        Ok(Loss::by_time(squared_error(output, velocity), &time))
    }

    fn reads_pairs(&self) -> bool {
        true
    }
}
