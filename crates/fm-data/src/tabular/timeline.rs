//! The order in which the dates of a row come.

use serde::{Deserialize, Serialize};

use super::grid::Grid;
use crate::Table;

/// In every row that has both, `later` is at least `least` seconds after `earlier`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub earlier: usize,
    pub later: usize,
    least: f64,
    /// The variance of their difference, as a share of the later column's.
    pub spread: f64,
    /// A difference that some row has.
    pub typical: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Each date column with its range and grid, those with fewer before them first.
    pub dates: Vec<(usize, [f64; 2], Grid)>,
    pub orders: Vec<Order>,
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
        let describe = |&column: &usize| {
            let values = table.column(column).filter(|value| !value.is_nan());
            let range = [
                values.clone().fold(f64::INFINITY, f64::min),
                values.clone().fold(f64::NEG_INFINITY, f64::max),
            ];
            (column, range, Grid::of(values))
        };
        let mut dates: Vec<_> = columns.iter().map(describe).collect();
        dates.sort_by_key(|(column, ..)| {
            orders.iter().filter(|order| order.later == *column).count()
        });
        Self { dates, orders }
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

    /// Brings the dates of `row` onto their grids, within their ranges and into order. Gaps, and the
    /// columns that are fixed, stay as they are.
    pub fn settle(&self, row: &mut [f64], is_fixed: impl Fn(usize) -> bool) {
        let free = || self.dates.iter().filter(|(column, ..)| !is_fixed(*column));
        free().for_each(|&(column, [low, high], grid)| {
            row[column] = grid.round(row[column]).clamp(low, high)
        });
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
    }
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
        let (first, mut least) = (pairs().next()?, f64::INFINITY);
        let (mut rows, mut sums, mut squares) = (0.0, [0.0; 2], [0.0; 2]);
        for pair in pairs() {
            least = Some(least.min(pair[0])).filter(|&least| least >= 0.0)?;
            rows += 1.0;
            for side in 0..2 {
                let offset = pair[side] - first[side];
                (sums[side], squares[side]) =
                    (sums[side] + offset, squares[side] + offset * offset);
            }
        }
        let [delay, own] = [0, 1].map(|side| squares[side] - sums[side] * sums[side] / rows);
        Some(Self {
            earlier,
            later,
            least,
            spread: if own > 0.0 { delay / own } else { 1.0 },
            typical: first[0],
        })
    }
}
