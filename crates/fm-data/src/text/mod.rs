//! Delimited text, as people and spreadsheets save it.

mod century;
mod collect;
mod date;
mod document;
mod empty_lines;
mod gap;
mod header;
mod infer;
mod layout;
mod number;
mod parser;
mod sheet;
mod spellings;
mod write;

pub use document::{Document, Records};
pub use sheet::Sheet;
pub use write::{spelled, write, write_cells};

use crate::{DecimalMark, Style};

/// The number or date in `cell`, which a user has typed for a column of this style.
pub fn parse_value(cell: &str, style: Option<&Style>) -> Option<f64> {
    match style.and_then(|style| Some((style.calendar.as_ref()?, style.last_year))) {
        Some(((pattern, offset), last_year)) => {
            date::parse_typed(cell, pattern, *offset, last_year)
        }
        None => cell.parse().ok().or_else(|| {
            let mark = number::decimal_mark([cell].into_iter(), b',').ok()?;
            Some(number::parse(cell, mark.unwrap_or(DecimalMark::Point))?.value)
        }),
    }
    .filter(|value| value.is_finite())
}
