//! How numbers, dates and missing values are spelled as text, in whichever format.

pub mod date;
pub mod dialect;
pub mod fault;
pub mod formatter;
pub mod formula;
pub mod measure;
pub mod missing;
pub mod number;
pub mod spellings;
pub mod unit;

use crate::{DecimalMark, Style};

/// Whether `cell` is a number or a date.
pub fn is_value(cell: &str) -> bool {
    number::is_number(cell) || date::is_date(cell)
}

/// Whether at least half of the first filled `cells` of a column are numbers or dates.
pub fn are_values<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let filled: Vec<&str> = cells.filter(|cell| !missing::is_missing(cell)).take(200).collect();
    let values = filled.iter().filter(|cell| is_value(cell)).count();
    values > 0 && 2 * values >= filled.len()
}

/// The number or date in `cell`, which a user has typed for a column of this style.
pub fn parse_value(cell: &str, style: Option<&Style>) -> Option<f64> {
    let style = style.cloned().unwrap_or_default();
    if style.calendar.is_some() {
        return date::parse_typed(cell, &style);
    }
    let mark = number::decimal_mark([cell].into_iter(), false).ok()?;
    let number = number::parse(cell, mark.unwrap_or(DecimalMark::Point))?;
    measure::Measure::of_style(&style).value(number).ok()
}
