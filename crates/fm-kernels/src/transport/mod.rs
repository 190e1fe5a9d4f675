//! Optimal transport between point sets under the squared distance, on the host.

mod auction;
mod costs;
mod prices;
mod pruning;
mod scan;
mod sinkhorn;

pub use auction::{Assignment, MAX_GAP, assign, assign_costs};
pub use prices::PricedPoints;
pub use sinkhorn::{Plan, sinkhorn};
