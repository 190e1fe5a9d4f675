//! Whether the difference of two quantities stops at a bound, and does not merely thin out.

use std::collections::HashMap;

use statrs::function::erf::erfc;

use crate::profile::rounding::Rounding;
use crate::rules::calendar::UNITS;
use crate::rules::derive::rounded;
use crate::rules::expr::{Expr, Relation};
use crate::rules::sample::{Sample, Spread};

/// The rows that are looked at, and the fewest that can show an edge.
const MAX_ROWS: usize = 5000;
const MIN_ROWS: usize = 200;
/// Only so many rows of an entity count, so that no edge is one entity's own.
const ROWS_EACH: usize = 4;
/// An edge is made of at least so many rows, or one row in fifty.
const EDGE_ROWS: usize = 20;
/// It is sharp if those are at least this dense, as a share of the density in the middle.
const SHARP: f64 = 0.6;
/// A bound is a round number within so many of their spacings from the last one.
const SLACK: f64 = 8.0;
/// An order of numbers counts if a bell curve of their differences would break it in so many rows.
const MIN_CROSSINGS: f64 = 10.0;

/// What may hold between `a` and `b`, strictest first.
pub fn between(sample: &Sample<'_>, a: Expr, b: Expr) -> Vec<Expr> {
    let is_date = sample.is_date(a.columns()[0]);
    let is_reversed =
        Spread::of(sample.values(&a.clone().minus(b.clone()), MAX_ROWS).into_iter()).mean < 0.0;
    let [high, low] = if is_reversed { [b, a] } else { [a, b] };
    let gap = high.clone().minus(low.clone());
    let decimals = gap
        .columns()
        .into_iter()
        .map(|column| sample.facts[column].grid)
        .map(|grid| if grid.units == 0 { 15 } else { grid.decimals })
        .max();
    let all = sample.values(&rounded(gap.clone(), decimals.unwrap_or(0)), MAX_ROWS);
    let spread = Spread::of(all.iter().copied());
    let mut counts = HashMap::<u32, usize>::new();
    let is_counted = |&(row, gap): &(usize, &f64)| {
        let count = counts.entry(sample.entities.of(row)).or_default();
        *count += usize::from(!gap.is_nan());
        !gap.is_nan() && *count <= ROWS_EACH
    };
    let mut gaps: Vec<f64> =
        all.iter().enumerate().filter(is_counted).map(|(_, gap)| *gap).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    let mirrored: Vec<f64> = gaps.iter().rev().map(|gap| -gap).collect();
    let [least, most] = [edge(&gaps, is_date), edge(&mirrored, is_date).map(|bound| 0.0 - bound)];

    let crossings = spread.count * erfc(spread.mean / (2.0 * spread.variance).sqrt()) / 2.0;
    let is_ordered = all.iter().all(|gap| gap.is_nan() || *gap >= 0.0)
        && (is_date || least.is_some() || crossings >= MIN_CROSSINGS);
    let has_ties = all.contains(&0.0);
    let strict = (is_date && !has_ties).then_some(Relation::Less);
    let relations = strict.into_iter().chain([Relation::AtMost]).filter(|_| is_ordered);
    let orders = relations.map(|relation| low.clone().compare(relation, high.clone()));
    let number = Expr::Number;
    let lower = least.or(is_ordered.then_some(0.0));
    let both =
        lower.zip(most).map(|(least, most)| gap.clone().between(number(least), number(most)));
    let from = least
        .filter(|&least| least != 0.0)
        .map(|least| number(least).compare(Relation::AtMost, gap.clone()));
    let up_to = most.map(|most| gap.clone().compare(Relation::AtMost, number(most)));
    both.into_iter().chain(from).chain(orders).chain(up_to).collect()
}

/// The lower bound of `rising` values, if they stop sharply.
fn edge(rising: &[f64], is_date: bool) -> Option<f64> {
    let count = Some(rising.len()).filter(|&count| count >= MIN_ROWS)?;
    let step = Rounding::of(rising.iter().copied()).step();
    let density = |from: f64, to: f64| {
        let rows = rising.partition_point(|&value| value <= to)
            - rising.partition_point(|&value| value < from);
        rows as f64 / (to - from + step)
    };
    let at_edge = density(rising[0], rising[EDGE_ROWS.max(count / 50)]);
    let is_sharp = at_edge >= SHARP * density(rising[count / 4], rising[3 * count / 4]);
    let slack = if SLACK / at_edge < step { 0.0 } else { SLACK / at_edge };
    is_sharp.then(|| roundest(rising[0] - slack, rising[0], is_date))
}

/// The roundest number from `low` to `high`, or the roundest duration or date.
pub fn roundest(low: f64, high: f64, is_time: bool) -> f64 {
    let times = UNITS[1..]
        .iter()
        .filter(|_| is_time)
        .map(|unit| Rounding { units: unit.1 as u64, decimals: 0 });
    let wholes = (0..19).rev().flat_map(|power| {
        [5, 1].map(|digit| Rounding { units: digit * 10u64.pow(power), decimals: 0 })
    });
    let fractions = (1..16).flat_map(|decimals| [5, 1].map(|units| Rounding { units, decimals }));
    let mut points = times.chain(wholes).chain(fractions).map(|grid| grid.snap(high, f64::floor));
    points.find(|point| (low..=high).contains(point)).unwrap_or(high)
}
