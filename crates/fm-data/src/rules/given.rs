//! Rules that a user has written, checked against the data.

use fm_core::{Error, Result, ensure};

use super::expr::Expr;
use super::find::lookups;
use super::operand::Scope;
use super::parse::{Statement, parse};
use super::sample::Sample;
use super::{Rule, in_expression};

/// A few rows may be mistakes. If more than this share break a rule, the rule is the mistake.
const MAX_EXCEPTIONS: f64 = 0.05;

impl Rule {
    pub(super) fn parse(text: &str, sample: &Sample<'_>) -> Result<Self> {
        Self::checked(text, sample).map_err(|error| in_expression(text, error))
    }

    fn checked(text: &str, sample: &Sample<'_>) -> Result<Self> {
        let Sample { table, schema, .. } = *sample;
        let scope = Scope { schema, step: &|column| sample.facts[column].grid.step() };
        let test = match parse(text, scope)? {
            Statement::Test(test) => test,
            Statement::Decides(key, column) => {
                lookups::learn(sample, &key, column).map_err(|[first, second]| {
                    Error::Invalid(format!(
                        "rows {} and {} of the data disagree",
                        first + 1,
                        second + 1
                    ))
                })?
            }
        };
        ensure!(
            test.columns().iter().any(|column| !schema.conditions.contains(column)),
            "it names no column that the model draws"
        );
        let lenient = Expr::All(test.conjuncts().into_iter().map(leniently).collect());
        let mut broken = (0..table.count()).filter(|&row| lenient.is_broken(&(table, row)));
        let first = broken.next();
        let count = first.map_or(0, |_| 1 + broken.count());
        ensure!(
            count as f64 <= MAX_EXCEPTIONS * table.count() as f64,
            "{count} of the data's {} rows break this rule, starting with row {}; at most {}% may",
            table.count(),
            first.unwrap_or(0) + 1,
            100.0 * MAX_EXCEPTIONS
        );
        Ok(Self { test, given: Some((text.trim().into(), count)) })
    }
}

/// In real rows, each term of an equation may have been rounded by itself.
fn leniently(test: &Expr) -> Expr {
    match test {
        Expr::Near(sides, [distance, share]) => {
            Expr::Near(sides.clone(), [distance * test.columns().len() as f64, *share])
        }
        _ => test.clone(),
    }
}
