//! Reading tensors back from a device, and what that and its launches cost.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use burn::tensor::{Device, Tensor, TensorData};

/// The values that WebGPU guarantees in one buffer: 128 MiB. Larger chunks would be no faster.
const USUAL_BUFFER: usize = 1 << 25;

static READ_BACKS: AtomicU64 = AtomicU64::new(0);
static LAUNCHES: AtomicU64 = AtomicU64::new(0);
static FAULT: OnceLock<Fault> = OnceLock::new();

/// Why a device has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its memory is full, or a tensor is larger than its buffers can be.
    OutOfMemory,
    /// Anything else, in the device's words.
    Other(String),
}

impl Fault {
    /// Makes every later [`read`] fail. For a fault that a GPU reports on the side, after which it
    /// would hand back stale values.
    pub fn raise(self) {
        FAULT.get_or_init(|| self);
    }
}

/// The values of `tensor`, once its device has computed them.
pub fn read<const D: usize>(tensor: Tensor<D>) -> Result<TensorData, Fault> {
    let is_remote = !crate::is_cpu(&tensor.device());
    READ_BACKS.fetch_add(is_remote.into(), Relaxed);
    let data = tensor.try_into_data();
    if let Some(fault) = FAULT.get().filter(|_| is_remote) {
        return Err(fault.clone());
    }
    // Burn passes on only the text of CubeCL's errors.
    data.map_err(|error| match error.to_string() {
        text if text.contains("allocat") => Fault::OutOfMemory,
        text => Fault::Other(text),
    })
}

/// The most `f32` values that a tensor on `device` should hold.
pub fn buffer_values(device: &Device) -> usize {
    #[cfg(feature = "wgpu")]
    if let Some(limit) = crate::gpu::buffer_limit(device) {
        return limit.min(USUAL_BUFFER);
    }
    let _ = device;
    USUAL_BUFFER
}

/// What this process has asked of GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traffic {
    /// The kernels launched since the first call of [`Traffic::so_far`].
    pub launches: u64,
    /// The tensors read back. Each makes the host wait for the device.
    pub read_backs: u64,
}

impl Traffic {
    /// The counts now. Launches that are still queued are not in them.
    pub fn so_far() -> Self {
        #[cfg(feature = "wgpu")]
        {
            use cubecl::logging::{LaunchObservation, LaunchObserver};

            struct Counter;
            impl LaunchObserver for Counter {
                fn launched(&self, _kernel: &'static str) {
                    LAUNCHES.fetch_add(1, Relaxed);
                }
            }
            static WATCH: OnceLock<LaunchObservation> = OnceLock::new();
            WATCH.get_or_init(|| LaunchObservation::new(std::sync::Arc::new(Counter)));
        }
        Self { launches: LAUNCHES.load(Relaxed), read_backs: READ_BACKS.load(Relaxed) }
    }
}
