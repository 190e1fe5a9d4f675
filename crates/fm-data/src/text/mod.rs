//! Delimited text, as people and spreadsheets save it.

mod collect;
mod date;
mod document;
mod gap;
mod infer;
mod layout;
mod number;
mod parser;
mod sheet;
mod spellings;
mod write;

pub use document::Document;
pub use sheet::Sheet;
pub use write::{spelled, write, write_cells};

use crate::{DecimalMark, Style};

/// The number or date in `cell`, which a user has typed for a column of this style.
pub fn parse_value(cell: &str, style: Option<&Style>) -> Option<f64> {
    match style.and_then(|style| style.calendar.as_ref()) {
        Some((pattern, offset)) => date::parse_typed(cell, pattern, *offset),
        None => cell.parse().ok().or_else(|| Some(number::parse(cell, DecimalMark::Point)?.value)),
    }
    .filter(|value| value.is_finite())
}
