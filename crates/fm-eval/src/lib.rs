//! Metrics, plots and a report page for judging a generative model.
//!
//! Metrics take rows whose columns have comparable scales, and need memory linear in the rows.
//! Plots need no system fonts.
//!
//! ```
//! use fm_core::Rows;
//!
//! let (real, shifted) = (Rows::new(vec![0.0, 1.0], 1)?, Rows::new(vec![3.0, 4.0], 1)?);
//! assert!((fm_eval::sliced_wasserstein(&real, &shifted)? - 3.0).abs() < 1e-5);
//! # Ok::<(), fm_core::Error>(())
//! ```

mod binned;
mod boosting;
mod copies;
mod detection;
mod features;
mod mmd;
mod modes;
mod neighbours;
mod page;
mod paths;
pub mod plot;
mod sliced;

pub use binned::Binned;
pub use boosting::{Booster, Boosting, Features, Forest, Steps};
pub use copies::{Closeness, closeness};
pub use detection::{Detection, auc, detection};
pub use features::ImageFeatures;
pub use mmd::Mmd;
pub use modes::Modes;
pub use neighbours::{Neighbourhoods, Overlap, nearest_distances, nearest_rows, nearness};
pub use page::{Chart, Page};
pub use paths::PathShape;
pub use sliced::{Slices, sliced_wasserstein};
