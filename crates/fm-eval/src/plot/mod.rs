//! Pictures, as the bytes of PNG files.

mod axis;
mod bars;
mod canvas;
mod flow;
mod lines;
mod map;
mod points;

pub use flow::flow;
pub use lines::{Lines, Series, lines};
pub use map::{Map, map};
pub use points::{Cloud, Variable, marginals, points};
