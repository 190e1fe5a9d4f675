//! What a generator is, and how it is kept in a run folder.

mod bytes;
pub mod files;
pub mod folder;
mod migrate;
pub mod origin;
pub mod run;
pub mod spec;
pub mod staging;
