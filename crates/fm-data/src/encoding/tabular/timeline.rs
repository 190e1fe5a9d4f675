//! What all dates of a column have in common.

use serde::{Deserialize, Serialize};

use super::bounds::Bounds;
use super::column::day_and_time;
use crate::Table;
use crate::profile::rounding::Rounding;
use crate::profile::tally::{Entry, Tally};
use crate::rules::calendar::DAY;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Each date column with its range and grid.
    pub dates: Vec<(usize, [f64; 2], Rounding)>,
    /// Bounds on each date column's real values.
    #[serde(default)]
    limits: Vec<(usize, [f64; 2])>,
    /// Moments at an end of a column that stand for "never" or "always", each alone on its day.
    #[serde(default)]
    markers: Vec<(usize, f64)>,
    /// The field that draws a column's day of the week, which is finer than the network sees its date.
    #[serde(default)]
    pub weekdays: Vec<(usize, usize)>,
}

fn of_column<T: Copy>(all: &[(usize, T)], column: usize) -> Option<T> {
    all.iter().find(|one| one.0 == column).map(|one| one.1)
}

impl Timeline {
    pub fn fit(table: &Table, columns: &[usize]) -> Self {
        let mut timeline = Self::default();
        for &column in columns {
            let tally = Tally::of_column(table, column);
            let grid = Rounding::of(tally.values());
            let Bounds { inner, outer } = Bounds::of(&tally, grid);
            timeline.dates.push((column, inner, grid));
            timeline.limits.push((column, outer));
            timeline.markers.extend(markers_of(&tally).into_iter().map(|marker| (column, marker)));
        }
        timeline
    }

    /// The range of a date's samples, and bounds on its real values.
    pub fn extent(&self, column: usize) -> Option<[[f64; 2]; 2]> {
        let range = self.dates.iter().find(|date| date.0 == column)?.1;
        Some([range, of_column(&self.limits, column).unwrap_or(range)])
    }

    pub fn grid(&self, column: usize) -> Rounding {
        self.dates.iter().find(|date| date.0 == column).map(|date| date.2).unwrap_or_default()
    }

    pub fn weekday(&self, column: usize) -> Option<usize> {
        of_column(&self.weekdays, column)
    }

    pub fn is_marker(&self, column: usize, value: f64) -> bool {
        self.markers.contains(&(column, value))
    }

    /// The day and the time of day of `value` in `column`. A marker has no time to be learnt.
    pub fn day_and_time(&self, column: usize, value: f64) -> [f64; 2] {
        let [day, time] = day_and_time(value);
        [day, if self.is_marker(column, value) { f64::NAN } else { time }]
    }

    /// A date of `column` on its grid and within its range.
    pub fn constrained(&self, column: usize, value: f64) -> f64 {
        let Some([[low, high], limits]) = self.extent(column) else { return value };
        let value = self.grid(column).round(value);
        let mut inside = value.clamp(low, high);
        // A rounded bound has a time of day that no row may have, so a date moves by whole days.
        if inside != value && high - low >= 7.0 * DAY && !limits.contains(&inside) {
            inside =
                value + (inside - value).signum() * DAY * ((inside - value).abs() / DAY).ceil();
        }
        let is_its_day = |&&(own, marker): &&(usize, f64)| {
            own == column && inside.div_euclid(DAY) == marker.div_euclid(DAY)
        };
        self.markers.iter().find(is_its_day).map_or(inside, |marker| marker.1)
    }
}

/// The ends of a column of dates that entities share, and that are alone on their day.
pub fn markers_of(tally: &Tally) -> Vec<f64> {
    let lowest = tally.entries.first_chunk().map(|&[end, next, _]| [end, next]);
    let highest = tally.entries.last_chunk().map(|&[_, next, end]| [end, next]);
    let is_marker =
        |[end, next]: &[Entry; 2]| end.is_shared() && (end.value - next.value).abs() > DAY;
    lowest.into_iter().chain(highest).filter(is_marker).map(|[end, _]| end.value).collect()
}
