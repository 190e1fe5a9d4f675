//! Networks for flow matching. Each is a Burn module and an [`fm_core::Network`].
//! To build one of your own from the same parts, see [`layers`].
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use fm_core::{Network, Query};
//!
//! let device = Device::flex();
//! let network = fm_nn::Mlp::new(2, &[64, 64], 0, &device)?;
//! let velocity = network.forward(Tensor::zeros([5, 2], &device), &Query::at(0.5));
//! assert_eq!(velocity.dims(), [5, 2]);
//! # Ok::<(), fm_core::Error>(())
//! ```

mod baseline;
mod correlations;
mod cost;
mod density;
mod dit;
mod embedding;
mod fourier;
mod gaussian;
pub mod layers;
mod mixed;
mod mlp;
mod patches;
mod periodic;
mod shape;
mod stack;
mod tokens;
mod unet;

pub use cost::Cost;
pub use density::MixtureDensity;
pub use dit::Dit;
pub use fourier::{FourierConfig, FourierMlp};
pub use gaussian::Gaussian;
pub use mixed::MixedMlp;
pub use mlp::Mlp;
pub use patches::ImageTask;
pub use periodic::Periodic;
pub use shape::Shape;
pub use tokens::{TokenMlp, TokenTask, TokenTransformer};
pub use unet::UNet;
