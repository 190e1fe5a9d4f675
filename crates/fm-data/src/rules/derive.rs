//! Columns that are computed from others, so that their rules hold whatever the network draws.

use serde::{Deserialize, Serialize};

use super::Rule;
use super::expr::{Cells, Expr, Function, Relation};
use super::operand::SINGLE_ERROR;
use super::sample::{Sample, Spread};

/// The rows that decide which column of a rule to derive.
const ROWS: usize = 2000;
/// A column is drawn as its distance from a bound if that has less than this share of its variance.
const TIGHT_NUMBER: f64 = 0.03;
const TIGHT_DATE: f64 = 0.75;
/// A number that has one value in this share of its rows would lose that as a distance from another.
const MAX_MASS: f64 = 0.02;

/// A value that is drawn beside the columns. Expressions number these after the columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Latent {
    Number(Expr),
    /// The same with a few values.
    Class(Expr),
    /// Which of these tests is the first that is true, from 1; 0 if none is.
    First(Vec<Expr>),
}

impl Latent {
    /// Its value in a real row.
    pub fn value(&self, row: &(impl Cells + ?Sized)) -> f64 {
        let tests = match self {
            Self::Number(expr) | Self::Class(expr) => return expr.value(row),
            Self::First(tests) => tests,
        };
        let mut none = 0.0;
        for (test, index) in tests.iter().zip(1..) {
            match test.test(row) {
                Some(true) => return f64::from(index),
                Some(false) => {}
                None => none = f64::NAN,
            }
        }
        none
    }

    /// The columns that its value comes from.
    pub fn columns(&self) -> Vec<usize> {
        match self {
            Self::Number(expr) | Self::Class(expr) => expr.columns(),
            Self::First(tests) => Expr::All(tests.clone()).columns(),
        }
    }
}

/// Where the formula has no value, the column keeps the one that was drawn for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    pub column: usize,
    pub formula: Expr,
}

pub struct Plan {
    /// Each comes after those that it reads.
    pub derivations: Vec<Derivation>,
    pub latents: Vec<Latent>,
    /// For each column, what its formula reads, if it has one.
    reads: Vec<Option<Vec<usize>>>,
}

impl Plan {
    pub fn new(dim: usize) -> Self {
        Self { derivations: Vec::new(), latents: Vec::new(), reads: vec![None; dim] }
    }

    /// What the formula of `column` reads, if it has one.
    pub fn reads(&self, column: usize) -> Option<&[usize]> {
        self.reads.get(column)?.as_deref()
    }

    /// For each column, whether it is `column` or is computed from it.
    pub fn dependents(&self, column: usize) -> Vec<bool> {
        let mut depends = vec![false; self.reads.len()];
        depends[column] = true;
        for Derivation { column, .. } in &self.derivations {
            let mut reads = self.reads(*column).into_iter().flatten();
            depends[*column] |= reads.any(|&read| depends.get(read) == Some(&true));
        }
        depends
    }

    /// Whether `column` is still free, and can be computed from the columns of `formula`.
    pub fn can_derive(&self, sample: &Sample<'_>, column: usize, formula: &Expr) -> bool {
        let is_free = self.reads(column).is_none() && !sample.schema.conditions.contains(&column);
        is_free && {
            let depends = self.dependents(column);
            formula.columns().iter().all(|&read| !depends[read])
        }
    }

    pub fn derive(&mut self, column: usize, formula: Expr) {
        let depends = self.dependents(column);
        self.reads[column] = Some(formula.columns());
        self.derivations.insert(0, Derivation { column, formula });
        self.derivations.sort_by_key(|derivation| depends[derivation.column]);
    }

    pub fn add_latent(&mut self, latent: Latent) -> Expr {
        self.latents.push(latent);
        Expr::Column(self.reads.len() + self.latents.len() - 1)
    }

    /// Derives what `test` fixes exactly.
    pub fn add_exact(&mut self, sample: &Sample<'_>, test: &Expr) {
        for test in test.conjuncts() {
            match test {
                Expr::Compare(Relation::Equal, sides) | Expr::Near(sides, _) => {
                    if let Some(Derivation { column, formula }) = self.solution(sample, sides) {
                        self.derive(column, formula);
                    }
                }
                Expr::Call(Function::ExactlyOne | Function::AtMostOne, members) => {
                    _ = self.add_choice(sample, members)
                }
                _ => {}
            }
        }
    }

    /// A column that is still free and follows from both `sides` being equal.
    pub fn solution(&self, sample: &Sample<'_>, sides: &[Expr; 2]) -> Option<Derivation> {
        let [left, right] = sides;
        let option = |column: usize| {
            let formula = left
                .solved_for(column, right)
                .filter(|formula| self.can_derive(sample, column, formula))?;
            let grid = sample.facts[column].grid;
            let step =
                if sample.schema.categories.contains_key(&column) { 0.0 } else { grid.step() };
            let is_met = |(found, real): &(f64, &f64)| {
                (found - *real).abs()
                    <= 0.501 * step + if step == 0.0 { SINGLE_ERROR * real.abs() } else { 0.0 }
            };
            let met = sample
                .values(&formula, ROWS)
                .into_iter()
                .zip(&sample.columns[column])
                .filter(is_met)
                .count();
            // A total is derived before its parts, unless it is much rounder than they are.
            let is_alone = sides.contains(&Expr::Column(column));
            let variety = sample.facts[column].distinct * if is_alone { 2 } else { 1 };
            Some((met, variety, Derivation { column, formula }))
        };
        let columns = Expr::All(sides.into()).columns();
        let options: Vec<_> = columns.into_iter().filter_map(option).collect();
        let most = options.iter().map(|option| option.0).max().unwrap_or(0);
        // Only the column that was rounded last can be computed from the others.
        let exact = options.into_iter().filter(|option| {
            50 * option.0 >= 49 * most && 4 * option.0 > sample.known(sides, ROWS)
        });
        exact.max_by_key(|option| option.1).map(|option| option.2)
    }

    /// Makes one category of columns of which at most one is set.
    fn add_choice(&mut self, sample: &Sample<'_>, members: &[Expr]) -> Option<()> {
        let switch = |member: &Expr| {
            let [column] = member.columns()[..] else { return None };
            let is_set = |value: f64| member.test(&Repeated(value));
            let is_plain = sample.table.column(column).all(|value| value == 0.0 || value == 1.0);
            (is_plain
                && is_set(0.0) != is_set(1.0)
                && self.can_derive(sample, column, &Expr::Number(0.0)))
            .then(|| (column, f64::from(is_set(1.0) == Some(true))))
        };
        let switches: Vec<(usize, f64)> = members.iter().map(switch).collect::<Option<_>>()?;
        (Expr::All(members.into()).columns().len() == members.len()).then_some(())?;
        let choice = self.add_latent(Latent::First(members.into()));
        for ((column, on), index) in switches.into_iter().zip(1..) {
            let relation = if on == 1.0 { Relation::Equal } else { Relation::Unequal };
            self.derive(column, choice.clone().compare(relation, Expr::Number(index.into())));
        }
        Some(())
    }

    /// Draws each column that `rules` bound closely as its distance from the bound.
    pub fn add_offsets(&mut self, sample: &Sample<'_>, rules: &[Rule]) {
        let mut bounds = vec![Vec::new(); self.reads.len()];
        for test in rules.iter().flat_map(|rule| rule.test.conjuncts()) {
            let Expr::Compare(Relation::AtMost | Relation::Less, sides) = test else { continue };
            for column in test.columns() {
                bounds[column].extend(sides[0].solved_for(column, &sides[1]));
            }
        }
        let mut order: Vec<usize> =
            sample.quantities().filter(|&column| !sample.facts[column].has_levels).collect();
        order.sort_by_cached_key(|&column| {
            sample.columns[column].iter().filter(|value| value.is_nan()).count()
        });
        // At first only earlier columns serve, so that a later one can lie between two of them.
        for looks_ahead in [false, true] {
            for (place, &column) in order.iter().enumerate() {
                let is_usable = |bound: &&Expr| {
                    (looks_ahead
                        || bound.columns().iter().all(|read| !order[place..].contains(read)))
                        && self.can_derive(sample, column, bound)
                };
                let usable: Vec<&Expr> = bounds[column].iter().filter(is_usable).collect();
                self.add_offset(sample, column, &usable);
            }
        }
    }

    fn add_offset(&mut self, sample: &Sample<'_>, column: usize, bounds: &[&Expr]) {
        let own = Expr::Column(column);
        let is_date = sample.is_date(column);
        let has_mass =
            !is_date && sample.commonest(column).is_some_and(|(_, share)| share >= MAX_MASS);
        let variance = Spread::of(sample.values(&own, ROWS).into_iter()).variance;
        let limit = variance * if is_date { TIGHT_DATE } else { TIGHT_NUMBER };
        let gap = |bound: &Expr| {
            Spread::of(sample.values(&own.clone().minus(bound.clone()), ROWS).into_iter())
        };
        let mut tight: Vec<(Spread, &Expr)> =
            bounds.iter().map(|&bound| (gap(bound), bound)).collect();
        tight.retain(|(gap, bound)| {
            gap.variance < limit && bound.columns().len() > usize::from(has_mass)
        });
        tight.sort_by(|a, b| a.0.variance.total_cmp(&b.0.variance));
        let Some(&(gap, base)) = tight.first() else { return };
        let is_opposite = |(other, bound): &&(Spread, &Expr)| {
            other.mean * gap.mean < 0.0 && bound.columns() != base.columns() && !is_date
        };
        let distance = own.clone().minus(base.clone());
        let offset = match tight.iter().find(is_opposite) {
            Some(&(_, other)) => {
                let width = other.clone().minus(base.clone());
                let share = Expr::Product(vec![(distance, false), (width.clone(), true)]);
                let share = self.add_latent(Latent::Number(rounded(share, 6)));
                Expr::Product(vec![(share, false), (width, false)])
            }
            None if sample.facts[column].grid.units == 0 => {
                self.add_latent(Latent::Number(distance))
            }
            None => self.add_latent(Latent::Number(rounded(
                distance,
                sample.facts[column].grid.decimals + 2,
            ))),
        };
        self.derive(column, Expr::Sum(vec![(base.clone(), false), (offset, false)]));
    }
}

/// Without the noise of floats, so that equal values stay equal.
pub fn rounded(value: Expr, decimals: usize) -> Expr {
    Expr::Call(Function::Round, vec![value, Expr::Number(decimals as f64)])
}

/// A row with this value in every column.
pub struct Repeated(pub f64);

impl Cells for Repeated {
    fn value(&self, _: usize) -> f64 {
        self.0
    }
}

impl Sample<'_> {
    /// In how many of the first `rows` both `sides` have a value.
    fn known(&self, [left, right]: &[Expr; 2], rows: usize) -> usize {
        Spread::of(self.values(&left.clone().minus(right.clone()), rows).into_iter()).count as usize
    }
}
