//! Sampling any number of rows in constant memory.

use std::ops::Range;

use burn::tensor::Device;
use fm_core::{Distribution, Key, Network};

use crate::{Result, Sampler, Solution};

/// Rows in a chunk: on a CPU enough to hide the cost of a call, on a GPU enough to fill it.
const CHUNK_ROWS: [usize; 2] = [1 << 13, 1 << 16];
/// Values in a chunk's state, for wide rows.
const CHUNK_VALUES: [usize; 2] = [1 << 19, 1 << 23];

/// Splits `count` rows of `dim` values into ranges of a size that suits `device`.
pub fn chunks(
    count: usize,
    dim: usize,
    device: &Device,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let kind = usize::from(!fm_kernels::is_fused(device));
    let rows = (CHUNK_VALUES[kind] / dim.max(1)).clamp(1, CHUNK_ROWS[kind]);
    (0..count).step_by(rows).map(move |first| first..count.min(first + rows))
}

impl Sampler {
    /// `count` samples that start from `source`, a chunk at a time.
    ///
    /// With fixed steps, sample `i` depends on `seed` and `i` alone: not on `count`, the threads or,
    /// beyond rounding, the device.
    pub fn stream<'a, N: Network, S: Distribution>(
        &self,
        network: &'a N,
        source: S,
        count: usize,
        seed: u64,
        device: &'a Device,
    ) -> impl Iterator<Item = Result<Solution<2>>> + use<'a, N, S> {
        let (sampler, key) = (self.clone(), Key::new(seed).purpose("source"));
        chunks(count, source.dim(), device)
            .map(move |rows| sampler.sample(network, source.sequence(key, rows, device)))
    }
}
