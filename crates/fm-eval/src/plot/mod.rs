//! Pictures, as the bytes of PNG files.

mod axis;
mod canvas;
mod flow;
mod lines;
mod points;

pub use flow::flow;
pub use lines::{Lines, Series, lines};
pub use points::{Cloud, marginals, points};
