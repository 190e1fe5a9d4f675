//! Dates that are bare digits, such as `20240131`. Only a whole column tells them from numbers.

use std::collections::BTreeSet;

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use strum::VariantArray;

use super::EPOCH;
use super::scan::{Detail, Stamp};
use crate::DateOrder;
use crate::cells::spellings::Spelling;
use crate::table::words::folded;

/// A name with one of these in it suggests dates.
const HINTS: [&str; 14] = [
    "dat", "day", "dt", "month", "period", "time", "when", "birth", "born", "dob", "fecha", "ymd",
    "yymm", "zeit",
];
/// So many different dates are no chance in a column with such a name, and in any other.
const ENOUGH_WITH_HINT: usize = 3;
const ENOUGH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    width: usize,
    /// The pattern if the day comes first, the month, and the year.
    patterns: [&'static str; 3],
}

/// In order of preference.
const LAYOUTS: [Layout; 14] = [
    Layout { width: 8, patterns: ["%Y%m%d"; 3] },
    Layout { width: 14, patterns: ["%Y%m%d%H%M%S"; 3] },
    Layout { width: 17, patterns: ["%Y%m%d%H%M%S%3f"; 3] },
    Layout { width: 18, patterns: ["%Y%m%d%H%M%S.%3f"; 3] },
    Layout { width: 21, patterns: ["%Y%m%d%H%M%S.%6f"; 3] },
    Layout { width: 7, patterns: ["%Y.%m"; 3] },
    Layout { width: 12, patterns: ["%Y%m%d%H%M"; 3] },
    Layout { width: 10, patterns: ["%Y%m%d%H"; 3] },
    Layout { width: 6, patterns: ["%Y%m"; 3] },
    Layout { width: 8, patterns: ["%d%m%Y", "%m%d%Y", "%d%m%Y"] },
    Layout { width: 6, patterns: ["%d%m%y", "%m%d%y", "%y%m%d"] },
    Layout { width: 6, patterns: ["%H%M%S"; 3] },
    Layout { width: 4, patterns: ["%Y"; 3] },
    Layout { width: 4, patterns: ["%H%M"; 3] },
];

impl Layout {
    /// The only one that may stand among dates of other spellings.
    pub const USUAL: Self = LAYOUTS[0];

    /// The layout that has this pattern.
    pub fn of_pattern(pattern: &str) -> Option<Self> {
        LAYOUTS.into_iter().find(|layout| layout.patterns.contains(&pattern))
    }

    /// The layout that reads the most of `cells`, if one reads half.
    pub fn of_cells(cells: &[Spelling<'_>]) -> Option<Self> {
        // An even spread of them tells as much as all.
        let some = || cells.iter().step_by(cells.len().div_ceil(100).max(1));
        let count = |layout: &Self| some().filter(|cell| layout.date(cell.text).is_some()).count();
        LAYOUTS
            .into_iter()
            .rev()
            .max_by_key(count)
            .filter(|layout| 2 * count(layout) >= some().count().max(1))
    }

    pub fn pattern(self, order: DateOrder) -> &'static str {
        match order {
            DateOrder::DayFirst => self.patterns[0],
            DateOrder::MonthFirst => self.patterns[1],
            DateOrder::YearFirst => self.patterns[2],
        }
    }

    pub fn read(self, cell: &str, order: DateOrder) -> Option<Stamp<'static>> {
        // pandas writes a column with gaps as floats.
        let digits = cell.strip_suffix(".0").unwrap_or(cell);
        let pattern = self.pattern(order);
        let parts = match self.width.checked_sub(digits.len())? {
            _ if !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => return None,
            0 => BrokenDownTime::parse(pattern, digits),
            // A spreadsheet drops a zero in front.
            1 if !digits.starts_with('0') && !pattern.starts_with("%Y") => {
                BrokenDownTime::parse(pattern, format!("0{digits}"))
            }
            _ => return None,
        };
        let parts = parts.ok()?;
        let date = match parts.year() {
            Some(year @ (1800..=2200 | 9999)) => {
                Date::new(year, parts.month().unwrap_or(1), parts.day().unwrap_or(1)).ok()?
            }
            Some(_) => return None,
            None => EPOCH.date(),
        };
        let time = if parts.hour().is_some() { parts.to_time().ok()? } else { EPOCH.time() };
        let has_short_year = pattern.contains("%y");
        Some(Stamp {
            local: date.to_datetime(time),
            detail: Detail {
                has_day: parts.day().is_some(),
                has_century: !has_short_year,
                ..Detail::default()
            },
            has_short_year,
            needs_order: self.patterns[0] != self.patterns[1],
            ..Stamp::default()
        })
    }

    /// The day in `cell`, in the first order that gives one.
    pub fn date(self, cell: &str) -> Option<Date> {
        let stamp = DateOrder::VARIANTS.iter().find_map(|&order| self.read(cell, order))?;
        Some(stamp.local.date())
    }

    /// Whether `cells`, which fit this layout, are too many to fit it by chance. Keys that count up
    /// fit some layouts for a while.
    pub fn is_convincing(self, name: &str, cells: &[Spelling<'_>], is_key: bool) -> bool {
        let name = folded(name);
        let has_hint = HINTS.iter().any(|hint| name.contains(hint));
        let enough = if has_hint { ENOUGH_WITH_HINT } else { ENOUGH };
        let dates = || cells.iter().filter_map(|cell| self.date(cell.text));
        let pattern = self.patterns[0];
        // Years alone are as good as whole numbers.
        if pattern == "%Y" || !has_hint && (is_key || !pattern.contains("%Y")) {
            false
        } else if pattern.starts_with("%Y") {
            dates().nth(enough - 1).is_some()
        } else if pattern.starts_with("%H") {
            cells.len() >= enough && cells.iter().any(|cell| cell.text.starts_with('0'))
        } else {
            dates().map(|date| (date.month(), date.day())).collect::<BTreeSet<_>>().len() >= enough
        }
    }
}
