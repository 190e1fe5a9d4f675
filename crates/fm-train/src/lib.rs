//! One training loop for any Burn module on any device.
//!
//! A [`Trainer`] owns the optimiser, the rate schedule, clipping, the weight average and the state
//! that resuming needs. An [`Objective`] turns the pairs of a [`fm_core::Coupling`] into a loss.
//! The caller owns the loop:
//!
//! ```
//! use burn::tensor::Device;
//! use fm_core::{Independent, Rows};
//! use fm_train::{Cfm, TrainConfig, Trainer};
//!
//! let device = Device::flex();
//! let pairs = Independent::from_noise(Rows::new(vec![-1.0, 1.0], 1)?);
//! let network = fm_nn::Mlp::new(1, &[32, 32], 0, &device)?;
//! let mut trainer = Trainer::new(network, TrainConfig::new(100), &device)?;
//! while !trainer.is_done() {
//!     trainer.step(&Cfm::default(), &pairs)?;
//! }
//! let trained = trainer.model();
//! # Ok::<(), fm_train::Error>(())
//! ```

mod archive;
mod atomic;
mod cfm;
mod checkpoint;
mod config;
mod dropout;
mod early_stop;
mod error;
mod geodesic_cfm;
mod history;
mod masks;
mod mean_flow;
mod mixed_cfm;
mod objective;
mod optimizer;
mod parameters;
mod team;
mod token_flow;
mod trainer;

pub use archive::Archive;
pub use atomic::{PARTIAL_PREFIX, Partial, write_atomically};
pub use cfm::{Cfm, Weighting};
pub use config::{Decay, Optimizer, TrainConfig};
pub use early_stop::HeldOut;
pub use error::{Error, Result};
pub use geodesic_cfm::GeodesicCfm;
pub use history::{BINS, History, Interval};
pub use mean_flow::MeanFlow;
pub use mixed_cfm::MixedCfm;
pub use objective::{Loss, Objective};
pub use team::{Alone, Team};
pub use token_flow::{TokenFlow, TokenLoss};
pub use trainer::Trainer;
