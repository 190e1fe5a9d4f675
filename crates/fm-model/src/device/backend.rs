use burn::tensor::Device;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use super::adapter;
use crate::{Adapter, Error, Result, Workload};

/// A call that the CPU does faster than this is done before a GPU has launched its kernels.
const GPU_MIN_CALL_SECONDS: f64 = 0.003;
/// The same for a whole job and a GPU's start-up.
const GPU_MIN_TOTAL_SECONDS: f64 = 15.0;
/// A trial times only the network, and the rest of a step suits the CPU better.
const GPU_MIN_LEAD: f64 = 1.5;

/// Where to compute.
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
pub enum Backend {
    /// A real GPU if the job is long and a trial finds it faster, else flex.
    #[default]
    Auto,
    /// Burn's ndarray backend, on the CPU.
    NdArray,
    /// Burn's flex backend, on the CPU.
    Flex,
    /// Vulkan, Metal or DirectX through wgpu, on a software adapter if there is no other.
    Wgpu,
}

/// An open backend.
#[derive(Clone, Debug)]
pub struct Engine {
    /// The backend in use; never [`Backend::Auto`].
    pub backend: Backend,
    /// Its device.
    pub device: Device,
    /// wgpu's adapter.
    pub adapter: Option<Adapter>,
}

impl Engine {
    /// Where to draw a job's preview. A software adapter would take longer over it than over a short run.
    pub fn preview_device(&self) -> Result<Device> {
        let is_software = self.adapter.iter().any(Adapter::is_software);
        Ok(if is_software { Backend::Flex.open()?.device } else { self.device.clone() })
    }
}

impl Backend {
    /// Opens the backend; `Auto` assumes a small job.
    pub fn open(self) -> Result<Engine> {
        let cpu = |backend, device| Ok(Engine { backend, device, adapter: None });
        match self {
            #[allow(deprecated)]
            Self::NdArray => cpu(self, Device::ndarray()),
            Self::Auto | Self::Flex => cpu(Self::Flex, Device::flex()),
            Self::Wgpu => adapter::open(0).map_err(Error::Backend),
        }
    }

    /// Opens the backend for `work`. Processes on one machine number their `local_rank` from 0, and so
    /// take different GPUs.
    pub fn open_for(self, work: Workload<'_>, local_rank: usize) -> Result<Engine> {
        if self == Self::Wgpu {
            return adapter::open(local_rank).map_err(Error::Backend);
        }
        let cpu = self.open()?;
        let [call, total] = work.guessed_seconds();
        let is_long = call >= GPU_MIN_CALL_SECONDS && total >= GPU_MIN_TOTAL_SECONDS;
        if self != Self::Auto || !is_long || Adapter::all().iter().all(Adapter::is_software) {
            return Ok(cpu);
        }
        let on_cpu = work.seconds_per_row(&cpu.device)?;
        // A GPU that fails the trial, as for lack of memory, loses it.
        let wins = |gpu: &Engine| {
            !gpu.adapter.iter().any(Adapter::is_software)
                && work.seconds_per_row(&gpu.device).is_ok_and(|time| GPU_MIN_LEAD * time < on_cpu)
        };
        Ok(adapter::open(local_rank).ok().filter(wins).unwrap_or(cpu))
    }
}
