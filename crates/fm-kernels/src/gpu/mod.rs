//! What the fused GPU kernels share. They are written in CubeCL, and run in Burn's fusion stream.

pub mod op;
pub mod product;
pub mod tiles;

use burn::backend::DispatchDevice;
use burn::tensor::Device;

/// The `f32` values that one buffer of `device` can hold, if it is a GPU.
pub fn buffer_limit(device: &Device) -> Option<usize> {
    match device.clone().without_autodiff().as_dispatch() {
        DispatchDevice::Cube(device) => {
            Some(device.client().properties().memory.max_page_size as usize / size_of::<f32>())
        }
        #[allow(unreachable_patterns)]
        _ => None,
    }
}
