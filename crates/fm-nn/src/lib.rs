//! Networks for flow matching. Each is a Burn module and an [`fm_core::Network`].

mod baseline;
mod dit;
mod embedding;
mod fourier;
mod layers;
mod mixed;
mod mlp;
mod patches;
mod periodic;
mod shape;
mod tokens;
mod unet;

pub use dit::Dit;
pub use fourier::{FourierConfig, FourierMlp};
pub use mixed::MixedMlp;
pub use mlp::Mlp;
pub use patches::ImageTask;
pub use periodic::Periodic;
pub use shape::Shape;
pub use tokens::{TokenMlp, TokenTask, TokenTransformer};
pub use unet::UNet;
