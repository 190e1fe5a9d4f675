//! Backends, graphics adapters, and the choice between them.

pub mod adapter;
pub mod backend;
pub mod workload;
