//! Networks for flow matching. Each is a Burn module and an [`fm_core::Network`].

mod fourier;
mod layers;
mod mlp;

pub use fourier::{FourierConfig, FourierMlp};
pub use mlp::Mlp;
