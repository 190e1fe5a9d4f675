//! Solvers that integrate a flow, with network evaluations (NFE) counted at the network.
//!
//! ```
//! use burn::tensor::{Device, Tensor};
//! use fm_core::Query;
//! use fm_sample::{Sampler, Solver};
//!
//! let network = |x: Tensor<2>, _: &Query| x;
//! let start = Tensor::<2>::ones([4, 1], &Device::flex());
//! let solution = Sampler::new(Solver::Rk4).budget(18).sample(&network, start)?;
//! assert_eq!(solution.nfe, 16.0);
//! assert!((solution.end.mean().into_scalar::<f32>() - 1f32.exp()).abs() < 1e-3);
//! # Ok::<(), fm_sample::Error>(())
//! ```

mod adaptive;
mod best;
mod curved;
mod driver;
mod error;
mod field;
mod flow_map;
mod grid;
mod guidance;
mod jump;
mod likelihood;
mod meter;
mod multistep;
mod pinned;
mod plan;
mod runge_kutta;
mod sampler;
mod solver;
mod stochastic;
mod stream;
mod tableau;

pub use error::{Error, Result};
pub use field::Field;
pub use grid::Grid;
pub use guidance::Guidance;
pub use likelihood::Divergence;
pub use meter::Meter;
pub use sampler::{Sampler, Solution};
pub use solver::Solver;
pub use stream::{chunk_rows, chunks};
pub use tableau::Tableau;
