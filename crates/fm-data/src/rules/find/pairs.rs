//! Pairs of cells that never occur together, and so if-then rules about categories, zeros and gaps.

use std::collections::{BTreeMap, HashMap};

use fm_kernels::parallel;

use super::{MIN_SEARCH_EVIDENCE, Proposal, Search};
use crate::profile::tally::mixed;
use crate::rules::expr::{Expr, Relation};
use crate::rules::sample::Sample;

/// The cells that the tables of all pairs may read, and the fewest rows of each.
const WORK: usize = 300_000_000;
const MIN_ROWS: usize = 512;
/// The range of a column's classes.
const MIN_CLASSES: usize = 16;
const MAX_CLASSES: usize = 1000;
/// A number is compared with its commonest value if so many rows have that, and else with 0.
const MASS: f64 = 0.1;

/// The classes of every column. No rule is about the first, which has the rare categories.
const OTHER: usize = 0;
const MISSING: usize = 1;
const FIRST_VALUE: usize = 2;
/// What a cell of a table holds, unless it is the one entity that has that pair.
const NOBODY: u32 = u32::MAX;
const SEVERAL: u32 = u32::MAX - 1;

enum Values {
    Levels(Vec<f64>),
    /// Below, at and above this.
    Sides(f64),
    /// One class for all.
    Any,
}

/// The cells of a column, in a few classes.
struct Classes {
    column: usize,
    /// The first column that is missing in the same rows. Rules about missing cells name only that one.
    leader: usize,
    values: Values,
    of_row: Vec<u16>,
    /// The rows in each class, and the first rows of entities.
    rows: Vec<f64>,
    firsts: Vec<f64>,
}

pub fn propose(search: &Search<'_>) -> Vec<Proposal> {
    let sample = search.sample;
    let (mut proposals, leaders) = missing_together(sample);
    let is_searched = |&column: &usize| {
        sample.facts[column].is_used && !search.is_copy(column) || sample.table.has_missing(column)
    };
    let columns: Vec<usize> = (0..sample.columns.len()).filter(is_searched).collect();
    let per_pair = 2 * WORK / columns.len().pow(2).max(1);
    let rows = per_pair.max(MIN_ROWS).min(sample.rows());
    let most = per_pair.isqrt().clamp(MIN_CLASSES, MAX_CLASSES);
    let firsts = sample.entities.firsts(rows);
    let mut all: Vec<Classes> = columns
        .iter()
        .map(|&column| Classes::of(sample, column, &firsts, most, leaders[column]))
        .collect();
    all.retain(|classes| classes.rows[MISSING..].iter().filter(|&&rows| rows > 0.0).count() > 1);
    let owners: Vec<u32> = (0..rows).map(|row| sample.entities.of(row)).collect();
    let with_earlier = |own: usize| {
        all[..own]
            .iter()
            .flat_map(|other| rules_of(search, &owners, other, &all[own]))
            .collect::<Vec<_>>()
    };
    proposals.extend(
        parallel::map(parallel::threads(), 0..all.len(), with_earlier)
            .into_iter()
            .flatten()
            .map(Proposal::weighed),
    );
    proposals
}

/// The rules for columns that are missing just where an earlier one is, and each column's leader.
fn missing_together(sample: &Sample<'_>) -> (Vec<Proposal>, Vec<usize>) {
    let mut firsts = HashMap::new();
    let mut proposals = Vec::new();
    let mut leaders: Vec<usize> = (0..sample.columns.len()).collect();
    for (column, cells) in sample.columns.iter().enumerate() {
        let missing: Vec<u64> =
            (0..).zip(cells).filter(|(_, cell)| cell.is_nan()).map(|(row, _)| row).collect();
        let rarer = missing.len().min(cells.len() - missing.len()) as f64;
        // The chance that as many missing cells fall on just these rows.
        if rarer * (cells.len() as f64 / rarer).ln() >= MIN_SEARCH_EVIDENCE {
            let first = *firsts
                .entry(missing.iter().fold(0, |hash, &row| mixed(hash ^ row) ^ 1))
                .or_insert(column);
            leaders[column] = first;
            let test = Expr::IsMissing(column).compare(Relation::Equal, Expr::IsMissing(first));
            proposals.extend((first != column).then(|| Proposal::weighed(test)));
        }
    }
    (proposals, leaders)
}

fn rules_of(search: &Search<'_>, owners: &[u32], a: &Classes, b: &Classes) -> Vec<Expr> {
    let width = b.rows.len();
    let mut cells = vec![NOBODY; a.rows.len() * width];
    let occurring = |classes: &Classes| classes.rows.iter().filter(|&&rows| rows > 0.0).count();
    let mut empty = occurring(a) * occurring(b);
    for ((&x, &y), &owner) in a.of_row.iter().zip(&b.of_row).zip(owners) {
        let cell = &mut cells[usize::from(x) * width + usize::from(y)];
        if *cell == NOBODY {
            *cell = owner;
            empty -= 1;
            if empty == 0 {
                return Vec::new();
            }
        } else if *cell != owner {
            *cell = SEVERAL;
        }
    }
    let attributes = search.sample.entities.attributes();
    // An entity's rows are separate cases only for columns that change between them.
    let counts_entities = attributes.contains(&a.column) || attributes.contains(&b.column);
    let [a_counts, b_counts] =
        [a, b].map(|classes| if counts_entities { &classes.firsts } else { &classes.rows });
    let total: f64 = a_counts.iter().sum();
    // Another rule already says which of their values go together, or their signs agree as those of any
    // two closely correlated numbers do.
    let is_smooth = |classes: &Classes| {
        matches!(classes.values, Values::Sides(_)) && classes.rows[FIRST_VALUE + 1] < MASS * total
    };
    let only_gaps = search.are_related(a.column, b.column) || is_smooth(a) && is_smooth(b);
    let is_named = |classes: &Classes, class: usize| match class {
        MISSING => classes.leader == classes.column && a.leader != b.leader,
        class => class != OTHER,
    };
    let is_open = |x: usize, y: usize| {
        is_named(a, x) && is_named(b, y) && (!only_gaps || x == MISSING || y == MISSING)
    };
    let expected = |x: usize, y: usize| {
        if is_open(x, y) && cells[x * width + y] == NOBODY {
            a_counts[x] * b_counts[y] / total
        } else {
            0.0
        }
    };
    let forwards = forbidden(a, b, expected, |x, y| cells[x * width + y]);
    let backwards = forbidden(b, a, |y, x| expected(x, y), |y, x| cells[x * width + y]);
    let weight = |groups: &Groups| {
        groups.iter().map(|(seconds, firsts)| seconds.len() * firsts.len()).sum::<usize>()
    };
    let key = |groups: &Groups, first: &Classes| {
        (weight(groups), std::cmp::Reverse(groups.len()), matches!(first.values, Values::Levels(_)))
    };
    let (groups, first, second) =
        if key(&backwards, b) > key(&forwards, a) { (backwards, b, a) } else { (forwards, a, b) };
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, firsts)| firsts[0]);
    groups
        .into_iter()
        .map(|(seconds, firsts)| first.condition(&firsts).implies(second.avoidance(&seconds)))
        .collect()
}

/// Some classes of one column, and the classes of another that never occur with them.
type Groups = BTreeMap<Vec<usize>, Vec<usize>>;

/// `expected` gives the cases that chance would put in an empty cell.
fn forbidden(
    first: &Classes,
    second: &Classes,
    expected: impl Fn(usize, usize) -> f64,
    owner: impl Fn(usize, usize) -> u32,
) -> Groups {
    let mut groups = Groups::new();
    let seconds = 0..second.rows.len();
    for x in (MISSING..first.rows.len()).filter(|&x| first.rows[x] >= MIN_SEARCH_EVIDENCE) {
        // Where one entity has a pair, others are still to come, and a list would give that one away.
        let is_complete = seconds.clone().all(|y| owner(x, y) >= SEVERAL);
        let total: f64 = seconds.clone().map(|y| expected(x, y)).sum();
        // Of many rare cells, some are empty by chance.
        let is_listed = is_complete
            && total
                >= MIN_SEARCH_EVIDENCE
                    + seconds.clone().filter(|&y| expected(x, y) > 0.0).count().min(10) as f64;
        let least = if is_listed { f64::MIN_POSITIVE } else { MIN_SEARCH_EVIDENCE };
        let is_never = |&y: &usize| {
            expected(x, y) >= least || y == OTHER && is_listed && owner(x, y) == NOBODY
        };
        let never: Vec<usize> = seconds.clone().filter(is_never).collect();
        if !never.is_empty() {
            groups.entry(never).or_default().push(x);
        }
    }
    groups
}

impl Classes {
    /// For as many rows as `firsts` has.
    fn of(sample: &Sample<'_>, column: usize, firsts: &[bool], most: usize, leader: usize) -> Self {
        let facts = &sample.facts[column];
        let values = if !facts.is_used || sample.is_date(column) {
            Values::Any
        } else if facts.has_levels {
            let mut levels = facts.shared.clone();
            levels.sort_by_key(|level| std::cmp::Reverse(level.rows));
            let mut levels: Vec<f64> = levels.iter().take(most).map(|level| level.value).collect();
            levels.sort_unstable_by(f64::total_cmp);
            Values::Levels(levels)
        } else {
            Values::Sides(
                sample
                    .commonest(column)
                    .filter(|&(_, share)| share >= MASS)
                    .map_or(0.0, |mass| mass.0),
            )
        };
        let class = |&value: &f64| match &values {
            _ if value.is_nan() => MISSING,
            Values::Levels(levels) => levels
                .binary_search_by(|level| level.total_cmp(&(value + 0.0)))
                .map_or(OTHER, |place| FIRST_VALUE + place),
            Values::Sides(pivot) => {
                FIRST_VALUE + usize::from(value >= *pivot) + usize::from(value > *pivot)
            }
            Values::Any => FIRST_VALUE,
        };
        let of_row: Vec<u16> = sample.columns[column][..firsts.len()]
            .iter()
            .map(|value| class(value) as u16)
            .collect();
        let count = FIRST_VALUE
            + match &values {
                Values::Levels(levels) => levels.len(),
                Values::Sides(_) => 3,
                Values::Any => 1,
            };
        let mut classes = Self {
            column,
            leader,
            values,
            rows: vec![0.0; count],
            firsts: vec![0.0; count],
            of_row,
        };
        for (&class, &is_first) in classes.of_row.iter().zip(firsts) {
            classes.rows[usize::from(class)] += 1.0;
            classes.firsts[usize::from(class)] += f64::from(is_first);
        }
        classes
    }

    /// The classes of values that occur, parted into those among `classes` and the rest.
    fn parted(&self, classes: &[usize]) -> (Vec<usize>, Vec<usize>) {
        (FIRST_VALUE..self.rows.len())
            .filter(|&class| self.rows[class] > 0.0)
            .partition(|class| classes.contains(class))
    }

    /// The test that a value is in one of the `wanted` classes, and not in one of the `rest`.
    fn is_among(&self, wanted: &[usize], rest: &[usize]) -> Expr {
        let own = Expr::Column(self.column);
        let pivot = match &self.values {
            Values::Levels(levels) => {
                let among = |classes: &[usize]| {
                    Expr::In(
                        own.clone().into(),
                        classes.iter().map(|class| levels[class - FIRST_VALUE]).collect(),
                    )
                };
                return if wanted.len() <= rest.len() || self.rows[OTHER] > 0.0 {
                    among(wanted)
                } else {
                    among(rest).negated()
                };
            }
            Values::Sides(pivot) => Expr::Number(*pivot),
            Values::Any => return Expr::IsMissing(self.column).negated(),
        };
        match [0, 1, 2].map(|side| wanted.contains(&(FIRST_VALUE + side))) {
            [true, false, false] => own.compare(Relation::Less, pivot),
            [true, true, _] => own.compare(Relation::AtMost, pivot),
            [false, true, true] => pivot.compare(Relation::AtMost, own),
            [false, false, _] => pivot.compare(Relation::Less, own),
            [false, true, false] => own.compare(Relation::Equal, pivot),
            [true, false, true] => own.compare(Relation::Unequal, pivot),
        }
    }

    /// The test that the cell is in one of `classes`.
    fn condition(&self, classes: &[usize]) -> Expr {
        let missing = Expr::IsMissing(self.column);
        let (wanted, rest) = self.parted(classes);
        match (classes.contains(&MISSING), wanted.is_empty()) {
            (_, true) => missing,
            (true, _) => Expr::Any(vec![missing, self.is_among(&wanted, &rest)]),
            _ if rest.is_empty() && self.rows[OTHER] == 0.0 => missing.negated(),
            _ => self.is_among(&wanted, &rest),
        }
    }

    /// The test that it is in none of them.
    fn avoidance(&self, classes: &[usize]) -> Expr {
        let present = Expr::IsMissing(self.column).negated();
        let (never, allowed) = self.parted(classes);
        let has_others = self.rows[OTHER] > 0.0 && !classes.contains(&OTHER);
        let value = match (&never[..], &allowed[..]) {
            ([], _) => return present,
            _ if has_others => self.is_among(&never, &allowed).negated(),
            (_, []) => return Expr::IsMissing(self.column),
            _ => self.is_among(&allowed, &never),
        };
        if classes.contains(&MISSING) { Expr::All(vec![present, value]) } else { value }
    }
}
