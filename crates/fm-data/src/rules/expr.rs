//! Expressions over a row, and their values.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::calendar::{self, Part};
use crate::{Schema, Table};

/// Sums of `f64` are off by up to this share of their terms.
const FLOAT_ERROR: f64 = 1e-14;

/// The cells of one row. A NaN is a cell without a value.
pub trait Cells {
    fn value(&self, column: usize) -> f64;

    /// `None` if that is still open.
    fn is_missing(&self, column: usize) -> Option<bool> {
        Some(self.value(column).is_nan())
    }
}

impl Cells for [f64] {
    #[inline]
    fn value(&self, column: usize) -> f64 {
        self[column]
    }
}

impl Cells for (&Table, usize) {
    #[inline]
    fn value(&self, column: usize) -> f64 {
        self.0.get(self.1, column)
    }
}

/// A row whose NaNs are still to be drawn. The function may say which of them will be missing.
pub struct Open<'a, F>(pub &'a [f64], pub F);

impl<F: Fn(usize) -> Option<bool>> Cells for Open<'_, F> {
    fn value(&self, column: usize) -> f64 {
        self.0[column]
    }

    fn is_missing(&self, column: usize) -> Option<bool> {
        if self.0[column].is_nan() { self.1(column) } else { Some(false) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    #[strum(to_string = "=")]
    Equal,
    #[strum(to_string = "!=")]
    Unequal,
    #[strum(to_string = "<")]
    Less,
    #[strum(to_string = "<=")]
    AtMost,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, Serialize, Deserialize,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Abs,
    Floor,
    Ceil,
    /// A number, and perhaps its decimals.
    Round,
    Min,
    Max,
    /// The first argument that has a value.
    Coalesce,
    /// Whether exactly one argument is true.
    ExactlyOne,
    AtMostOne,
}

/// A value for each key from one number to another, both included.
pub type Entry = [f64; 3];

/// A value is a number, the index of a category, or the seconds of a date or a duration. Truth is 1
/// or 0. A NaN is unknown, and spreads as SQL's `NULL` does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expr {
    Number(f64),
    Seconds(f64),
    Column(usize),
    /// Each term, and whether it is subtracted.
    Sum(Vec<(Expr, bool)>),
    /// Each factor, and whether it divides.
    Product(Vec<(Expr, bool)>),
    Call(Function, Vec<Expr>),
    /// A part of a date that is so many seconds ahead of UTC.
    Part(Part, Box<Expr>, i32),
    /// The value for a key, among rising entries.
    Lookup(Box<Expr>, Vec<Entry>),
    /// The first says which of the others is meant, from 1.
    Choose(Vec<Expr>),
    Compare(Relation, Box<[Expr; 2]>),
    /// Equal up to rounding: within a distance, plus a share of their size.
    Near(Box<[Expr; 2]>, [f64; 2]),
    /// Whether it is one of these rising values.
    In(Box<Expr>, Vec<f64>),
    IsMissing(usize),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    /// If the first, then the second.
    If(Box<[Expr; 2]>),
}

fn truth(is_true: Option<bool>) -> f64 {
    is_true.map_or(f64::NAN, f64::from)
}

fn has(rising: &[f64], value: f64) -> bool {
    rising.get(rising.partition_point(|&other| other < value)) == Some(&value)
}

impl Expr {
    pub fn compare(self, relation: Relation, other: Self) -> Self {
        Self::Compare(relation, Box::new([self, other]))
    }

    pub fn equals(self, value: f64) -> Self {
        self.compare(Relation::Equal, Self::Number(value))
    }

    pub fn minus(self, other: Self) -> Self {
        Self::Sum(vec![(self, false), (other, true)])
    }

    pub fn between(self, low: Self, high: Self) -> Self {
        Self::All(vec![
            low.compare(Relation::AtMost, self.clone()),
            self.compare(Relation::AtMost, high),
        ])
    }

    pub fn negated(self) -> Self {
        Self::Not(self.into())
    }

    pub fn implies(self, other: Self) -> Self {
        Self::If(Box::new([self, other]))
    }

    /// A `part` of the dates in `column`.
    pub fn part(part: Part, schema: &Schema, column: usize) -> Self {
        Self::Part(part, Self::Column(column).into(), calendar::offset(schema, column))
    }

    pub fn value(&self, row: &(impl Cells + ?Sized)) -> f64 {
        match self {
            Self::Number(value) | Self::Seconds(value) => *value,
            Self::Column(column) => row.value(*column),
            Self::Sum(terms) => terms.iter().fold(0.0, |sum, (term, is_inverse)| {
                if *is_inverse { sum - term.value(row) } else { sum + term.value(row) }
            }),
            Self::Product(factors) => {
                let product = factors.iter().fold(1.0, |product, (factor, is_inverse)| {
                    let factor = factor.value(row);
                    if *is_inverse { product / factor } else { product * factor }
                });
                if product.is_finite() { product } else { f64::NAN }
            }
            Self::Call(function, arguments) => function.of(arguments, row),
            Self::Part(part, date, offset) => {
                let offset = f64::from(*offset);
                part.of(date.value(row) + offset) - if *part == Part::Date { offset } else { 0.0 }
            }
            Self::Lookup(key, entries) => {
                let key = key.value(row);
                let entry = entries.get(entries.partition_point(|&[_, to, _]| to < key));
                entry.filter(|[from, ..]| *from <= key).map_or(f64::NAN, |entry| entry[2])
            }
            Self::Choose(all) => match all[0].value(row) as usize {
                0 => f64::NAN,
                index => all[index].value(row),
            },
            _ => truth(self.test(row)),
        }
    }

    /// Whether it is true; `None` if that is unknown.
    pub fn test(&self, row: &(impl Cells + ?Sized)) -> Option<bool> {
        let known = |expr: &Self| Some(expr.value(row)).filter(|value| !value.is_nan());
        let any = |all: &[Self], wanted: bool| {
            let mut answer = Some(false);
            for one in all {
                match one.test(row) {
                    Some(found) if found == wanted => return Some(true),
                    Some(_) => {}
                    None => answer = None,
                }
            }
            answer
        };
        match self {
            Self::Compare(relation, sides) => {
                let excess = known(&sides[0])? - known(&sides[1])?;
                let is_equal = excess == 0.0
                    || excess.abs() <= FLOAT_ERROR * sides[0].error_scale(&sides[1], row);
                Some(match relation {
                    Relation::Equal => is_equal,
                    Relation::Unequal => !is_equal,
                    Relation::Less => excess < 0.0 && !is_equal,
                    Relation::AtMost => excess < 0.0 || is_equal,
                })
            }
            Self::Near(sides, [distance, share]) => {
                let excess = (known(&sides[0])? - known(&sides[1])?).abs() - distance;
                let size = || sides[0].size(row) + sides[1].size(row);
                Some(excess <= 0.0 || excess <= (share + FLOAT_ERROR) * size())
            }
            Self::In(value, values) => Some(has(values, known(value)?)),
            Self::IsMissing(column) => row.is_missing(*column),
            Self::Not(inner) => inner.test(row).map(|is_true| !is_true),
            Self::All(all) => any(all, false).map(|is_broken| !is_broken),
            Self::Any(all) => any(all, true),
            Self::If(sides) => match sides[0].test(row) {
                Some(false) => Some(true),
                Some(true) => sides[1].test(row),
                None => sides[1].test(row).filter(|&is_true| is_true),
            },
            _ => known(self).map(|value| value != 0.0),
        }
    }

    /// Whether it is false. What is unknown breaks no rule.
    pub fn is_broken(&self, row: &(impl Cells + ?Sized)) -> bool {
        self.test(row) == Some(false)
    }

    /// The size of both sides of a comparison, or 0 if neither is computed.
    fn error_scale(&self, other: &Self, row: &(impl Cells + ?Sized)) -> f64 {
        let is_computed =
            |side: &Self| matches!(side, Self::Sum(_) | Self::Product(_) | Self::Call(..));
        if is_computed(self) || is_computed(other) { self.size(row) + other.size(row) } else { 0.0 }
    }

    /// Its magnitude if nothing cancelled.
    fn size(&self, row: &(impl Cells + ?Sized)) -> f64 {
        match self {
            Self::Sum(terms) => terms.iter().map(|(term, _)| term.size(row)).sum(),
            Self::Call(Function::Abs, arguments) => arguments[0].size(row),
            _ => self.value(row).abs(),
        }
    }

    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Number(_) | Self::Seconds(_) | Self::Column(_) | Self::IsMissing(_) => Vec::new(),
            Self::Sum(parts) | Self::Product(parts) => parts.iter().map(|part| &part.0).collect(),
            Self::Call(_, all) | Self::All(all) | Self::Any(all) | Self::Choose(all) => {
                all.iter().collect()
            }
            Self::Part(_, inner, _)
            | Self::Lookup(inner, _)
            | Self::In(inner, _)
            | Self::Not(inner) => vec![inner],
            Self::Compare(_, sides) | Self::Near(sides, _) | Self::If(sides) => {
                sides.iter().collect()
            }
        }
    }

    /// This expression and all within it.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|next| waiting.extend(next.parts())))
    }

    pub fn depth(&self) -> usize {
        1 + self.parts().into_iter().map(Self::depth).max().unwrap_or(0)
    }

    /// The columns that it reads, rising.
    pub fn columns(&self) -> Vec<usize> {
        let column = |expr: &Self| match *expr {
            Self::Column(column) | Self::IsMissing(column) => Some(column),
            _ => None,
        };
        let mut columns: Vec<usize> = self.nodes().filter_map(column).collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// The tests that must all be true for this one to be.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::All(all) => all.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    /// What `column` must be for this to equal `other`, if it occurs once, in sums and products.
    pub fn solved_for(&self, column: usize, other: &Self) -> Option<Self> {
        let holds = |expr: &Self| expr.columns().contains(&column);
        if holds(other) {
            return if holds(self) { None } else { other.solved_for(column, self) };
        }
        let (parts, join): (_, fn(_) -> Self) = match self {
            Self::Column(own) if *own == column => return Some(other.clone()),
            Self::Sum(terms) => (terms, Self::Sum),
            Self::Product(factors) => (factors, Self::Product),
            _ => return None,
        };
        let (inner, rest): (Vec<_>, Vec<_>) = parts.iter().partition(|(part, _)| holds(part));
        let [(inner, is_inverse)] = inner[..] else { return None };
        let moved = rest.into_iter().map(|(part, own)| (part.clone(), own == is_inverse));
        let other = join([(other.clone(), *is_inverse)].into_iter().chain(moved).collect());
        inner.solved_for(column, &other)
    }
}

impl Function {
    fn of(self, arguments: &[Expr], row: &(impl Cells + ?Sized)) -> f64 {
        let mut values = arguments.iter().map(|argument| argument.value(row));
        let mut next = || values.next().unwrap_or(0.0);
        // Unlike `f64::min`, this keeps a NaN.
        let better = |a: f64, b: f64| {
            if a.is_nan() || (a < b) == (self == Self::Min) && !b.is_nan() { a } else { b }
        };
        match self {
            Self::Abs => next().abs(),
            Self::Floor => next().floor(),
            Self::Ceil => next().ceil(),
            Self::Round => {
                let value = next();
                let power = 10f64.powf(next());
                (value * power).round() / power
            }
            Self::Min | Self::Max => values.reduce(better).unwrap_or(f64::NAN),
            Self::Coalesce => values.find(|value| !value.is_nan()).unwrap_or(f64::NAN),
            Self::ExactlyOne | Self::AtMostOne => {
                let tests = arguments.iter().map(|argument| argument.test(row));
                let (set, unknown) = tests.fold((0, 0), |(set, unknown), test| {
                    (set + usize::from(test == Some(true)), unknown + usize::from(test.is_none()))
                });
                match set {
                    2.. => 0.0,
                    _ if unknown > 0 => f64::NAN,
                    _ => f64::from(set == 1 || self == Self::AtMostOne),
                }
            }
        }
    }
}
