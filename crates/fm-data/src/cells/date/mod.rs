//! Dates and times as they are spelled in cells, and as seconds since 1970.

mod calendar;
mod century;
pub mod compact;
mod convention;
mod format;
mod names;
mod scan;
mod zone;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use strum::VariantArray;

pub use calendar::{Calendar, parse_typed};
pub use convention::{Convention, order_of, order_shown};
pub use format::DateFormatter;
pub use zone::load as load_zone;

use crate::DateOrder;

pub const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const DAY: i64 = 86_400;

fn seconds_of(moment: DateTime) -> f64 {
    moment.duration_since(EPOCH).as_micros() as f64 / 1e6
}

/// Not through a `Timestamp`, which ends before the 9999-12-31 that stands for "never".
pub fn moment(seconds: f64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_micros(micros(seconds)))
}

fn micros(seconds: f64) -> i64 {
    // A float this far from 1970 holds milliseconds, but no longer microseconds.
    let unit = if seconds.abs() < 4e9 { 1 } else { 1000 };
    ((seconds * (1e6 / unit as f64)).round() as i64).saturating_mul(unit)
}

/// Whether `cell` is a date or a time in any order of day, month and year. Bare digits are not.
pub fn is_date(cell: &str) -> bool {
    let mut pattern = String::new();
    DateOrder::VARIANTS.iter().any(|&order| scan::scan(cell, order, &mut pattern).is_some())
}

/// Whether `cell` is what databases write for no date, such as `0000-00-00`.
pub fn is_zero_date(cell: &str) -> bool {
    let is_zeros = cell.starts_with('0') && cell.bytes().all(|byte| b"0-/.: ".contains(&byte));
    is_zeros && (cell.len() >= 6 || matches!(cell, "0" | "0.0")) && !is_date(cell)
}

/// Whether `cell` has the parts of a date or a duration, though perhaps in a spelling that is not read.
pub fn resembles_date(cell: &str) -> bool {
    let numbers = || cell.split(|letter: char| !letter.is_ascii_digit()).filter(|n| !n.is_empty());
    let has_year = numbers().any(|n| n.len() == 4 && ("1900"..="2100").contains(&n));
    let has_day = numbers().any(|n| n.len() <= 2 && n.parse().is_ok_and(|day: u8| day <= 31));
    let has_clock = cell.as_bytes().array_windows().any(|[hour, colon, tens, ones]| {
        *colon == b':' && [hour, tens, ones].iter().all(|byte| byte.is_ascii_digit())
    });
    let has_month = cell.split([' ', '-']).any(|word| names::month(word).is_some());
    let starts_with_digit = cell.starts_with(|first: char| first.is_ascii_digit());
    // More would be prose, a network address or a numbered document such as `INV-2024-17`.
    cell.split(' ').count() <= 7
        && cell.matches(':').count() <= 3
        && cell.matches('.').count() <= 2
        && (starts_with_digit || cell.contains(' '))
        && (has_day && (has_year || has_month && cell.len() <= 12)
            || has_clock && starts_with_digit)
}
