//! Arrow's dates, times and timestamps, which all count ticks from 1970 or from midnight.

use std::fmt::Write;

use arrow_schema::{DataType, TimeUnit};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use crate::cells::date::{EPOCH, load_zone};

pub const MICROS: i64 = 1_000_000;
pub const DAY_MICROS: i64 = 86_400 * MICROS;

/// What a value shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Face {
    Date,
    Time,
    Both,
}

#[derive(Clone, Debug)]
pub struct Clock {
    pub face: Face,
    tick_nanos: i64,
    pub zone: Option<TimeZone>,
}

pub fn nanos_of(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

impl Clock {
    /// `None` for any other type, and for a time zone that is not known.
    pub fn of(data_type: &DataType) -> Option<Self> {
        let (face, tick_nanos, zone) = match data_type {
            DataType::Date32 => (Face::Date, 1000 * DAY_MICROS, None),
            DataType::Date64 => (Face::Date, nanos_of(TimeUnit::Millisecond), None),
            DataType::Time32(unit) | DataType::Time64(unit) => (Face::Time, nanos_of(*unit), None),
            DataType::Timestamp(unit, None) => (Face::Both, nanos_of(*unit), None),
            DataType::Timestamp(unit, Some(name)) => {
                let fixed = || jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(&**name);
                (Face::Both, nanos_of(*unit), Some(load_zone(name).or_else(|| fixed().ok())?))
            }
            _ => return None,
        };
        Some(Self { face, tick_nanos, zone })
    }

    #[inline]
    pub fn micros(&self, ticks: i64) -> i64 {
        match self.tick_nanos {
            1 => ticks.div_euclid(1000),
            nanos => ticks.saturating_mul(nanos / 1000),
        }
    }

    /// The ticks for a `local` time, in microseconds, that is `offset` seconds ahead of UTC.
    pub fn ticks(&self, local: i64, offset: i32) -> i64 {
        let micros = match (self.face, &self.zone) {
            (Face::Date, _) => local.div_euclid(DAY_MICROS) * DAY_MICROS,
            (Face::Time, _) => local.rem_euclid(DAY_MICROS),
            (Face::Both, None) => local,
            (Face::Both, Some(_)) => local - i64::from(offset) * MICROS,
        };
        match self.tick_nanos {
            1 => micros.saturating_mul(1000),
            nanos => micros.div_euclid(nanos / 1000),
        }
    }

    #[inline]
    pub fn offset(&self, micros: i64) -> Option<Offset> {
        let instant = || Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX);
        Some(self.zone.as_ref()?.to_offset(instant()))
    }

    /// Appends the value in the spelling of RFC 3339, with a space before the time.
    pub fn spell(&self, ticks: i64, text: &mut String) -> std::fmt::Result {
        let offset = self.offset(self.micros(ticks));
        let shift = i128::from(offset.map_or(0, Offset::seconds)) * 1_000_000_000;
        let nanos = i128::from(ticks) * i128::from(self.tick_nanos) + shift;
        let since = SignedDuration::try_from_nanos_i128(nanos);
        let Some(local) = since.and_then(|since| EPOCH.checked_add(since).ok()) else {
            return write!(text, "{ticks} ticks");
        };
        match self.face {
            Face::Date => write!(text, "{}", local.date())?,
            Face::Time => write!(text, "{}", local.time())?,
            Face::Both => write!(text, "{} {}", local.date(), local.time())?,
        }
        let Some(seconds) = offset.map(Offset::seconds) else { return Ok(()) };
        let sign = if seconds < 0 { '-' } else { '+' };
        let minutes = seconds.abs() / 60;
        write!(text, "{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    }
}
