//! The century of a year that has two digits. They are parsed as 1969 to 2068, as POSIX has it.

use std::collections::BTreeSet;

use jiff::ToSpan;

use super::date::{moment, seconds_of};

/// Years this close across 68 and 69 are neighbours, as dates of birth are, and not a century apart.
const NEAR_YEARS: i16 = 10;

pub fn is_open(pattern: &str) -> bool {
    pattern.contains("%y")
}

/// The year at which to end the century instead, if `dates` run across the usual end: the middle of
/// their widest gap.
pub fn last_year(dates: &[f64]) -> Option<i16> {
    let years: BTreeSet<i16> =
        dates.iter().filter_map(|&date| Some(moment(date)?.year())).collect();
    let around = years.first()? + 100 - years.last()?;
    let (before, after) =
        years.iter().zip(years.iter().skip(1)).max_by_key(|&(before, after)| after - before)?;
    (around <= NEAR_YEARS && after - before > around).then_some(before.midpoint(*after))
}

/// The date `seconds`, a century earlier if it is after `last_year`.
pub fn settled(seconds: f64, last_year: Option<i16>) -> f64 {
    let late = moment(seconds).filter(|date| last_year.is_some_and(|last| date.year() > last));
    late.map_or(seconds, |date| seconds_of(date.saturating_sub(100.years())))
}
