//! The order in which the dates of a row come.

use serde::{Deserialize, Serialize};

use super::bounds::{Bounds, round_near};
use super::column::{DAY, day_and_time};
use super::delay_between;
use crate::Table;
use crate::profile::rounding::Rounding;
use crate::profile::tally::{Entry, Tally};

/// In every row that has both, `later` is not before `earlier`. In samples it is at least `least`
/// seconds after.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub earlier: usize,
    pub later: usize,
    least: f64,
    /// The variance of their difference, as a share of the later column's.
    pub spread: f64,
    /// A difference from the middle of them.
    pub typical: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Each date column with its range and grid, those with fewer before them first.
    pub dates: Vec<(usize, [f64; 2], Rounding)>,
    pub orders: Vec<Order>,
    /// Bounds on each date column's real values.
    #[serde(default)]
    pub limits: Vec<(usize, [f64; 2])>,
    /// Moments at an end of a column that stand for "never" or "always", each alone on its day.
    #[serde(default)]
    markers: Vec<(usize, f64)>,
}

impl Timeline {
    pub fn find(table: &Table, columns: &[usize]) -> Self {
        let is_clock = |column| {
            let calendar =
                table.schema().styles.get(&column).and_then(|style| style.calendar.as_ref());
            calendar.is_some_and(|(pattern, _)| !pattern.contains("%Y") && !pattern.contains("%y"))
        };
        let mut orders: Vec<Order> = Vec::new();
        for (index, &a) in columns.iter().enumerate() {
            let alike = columns[index + 1..].iter().filter(|&b| is_clock(*b) == is_clock(a));
            orders.extend(alike.filter_map(|&b| {
                Order::between(table, a, b).or_else(|| Order::between(table, b, a))
            }));
        }
        let mut dates = Vec::new();
        let mut limits = Vec::new();
        let mut markers = Vec::new();
        for &column in columns {
            let tally = Tally::of_column(table, column);
            let grid = Rounding::of(tally.values());
            let Bounds { inner, outer } = Bounds::of(&tally, grid);
            dates.push((column, inner, grid));
            limits.push((column, outer));
            markers.extend(markers_of(&tally).into_iter().map(|marker| (column, marker)));
        }
        dates.sort_by_key(|(column, ..)| {
            orders.iter().filter(|order| order.later == *column).count()
        });
        Self { dates, orders, limits, markers }
    }

    /// The order that makes the column at `index` of `dates` best described as a delay, if one does.
    pub fn anchor(&self, index: usize) -> Option<&Order> {
        let leads_here = |order: &&Order| {
            order.later == self.dates[index].0
                && self.dates[..index].iter().any(|date| date.0 == order.earlier)
        };
        self.orders
            .iter()
            .filter(leads_here)
            .filter(|order| order.spread < 0.75)
            .min_by(|a, b| a.spread.total_cmp(&b.spread))
    }

    /// The day and the time of day of `value` in `column`. A marker has no time to be learnt.
    pub fn day_and_time(&self, column: usize, value: f64) -> [f64; 2] {
        let [day, time] = day_and_time(value);
        [day, if self.markers.contains(&(column, value)) { f64::NAN } else { time }]
    }

    /// Brings the dates of `row` onto their grids, within their ranges and into order. MissingSpellings, and the
    /// columns that are fixed, stay as they are.
    pub fn constrain(&self, row: &mut [f64], is_fixed: impl Fn(usize) -> bool) {
        let free = || self.dates.iter().filter(|(column, ..)| !is_fixed(*column));
        for &(column, [low, high], grid) in free() {
            let value = grid.round(row[column]);
            let mut inside = value.clamp(low, high);
            // A rounded bound has a time of day that no row may have, so a date moves by whole days.
            let is_rounded =
                |&(own, limits): &(usize, [f64; 2])| own == column && !limits.contains(&inside);
            if inside != value && high - low >= 7.0 * DAY && self.limits.iter().any(is_rounded) {
                inside =
                    value + (inside - value).signum() * DAY * ((inside - value).abs() / DAY).ceil();
            }
            row[column] = inside;
        }
        for &(column, marker) in self.markers.iter().filter(|(column, _)| !is_fixed(*column)) {
            if row[column].div_euclid(DAY) == marker.div_euclid(DAY) {
                row[column] = marker;
            }
        }
        // Raising stops at the end of the range, and lowering the earlier date then does the rest.
        for _ in 0..=self.dates.len() {
            if !self.orders.iter().any(|order| row[order.later] - row[order.earlier] < order.least)
            {
                return;
            }
            for &(column, [_, high], grid) in free() {
                for order in self.orders.iter().filter(|order| order.later == column) {
                    if row[column] - row[order.earlier] < order.least {
                        row[column] =
                            grid.snap(row[order.earlier] + order.least, f64::ceil).min(high);
                    }
                }
            }
            for &(column, _, grid) in free().rev() {
                for order in self.orders.iter().filter(|order| order.earlier == column) {
                    if row[order.later] - row[column] < order.least {
                        row[column] = grid.snap(row[order.later] - order.least, f64::floor);
                    }
                }
            }
        }
        // A known date lies so late that those after it must leave their range.
        for &(column, _, grid) in free() {
            for order in self.orders.iter().filter(|order| order.later == column) {
                if row[column] - row[order.earlier] < order.least {
                    row[column] = grid.snap(row[order.earlier] + order.least, f64::ceil);
                }
            }
        }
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

impl Order {
    fn between(table: &Table, earlier: usize, later: usize) -> Option<Self> {
        let pairs = || {
            table
                .column(earlier)
                .zip(table.column(later))
                .map(|(a, b)| [b - a, b])
                .filter(|[delay, _]| !delay.is_nan())
        };
        let first = pairs().next()?;
        let mut rows = 0.0;
        let mut sums = [0.0; 2];
        let mut squares = [0.0; 2];
        for pair in pairs() {
            (pair[0] >= 0.0).then_some(())?;
            rows += 1.0;
            for side in 0..2 {
                let offset = pair[side] - first[side];
                sums[side] += offset;
                squares[side] += offset * offset;
            }
        }
        let [delay, own] = [0, 1].map(|side| squares[side] - sums[side] * sums[side] / rows);
        let delays =
            table.column(earlier).zip(table.column(later)).map(|(a, b)| delay_between(a, b));
        let delays = Tally::owned(delays, table.entities());
        let grid = Rounding::of(delays.values());
        let least = Bounds::of(&delays, grid).inner[0].max(0.0);
        let middle = delays.entries[delays.entries.len() / 2].value;
        Some(Self {
            earlier,
            later,
            least,
            spread: if own > 0.0 { delay / own } else { 1.0 },
            typical: grid.round(round_near(middle, middle / 2.0, grid)).max(least),
        })
    }
}
