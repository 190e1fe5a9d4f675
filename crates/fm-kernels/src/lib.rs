//! Number crunching for `fm` that knows nothing about flows.
//!
//! Every function here is a Burn op with two implementations. The portable one, an expression of
//! stock Burn ops, is the specification and runs on any device and float type. The fused one takes
//! over for `f32` tensors on the CPU backends named by the features `flex` and `ndarray`. With the
//! feature `wgpu`, most have fused GPU kernels too.
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use fm_kernels::{Weight, combine};
//!
//! let x = Tensor::<2>::ones([2, 1], &Device::flex());
//! let sum = combine(&[(0.5.into(), &x), (Weight::PerRow(vec![1.0, 2.0]), &x)]);
//! assert_eq!(sum.sum().into_scalar::<f32>(), 4.0);
//! ```

// With neither feature there is no CPU tensor to borrow, so the fused code is unreachable.
#![cfg_attr(
    not(any(feature = "flex", feature = "ndarray")),
    allow(
        dead_code,
        unreachable_code,
        unused_imports,
        unused_macros,
        unused_mut,
        unused_variables
    )
)]

mod activate;
mod attention;
mod blocks;
mod combine;
mod convolution;
mod cpu;
mod gate;
#[cfg(feature = "wgpu")]
mod gpu;
mod graph;
mod lookup;
mod mlp;
mod normalize;
mod one_hot;
mod optimizer;
mod orthogonalize;
pub mod pairwise;
mod rearrange;
mod squared_error;
mod transfer;
pub mod transport;

pub use attention::attend;
pub use blocks::Blocks;
pub use combine::{Weight, combine};
pub use convolution::{Extent, convolve};
pub use cpu::activation::Activation;
pub use cpu::{cpu_device, host_values, is_cpu, parallel, reshape};
pub use gate::add_gated;
pub use lookup::look_up;
pub use mlp::{Dense, Layer, Mlp, WAVE_BLOCK, Waves, within_one_turn};
pub use normalize::Norm;
pub use one_hot::one_hot;
pub use optimizer::{Adam, Average, Moments, Update, apply_update, clip_factor, nesterov};
pub use orthogonalize::orthogonalize;
pub use rearrange::Rearrangement;
pub use squared_error::squared_error;
pub use transfer::{Fault, Traffic, buffer_values, read};
