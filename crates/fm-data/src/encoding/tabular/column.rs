//! How one column of a table becomes codes.

use serde::{Deserialize, Serialize};

use super::levels::Levels;
use super::quantiles::Quantiles;
use super::timeline::markers_of;
use crate::profile::tally::{NEVER, Tally};
use crate::rules::calendar::DAY;
use crate::rules::derive::Latent;
use crate::{ColumnType, Table};

/// With fewer entities' values than this, a column has no distribution but those values.
const MIN_OWNERS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnEncoding {
    /// A condition, which the codec takes care of.
    Given,
    /// The same in every row that has a value, if any has. A placeholder is 0.
    Constant(Option<f64>),
    Levels(Levels),
    Number(Quantiles),
    /// A day and a time of day, which has a rhythm of its own.
    Moment([Quantiles; 2]),
    /// A column without a code, which a formula always gives.
    Derived,
}

impl ColumnEncoding {
    /// The field of a column by itself. A word or a level that only one entity has is left out.
    pub fn fit(table: &Table, column: usize) -> Self {
        let kind = table.schema().kind(column);
        let tally = Tally::of_column(table, column);
        let has_words = table.schema().categories.contains_key(&column);
        let has_levels = has_words || tally.is_few() && kind != ColumnType::Date;
        let keeps_values =
            has_words || !tally.is_public && (has_levels || tally.owners < MIN_OWNERS);
        let tally = if keeps_values && !kind.is_placeholder() { tally.shared() } else { tally };
        if tally.entries.len() <= 1 {
            return Self::Constant(tally.values().next());
        }
        if has_levels {
            return Self::of_levels(&tally);
        }
        let whole = Quantiles::fit(&tally);
        if kind != ColumnType::Date
            || whole.grid.step() % DAY == 0.0 && whole.grid.units > 0
            || whole.range[1] - whole.range[0] < 7.0 * DAY
        {
            return Self::Number(whole);
        }
        let markers = markers_of(&tally);
        let days = table.column(column).map(|value| day_and_time(value)[0]);
        let time = |value| if markers.contains(&value) { f64::NAN } else { day_and_time(value)[1] };
        let days = Tally::owned(days, table.entities());
        let times = Tally::owned(table.column(column).map(time), table.entities());
        Self::Moment([days.shared_from(NEVER / DAY), times].map(|tally| Quantiles::fit(&tally)))
    }

    /// The field of a latent, which keeps no value of a single entity either.
    pub fn of_latent(table: &Table, latent: &Latent) -> Self {
        let tally = Tally::owned(
            (0..table.count()).map(|row| latent.value(&(table, row))),
            table.entities(),
        );
        let has_levels = !matches!(latent, Latent::Number(_)) || tally.is_few();
        let tally = if has_levels || tally.owners < MIN_OWNERS { tally.shared() } else { tally };
        match tally.entries[..] {
            [] | [_] => Self::Constant(Some(tally.values().next().unwrap_or(0.0))),
            _ if has_levels => Self::of_levels(&tally),
            _ => Self::Number(Quantiles::fit(&tally)),
        }
    }

    fn of_levels(tally: &Tally) -> Self {
        let counts: Vec<_> = tally.entries.iter().map(|entry| (entry.value, entry.rows)).collect();
        Self::Levels(Levels::separate(&counts))
    }

    /// The value that its first `numbers` and its set `slot` stand for.
    #[inline]
    pub fn decode(&self, numbers: &[f32], slot: usize) -> f64 {
        match self {
            Self::Given | Self::Derived => f64::NAN,
            Self::Constant(value) => value.unwrap_or(f64::NAN),
            Self::Number(map) => map.decode(numbers[0]),
            Self::Moment([day, time]) => DAY * day.decode(numbers[0]) + time.decode(numbers[1]),
            Self::Levels(levels) => levels.decode(slot, numbers.first().copied().unwrap_or(0.0)),
        }
    }

    /// Whether a sample can fall on the day of `date`.
    pub fn has_day(&self, date: f64) -> bool {
        match self {
            Self::Number(map) => map.has(date),
            Self::Moment([days, _]) => days.has(day_and_time(date)[0]),
            _ => false,
        }
    }

    pub fn levels(&self) -> Option<&Levels> {
        if let Self::Levels(levels) = self { Some(levels) } else { None }
    }

    /// How many numbers its code has.
    #[inline]
    pub fn numbers(&self) -> usize {
        match self {
            Self::Given | Self::Constant(_) | Self::Derived => 0,
            Self::Levels(levels) => usize::from(levels.shares_slots()),
            Self::Number(_) => 1,
            Self::Moment(_) => 2,
        }
    }

    /// How many one-hot slots its code has.
    #[inline]
    pub fn slots(&self) -> usize {
        self.levels().map_or(0, |levels| levels.counts.len())
    }
}

pub fn day_and_time(seconds: f64) -> [f64; 2] {
    [seconds.div_euclid(DAY), (seconds.rem_euclid(DAY) * 1e6).round() / 1e6]
}
