//! Pictures, as the bytes of PNG files.

mod axis;
mod canvas;
mod lines;
mod points;

pub use lines::{Lines, Series, lines};
pub use points::{Cloud, points};
