//! Works out a column's type from its name and its distinct cells.

use super::document::Dialect;
use super::spellings::Spelling;
use super::{number, values};
use crate::ColumnType;
use crate::words::folded;

/// A column with no more distinct values than this is never taken for a key because of its name.
pub const FEW: usize = 20;
/// A column whose name has one of these words last, or one of the personal ones anywhere, holds keys
/// if it has many values.
const KEY_ENDINGS: [&str; 5] = ["id", "uuid", "guid", "key", "identifier"];
const PERSONAL: [&str; 14] = [
    "email",
    "mail",
    "phone",
    "telephone",
    "mobile",
    "ssn",
    "iban",
    "passport",
    "password",
    "address",
    "surname",
    "username",
    "firstname",
    "lastname",
];
const NUMBERED: [&str; 10] = [
    "account", "card", "customer", "invoice", "licence", "license", "order", "patient", "policy",
    "serial",
];
const BOOLEANS: [[&str; 2]; 4] = [["false", "true"], ["no", "yes"], ["n", "y"], ["f", "t"]];

/// The lower-case words of a name such as `CustomerID` or `e-mail_address`.
fn words_of(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((was_lower && letter.is_uppercase()).then_some(' '));
        spaced.push(letter);
        was_lower = letter.is_lowercase();
    }
    spaced
        .to_lowercase()
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// Whether a column of this name, with so many `distinct` values in so many `rows`, holds keys.
fn is_named_key(name: &str, distinct: usize, rows: usize, is_numeric: bool) -> bool {
    let words = words_of(name);
    let is_in = |word: &String, all: &[&str]| all.contains(&word.as_str());
    let Some(last) = words.last() else { return false };
    let is_number_of = is_in(last, &["number", "no", "nr", "num"])
        && words.iter().any(|word| is_in(word, &NUMBERED) || is_in(word, &PERSONAL));
    // `phone_calls` is a count, and `mobile` often a price.
    let is_personal = if is_numeric {
        is_in(last, &PERSONAL) && 2 * distinct > rows
    } else {
        words.iter().any(|word| is_in(word, &PERSONAL)) || last == "name"
    };
    (is_in(last, &KEY_ENDINGS) || is_number_of || is_personal)
        && (distinct > FEW || distinct == rows)
        && 20 * distinct > rows
}

/// Whether whole numbers with so many `distinct` values in `rows` rows and this range are keys.
pub fn are_serials(name: &str, distinct: usize, rows: usize, [low, high]: [f64; 2]) -> bool {
    let are_years = low >= 1500.0 && high <= 2200.0;
    let count_up = distinct == rows
        && rows > FEW
        && high - low < 2.0 * rows as f64
        && (0.0..1e9).contains(&low)
        && !are_years;
    // Nothing is measured to 15 digits but time, which starts with a 1 for now.
    let are_card_numbers =
        (2e14..1e15).contains(&low) && high < 1e15 || (2e15..1e16).contains(&low) && high < 1e16;
    count_up || are_card_numbers || is_named_key(name, distinct, rows, true)
}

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
    let is_key = is_named_key(name, filled.len(), rows(|_| true), true);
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
            values::mostly(&filled, looks_like_key).unwrap_or(kind)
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
    } else if is_unique
        || is_named_key(name, distinct, rows, false)
        || most_rows_are(&|cell| looks_like_key(cell.text))
    {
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

/// An e-mail address, a UUID or a hash, or a telephone, card or insurance number.
fn looks_like_key(cell: &str) -> bool {
    let is_made_of = |test: fn(&u8) -> bool, least: usize, others: &[u8]| {
        cell.bytes().filter(test).count() >= least
            && cell.bytes().all(|byte| test(&byte) || others.contains(&byte))
    };
    let is_address = cell
        .split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && host.contains('.') && !cell.contains(' '));
    is_address
        || is_made_of(u8::is_ascii_hexdigit, 24, b"-")
        || is_made_of(u8::is_ascii_digit, 9, b"+() -") && !is_range(cell)
}

/// A band such as `50000-99999`.
fn is_range(cell: &str) -> bool {
    cell.split_once('-')
        .is_some_and(|(from, to)| [from, to].iter().all(|end| number::is_number(end.trim())))
}
