//! Writes dates as their column spells them.

use std::borrow::Cow;

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};

use super::{micros, moment, zone};
use crate::Style;

pub struct DateFormatter {
    pattern: String,
    /// What the column's values need to become local times.
    fixed_offset: i32,
    zone: Option<TimeZone>,
    /// Whether the pattern ends in a `Z` or the like, and cannot show an offset.
    is_utc: bool,
    months: Vec<String>,
    weekdays: Vec<String>,
    zone_names: Vec<(i32, String)>,
}

impl DateFormatter {
    /// `None` unless the style is that of dates.
    pub fn new(style: &Style) -> Option<Self> {
        let (pattern, fixed_offset) = style.calendar.clone()?;
        Some(Self {
            is_utc: !shows_offset(&pattern) && (pattern.contains("UTC") || pattern.contains('Z')),
            pattern,
            fixed_offset,
            zone: style.zone.as_deref().and_then(zone::load),
            months: style.months.clone(),
            weekdays: style.weekdays.clone(),
            zone_names: style.zone_names.clone(),
        })
    }

    pub fn shows_day(&self) -> bool {
        ["%Y", "%y", "%G"].iter().any(|year| self.pattern.contains(year))
    }

    pub fn shows_time(&self) -> bool {
        self.pattern.contains("%H") || self.pattern.contains("%I")
    }

    /// The column's time zone or fixed offset, as Arrow names it, if its cells show one.
    pub fn zone_name(&self) -> Option<String> {
        let minutes = self.fixed_offset.abs() / 60;
        let sign = if self.fixed_offset < 0 { '-' } else { '+' };
        match &self.zone {
            Some(zone) => zone.iana_name().map(Into::into),
            None if minutes > 0 => Some(format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)),
            None => (self.is_utc || shows_offset(&self.pattern)).then(|| "UTC".into()),
        }
    }

    /// The local time of a value, and its offset from UTC.
    fn local(&self, seconds: f64) -> (f64, i32) {
        let local = seconds + f64::from(self.fixed_offset);
        self.zone.as_ref().map_or((local, self.fixed_offset), |zone| zone::with_offset(zone, local))
    }

    /// The same in microseconds.
    pub fn local_micros(&self, seconds: f64) -> (i64, i32) {
        let (local, offset) = self.local(seconds);
        (micros(local), offset)
    }

    pub fn write(&self, seconds: f64, out: &mut String) {
        let (local, offset) = self.local(seconds);
        let local = moment(if self.is_utc { local - f64::from(offset) } else { local });
        let zone_name = self.zone_names.iter().min_by_key(|(own, _)| own.abs_diff(offset));
        let names = [
            ("%b", self.months.get(local.month() as usize - 1)),
            ("%a", self.weekdays.get(local.weekday().to_monday_zero_offset() as usize)),
            ("%Z", zone_name.map(|(_, name)| name)),
        ];
        let mut pattern = Cow::from(&self.pattern);
        for (directive, name) in names {
            if let Some(name) = name {
                pattern = pattern.replace(directive, name).into();
            }
        }
        let mut parts = BrokenDownTime::from(local);
        parts.set_offset(Offset::from_seconds(offset).ok());
        // Only a pattern in a damaged spec can fail, and it gets no text.
        parts.format(&*pattern, out).ok();
    }
}

fn shows_offset(pattern: &str) -> bool {
    ["%z", ":z", "%Z"].iter().any(|directive| pattern.contains(directive))
}
