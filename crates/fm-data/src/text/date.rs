//! Dates and times as they are spelled in cells, and as seconds since 1970.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::century;
use crate::DateOrder;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

const DATES: [&str; 16] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%Y-%m",
    "%b %Y",
    "%B %Y",
];
const DAY_FIRST: [&str; 4] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"];
const MONTH_FIRST: [&str; 4] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"];

/// What may follow a date, from the least detail to the most.
static CLOCKS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let times = ["%H:%M", "%I:%M %p", "%H:%M:%S%.f", "%I:%M:%S %p"].into_iter();
    let zoned = times.flat_map(|time| {
        ["", "Z", " UTC", "%:z", "%z", " %z", "%:::z"].map(|zone| format!("{time}{zone}"))
    });
    let joined = zoned.flat_map(|time| [" ", "T", ", "].map(|joint| format!("{joint}{time}")));
    [String::new()].into_iter().chain(joined).collect()
});

/// Reads the cells of one column. Each may be spelled in its own way.
#[derive(Clone, Debug)]
pub struct Calendar {
    order: DateOrder,
    /// The patterns that have matched, the latest first, and the detail of each.
    met: Vec<(String, usize)>,
    offset: Option<i32>,
}

impl Calendar {
    pub fn new(order: DateOrder) -> Self {
        Self { order, met: Vec::new(), offset: None }
    }

    pub fn parse(&mut self, cell: &str) -> Option<f64> {
        if !could_be_date(cell) {
            return None;
        }
        let known = self
            .met
            .iter()
            .enumerate()
            .find_map(|(index, (pattern, _))| Some((index, read(pattern, cell)?)));
        let (index, (seconds, offset)) = known.or_else(|| {
            let (pattern, detail, found) = self.search(cell)?;
            self.met.push((pattern, detail));
            Some((self.met.len() - 1, found))
        })?;
        self.met.swap(0, index);
        self.offset = self.offset.or(offset);
        Some(seconds)
    }

    fn search(&self, cell: &str) -> Option<(String, usize, (f64, Option<i32>))> {
        let ordered = if self.order == DateOrder::DayFirst { DAY_FIRST } else { MONTH_FIRST };
        let starts = |date: &&str| BrokenDownTime::parse_prefix(date, cell).is_ok();
        let clocks = if cell.contains(':') { &CLOCKS[..] } else { &CLOCKS[..1] };
        DATES.into_iter().chain(ordered).chain([""]).filter(starts).find_map(|date| {
            clocks.iter().zip(0..).find_map(|(clock, detail)| {
                let pattern = format!("{date}{clock}").trim_start().to_owned();
                let found = read(&pattern, cell)?;
                Some((pattern, detail, found))
            })
        })
    }

    /// The most detailed pattern that was met, and the first offset from UTC.
    pub fn spelling(&self) -> Option<(String, i32)> {
        let (pattern, _) = self.met.iter().max_by_key(|(pattern, detail)| {
            (detail, pattern.contains("%d"), !century::is_open(pattern), pattern)
        })?;
        Some((pattern.clone(), if pattern.ends_with('z') { self.offset.unwrap_or(0) } else { 0 }))
    }
}

/// A quick test that spares most words the search.
fn could_be_date(cell: &str) -> bool {
    (4..=48).contains(&cell.len())
        && cell.bytes().filter(u8::is_ascii_digit).count() >= 3
        && cell.contains(['-', '/', '.', ':', ' '])
}

/// The seconds since 1970 in UTC, and the offset if the cell has one.
fn read(pattern: &str, cell: &str) -> Option<(f64, Option<i32>)> {
    let parts = BrokenDownTime::parse(pattern, cell).ok()?;
    // The parser is lenient about widths, and would take `1.2.10` and `12-3` for dates.
    let is_whole =
        parts.year().is_none_or(|year| year >= 1000) && (pattern != "%d.%m.%y" || cell.len() == 8);
    let date = match (parts.year(), parts.month()) {
        (Some(year), Some(month)) => Date::new(year, month, parts.day().unwrap_or(1)).ok()?,
        _ => EPOCH.date(),
    };
    let time = if parts.hour().is_some() { parts.to_time().ok()? } else { Time::midnight() };
    let offset = parts.offset().map(Offset::seconds);
    let seconds = seconds_of(date.to_datetime(time));
    is_whole.then_some((seconds - f64::from(offset.unwrap_or(0)), offset))
}

pub fn seconds_of(moment: DateTime) -> f64 {
    moment.duration_since(EPOCH).as_micros() as f64 / 1e6
}

/// Not through a `Timestamp`, which ends before the 9999-12-31 that stands for "never".
pub fn moment(seconds: f64) -> Option<DateTime> {
    let micros = (!seconds.is_nan()).then(|| (seconds * 1e6).round() as i64)?;
    EPOCH.checked_add(SignedDuration::from_micros(micros)).ok()
}

pub fn is_date(cell: &str) -> bool {
    DateOrder::ALL.iter().any(|&order| Calendar::new(order).parse(cell).is_some())
}

/// The order that a pattern shows, if day and month could be mistaken in it.
pub fn order_of(pattern: &str) -> Option<DateOrder> {
    let is_among = |dates: [&str; 4]| dates.iter().any(|date| pattern.starts_with(date));
    is_among(DAY_FIRST)
        .then_some(DateOrder::DayFirst)
        .or(is_among(MONTH_FIRST).then_some(DateOrder::MonthFirst))
}

/// A date that a user has typed for a column with this pattern, offset and end of the century.
pub fn parse_typed(cell: &str, pattern: &str, offset: i32, last_year: Option<i16>) -> Option<f64> {
    let mut calendar = Calendar::new(order_of(pattern).unwrap_or(DateOrder::DayFirst));
    let (seconds, (typed, _)) = (calendar.parse(cell)?, calendar.spelling()?);
    let seconds = century::settled(seconds, last_year.filter(|_| century::is_open(&typed)));
    Some(if calendar.offset.is_some() { seconds } else { seconds - f64::from(offset) })
}

pub fn write(seconds: f64, pattern: &str, offset: i32, out: &mut String) {
    let mut format = || {
        let local = moment(seconds)?.checked_add(SignedDuration::from_secs(offset.into())).ok()?;
        let mut parts = BrokenDownTime::from(local);
        parts.set_offset(Some(Offset::from_seconds(offset).ok()?));
        parts.format(pattern, &mut *out).ok()
    };
    // Only the margin of a plot can lie outside the years that a date has; it gets no text.
    format();
}

/// The order that `cells` need, if any, or a cell that could be read either way.
pub fn order_shown<'a>(cells: impl Iterator<Item = &'a str>) -> Result<Option<DateOrder>, &'a str> {
    let (mut day_first, mut month_first) =
        (Calendar::new(DateOrder::DayFirst), Calendar::new(DateOrder::MonthFirst));
    let (mut lead, mut ambiguous) = (0i64, None);
    for cell in cells {
        match (day_first.parse(cell), month_first.parse(cell)) {
            (Some(_), None) => lead += 1,
            (None, Some(_)) => lead -= 1,
            (one, other) if one != other => ambiguous = ambiguous.or(Some(cell)),
            _ => {}
        }
    }
    match lead {
        1.. => Ok(Some(DateOrder::DayFirst)),
        ..0 => Ok(Some(DateOrder::MonthFirst)),
        0 => ambiguous.map_or(Ok(None), Err),
    }
}
