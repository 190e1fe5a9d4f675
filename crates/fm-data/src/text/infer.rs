//! Works out a column's type from its name and its distinct cells.

use super::document::Dialect;
use super::spellings::Spelling;
use super::{number, values};
use crate::ColumnType;
use crate::privacy::personal::{self, FEW};
use crate::words::folded;

const BOOLEANS: [[&str; 2]; 4] = [["false", "true"], ["no", "yes"], ["n", "y"], ["f", "t"]];

/// The type of a column. Whole numbers come out as `Number`; only all their values tell more.
pub fn column_type(
    name: &str,
    all: &[Spelling<'_>],
    dialect: &Dialect,
    is_condition: bool,
) -> ColumnType {
    let filled: Vec<Spelling<'_>> =
        all.iter().filter(|cell| !dialect.gaps.among_values(cell.text)).copied().collect();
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

/// Whether the cells that fail `test` look like slips in a column of those that pass. They are then
/// errors; in `1, 2, 3, 4+` they are not.
pub fn is_mostly(cells: &[Spelling<'_>], mut test: impl FnMut(&str) -> bool) -> bool {
    let rows: usize = cells.iter().map(|cell| cell.count).sum();
    let (mut strays, mut stray_rows) = (0, 0);
    for cell in cells {
        if !test(cell.text) {
            (strays, stray_rows) = (strays + 1, stray_rows + cell.count);
        }
        if 2 * stray_rows > rows || strays > 3 && 100 * stray_rows > rows {
            return false;
        }
    }
    !cells.is_empty() && (strays == stray_rows || cells.len() - strays > FEW)
}

fn texts<'a>(cells: &[Spelling<'a>]) -> Vec<&'a str> {
    cells.iter().map(|cell| cell.text).collect()
}

fn type_of_words(name: &str, cells: &[Spelling<'_>]) -> ColumnType {
    let rows_with = |test: &dyn Fn(&Spelling<'_>) -> bool| {
        cells.iter().filter(|cell| test(cell)).map(|cell| cell.count).sum::<usize>()
    };
    let (rows, distinct) = (rows_with(&|_| true), cells.len());
    let most_rows_are = |test: &dyn Fn(&Spelling<'_>) -> bool| 2 * rows_with(test) > rows;
    let is_varied = distinct > FEW && 20 * distinct > rows;
    let (is_unique, is_prose) = (
        most_rows_are(&|cell| cell.count == 1),
        most_rows_are(&|cell| cell.text.split(' ').count() > 5),
    );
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
