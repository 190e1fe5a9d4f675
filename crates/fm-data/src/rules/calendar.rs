//! The parts of a date that an expression can name.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::cells::date::moment;
use crate::{ColumnType, Schema};

pub const DAY: f64 = 86_400.0;
/// From Monday, which is 1.
pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// The units of a duration, longest first, each with its seconds.
pub const UNITS: [(&str, f64); 5] =
    [("week", 7.0 * DAY), ("day", DAY), ("hour", 3600.0), ("minute", 60.0), ("second", 1.0)];

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, Serialize, Deserialize,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Year,
    Quarter,
    Month,
    /// As ISO 8601 counts them.
    Week,
    Day,
    /// 0 on the last day of a month.
    DaysToMonthEnd,
    Weekday,
    Hour,
    Minute,
    /// The midnight before.
    Date,
}

impl Part {
    /// This part of the local time that is so many `seconds` after 1970.
    pub fn of(self, seconds: f64) -> f64 {
        let days = (seconds / DAY).floor();
        match self {
            _ if !seconds.is_finite() => f64::NAN,
            Self::Date => days * DAY,
            // 1970 began on a Thursday.
            Self::Weekday => (days + 3.0).rem_euclid(7.0) + 1.0,
            Self::Hour => (seconds.rem_euclid(DAY) / 3600.0).floor(),
            Self::Minute => (seconds.rem_euclid(3600.0) / 60.0).floor(),
            Self::Year => moment(seconds).year().into(),
            Self::Quarter => ((moment(seconds).month() + 2) / 3).into(),
            Self::Month => moment(seconds).month().into(),
            Self::Week => moment(seconds).date().iso_week_date().week().into(),
            Self::Day => moment(seconds).day().into(),
            Self::DaysToMonthEnd => {
                let moment = moment(seconds);
                (moment.days_in_month() - moment.day()).into()
            }
        }
    }
}

/// What to add to a value of `column` to get its local time.
pub fn offset(schema: &Schema, column: usize) -> i32 {
    schema.styles.get(&column).and_then(|style| style.calendar.as_ref()).map_or(0, |own| own.1)
}

/// Whether `column` holds dates, and not just times of day.
pub fn has_days(schema: &Schema, column: usize) -> bool {
    let calendar = schema.styles.get(&column).and_then(|style| style.calendar.as_ref());
    let is_clock = calendar
        .is_some_and(|(pattern, _)| ["%Y", "%y", "%G"].iter().all(|year| !pattern.contains(year)));
    schema.kind(column) == ColumnType::Date && !is_clock
}
