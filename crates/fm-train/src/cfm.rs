use fm_core::{AffinePath, Error, Network, Pairs, Query, Result, Rng, TimeSampler};
use fm_kernels::squared_error;

use crate::{BINS, Loss, Objective};

/// Conditional flow matching (Lipman et al., 2022): `|network(x_t, t) - velocity|^2`, summed over
/// coordinates. Bin `i` of the history holds the times from `i / BINS` up to the next.
#[derive(Clone, Debug)]
pub struct Cfm {
    path: AffinePath,
    times: TimeSampler,
}

impl Cfm {
    /// Trains on `path` at `times`.
    pub fn new(path: AffinePath, times: TimeSampler) -> Self {
        Self { path, times }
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
        let target = self.path.velocity(&time, &pairs.source, &pairs.data)?;
        let output = model.forward(x, &Query::at(&time));
        Error::check_shape("the network's output", &dims, &output.dims())?;
        let bins = time.values().iter().map(|t| (t * BINS as f64) as u8).collect();
        Ok(Loss { rows: squared_error(output, target), bins })
    }
}
