//! Networks for flow matching. Each is a Burn module and an [`fm_core::Network`].

mod baseline;
mod dit;
mod fourier;
mod layers;
mod mixed;
mod mlp;
mod patches;
mod shape;
mod unet;

pub use dit::Dit;
pub use fourier::{FourierConfig, FourierMlp};
pub use mixed::MixedMlp;
pub use mlp::Mlp;
pub use patches::ImageTask;
pub use shape::Shape;
pub use unet::UNet;
