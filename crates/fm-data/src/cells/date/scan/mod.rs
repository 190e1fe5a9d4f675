//! Reads one date, and works out the `strftime` pattern that spells it.
//!
//! Dates, clocks and zones combine in too many ways to try a list of patterns.

mod clock;
mod day;

use std::ops::RangeInclusive;

use jiff::civil::DateTime;

use super::EPOCH;
use super::names::{self, Language};
use crate::DateOrder;

const MAX_BYTES: usize = 80;

/// The last part of a time of day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    #[default]
    Absent,
    Hour,
    Minute,
    Second,
    Fraction,
}

/// How a time says where it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Zone {
    #[default]
    Absent,
    Utc,
    Abbreviation,
    Offset,
}

/// How much a spelling says. The greater of two loses less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Detail {
    pub clock: Clock,
    pub zone: Zone,
    pub has_day: bool,
    pub has_century: bool,
}

/// What a cell says.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp<'a> {
    /// The date and time as written. A time alone is on the first day of 1970.
    pub local: DateTime,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
    pub zone_name: Option<&'a str>,
    pub fraction_digits: usize,
    pub detail: Detail,
    /// Whether its year has two digits.
    pub has_short_year: bool,
    /// Whether another order of day, month and year could give another date.
    pub needs_order: bool,
    pub months: Option<Language>,
    pub weekdays: Option<Language>,
}

/// The date in `cell`. Its pattern replaces `pattern`, with `%b` for any name of a month, `%a` for any
/// of a weekday, and `%f` for a fraction of any width.
pub fn scan<'a>(cell: &'a str, order: DateOrder, pattern: &mut String) -> Option<Stamp<'a>> {
    if cell.len() > MAX_BYTES || !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    pattern.clear();
    let mut scanner =
        Scanner { rest: cell, pattern, stamp: Stamp { local: EPOCH, ..Stamp::default() } };
    scanner.attempt(|scanner| scanner.dated(order)).or_else(|| {
        scanner.clock(clock::After::Nothing)?;
        scanner.attempt(Scanner::zone);
        Some(())
    })?;
    scanner.rest.is_empty().then_some(scanner.stamp)
}

struct Scanner<'a, 'p> {
    rest: &'a str,
    pattern: &'p mut String,
    stamp: Stamp<'a>,
}

fn is_space(letter: char) -> bool {
    matches!(letter, ' ' | '\u{a0}' | '\u{202f}')
}

impl<'a> Scanner<'a, '_> {
    /// A date with all that may stand around it.
    fn dated(&mut self, order: DateOrder) -> Option<()> {
        if self.width() == 0 && self.attempt(Self::weekday).is_some() {
            self.keep(|letter| is_space(letter) || matches!(letter, ',' | '.'));
        }
        let form = self.day(order)?;
        if self.rest.is_empty() {
            return (form != day::Form::BeforeClock && form != day::Form::Compact).then_some(());
        }
        if !self.rest.as_bytes().get(1).is_some_and(u8::is_ascii_digit) {
            self.attempt(|scanner| {
                scanner.keep(is_space);
                scanner.weekday()
            });
        }
        if self.rest.is_empty() {
            return Some(());
        }
        if self.width() == self.rest.len() {
            return None;
        }
        let after = self.joint(form == day::Form::Compact)?;
        self.clock(after)?;
        self.attempt(Self::zone);
        if form == day::Form::BeforeClock {
            self.attempt(Self::last_year);
        }
        Some(())
    }

    fn weekday(&mut self) -> Option<()> {
        let word = Some(self.letters()).filter(|word| word.len() > 1)?;
        self.stamp.weekdays = Some(names::weekday(word)?);
        self.pattern.push_str("%a");
        Some(())
    }

    /// Runs `read` if anything is left, and undoes it if it fails.
    #[inline]
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.rest.is_empty() {
            return None;
        }
        let rest = self.rest;
        let length = self.pattern.len();
        let stamp = self.stamp;
        let found = read(self);
        if found.is_none() {
            self.rest = rest;
            self.stamp = stamp;
            self.pattern.truncate(length);
        }
        found
    }

    #[inline]
    fn take(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|letter| !test(letter)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    #[inline(always)]
    fn take_one_of(&mut self, all: &[&'static str]) -> Option<&'static str> {
        // Most differ in their first byte, which spares a call.
        let first = self.rest.bytes().next()?;
        let found = all.iter().find(|text| {
            text.as_bytes()[0] == first && (text.len() == 1 || self.rest.starts_with(**text))
        })?;
        self.rest = &self.rest[found.len()..];
        Some(found)
    }

    fn letters(&mut self) -> &'a str {
        self.take(char::is_alphabetic)
    }

    /// How many digits come next.
    fn width(&self) -> usize {
        self.rest.bytes().take_while(u8::is_ascii_digit).count()
    }

    /// The next `count` digits, which are there.
    #[inline]
    fn digits(&mut self, count: usize) -> i32 {
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        digits.bytes().fold(0, |value, digit| 10 * value + i32::from(digit - b'0'))
    }

    #[inline]
    fn number(&mut self, widths: RangeInclusive<usize>) -> Option<i32> {
        let width = self.width();
        widths.contains(&width).then(|| self.digits(width))
    }

    /// Copies `text` to the pattern. Further spaces only align a column.
    #[inline]
    fn literal(&mut self, text: &str) {
        for letter in text.chars() {
            if !(letter == ' ' && self.pattern.ends_with(' ')) {
                self.pattern.push(letter);
            }
        }
    }

    fn keep(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let text = self.take(test);
        self.literal(text);
        text
    }
}
