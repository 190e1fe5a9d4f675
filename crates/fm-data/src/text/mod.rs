//! Delimited text, as people and spreadsheets save it.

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
mod scale;
mod sheet;
mod spellings;
mod unit;
mod values;
mod write;

pub use document::{Document, Records};
pub use gap::is_gap;
pub use sheet::Sheet;
pub use write::{spelled, write, write_cells};

use crate::{DecimalMark, Style};

/// The number or date in `cell`, which a user has typed for a column of this style.
pub fn parse_value(cell: &str, style: Option<&Style>) -> Option<f64> {
    let style = style.cloned().unwrap_or_default();
    if style.calendar.is_some() {
        return date::parse_typed(cell, &style);
    }
    let mark = number::decimal_mark([cell].into_iter(), b',').ok()?;
    let number = number::parse(cell, mark.unwrap_or(DecimalMark::Point))?;
    scale::Scale::of_style(&style).value(number).ok()
}
