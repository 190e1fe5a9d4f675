//! What the fused CPU kernels share.

pub mod activation;
mod block;
pub mod host;
pub mod math;
pub mod matmul;
pub mod matrix;
pub mod op;
pub mod parallel;

pub use host::{cpu_device, host_values, is_cpu, reshape};
