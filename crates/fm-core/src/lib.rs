//! The mathematics of flow matching, with no IO and no Burn backend switched on.
//!
//! Time runs from the `source` (noise) at t = 0 to the `data` at t = 1, along
//! `x_t = alpha(t) * data + sigma(t) * source`.
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use fm_core::AffinePath;
//!
//! let device = Device::flex();
//! let source = Tensor::<2>::from_floats([[-2.0]], &device);
//! let data = Tensor::<2>::from_floats([[6.0]], &device);
//! let path = AffinePath::linear();
//! assert_eq!(path.sample(0.25, &source, &data)?.into_scalar::<f32>(), 0.0);
//! assert_eq!(path.velocity(0.25, &source, &data)?.into_scalar::<f32>(), 8.0);
//! # Ok::<(), fm_core::Error>(())
//! ```

mod bridge;
mod coupling;
mod distribution;
mod error;
mod exact;
mod idle;
mod image;
mod manifold;
mod mention;
mod mixed;
mod mixture;
mod network;
mod path;
mod prediction;
mod random;
mod readout;
mod schedule;
mod share;
pub mod tensor;
pub mod text;
mod time;
mod time_sampler;
mod tokens;
pub mod transport;

pub use bridge::BridgePath;
pub use coupling::{
    Batch, Conditioning, Coupling, FixedPairs, Independent, Matched, Matching, Pairs, Semidiscrete,
};
pub use distribution::{Distribution, Rows, StandardNormal};
pub use error::{Error, Result};
pub use exact::ExactField;
pub use fm_kernels::{Weight, combine};
pub use idle::Idle;
pub use image::ImageShape;
pub use manifold::{GeodesicPath, Manifold, Sphere, Torus, Uniform};
pub use mention::Mention;
pub use mixed::{Mixed, MixedNetwork};
pub use mixture::{Component, Mixture};
pub use network::{Known, Network, Query, vjps_by_autodiff};
pub use path::AffinePath;
pub use prediction::{Conversion, Prediction};
pub use random::{Key, Rng};
pub use readout::{Reading, Readout};
pub use schedule::{Coefficients, NamedSchedule, Schedule};
pub use share::Share;
pub use time::Time;
pub use time_sampler::TimeSampler;
pub use tokens::{ExactPosterior, MixturePath, TokenSource};
