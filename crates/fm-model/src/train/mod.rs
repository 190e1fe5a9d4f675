//! Training a generator: the job, the held-out split, reflow and the check for copies.

pub mod conditions;
pub mod copying;
mod imputer;
pub mod job;
pub mod plan;
pub mod reflow;
mod shares;
pub mod split;
pub mod team;
