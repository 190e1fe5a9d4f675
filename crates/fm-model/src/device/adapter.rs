//! The graphics adapters that wgpu can reach.

use serde::Serialize;

use crate::Engine;

/// A GPU, or a program that stands in for one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Adapter {
    /// Its name.
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    pub kind: &'static str,
    /// The graphics interface, such as `vulkan`.
    pub interface: &'static str,
    /// The size of its largest buffer.
    pub buffer_bytes: u64,
    /// Whether it computes in half precision too.
    pub has_half: bool,
}

impl Adapter {
    /// Whether it only emulates a GPU on the CPU.
    pub fn is_software(&self) -> bool {
        self.kind == "software"
    }
}

#[cfg(feature = "wgpu")]
mod with_wgpu {
    use std::sync::{Arc, OnceLock};

    use burn::tensor::wgpu::wgpu::{self, DeviceType};
    use burn::tensor::{Device, DeviceKind};
    use fm_kernels::{Fault, Traffic};

    use super::{Adapter, Engine};
    use crate::Backend;

    impl Adapter {
        /// All that there are.
        pub fn all() -> Vec<Self> {
            let instance = wgpu::Instance::default();
            let found =
                burn::tensor::read_sync(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
            found.iter().map(Self::of).collect()
        }

        fn of(adapter: &wgpu::Adapter) -> Self {
            let info = adapter.get_info();
            let limits = adapter.limits();
            Self {
                name: info.name,
                kind: match info.device_type {
                    DeviceType::DiscreteGpu => "discrete",
                    DeviceType::IntegratedGpu => "integrated",
                    DeviceType::VirtualGpu => "virtual",
                    DeviceType::Cpu => "software",
                    DeviceType::Other => "other",
                },
                interface: info.backend.to_str(),
                buffer_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
                has_half: adapter.features().contains(wgpu::Features::SHADER_F16),
            }
        }
    }

    /// The best adapter; or for a `local_rank` above 0, that one of the discrete GPUs, counted round. Burn
    /// can initialise wgpu only once, so the first call decides.
    pub fn open(local_rank: usize) -> Result<Engine, String> {
        static ENGINE: OnceLock<Result<Engine, String>> = OnceLock::new();
        ENGINE.get_or_init(|| initialize(local_rank)).clone()
    }

    fn initialize(local_rank: usize) -> Result<Engine, String> {
        let all = if local_rank > 0 { Adapter::all() } else { Vec::new() };
        // A card is listed once for each interface.
        let is_card = |one: &&Adapter| one.kind == "discrete" && one.interface == all[0].interface;
        let index = local_rank.checked_rem(all.iter().filter(is_card).count());
        let options = Device::wgpu_options()
            .device_kind(index.map_or(DeviceKind::DefaultDevice, DeviceKind::DiscreteGpu));
        let (device, setup) = options.init_with_setup().map_err(|error| {
            format!("wgpu found no usable GPU adapter ({error}); install a Vulkan, Metal or DirectX driver, or pass `backend: flex`")
        })?;
        // CubeCL's own handler panics on one of its threads.
        setup.device.on_uncaptured_error(Arc::new(|error| match error {
            wgpu::Error::OutOfMemory { .. } => Fault::OutOfMemory.raise(),
            other => Fault::Other(other.to_string()).raise(),
        }));
        Traffic::so_far();
        Ok(Engine { backend: Backend::Wgpu, device, adapter: Some(Adapter::of(&setup.adapter)) })
    }
}

#[cfg(feature = "wgpu")]
pub(crate) use with_wgpu::open;

#[cfg(not(feature = "wgpu"))]
impl Adapter {
    /// None: this build has no wgpu.
    pub fn all() -> Vec<Self> {
        Vec::new()
    }
}

#[cfg(not(feature = "wgpu"))]
pub(crate) fn open(_seat: usize) -> Result<Engine, String> {
    Err("this build has no wgpu; build it with the feature `wgpu`, or pass `backend: flex`".into())
}
