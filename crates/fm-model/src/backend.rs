use burn::tensor::Device;
use fm_core::named_variants;

use crate::{Error, Result};

/// The multiply-adds a second of one CPU thread, and the threads beyond which that stops growing.
const THREAD_SPEED: f64 = 3e10;
const USEFUL_THREADS: usize = 8;
/// A call that the CPU does faster than this is done before a GPU has launched its kernels.
const GPU_MIN_CALL_SECONDS: f64 = 0.02;
/// The same for a whole job and a GPU's start-up.
const GPU_MIN_TOTAL_SECONDS: f64 = 20.0;

/// Where to compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// A real GPU for work that is large enough, else flex.
    #[default]
    Auto,
    /// Burn's ndarray backend, on the CPU.
    NdArray,
    /// Burn's flex backend, on the CPU.
    Flex,
    /// Vulkan, Metal or DirectX through wgpu, on a software adapter if there is no other.
    Wgpu,
}

named_variants!(Backend, "backend", { Auto => "auto", NdArray => "ndarray", Flex => "flex", Wgpu => "wgpu" });

/// The size of a job, in multiply-adds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Workload {
    /// Of one training step or one network call.
    pub per_call: f64,
    /// Of the whole job.
    pub total: f64,
}

/// An open backend.
#[derive(Clone, Debug)]
pub struct Engine {
    /// The backend in use; never [`Backend::Auto`].
    pub backend: Backend,
    /// Its device.
    pub device: Device,
    /// The name of wgpu's adapter.
    pub adapter: Option<String>,
    /// Whether that adapter only emulates a GPU on the CPU.
    pub is_software: bool,
}

impl Backend {
    /// Opens the backend; `Auto` assumes a small job.
    pub fn open(self) -> Result<Engine> {
        self.open_for(Workload::default())
    }

    /// Opens the backend, and lets `Auto` choose by the job's size.
    pub fn open_for(self, work: Workload) -> Result<Engine> {
        let cpu = |backend, device| Engine { backend, device, adapter: None, is_software: false };
        match self {
            #[allow(deprecated)]
            Self::NdArray => Ok(cpu(self, Device::ndarray())),
            Self::Flex => Ok(cpu(self, Device::flex())),
            Self::Wgpu => wgpu().map_err(Error::Backend),
            Self::Auto => {
                let speed =
                    THREAD_SPEED * fm_kernels::parallel::threads().min(USEFUL_THREADS) as f64;
                let is_large = work.per_call / speed >= GPU_MIN_CALL_SECONDS
                    && work.total / speed >= GPU_MIN_TOTAL_SECONDS;
                let gpu =
                    is_large.then(wgpu).and_then(Result::ok).filter(|engine| !engine.is_software);
                gpu.map_or_else(|| Self::Flex.open(), Ok)
            }
        }
    }
}

#[cfg(feature = "wgpu")]
fn wgpu() -> Result<Engine, String> {
    use burn::tensor::wgpu::wgpu::DeviceType;
    use std::sync::LazyLock;

    // Burn can initialise wgpu only once in a process.
    static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
        let (device, setup) = Device::wgpu_options().init_with_setup().map_err(|error| {
            format!("wgpu found no usable GPU adapter ({error}); install a Vulkan, Metal or DirectX driver, or pass --backend flex")
        })?;
        let adapter = setup.adapter.get_info();
        let is_software = adapter.device_type == DeviceType::Cpu;
        Ok(Engine { backend: Backend::Wgpu, device, adapter: Some(adapter.name), is_software })
    });
    ENGINE.clone()
}

#[cfg(not(feature = "wgpu"))]
fn wgpu() -> Result<Engine, String> {
    Err("this build has no wgpu; build it with the feature `wgpu`, or pass --backend flex".into())
}
