//! What a generator is, and how it is kept in a run folder.

pub mod files;
pub mod folder;
pub mod run;
pub mod spec;
pub mod staging;
