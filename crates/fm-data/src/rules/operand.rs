//! Joins the parts of an expression, and refuses those that do not go together.

use fm_core::{Error, Result, ensure};

use super::calendar::{self, DAY, Part, WEEKDAYS};
use super::expr::{Expr, Function, Relation};
use super::kind::Kind;
use crate::table::names::Names;
use crate::table::words::Numbering;
use crate::{Schema, Style, cells};

/// Numbers without a grid are equal within this share of their size, which covers single precision.
pub const SINGLE_ERROR: f64 = 3e-7;

/// A literal gets its value from what it is compared with.
#[derive(Clone)]
pub enum Operand {
    Value(Expr),
    Digits(String),
    Text(String),
}

impl From<Expr> for Operand {
    fn from(expr: Expr) -> Self {
        Self::Value(expr)
    }
}

/// The columns that an expression may name.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub schema: &'a Schema,
    /// The step that a column of numbers is rounded to, or 0.
    pub step: &'a dyn Fn(usize) -> f64,
}

fn invalid<T>(reason: String) -> Result<T> {
    Err(Error::Invalid(reason))
}

/// A plain number beside a date or a duration counts days.
fn in_seconds(days: Expr) -> Expr {
    match days {
        Expr::Number(days) => Expr::Seconds((days * DAY).clamp(f64::MIN, f64::MAX)),
        days => Expr::Product(vec![(days, false), (Expr::Seconds(DAY), false)]),
    }
}

impl Scope<'_> {
    fn kind(self, expr: &Expr) -> Kind {
        Kind::of(expr, self.schema)
    }

    pub fn has_column(self, name: &str) -> bool {
        !Names::new(&self.schema.labels()).find(name).is_empty()
    }

    pub fn column(self, name: &str) -> Result<Operand> {
        let column = self.schema.position(name).map_err(|error| {
            Error::Invalid(format!("{error}. A text goes in single quotes, and a name with spaces or signs in double quotes"))
        })?;
        let kind = self.schema.kind(column);
        ensure!(!kind.is_placeholder(), "'{name}' is not modelled, since its type is {kind}");
        Ok(Expr::Column(column).into())
    }

    pub fn value(self, operand: Operand) -> Result<Expr> {
        match operand {
            Operand::Value(expr) => Ok(expr),
            Operand::Digits(digits) => Ok(Expr::Number(digits.parse().unwrap_or_default())),
            Operand::Text(text) => {
                invalid(format!("'{text}' is no column, and a text can only be compared with one"))
            }
        }
    }

    /// A column of yes and no is a test by itself.
    pub fn truth(self, operand: Operand) -> Result<Expr> {
        let expr = self.value(operand)?;
        match self.kind(&expr) {
            Kind::Truth => Ok(expr),
            Kind::Category(column) if let Some(yes) = self.schema.yes(column) => {
                Ok(expr.equals(yes))
            }
            kind => invalid(format!(
                "{} is {}, where a test such as a > 0 is needed",
                expr.words(self.schema),
                kind.name()
            )),
        }
    }

    /// `operand` as something to calculate with. Categories that are spelled as numbers are those numbers.
    fn quantity(self, operand: Operand) -> Result<Expr> {
        let expr = self.value(operand)?;
        match self.kind(&expr) {
            Kind::Category(column) => {
                let number = |word: &str| cells::parse_value(word, None);
                let known = self.schema.categories[&column].iter().filter(|word| !word.is_empty());
                ensure!(
                    known.clone().all(|word| number(word).is_some()),
                    "'{}' holds categories, which take only =, != and in",
                    self.schema.label(column)
                );
                Ok(self.translated(expr, column, number))
            }
            Kind::Number
                if let Expr::Column(column) = expr
                    && let Some(origin) = self.origin(column) =>
            {
                Ok(Expr::Sum(vec![(expr, false), (Expr::Number(origin as f64), false)]))
            }
            _ => Ok(expr),
        }
    }

    fn origin(self, column: usize) -> Option<i128> {
        self.schema.styles.get(&column).and_then(Style::origin).filter(|&origin| origin != 0)
    }

    /// `expr`, a category of `column`, as the `meaning` of its word.
    fn translated(self, expr: Expr, column: usize, meaning: impl Fn(&str) -> Option<f64>) -> Expr {
        let words = self.schema.categories[&column].iter().zip(0..);
        let entries =
            words.filter_map(|(word, index)| Some([index.into(), index.into(), meaning(word)?]));
        Expr::Lookup(expr.into(), entries.collect())
    }

    fn quantities(self, parts: Vec<(Operand, bool)>) -> Result<Vec<(Expr, bool)>> {
        parts.into_iter().map(|(part, is_inverse)| Ok((self.quantity(part)?, is_inverse))).collect()
    }

    pub fn sum(self, mut terms: Vec<(Operand, bool)>) -> Result<Operand> {
        if let [(_, false)] = terms[..] {
            return Ok(terms.remove(0).0);
        }
        let mut terms = self.quantities(terms)?;
        let is_time = |term: &Expr| matches!(self.kind(term), Kind::Date(_) | Kind::Duration);
        if terms.iter().any(|(term, _)| is_time(term)) {
            for (term, _) in terms.iter_mut().filter(|(term, _)| !is_time(term)) {
                *term = in_seconds(term.clone());
            }
        }
        let dates = terms.iter().filter(|(term, _)| self.kind(term).is_date());
        let net: i32 = dates.map(|(_, is_inverse)| if *is_inverse { -1 } else { 1 }).sum();
        ensure!((0..=1).contains(&net), "dates can be subtracted from each other, but not added");
        Ok(Expr::Sum(terms).into())
    }

    pub fn product(self, mut factors: Vec<(Operand, bool)>) -> Result<Operand> {
        if factors.len() == 1 {
            return Ok(factors.remove(0).0);
        }
        let factors = self.quantities(factors)?;
        ensure!(
            factors.iter().all(|(factor, _)| !self.kind(factor).is_date()),
            "a date cannot be multiplied or divided"
        );
        Ok(Expr::Product(factors).into())
    }

    pub fn call(self, function: Function, arguments: Vec<Operand>) -> Result<Operand> {
        let most = match function {
            Function::Abs | Function::Floor | Function::Ceil => 1,
            Function::Round => 2,
            _ => usize::MAX,
        };
        ensure!(arguments.len() <= most, "{function} has too many arguments");
        let counts_tests = matches!(function, Function::ExactlyOne | Function::AtMostOne);
        let is_rounding = matches!(function, Function::Floor | Function::Ceil | Function::Round);
        let argument = |operand: Operand| match operand {
            Operand::Value(expr) if counts_tests && self.kind(&expr) == Kind::Number => Ok(expr),
            operand if counts_tests => self.truth(operand),
            operand => self.quantity(operand).map(|expr| match self.kind(&expr) {
                Kind::Duration if is_rounding => {
                    Expr::Product(vec![(expr, false), (Expr::Seconds(DAY), true)])
                }
                _ => expr,
            }),
        };
        Ok(Expr::Call(function, arguments.into_iter().map(argument).collect::<Result<_>>()?).into())
    }

    pub fn part(self, part: Part, mut arguments: Vec<Operand>) -> Result<Operand> {
        let date = self.value(arguments.remove(0))?;
        let (Kind::Date(column), true) = (self.kind(&date), arguments.is_empty()) else {
            return invalid(format!("{part} takes one date"));
        };
        Ok(Expr::Part(part, date.into(), calendar::offset(self.schema, column)).into())
    }

    /// The value that `text` stands for beside `other`.
    fn literal(self, text: &str, other: &Expr) -> Result<f64> {
        match (self.kind(other), other) {
            (Kind::Category(column), _)
                if let Some(yes) = self.schema.yes(column)
                    && let Ok(is_yes) = text.to_lowercase().parse::<bool>() =>
            {
                Ok(if is_yes { yes } else { 1.0 - yes })
            }
            (Kind::Category(column) | Kind::Date(column), _) | (_, &Expr::Column(column)) => {
                self.schema.parse_cell(column, text)
            }
            (Kind::Weekday, _) if text.parse::<f64>().is_err() => {
                let lower = text.to_lowercase();
                let is_named =
                    |day: &&str| lower.len() >= 3 && day.to_lowercase().starts_with(&lower);
                let day = WEEKDAYS.iter().position(is_named).map(|index| index as f64 + 1.0);
                day.ok_or_else(|| fm_core::text::unknown("weekday", text, &WEEKDAYS.join(", ")))
            }
            (kind, _) => match text.parse::<f64>().ok().filter(|number| number.is_finite()) {
                Some(days) if kind == Kind::Duration => Ok((days * DAY).clamp(f64::MIN, f64::MAX)),
                Some(number) => Ok(number),
                None => invalid(format!(
                    "{} is {}, and '{text}' is not",
                    other.words(self.schema),
                    kind.name()
                )),
            },
        }
    }

    pub fn among(self, left: Operand, options: Vec<Operand>) -> Result<Expr> {
        let left = self.value(left)?;
        let value = |option| match option {
            Operand::Digits(text) | Operand::Text(text) => self.literal(&text, &left),
            Operand::Value(_) => invalid("'in' takes a list of numbers or texts".into()),
        };
        let mut values: Vec<f64> = options.into_iter().map(value).collect::<Result<_>>()?;
        values.sort_unstable_by(f64::total_cmp);
        Ok(Expr::In(left.into(), values))
    }

    pub fn compare(self, relation: Relation, left: Operand, right: Operand) -> Result<Expr> {
        let is_order = matches!(relation, Relation::Less | Relation::AtMost);
        let beside_literal = |expr: Expr, text: &str| -> Result<[Expr; 2]> {
            let is_category = matches!(self.kind(&expr), Kind::Category(_));
            let expr = if is_category && is_order { self.quantity(expr.into())? } else { expr };
            let value = self.literal(text, &expr)?;
            Ok([expr, Expr::Number(value)])
        };
        let sides = match (left, right) {
            (Operand::Value(expr), Operand::Digits(text) | Operand::Text(text)) => {
                beside_literal(expr, &text)?
            }
            (Operand::Digits(text) | Operand::Text(text), Operand::Value(expr)) => {
                let [expr, literal] = beside_literal(expr, &text)?;
                [literal, expr]
            }
            (left, right) => self.alike([self.value(left)?, self.value(right)?], is_order)?,
        };
        let is_computed = |side: &Expr| matches!(side, Expr::Sum(_) | Expr::Product(_));
        if is_order || !sides.iter().any(is_computed) {
            return Ok(Expr::Compare(relation, sides.into()));
        }
        let step = |side: &Expr| match side {
            Expr::Column(column) if self.kind(side) == Kind::Number => Some((self.step)(*column)),
            _ => None,
        };
        let slack = match sides.iter().find_map(step) {
            Some(0.0) => [0.0, SINGLE_ERROR],
            step => [step.unwrap_or(0.0) / 2.0, 0.0],
        };
        let near = Expr::Near(sides.into(), slack);
        Ok(if relation == Relation::Equal { near } else { near.negated() })
    }

    /// Two values in the same unit.
    fn alike(self, [left, right]: [Expr; 2], is_order: bool) -> Result<[Expr; 2]> {
        if let (Kind::Category(own), Kind::Category(other), false) =
            (self.kind(&left), self.kind(&right), is_order)
        {
            let mut words = self.schema.categories[&own].clone();
            let numbering = Numbering::new(&mut words);
            let index = |word: &str| Some(numbering.find(word).map_or(-1.0, |index| index as f64));
            return Ok([left, self.translated(right, other, index)]);
        }
        let [left, right] = [self.quantity(left.into())?, self.quantity(right.into())?];
        match [self.kind(&left), self.kind(&right)] {
            [a, b] if a.is_date() != b.is_date() => {
                invalid(format!("{} cannot be compared with {}", a.name(), b.name()))
            }
            [Kind::Duration, Kind::Number] => Ok([left, in_seconds(right)]),
            [Kind::Number, Kind::Duration] => Ok([in_seconds(left), right]),
            _ => Ok([left, right]),
        }
    }
}
