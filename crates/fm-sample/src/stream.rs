//! Sampling any number of rows in constant memory.

use std::ops::Range;

use burn::tensor::Device;
use fm_core::{Distribution, Key, Network};

use crate::{Result, Sampler, Solution};

/// On a CPU: enough rows to hide the cost of a call, and no more values than a cache holds.
const CPU_CHUNK_ROWS: usize = 1 << 13;
const CPU_CHUNK_VALUES: usize = 1 << 19;
/// Wide rows exceed that, because each call also reads all the weights.
const CPU_WIDE_ROWS: usize = 128;
/// On a GPU a state is no larger than this, since a solver or a likelihood keeps dozens.
const GPU_STATE_VALUES: usize = 1 << 21;

/// How many rows of `dim` values to integrate at a time with `network` on `device`.
pub fn chunk_rows(dim: usize, network: &dyn Network, device: &Device) -> usize {
    if fm_kernels::is_cpu(device) {
        return (CPU_CHUNK_VALUES / dim.max(1))
            .max(CPU_WIDE_ROWS)
            .min(16 * CPU_CHUNK_VALUES / network.width().max(dim).max(1))
            .clamp(fm_kernels::parallel::threads(), CPU_CHUNK_ROWS);
    }
    let in_buffer = fm_kernels::buffer_values(device) / network.width().max(dim).max(64);
    in_buffer.min(GPU_STATE_VALUES / dim.max(1)).max(1)
}

/// Splits `count` rows into ranges of up to `rows`.
pub fn chunks(count: usize, rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(rows).map(move |first| first..count.min(first + rows))
}

impl Sampler {
    /// `count` samples that start from `source`, a chunk at a time.
    ///
    /// A condition must be one row for all. With fixed steps, sample `i` depends on `seed` and `i` alone: not on `count`, the threads or,
    /// beyond rounding, the device.
    pub fn stream<'a, N: Network, S: Distribution>(
        &self,
        network: &'a N,
        source: S,
        count: usize,
        seed: u64,
        device: &'a Device,
    ) -> impl Iterator<Item = Result<Solution<2>>> + use<'a, N, S> {
        let sampler = self.clone().seed(seed);
        let key = Key::new(seed).purpose("source");
        chunks(count, chunk_rows(source.dim(), network, device)).map(move |rows| {
            sampler
                .clone()
                .first_row(rows.start)
                .sample(network, source.sequence(key, rows, device))
        })
    }
}
