//! What the fused CPU kernels share.

pub mod activation;
pub mod host;
pub mod math;
pub mod matmul;
pub mod matrix;
pub mod op;
pub mod parallel;

pub use host::{host_values, is_fused, reshape};
