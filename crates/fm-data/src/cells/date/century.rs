//! The century of a year that has two digits. They are parsed as 1969 to 2068, as POSIX has it.

use std::collections::BTreeSet;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

use super::{moment, seconds_of};
use crate::Style;
use crate::table::words::folded;

const POSIX_LAST_YEAR: i16 = 2068;
/// Years this close are neighbours: across 68 and 69, or to the present.
const NEAR_YEARS: i16 = 10;
/// A column with one of these in its name holds dates of birth.
const BIRTH: [&str; 10] =
    ["birth", "born", "dob", "bday", "geburt", "geboren", "geboorte", "naiss", "nacim", "nasci"];

/// Moves dates to their century, and gives its last year if that is not 2068.
pub fn assign(name: &str, trained: Option<&Style>, dates: &mut [f64]) -> Option<i16> {
    let has_settled = |style: &&Style| {
        style.last_year.is_some() || style.calendar.iter().any(|own| own.0.contains("%y"))
    };
    let last = match trained.filter(has_settled) {
        Some(style) => style.last_year,
        None => last_year(name, dates, Offset::UTC.to_datetime(Timestamp::now())),
    }?;
    for seconds in dates.iter_mut().filter(|seconds| !seconds.is_nan()) {
        let date = moment(*seconds);
        if date.year() > last && date.year() <= POSIX_LAST_YEAR {
            *seconds = seconds_of(date.saturating_sub(100.years()));
        }
    }
    Some(last)
}

fn last_year(name: &str, dates: &[f64], now: DateTime) -> Option<i16> {
    let dates = || dates.iter().filter(|seconds| !seconds.is_nan()).map(|&seconds| moment(seconds));
    let name = folded(name).replace('.', "");
    if BIRTH.iter().any(|word| name.contains(word)) {
        let is_ahead = dates().any(|date| date.year() == now.year() && date > now);
        return Some(now.year() - i16::from(is_ahead));
    }
    let years: BTreeSet<i16> = dates().map(|date| date.year()).collect();
    // Plans and due dates start near the present. Dates that only lie far ahead are past ones.
    let is_past = years.last()? > &now.year()
        && years.iter().all(|year| (year - now.year()).abs() > NEAR_YEARS);
    across_the_end(&years).or(is_past.then_some(now.year()))
}

/// The middle of the widest gap in `years`, if they run across the usual end of the century.
fn across_the_end(years: &BTreeSet<i16>) -> Option<i16> {
    let around = years.first()? + 100 - years.last()?;
    let (before, after) =
        years.iter().zip(years.iter().skip(1)).max_by_key(|&(before, after)| after - before)?;
    (around <= NEAR_YEARS && after - before > around).then_some(before.midpoint(*after))
}
