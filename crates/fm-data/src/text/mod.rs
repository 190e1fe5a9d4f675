//! Delimited text, as people and spreadsheets save it.

mod layout;
mod number;
mod read;
mod write;

pub use read::read;
pub use write::{write, write_cells};
