//! The part of a cell that names a day, a week, a month or a quarter.

use jiff::civil::{Date, ISOWeekDate, Time, Weekday};

use super::{Scanner, is_space, names};
use crate::DateOrder::{self, DayFirst, MonthFirst, YearFirst};

/// A date without a year lies in this one, which has a leap day.
const ANY_YEAR: i32 = 2000;
/// Two numbers alone are a year and a month only within these years.
const USUAL_YEARS: std::ops::RangeInclusive<i32> = 1800..=2200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Whole,
    /// Bare digits, which could be any number unless more than digits follows.
    Compact,
    /// `Jan 31`, as logs write it. The year may come after the time.
    BeforeClock,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// One digit or two.
    Short,
    /// Four digits.
    Long,
    Name,
    Quarter,
    Week,
}

#[derive(Clone, Copy)]
struct Part<'a> {
    /// What stands before it.
    separator: &'a str,
    kind: Kind,
    value: i32,
    width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Year,
    Month,
    Day,
}

impl<'a> Scanner<'a, '_> {
    pub(super) fn day(&mut self, order: DateOrder) -> Option<Form> {
        if matches!(self.width(), 8 | 12 | 14) {
            let [year, month, day] = [4, 2, 2].map(|width| self.digits(width));
            self.pattern.push_str("%Y%m%d");
            self.stamp.detail.has_day = true;
            self.stamp.detail.has_century = true;
            self.set_date(USUAL_YEARS.contains(&year).then_some(year)?, month, day)?;
            return Some(Form::Compact);
        }
        let first = self.part("")?;
        // Cameras write `2024:01:31`.
        let takes_colon = first.kind == Kind::Long;
        let second = self.next_part(takes_colon)?;
        let third = self.attempt(|scanner| {
            let part = scanner.next_part(second.separator == ":")?;
            let is_hour = part.kind == Kind::Short
                && part.separator.ends_with(is_space)
                && scanner.rest.starts_with(':');
            (!is_hour).then_some(part)
        });
        let roles = match third {
            Some(third) => roles_of_three([first, second, third], order)?,
            None => roles_of_two([first, second])?,
        };
        self.assign([first, second].into_iter().chain(third).zip(roles.iter().copied()))?;
        self.stamp.needs_order =
            third.is_some() && first.kind == Kind::Short && second.kind == Kind::Short;
        let is_dotted = second.separator.starts_with('.') && third.is_some();
        let endings: &[&str] = if is_dotted { &["."] } else { &["日", "일", "月", "월"] };
        if let Some(ending) = self.take_one_of(endings) {
            self.literal(ending);
        }
        Some(if roles == [Role::Month, Role::Day] { Form::BeforeClock } else { Form::Whole })
    }

    /// The year of `Wed Jan 31 10:00:00 2024`.
    pub(super) fn last_year(&mut self) -> Option<()> {
        self.keep(is_space);
        let year = self.number(4..=4)?;
        self.stamp.local = self.stamp.local.with().year(year as i16).build().ok()?;
        self.stamp.detail.has_century = true;
        self.pattern.push_str("%Y");
        Some(())
    }

    #[inline]
    fn next_part(&mut self, takes_colon: bool) -> Option<Part<'a>> {
        let start = self.rest;
        self.take(|letter| {
            matches!(letter, '-' | '/' | '.' | '_' | ',' | '年' | '月' | '년' | '월')
                || is_space(letter)
                || takes_colon && letter == ':'
        });
        if self.width() == 0 {
            self.attempt(|scanner| {
                let is_filler = ["de", "del", "of", "M"].contains(&scanner.letters());
                is_filler.then(|| scanner.take(is_space))
            });
        }
        let separator = &start[..start.len() - self.rest.len()];
        self.part(Some(separator).filter(|separator| separator.len() <= 5)?)
    }

    #[inline]
    fn part(&mut self, separator: &'a str) -> Option<Part<'a>> {
        let width = self.width();
        let (kind, value) = match width {
            1 | 2 => {
                let value = self.digits(width);
                if self.rest.starts_with(char::is_lowercase) {
                    let ordinals = ["st", "nd", "rd", "th", "er", "º"];
                    self.attempt(|scanner| ordinals.contains(&scanner.letters()).then_some(()));
                }
                (Kind::Short, value)
            }
            4 => (Kind::Long, self.digits(width)),
            0 => match self.letters() {
                "Q" | "q" => (Kind::Quarter, self.number(1..=1)?),
                "W" => (Kind::Week, self.number(2..=2)?),
                word => {
                    let (month, language) = names::month(word)?;
                    self.stamp.months = Some(language);
                    // The full stop of an abbreviation is part of the name.
                    if self.rest.starts_with(". ") || self.rest.starts_with(".-") {
                        self.rest = &self.rest[1..];
                    }
                    (Kind::Name, month.into())
                }
            },
            _ => return None,
        };
        Some(Part { separator, kind, value, width })
    }

    fn assign(&mut self, parts: impl Iterator<Item = (Part<'a>, Role)>) -> Option<()> {
        let mut year = ANY_YEAR;
        let mut month = 1;
        let mut day = 1;
        let mut week = None;
        for (Part { separator, kind, value, width }, role) in parts {
            self.literal(separator);
            let directive = match (role, kind) {
                (Role::Year, Kind::Long) => {
                    // Year 1 is what .NET writes for "not set".
                    year = Some(value).filter(|&year| year >= 1000 || year == 1)?;
                    self.stamp.detail.has_century = true;
                    "%Y"
                }
                (Role::Year, _) => {
                    year = (width == 2).then_some(value + if value < 69 { 2000 } else { 1900 })?;
                    self.stamp.has_short_year = true;
                    "%y"
                }
                (Role::Month, Kind::Quarter) => {
                    month = 3 * value - 2;
                    "Q%q"
                }
                (Role::Month, Kind::Week) => {
                    week = Some(value);
                    *self.pattern = self.pattern.replace("%Y", "%G");
                    "W%V"
                }
                (Role::Month, _) => {
                    month = value;
                    if kind == Kind::Name { "%b" } else { "%m" }
                }
                (Role::Day, _) => {
                    day = value;
                    self.stamp.detail.has_day = true;
                    "%d"
                }
            };
            self.pattern.push_str(directive);
        }
        let Some(week) = week else { return self.set_date(year, month, day) };
        let monday = ISOWeekDate::new(year as i16, week as i8, Weekday::Monday).ok()?.date();
        self.stamp.local = monday.to_datetime(Time::midnight());
        Some(())
    }

    fn set_date(&mut self, year: i32, month: i32, day: i32) -> Option<()> {
        let date = Date::new(year as i16, month as i8, day as i8).ok()?;
        self.stamp.local = date.to_datetime(Time::midnight());
        Some(())
    }
}

fn roles_of_three([a, b, c]: [Part<'_>; 3], order: DateOrder) -> Option<&'static [Role]> {
    use Kind::{Long, Name, Short};
    use Role::{Day, Month, Year};
    let separator = b.separator.trim_end();
    let is_regular = b.separator == c.separator && matches!(separator, "-" | "/" | "." | "_" | ":")
        || matches!((separator, c.separator.trim_end()), ("年", "月") | ("년", "월"));
    // `1.2.10` is a version.
    let is_version = separator == "." && a.width + b.width < 4;
    Some(match (a.kind, b.kind, c.kind, order) {
        (Short, Name, Long | Short, _) => &[Day, Month, Year],
        (Name, Short, Long | Short, _) => &[Month, Day, Year],
        (Long, Name, Short, _) => &[Year, Month, Day],
        _ if !is_regular => return None,
        (Long, Short, Short, _) => &[Year, Month, Day],
        (Short, Short, Short, _) if is_version || separator == "_" => return None,
        (Short, Short, Long | Short, DayFirst) => &[Day, Month, Year],
        (Short, Short, Long | Short, MonthFirst) => &[Month, Day, Year],
        (Short, Short, Short, YearFirst) => &[Year, Month, Day],
        _ => return None,
    })
}

fn roles_of_two([a, b]: [Part<'_>; 2]) -> Option<&'static [Role]> {
    use Kind::{Long, Name, Quarter, Short, Week};
    use Role::{Day, Month, Year};
    if [a, b].iter().any(|part| part.kind == Long && !USUAL_YEARS.contains(&part.value)) {
        return None;
    }
    Some(match (a.kind, b.kind, b.separator.trim_end()) {
        (Long, Short, "-" | "/" | "M" | "年" | "년") | (Long, Name | Quarter | Week, _) => {
            &[Year, Month]
        }
        // A spreadsheet shows a month as `Jan-24`.
        (Short, Long, "-" | "/") | (Name | Quarter, Long, _) | (Name, Short, "-") => &[Month, Year],
        (Name, Short, "") if !b.separator.is_empty() => &[Month, Day],
        (Short, Name, _) if !b.separator.is_empty() => &[Day, Month],
        _ => return None,
    })
}
