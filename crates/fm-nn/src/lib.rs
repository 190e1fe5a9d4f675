//! Networks for flow matching. Each is a Burn module and an [`fm_core::Network`].

mod fourier;
mod layers;
mod mixed;
mod mlp;
mod shape;

pub use fourier::{FourierConfig, FourierMlp};
pub use mixed::MixedMlp;
pub use mlp::Mlp;
pub use shape::Shape;
