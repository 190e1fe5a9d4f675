//! Orders and bounded differences among numbers, and among dates.

use fm_kernels::parallel;

use super::{Proposal, Search, bounds};
use crate::rules::calendar::{DAY, Part, has_days};
use crate::rules::expr::Expr;
use crate::rules::sample::{Sample, Spread};

/// The cells that the first look at all pairs may read, and the fewest rows that it takes.
const WORK: usize = 100_000_000;
const MIN_ROWS: usize = 128;
/// A difference may be bounded if it has less than this share of either column's variance.
const TIGHT: f64 = 0.25;
/// Only a column's closest partners are tried for that.
const PARTNERS: usize = 3;

/// Two columns, by their places among those that are compared.
struct Pair {
    high: usize,
    low: usize,
    /// Whether the first is never below the second, though it would be in other rows.
    is_ordered: bool,
    /// The variance of their difference, as a share of the lesser of their own.
    looseness: f64,
}

pub fn propose(search: &Search<'_>) -> Vec<Proposal> {
    let sample = search.sample;
    let columns: Vec<usize> =
        sample.quantities().filter(|&column| !search.is_copy(column)).collect();
    let rows = (2 * WORK / columns.len().pow(2).max(1)).max(MIN_ROWS).min(sample.rows());
    let spreads: Vec<Spread> = columns
        .iter()
        .map(|&column| Spread::of(sample.columns[column][..rows].iter().copied()))
        .collect();
    let family = |column: usize| (sample.is_date(column), has_days(sample.schema, column));
    let with_earlier = |own: usize| {
        let alike = (0..own).filter(|&other| family(columns[other]) == family(columns[own]));
        let pair = |other: usize| {
            let mut pair = Pair::of(sample, [own, other], &columns, rows);
            pair.looseness /= spreads[own].variance.min(spreads[other].variance);
            pair
        };
        let mut pairs: Vec<Pair> = alike.map(pair).collect();
        pairs.sort_by(|a, b| a.looseness.total_cmp(&b.looseness));
        let kept = pairs
            .into_iter()
            .enumerate()
            .filter(|(place, pair)| pair.is_ordered || *place < PARTNERS && pair.looseness < TIGHT);
        kept.map(|(_, pair)| pair).collect::<Vec<_>>()
    };
    let mut pairs: Vec<Pair> = parallel::map(parallel::threads(), 0..columns.len(), with_earlier)
        .into_iter()
        .flatten()
        .collect();
    drop_implied(&mut pairs, &columns, sample);
    pairs.sort_by(|a, b| a.looseness.total_cmp(&b.looseness));
    pairs.truncate(super::MAX_RULES);
    let proposal = |pair: Pair| {
        let [a, b] = sides(sample, columns[pair.high], columns[pair.low]);
        // Dates that could be out of order need no more evidence: their order is rarely an accident.
        let is_plain = pair.is_ordered
            && sample.is_date(columns[pair.high])
            && search
                .plan
                .reads(columns[pair.high])
                .or(search.plan.reads(columns[pair.low]))
                .is_none();
        Proposal { tests: bounds::between(sample, a, b), fitted: (!is_plain).then_some(0) }
    };
    parallel::map(parallel::threads(), pairs, proposal)
}

/// A timestamp beside a day counts as its own day.
fn sides(sample: &Sample<'_>, a: usize, b: usize) -> [Expr; 2] {
    let is_day = |column: usize| {
        let offset = f64::from(crate::rules::calendar::offset(sample.schema, column));
        sample.columns[column]
            .iter()
            .take(MIN_ROWS)
            .all(|value| value.is_nan() || (value + offset) % DAY == 0.0)
    };
    [[a, b], [b, a]].map(|[own, other]| {
        match has_days(sample.schema, own) && is_day(other) && !is_day(own) {
            true => Expr::part(Part::Date, sample.schema, own),
            false => Expr::Column(own),
        }
    })
}

impl Pair {
    fn of(sample: &Sample<'_>, places: [usize; 2], columns: &[usize], rows: usize) -> Self {
        let [own, other] = places.map(|place| columns[place]);
        let dates = sample
            .is_date(own)
            .then(|| sides(sample, own, other).map(|side| sample.values(&side, rows)));
        let [a, b] = dates
            .as_ref()
            .map_or([&sample.columns[own][..rows], &sample.columns[other][..rows]], |[a, b]| {
                [a, b]
            });
        let gap = Spread::of(a.iter().zip(b).map(|(a, b)| a - b));
        let ([high, low], [a, b]) =
            if gap.mean < 0.0 { ([places[1], places[0]], [b, a]) } else { (places, [a, b]) };
        let could_cross = || {
            a.iter().copied().fold(f64::MAX, f64::min) < b.iter().copied().fold(f64::MIN, f64::max)
        };
        let is_ordered = gap.count > 1.0 && !a.iter().zip(b).any(|(a, b)| a < b) && could_cross();
        Self { high, low, is_ordered, looseness: gap.variance }
    }
}

/// Drops each order that follows from two others, through a column without missing values.
fn drop_implied(pairs: &mut Vec<Pair>, columns: &[usize], sample: &Sample<'_>) {
    let words = columns.len().div_ceil(64);
    let mut below = vec![vec![0u64; words]; columns.len()];
    let mut above = below.clone();
    let is_whole: Vec<bool> =
        columns.iter().map(|&column| !sample.table.has_missing(column)).collect();
    // Only a close order is sure to be kept, so only such a one can stand in for another.
    for pair in pairs.iter().filter(|pair| pair.is_ordered && pair.looseness < 1.0) {
        below[pair.high][pair.low / 64] |= u64::from(is_whole[pair.low]) << (pair.low % 64);
        above[pair.low][pair.high / 64] |= u64::from(is_whole[pair.high]) << (pair.high % 64);
    }
    pairs.retain(|pair| {
        !pair.is_ordered || below[pair.high].iter().zip(&above[pair.low]).all(|(a, b)| a & b == 0)
    });
}
