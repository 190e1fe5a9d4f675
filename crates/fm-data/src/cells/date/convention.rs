//! What a single cell leaves open: the order of day, month and year, and what bare digits mean.

use std::collections::BTreeSet;

use super::compact::Layout;
use super::scan::{Stamp, scan};
use crate::DateOrder::{self, DayFirst, MonthFirst, YearFirst};
use crate::Style;
use crate::cells::dialect::Dialect;
use crate::cells::spellings::Spelling;

/// A part that takes this many values, all from 1 to 31, is the day.
const MOST_DAYS: usize = 28;

#[derive(Clone, Copy, Debug)]
pub struct Convention {
    pub order: DateOrder,
    pub digits: Layout,
}

impl From<DateOrder> for Convention {
    fn from(order: DateOrder) -> Self {
        Self { order, digits: Layout::USUAL }
    }
}

impl Convention {
    /// That of a column, or a cell that could be read in two ways. The order is the one that was asked
    /// for, else the one that its cells need, else that of the rest of the file.
    pub fn of_column<'a>(
        cells: &[Spelling<'a>],
        dialect: &Dialect,
        trained: Option<&Style>,
    ) -> Result<Self, &'a str> {
        let trained = trained.map(Self::of_style);
        let digits =
            trained.map(|trained| trained.digits).filter(|&digits| digits != Layout::USUAL);
        let digits = digits.or_else(|| Layout::of_cells(cells)).unwrap_or(Layout::USUAL);
        let texts = || cells.iter().map(|cell| cell.text);
        // A few cells rarely show that their year comes first.
        let known = trained.filter(|trained| {
            let mut pattern = String::new();
            trained.order == YearFirst
                && texts().all(|cell| {
                    let mut reads = |order| Self { order, digits }.read(cell, &mut pattern);
                    reads(YearFirst).is_some() || reads(DayFirst).or(reads(MonthFirst)).is_none()
                })
        });
        let order = match dialect.asked_dates.or(known.map(|known| known.order)) {
            Some(order) => order,
            None => match shown(texts(), digits) {
                Ok(order) => order.or(dialect.dates).unwrap_or(DayFirst),
                // Where dates have dots, the day comes first.
                Err(cell) if cell.chars().take(3).any(|letter| letter == '.') => DayFirst,
                Err(cell) => dialect.dates.ok_or(cell)?,
            },
        };
        Ok(Self { order, digits })
    }

    /// The one that cells of this style are written in.
    pub fn of_style(style: &Style) -> Self {
        let pattern = style.calendar.as_ref().map_or("", |(pattern, _)| pattern);
        Self {
            order: order_of(pattern).unwrap_or(DayFirst),
            digits: Layout::of_pattern(pattern).unwrap_or(Layout::USUAL),
        }
    }

    /// The date in `cell`. Its pattern replaces `pattern`.
    pub fn read<'a>(self, cell: &'a str, pattern: &mut String) -> Option<Stamp<'a>> {
        if let Some(stamp) = self.digits.read(cell, self.order) {
            self.digits.pattern(self.order).clone_into(pattern);
            return Some(stamp);
        }
        scan(cell, self.order, pattern)
    }
}

/// The order that a pattern shows, if its parts could be mistaken for each other.
pub fn order_of(pattern: &str) -> Option<DateOrder> {
    let day = pattern.find("%d")?;
    let month = pattern.find("%m")?;
    match pattern.find("%y").or(pattern.find("%Y")) {
        Some(year) if year < month => pattern.contains("%y").then_some(YearFirst),
        _ => Some(if day < month { DayFirst } else { MonthFirst }),
    }
}

/// The order that `cells` need, if they need one and show which.
pub fn order_shown<'a>(cells: impl Iterator<Item = &'a str>) -> Option<DateOrder> {
    shown(cells, Layout::USUAL).ok().flatten()
}

/// The order that `cells` need, if any, or a cell that could be read either way.
fn shown<'a>(
    cells: impl Iterator<Item = &'a str>,
    digits: Layout,
) -> Result<Option<DateOrder>, &'a str> {
    let mut pattern = String::new();
    let mut counts = [0usize; 3];
    let mut ambiguous = None;
    // What the dates have if their year comes first.
    let mut years = BTreeSet::new();
    let mut days = BTreeSet::new();
    for cell in cells {
        let mut read = |order| Convention { order, digits }.read(cell, &mut pattern);
        let day_first = read(DayFirst);
        if day_first.is_some_and(|stamp| !stamp.needs_order) {
            continue;
        }
        let year_first = read(YearFirst).filter(|stamp| stamp.has_short_year);
        let dates = [day_first, read(MonthFirst), year_first].map(|stamp| Some(stamp?.local));
        counts.iter_mut().zip(dates).for_each(|(count, date)| *count += date.iter().len());
        if dates[0].zip(dates[1]).is_some_and(|(one, other)| one != other) {
            ambiguous = ambiguous.or(Some(cell));
        }
        years.extend(dates[2].map(|date| date.year()));
        days.extend(dates[2].map(|date| date.day()));
    }
    let [day_first, month_first, year_first] = counts;
    // One slip such as `32/01/24` must not turn a column around.
    let is_year_first = year_first.checked_sub(day_first.max(month_first)).is_some_and(|lead| {
        lead > 1 && 20 * lead > year_first || days.len() >= MOST_DAYS && years.len() < MOST_DAYS
    });
    match day_first.cmp(&month_first) {
        _ if is_year_first => Ok(Some(YearFirst)),
        std::cmp::Ordering::Greater => Ok(Some(DayFirst)),
        std::cmp::Ordering::Less => Ok(Some(MonthFirst)),
        std::cmp::Ordering::Equal => ambiguous.map_or(Ok(None), Err),
    }
}
