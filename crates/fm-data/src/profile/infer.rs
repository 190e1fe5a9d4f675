//! Works out a column's type from its name and its distinct cells.

use super::privacy::personal::{self, FEW};
use super::values::{self, is_mostly};
use crate::ColumnType;
use crate::cells::dialect::Dialect;
use crate::cells::number;
use crate::cells::spellings::Spelling;
use crate::table::words::folded;

const BOOLEANS: [[&str; 2]; 4] = [["false", "true"], ["no", "yes"], ["n", "y"], ["f", "t"]];
/// Fewer digits than this are as likely to be an age or a count.
const CODE_DIGITS: usize = 3;

/// What a column's cells are known to be, before they are looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Unknown,
    /// Amounts or keys, and not dates such as 20240131.
    Numbers,
    /// Categories, keys or prose, even if they look like numbers.
    Words,
    /// Text, which may spell numbers or dates. But `01067` or `1.10`, if they recur, are codes.
    Text,
    Dates,
}

/// The type of a column. Whole numbers come out as `Number`; only all their values tell more.
pub fn column_type(
    name: &str,
    all: &[Spelling<'_>],
    dialect: &Dialect,
    content: Content,
    is_condition: bool,
) -> ColumnType {
    let filled: Vec<Spelling<'_>> =
        all.iter().filter(|cell| !dialect.gaps.among_values(cell.text)).copied().collect();
    match content {
        Content::Numbers => return ColumnType::Number,
        Content::Words if is_condition => return ColumnType::Category,
        Content::Words => return type_of_words(name, &filled),
        Content::Dates if !filled.is_empty() => return ColumnType::Date,
        Content::Unknown | Content::Text | Content::Dates => {}
    }
    let rows = |test: fn(&str) -> bool| -> usize {
        filled.iter().filter(|cell| test(cell.text)).map(|cell| cell.count).sum()
    };
    // A rare `05` among fractions is a slip.
    let has_codes = 50 * rows(number::is_code) > rows(|cell| cell.contains(['.', ',']));
    if filled.is_empty() && all.iter().all(|cell| dialect.gaps.among_words(cell.text, false)) {
        return ColumnType::Number;
    }
    if !is_condition && personal::are_dialled(name, &texts(&filled)) {
        return ColumnType::Identifier;
    }
    let is_key = personal::names_keys(name);
    if values::are_compact_dates(name, &filled, is_key) {
        return ColumnType::Date;
    }
    if content == Content::Text
        && are_codes(&filled)
        && type_of_words(name, &filled) == ColumnType::Category
    {
        return ColumnType::Category;
    }
    if !has_codes && is_mostly(&filled, number::is_number) {
        return ColumnType::Number;
    }
    if values::are_dates(&filled) {
        return ColumnType::Date;
    }
    if !has_codes && !is_key && values::are_measures(&filled) {
        return ColumnType::Number;
    }
    match if is_condition { ColumnType::Category } else { type_of_words(name, &filled) } {
        kind if kind.is_placeholder() && !is_key => {
            values::mostly(&filled, personal::looks_like_key).unwrap_or(kind)
        }
        kind => kind,
    }
}

/// Whether text that could be read as numbers has a spelling to lose by that.
fn are_codes(cells: &[Spelling<'_>]) -> bool {
    let texts = || cells.iter().map(|cell| cell.text);
    let width = texts().next().map_or(0, str::len).max(CODE_DIGITS);
    let have_one_width =
        texts().all(|text| text.len() == width && text.bytes().all(|byte| byte.is_ascii_digit()));
    let is_padded = |text: &str| matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let is_respelled =
        |text: &str| text.parse::<f64>().is_ok_and(|number| number.to_string() != text);
    texts().all(number::is_number)
        && (have_one_width
            || texts().any(is_padded)
            || cells.len() <= FEW && texts().any(is_respelled))
}

fn texts<'a>(cells: &[Spelling<'a>]) -> Vec<&'a str> {
    cells.iter().map(|cell| cell.text).collect()
}

fn type_of_words(name: &str, cells: &[Spelling<'_>]) -> ColumnType {
    let rows_with = |test: &dyn Fn(&Spelling<'_>) -> bool| {
        cells.iter().filter(|cell| test(cell)).map(|cell| cell.count).sum::<usize>()
    };
    let rows = rows_with(&|_| true);
    let distinct = cells.len();
    let most_rows_are = |test: &dyn Fn(&Spelling<'_>) -> bool| 2 * rows_with(test) > rows;
    let is_varied = distinct > FEW && 20 * distinct > rows;
    let is_unique = most_rows_are(&|cell| cell.count == 1);
    let is_prose = most_rows_are(&|cell| cell.text.split(' ').count() > 5);
    if is_prose && (is_unique || is_varied) {
        ColumnType::Text
    } else if is_unique || personal::are_personal_words(name, &texts(cells), rows) {
        ColumnType::Identifier
    } else if distinct > 1
        && BOOLEANS
            .iter()
            .any(|pair| cells.iter().all(|cell| pair.contains(&folded(cell.text).as_str())))
    {
        ColumnType::Boolean
    } else {
        ColumnType::Category
    }
}
