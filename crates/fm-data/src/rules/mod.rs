//! Rules: expressions over a row that hold in the data, and so in every sample.

pub mod calendar;
pub mod derive;
pub mod expr;
pub mod find;
mod given;
mod kind;
mod lex;
mod operand;
mod parse;
pub mod sample;
mod words;

use fm_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{Codec, Schema};
use expr::{Expr, Relation};
use operand::Scope;
use parse::Statement;

/// Which rules a table's samples obey.
///
/// ```
/// use fm_data::{Codec, RuleOptions, Schema, Table};
///
/// let values = (0..50).flat_map(|row| [row as f64, (row * row) as f64]).collect();
/// let table = Table::new(Schema::named(["side", "area"]), values)?;
/// let options = RuleOptions { given: vec!["area = side * side".into()], no_search: true };
/// let codec = Codec::tabular_with(&table, &options)?;
/// assert!(codec.rules()[0].is_broken_by(&[3.0, 10.0]));
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuleOptions {
    /// Expressions such as `net + tax = gross`.
    pub given: Vec<String>,
    /// Whether no others are sought.
    pub no_search: bool,
}

/// A test that every sample passes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub(crate) test: Expr,
    /// As the user wrote it, and how many rows of the data break it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    given: Option<(String, usize)>,
}

impl From<Expr> for Rule {
    fn from(test: Expr) -> Self {
        Self { test, given: None }
    }
}

impl Rule {
    /// What it says about rows of `schema`.
    pub fn words(&self, schema: &Schema) -> String {
        self.given.as_ref().map_or_else(|| self.test.words(schema), |given| given.0.clone())
    }

    /// How many rows of the data break it, if the user gave it. None breaks a rule that was found.
    pub fn exceptions(&self) -> Option<usize> {
        self.given.as_ref().map(|given| given.1)
    }

    /// Whether `row` breaks it. It does not if a missing value leaves the answer open.
    pub fn is_broken_by(&self, row: &[f64]) -> bool {
        self.test.is_broken(row)
    }

    /// The positions of its columns, rising.
    pub fn columns(&self) -> Vec<usize> {
        self.test.columns()
    }
}

/// A test that picks some rows, in the language of the rules.
///
/// ```
/// use fm_data::{Builtin, Codec, Filter};
///
/// let codec = Codec::standardizing(&Builtin::Moons.table(100, 0))?;
/// let filter = Filter::parse("x > 0 and abs(y) < 1", &codec)?;
/// assert!(filter.takes(&[1.0, -0.5]) && !filter.takes(&[1.0, f64::NAN]));
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Filter {
    pub(crate) test: Expr,
}

impl Filter {
    /// For the rows of `codec`.
    pub fn parse(text: &str, codec: &Codec) -> Result<Self> {
        let scope = Scope { schema: codec.schema(), step: &|column| codec.step(column) };
        match parse::parse(text, scope).map_err(|error| in_expression(text, error))? {
            Statement::Test(test) => Ok(Self { test }),
            Statement::Decides(..) => {
                Err(in_expression(text, "'decides' says nothing about a single row"))
            }
        }
    }

    /// Whether `row` passes. It does not if a missing value leaves the answer open.
    pub fn takes(&self, row: &[f64]) -> bool {
        self.test.test(row) == Some(true)
    }

    /// The positions of its columns, rising.
    pub fn columns(&self) -> Vec<usize> {
        self.test.columns()
    }

    /// The columns in which it allows only one value, and that value.
    pub fn equalities(&self) -> Vec<(usize, f64)> {
        let equality = |test: &Expr| match test {
            Expr::Compare(Relation::Equal, sides) => match **sides {
                [Expr::Column(column), Expr::Number(value)]
                | [Expr::Number(value), Expr::Column(column)] => Some((column, value)),
                _ => None,
            },
            _ => None,
        };
        self.test.conjuncts().into_iter().filter_map(equality).collect()
    }
}

/// The error for the expression `text`, of which only the start is quoted.
fn in_expression(text: &str, reason: impl std::fmt::Display) -> Error {
    const QUOTED: usize = 100;
    let more = if text.chars().nth(QUOTED).is_some() { "..." } else { "" };
    let start: String = text.chars().take(QUOTED).filter(|letter| !letter.is_control()).collect();
    Error::Invalid(format!("in \"{start}{more}\": {reason}"))
}
