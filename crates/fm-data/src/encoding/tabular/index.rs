//! What follows from a table's codes, worked out once so that each row is quick.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Tabular;
use super::column::ColumnEncoding;
use crate::profile::rounding::Rounding;
use crate::rules::expr::{Expr, Relation};

/// A computed value may leave its column's range by this share of it, if nothing else helps.
const MARGIN: f64 = 0.25;

/// What it costs a row to fail a check.
pub const RULE: u32 = 1000;
pub const FAR_OUT_OF_RANGE: u32 = 30;
pub const OUT_OF_RANGE: u32 = 1;

#[derive(Clone)]
pub struct Check {
    pub test: Expr,
    pub cost: u32,
    /// Those of a rule's consequence come first.
    pub fields: Vec<usize>,
    /// Whether a draw would pass it only by accident, so that it has to be solved.
    pub is_equation: bool,
}

/// What may change with a field.
#[derive(Default)]
pub struct Reach {
    pub derivations: Vec<usize>,
    pub checks: Vec<usize>,
}

pub struct Index {
    pub numbers: usize,
    /// For each field, the places of its first number and its first slot.
    pub places: Vec<[usize; 2]>,
    /// The slots of each group of missing values.
    pub gap_slots: Vec<Range<usize>>,
    /// The places that distances between rows are measured in.
    pub measured: Vec<usize>,
    pub grids: Vec<Rounding>,
    /// The rules in their order, and then the ranges.
    pub checks: Vec<Check>,
    /// Those that a row can fail as it is drawn.
    pub watched: Vec<usize>,
    /// For each formula with a latent, that it gives its column. This carries a given value back.
    pub anchors: Vec<(usize, Check)>,
    /// The fields that each derivation reads.
    pub reads: Vec<Vec<usize>>,
    /// For each field, its derivations, and the rules about it alone.
    pub formulas: Vec<Vec<usize>>,
    pub own_rules: Vec<Vec<usize>>,
    /// For each group of missing values, the rules that ask about them.
    pub gap_rules: Vec<Vec<usize>>,
    reaches: Vec<OnceLock<Reach>>,
}

/// It is no part of a codec's value.
#[derive(Clone, Default)]
pub struct LazyIndex(OnceLock<Arc<Index>>);

impl LazyIndex {
    #[inline]
    pub fn get(&self, tabular: &Tabular) -> &Index {
        self.0.get_or_init(|| Index::new(tabular).into())
    }
}

impl PartialEq for LazyIndex {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for LazyIndex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl Check {
    pub fn new(test: Expr, cost: u32) -> Self {
        let mut fields = Vec::new();
        for node in test.nodes() {
            if let Expr::Column(field) | Expr::IsMissing(field) = node
                && !fields.contains(field)
            {
                fields.push(*field);
            }
        }
        let is_exact =
            |side: &Expr| matches!(side, Expr::Column(_) | Expr::Call(..) | Expr::Part(..));
        let is_equation = test.nodes().any(|node| match node {
            Expr::Compare(Relation::Equal, sides) => sides.iter().all(is_exact),
            node => matches!(node, Expr::Near(..)),
        });
        Self { test, cost, fields, is_equation }
    }
}

impl Index {
    fn new(tabular: &Tabular) -> Self {
        let Tabular { fields, rules, derived, gaps, .. } = tabular;
        let numbers = tabular.numbers();
        let mut places = vec![[0; 2]; fields.len()];
        let mut next = [0, numbers];
        let mut measured = Vec::new();
        for &field in &tabular.order {
            places[field] = next;
            next = [next[0] + fields[field].numbers(), next[1] + fields[field].slots()];
            if field < tabular.columns() || fields[tabular.owner(field)] == ColumnEncoding::Derived
            {
                measured.extend((places[field][0]..next[0]).chain(places[field][1]..next[1]));
            }
        }
        let slots = |group: &super::MissingGroup| {
            next[1] += group.counts.len();
            next[1] - group.counts.len()..next[1]
        };
        let gap_slots: Vec<Range<usize>> = gaps.iter().map(slots).collect();
        measured.extend(gap_slots.iter().cloned().flatten());
        measured.sort_unstable();
        let grid = |(field, encoding): (usize, &ColumnEncoding)| match encoding {
            ColumnEncoding::Number(map) => map.grid,
            ColumnEncoding::Levels(levels) => Rounding::of(levels.values()),
            _ => tabular.timeline.grid(field),
        };
        let grids: Vec<Rounding> = fields.iter().enumerate().map(grid).collect();

        let mut formulas = vec![Vec::new(); fields.len()];
        derived
            .iter()
            .enumerate()
            .for_each(|(index, derivation)| formulas[derivation.column].push(index));
        let mut checks: Vec<Check> =
            rules.iter().map(|rule| Check::new(rule.test.clone(), RULE)).collect();
        let mut own_rules = vec![Vec::new(); fields.len()];
        let mut gap_rules = vec![Vec::new(); gaps.len()];
        for (index, check) in checks.iter().enumerate() {
            if let [field] = check.fields[..] {
                own_rules[field].push(index);
            }
            for (group, rules) in gaps.iter().zip(&mut gap_rules) {
                let asks = |node: &Expr| matches!(node, Expr::IsMissing(column) if group.columns.contains(column));
                rules.extend(check.test.nodes().any(asks).then_some(index));
            }
        }
        checks.extend((0..tabular.columns()).flat_map(|column| range_checks(tabular, column)));
        let is_watched =
            |&index: &usize| index < rules.len() || !formulas[checks[index].fields[0]].is_empty();
        let reads: Vec<Vec<usize>> =
            derived.iter().map(|derivation| derivation.formula.columns()).collect();
        let with_latents = derived
            .iter()
            .zip(&reads)
            .filter(|(_, reads)| reads.last() >= Some(&tabular.columns()));
        let anchors = with_latents.map(|(derivation, _)| {
            let sides = Box::new([Expr::Column(derivation.column), derivation.formula.clone()]);
            let slack = grids[derivation.column].step() / 2.0;
            (derivation.column, Check::new(Expr::Near(sides, [slack, 0.0]), 0))
        });
        Self {
            watched: (0..checks.len()).filter(is_watched).collect(),
            anchors: anchors.collect(),
            reaches: fields.iter().map(|_| OnceLock::new()).collect(),
            numbers,
            places,
            gap_slots,
            measured,
            grids,
            checks,
            reads,
            formulas,
            own_rules,
            gap_rules,
        }
    }

    pub fn reach(&self, tabular: &Tabular, field: usize) -> &Reach {
        self.reaches[field].get_or_init(|| {
            let mut changes = vec![false; tabular.fields.len()];
            changes[field] = true;
            for (derivation, reads) in tabular.derived.iter().zip(&self.reads) {
                changes[derivation.column] |= reads.iter().any(|&read| changes[read]);
            }
            let derivations =
                (0..tabular.derived.len()).filter(|&index| changes[tabular.derived[index].column]);
            let checks = (0..self.checks.len())
                .filter(|&index| self.checks[index].fields.iter().any(|&own| changes[own]));
            Reach { derivations: derivations.collect(), checks: checks.collect() }
        })
    }
}

fn range_checks(tabular: &Tabular, column: usize) -> Vec<Check> {
    let own = Expr::Column(column);
    let between = |low: f64, high: f64| own.clone().between(Expr::Number(low), Expr::Number(high));
    let (near, [low, high]) = match (tabular.fields[column].levels(), tabular.extent(column)) {
        (Some(levels), _) => {
            let values: Vec<f64> = levels.values().collect();
            let range = [values[0], values[values.len() - 1]];
            (Expr::In(own.clone().into(), values), range)
        }
        (_, Some([[low, high], _])) => (between(low, high), [low, high]),
        _ => return Vec::new(),
    };
    let margin = MARGIN * high - MARGIN * low;
    // What is never negative stays so.
    let least = if low >= 0.0 { (low - margin).max(0.0) } else { low - margin };
    vec![
        Check::new(near, OUT_OF_RANGE),
        Check::new(between(least, high + margin), FAR_OUT_OF_RANGE),
    ]
}
