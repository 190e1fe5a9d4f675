//! Training a generator: the job, the held-out split, reflow and the check for copies.

pub mod copying;
pub mod job;
pub mod plan;
pub mod reflow;
pub mod split;
pub mod team;
