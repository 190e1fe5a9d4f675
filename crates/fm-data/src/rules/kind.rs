//! The type of an expression's value.

use super::calendar::Part;
use super::expr::{Expr, Function};
use crate::{ColumnType, Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number,
    /// A date or a time, spelled as in this column.
    Date(usize),
    Duration,
    Weekday,
    /// One of this column's.
    Category(usize),
    Truth,
}

impl Kind {
    pub fn of(expr: &Expr, schema: &Schema) -> Self {
        let of = |expr| Self::of(expr, schema);
        // How often the parts of a kind are added or multiplied, less how often the opposite.
        let power = |parts: &[(Expr, bool)], is_wanted: fn(Self) -> bool| -> i32 {
            let wanted = parts.iter().filter(|(part, _)| is_wanted(Self::of(part, schema)));
            wanted.map(|(_, is_inverse)| if *is_inverse { -1 } else { 1 }).sum()
        };
        match expr {
            Expr::Number(_) | Expr::Lookup(..) | Expr::Choose(_) => Self::Number,
            Expr::Seconds(_) => Self::Duration,
            Expr::Column(column) if schema.categories.contains_key(column) => {
                Self::Category(*column)
            }
            Expr::Column(column) if schema.kind(*column) == ColumnType::Date => Self::Date(*column),
            Expr::Column(_) => Self::Number,
            Expr::Sum(terms) => {
                let kinds: Vec<Self> = terms.iter().map(|(term, _)| of(term)).collect();
                let dates = kinds.iter().zip(terms).filter(|(kind, _)| kind.is_date());
                let net: i32 = dates.map(|(_, term)| if term.1 { -1 } else { 1 }).sum();
                match kinds.iter().find(|kind| kind.is_date()) {
                    Some(date) if net != 0 => *date,
                    None if !kinds.contains(&Self::Duration) => Self::Number,
                    _ => Self::Duration,
                }
            }
            Expr::Product(factors) if power(factors, |kind| kind == Self::Duration) > 0 => {
                Self::Duration
            }
            Expr::Product(_) => Self::Number,
            Expr::Call(Function::ExactlyOne | Function::AtMostOne, _) => Self::Truth,
            Expr::Call(_, arguments) => of(&arguments[0]),
            Expr::Part(Part::Date, date, _) => of(date),
            Expr::Part(Part::Weekday, ..) => Self::Weekday,
            Expr::Part(..) => Self::Number,
            _ => Self::Truth,
        }
    }

    pub fn is_date(self) -> bool {
        matches!(self, Self::Date(_))
    }

    /// For a message.
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Date(_) => "a date",
            Self::Duration => "a duration",
            Self::Weekday => "a weekday",
            Self::Category(_) => "a category",
            Self::Truth => "a test",
        }
    }
}
