//! Sums and products. A product is a sum of logarithms, so one regression finds both.

use fm_kernels::parallel;

use super::stepwise::{Fit, Regression};
use super::{Proposal, Search, bounds};
use crate::rules::calendar::{DAY, Part, UNITS, has_days};
use crate::rules::expr::{Expr, Function};
use crate::rules::operand::SINGLE_ERROR;
use crate::rules::sample::{Sample, Spread};

/// The rows that are scanned for ones without missing values, and how many of them a regression takes.
const SCANNED_ROWS: usize = 4000;
const MIN_ROWS: usize = 60;
const MAX_ROWS: usize = 1000;
/// The multiply-adds of one regression's correlations, which limit the rows of a wide table.
const WORK: usize = 400_000_000;
/// Up to so many columns, products of two and rates such as `1 - discount` are features too.
const NARROW: usize = 24;
/// Missing values part the features into at most so many sets.
const MAX_SETS: usize = 6;
/// A fit is tried if it leaves less than this share of the variance.
const CLOSE: f64 = 0.03;
/// A coefficient this near a whole number may be that number.
const WHOLE: f64 = 0.15;
const MAX_POWER: f64 = 3.0;
const MAX_DIGITS: usize = 7;
const MAX_REARRANGED: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Sum,
    Product,
}

/// The lower a proposal's rank, the sooner it is admitted, and so makes others needless.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Plain,
    Scaled,
    /// A column of a few values is within half a step of many formulas.
    Coarse,
    RoundedTerms,
    Bound,
}

pub fn propose(search: &Search<'_>) -> Vec<Proposal> {
    let sample = search.sample;
    let is_chosen = |column: usize| {
        search
            .plan
            .reads(column)
            .is_some_and(|reads| reads.iter().all(|&read| read >= sample.columns.len()))
    };
    let columns: Vec<usize> = sample.quantities().filter(|&column| !is_chosen(column)).collect();
    let (dates, numbers): (Vec<usize>, Vec<usize>) =
        columns.iter().partition(|&&column| sample.is_date(column));
    let plain = |columns: &[usize]| columns.iter().copied().map(Expr::Column).collect::<Vec<_>>();
    let is_narrow = numbers.len() <= NARROW;

    let timed = dates.iter().filter(|&&column| {
        has_days(sample.schema, column) && sample.facts[column].grid.step() < DAY
    });
    let days = timed.map(|&column| Expr::part(Part::Date, sample.schema, column));
    let mut tasks = vec![(Form::Sum, [plain(&columns), days.collect()].concat())];
    let rates = numbers.iter().filter(|_| is_narrow).flat_map(|&column| rates(sample, column));
    tasks.push((Form::Product, [plain(&numbers), rates.collect()].concat()));
    if is_narrow {
        let pairs = numbers
            .iter()
            .flat_map(|&a| numbers.iter().filter(move |&&b| a < b).map(move |&b| [a, b]));
        let products = pairs
            .map(|pair| Expr::Product(pair.map(|column| (Expr::Column(column), false)).into()));
        tasks.push((Form::Sum, [plain(&numbers), products.collect()].concat()));
        let or_zero = |&column: &usize| {
            Expr::Call(Function::Coalesce, vec![Expr::Column(column), Expr::Number(0.0)])
        };
        let (gapped, whole): (Vec<usize>, Vec<usize>) =
            numbers.iter().partition(|&&column| sample.table.has_missing(column));
        tasks.extend(
            (!gapped.is_empty()).then(|| {
                (Form::Sum, [plain(&whole), gapped.iter().map(or_zero).collect()].concat())
            }),
        );
    }
    let mut found: Vec<(Rank, Proposal)> =
        tasks.iter().flat_map(|(form, features)| among(sample, *form, features)).collect();
    let digits =
        |node: &Expr| if let Expr::Number(number) = node { number.to_string().len() } else { 0 };
    found.sort_by_cached_key(|(rank, Proposal { tests, .. })| {
        (*rank, tests[0].nodes().count(), tests[0].nodes().map(digits).sum::<usize>())
    });
    found.into_iter().map(|(_, proposal)| proposal).collect()
}

/// One plus and one minus `column`, if it could be a share or a percentage.
fn rates(sample: &Sample<'_>, column: usize) -> Vec<Expr> {
    let is_within = |whole: &f64| {
        sample.columns[column].iter().all(|value| value.is_nan() || (0.0..=*whole).contains(value))
    };
    let Some(whole) = [1.0, 100.0].into_iter().find(is_within) else { return Vec::new() };
    [false, true]
        .map(|is_less| {
            Expr::Sum(vec![(Expr::Number(whole), false), (Expr::Column(column), is_less)])
        })
        .into()
}

/// The equations in which one of `features` is a column, and follows from the others.
fn among(sample: &Sample<'_>, form: Form, features: &[Expr]) -> Vec<(Rank, Proposal)> {
    let scanned = SCANNED_ROWS.min(WORK / 200 / features.len().max(1));
    let values: Vec<Vec<f64>> = features
        .iter()
        .map(|feature| {
            sample.values(feature, scanned).into_iter().map(|value| form.scale(value)).collect()
        })
        .collect();
    let columns: Vec<Vec<usize>> = features.iter().map(Expr::columns).collect();
    let mut found = Vec::new();
    for (set, rows) in complete_sets(&values) {
        let rows = &rows[..rows.len().min((WORK / set.len().pow(2)).clamp(2 * MIN_ROWS, MAX_ROWS))];
        let regression = Regression::new(
            set.iter()
                .map(|&feature| rows.iter().map(|&row| values[feature][row]).collect())
                .collect(),
        );
        let of_target = |target: usize| {
            let Expr::Column(column) = features[set[target]] else { return Vec::new() };
            let is_other = |other: usize| !columns[set[other]].contains(&column);
            let path = regression.path(target, is_other);
            let equation = |fit: &Fit| Equation {
                sample,
                form,
                column,
                terms: fit
                    .terms
                    .iter()
                    .map(|&(own, weight)| (features[set[own]].clone(), weight))
                    .collect(),
            };
            let before = [1.0].into_iter().chain(path.iter().map(|fit| fit.left));
            let drops =
                path.iter().zip(before).filter(|(fit, before)| fit.left < CLOSE.min(before / 4.0));
            let mut found: Vec<_> = drops
                .flat_map(|(fit, _)| {
                    equation(&regression.pruned(target, fit.clone())).rearrangements()
                })
                .chain(regression.multiples(target, is_other).iter().map(equation))
                .filter_map(|equation| equation.proposal())
                .collect();
            if found.is_empty() && form == Form::Sum {
                found.extend(
                    path.iter()
                        .rev()
                        .filter(|fit| fit.left < CLOSE)
                        .find_map(|fit| equation(fit).bound()),
                );
            }
            found
        };
        found.extend(
            parallel::map(parallel::threads(), 0..set.len(), of_target).into_iter().flatten(),
        );
    }
    found
}

/// Sets of features, each with the rows in which all of them have a value. Neighbours stay together.
fn complete_sets(values: &[Vec<f64>]) -> Vec<(Vec<usize>, Vec<usize>)> {
    let count = values.first().map_or(0, Vec::len);
    let least = MIN_ROWS.min(count / 2).max(6);
    let filled =
        |feature: &usize| values[*feature].iter().filter(|value| value.is_finite()).count();
    let mut waiting: Vec<usize> =
        (0..values.len()).filter(|feature| filled(feature) >= least).collect();
    let all = waiting.clone();
    let mut sets = Vec::new();
    while let Some(&first) = waiting.first().filter(|_| sets.len() < MAX_SETS) {
        let mut rows: Vec<usize> = (0..count).collect();
        let mut set = all.clone();
        set.sort_by_key(|&feature| feature.abs_diff(first) * if feature < first { 4 } else { 1 });
        set.retain(|&feature| {
            let kept: Vec<usize> =
                rows.iter().copied().filter(|&row| values[feature][row].is_finite()).collect();
            (kept.len() >= least).then(|| rows = kept).is_some()
        });
        set.sort_unstable();
        waiting.retain(|feature| set.binary_search(feature).is_err());
        sets.push((set, rows));
    }
    sets
}

impl Form {
    fn scale(self, value: f64) -> f64 {
        if self == Self::Sum { value } else { value.abs().ln() }
    }
}

/// A fit of a column, whose numbers are still to be rounded.
struct Equation<'a> {
    sample: &'a Sample<'a>,
    form: Form,
    column: usize,
    terms: Vec<(Expr, f64)>,
}

/// `value` to so many significant `digits`.
fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

impl Equation<'_> {
    fn values(&self, expr: &Expr) -> Vec<f64> {
        self.sample.values(expr, MAX_ROWS)
    }

    fn is_obeyed(&self, test: &Expr) -> bool {
        (0..self.sample.rows().min(MAX_ROWS))
            .all(|row| !test.is_broken(&(&self.sample.columns, row)))
    }

    fn has_whole_weights(&self) -> bool {
        let is_whole = |weight: f64| {
            (weight - weight.round()).abs() < WHOLE
                && (1.0..=MAX_POWER).contains(&weight.round().abs())
        };
        self.terms.iter().all(|term| is_whole(term.1))
    }

    /// Itself, and for a short one the same solved for each other column. Only one of them was rounded last.
    fn rearrangements(self) -> Vec<Self> {
        let solved = |(place, (term, weight)): (usize, &(Expr, f64))| {
            let &Expr::Column(column) = term else { return None };
            let others = self.terms.iter().enumerate().filter(|other| other.0 != place);
            let mut terms: Vec<_> =
                others.map(|(_, (other, own))| (other.clone(), -own / weight)).collect();
            terms.push((Expr::Column(self.column), weight.recip()));
            terms
                .sort_by_cached_key(|(term, _)| (!matches!(term, Expr::Column(_)), term.columns()));
            terms.iter().all(|(term, _)| !term.columns().contains(&column)).then_some(Self {
                column,
                terms,
                ..self
            })
        };
        let mut all: Vec<Self> = self
            .terms
            .iter()
            .enumerate()
            .filter(|_| self.terms.len() <= MAX_REARRANGED)
            .filter_map(solved)
            .collect();
        all.push(self);
        all
    }

    /// The shortest formula that gives the column, or else that does up to the rounding of its terms.
    fn proposal(&self) -> Option<(Rank, Proposal)> {
        let own = Expr::Column(self.column);
        let step = self.sample.facts[self.column].grid.step();
        let formulas = self.formulas();
        let largest =
            self.values(&own).into_iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        let is_single = !self.sample.is_date(self.column) && step < SINGLE_ERROR * largest;
        let slacks = [[0.0, 0.0], [step / 2.0, 0.0]]
            .into_iter()
            .chain(is_single.then_some([step / 2.0, SINGLE_ERROR]));
        let near =
            |formula: &Expr, slack| Expr::Near(Box::new([own.clone(), formula.clone()]), slack);
        let mut options =
            slacks.flat_map(|slack| formulas.iter().map(move |formula| (formula, slack)));
        if let Some((formula, slack)) =
            options.find(|&(formula, slack)| self.is_obeyed(&near(formula, slack)))
        {
            // A column that was rounded misses its formula by up to half a step. If this one is always much
            // closer, then another was rounded.
            if slack == [step / 2.0, 0.0]
                && step > 0.0
                && self.is_obeyed(&near(formula, [step / 5.0, 0.0]))
            {
                return None;
            }
            let test = near(formula, [step / 2.0, slack[1]]);
            let numbers = formula.nodes().filter(|node| matches!(node, Expr::Number(_))).count();
            // `a = c - b` is also found as `c = a + b`, which reads better.
            let is_plain = numbers == 0 && formula.nodes().all(|node| !matches!(node, Expr::Sum(parts) | Expr::Product(parts) if parts.iter().any(|part| part.1)));
            let rank = match is_plain {
                _ if slack[0] > 0.0 && self.sample.facts[self.column].has_levels => Rank::Coarse,
                true => Rank::Plain,
                false => Rank::Scaled,
            };
            return Some((rank, Proposal::fitted(test, self.terms.len() + numbers)));
        }
        let of_term = |(term, weight): &(Expr, f64)| match term {
            Expr::Column(column) if self.sample.facts[*column].grid.step() <= step => {
                weight.abs().min(1.0)
            }
            _ => 0.0,
        };
        let steps = ((1.0 + self.terms.iter().map(of_term).sum::<f64>()) / 2.0).round().max(1.0);
        let slack = self.sample.facts[self.column].grid.round(steps * step);
        let mut tests = formulas.into_iter().map(|formula| {
            own.clone().minus(formula).between(Expr::Number(-slack), Expr::Number(slack))
        });
        // Columns of a few small numbers are often this close without any arithmetic.
        let is_fine = Spread::of(self.values(&own).into_iter()).variance > (10.0 * slack).powi(2);
        let test = tests.find(|test| is_fine && self.is_obeyed(test))?;
        Some((Rank::RoundedTerms, Proposal::fitted(test, self.terms.len() + 1)))
    }

    /// That the column is at least or at most a sum of others, as a total is with a small surcharge.
    fn bound(mut self) -> Option<(Rank, Proposal)> {
        self.terms.retain(|term| (term.1 - 1.0).abs() < 2.0 * WHOLE);
        let are_columns = self
            .terms
            .iter()
            .all(|term| matches!(term.0, Expr::Column(column) if !self.sample.is_date(column)));
        (self.terms.len() > 1 && are_columns).then_some(())?;
        let tests = bounds::between(self.sample, Expr::Column(self.column), self.sum(f64::round));
        let variance = |expr: &Expr| Spread::of(self.values(expr).into_iter()).variance;
        let own = Expr::Column(self.column);
        let is_close = variance(&own.clone().minus(self.sum(f64::round))) < CLOSE * variance(&own);
        (is_close && !tests.is_empty())
            .then_some((Rank::Bound, Proposal { tests, fitted: Some(0) }))
    }

    /// With ever more digits in their numbers.
    fn formulas(&self) -> Vec<Expr> {
        let own = Expr::Column(self.column);
        let mut formulas = Vec::new();
        let mut with_constants = |base: Expr, digits: std::ops::RangeInclusive<usize>| {
            let constant = if self.form == Form::Sum {
                Spread::of(self.values(&own.clone().minus(base.clone())).into_iter()).mean
            } else {
                let pairs = self
                    .values(&own)
                    .into_iter()
                    .zip(self.values(&base))
                    .filter(|(a, b)| !(a * b).is_nan());
                let (cross, square) = pairs
                    .fold((0.0, 0.0), |(cross, square), (a, b)| (cross + a * b, square + b * b));
                cross / square
            };
            let constants = digits
                .map(|digits| significant(constant, digits))
                .filter(|constant| constant.is_finite());
            let whole = constants.map(|constant| match (self.form, base.clone()) {
                (Form::Sum, Expr::Sum(terms)) => Expr::Sum(
                    [terms, vec![(self.constant(constant.abs()), constant < 0.0)]].concat(),
                ),
                (Form::Sum, term) => {
                    Expr::Sum(vec![(term, false), (self.constant(constant.abs()), constant < 0.0)])
                }
                (_, Expr::Product(factors)) => {
                    Expr::Product([vec![(Expr::Number(constant), false)], factors].concat())
                }
                (_, factor) => {
                    Expr::Product(vec![(Expr::Number(constant), false), (factor, false)])
                }
            });
            for formula in [base.clone()].into_iter().chain(whole) {
                if !formulas.contains(&formula) {
                    formulas.push(formula);
                }
            }
        };
        match self.form {
            Form::Product if self.has_whole_weights() => {
                with_constants(self.product(), 1..=MAX_DIGITS)
            }
            Form::Product => {}
            Form::Sum => {
                for digits in 1..=MAX_DIGITS {
                    with_constants(self.sum(|weight| significant(weight, digits)), 1..=MAX_DIGITS);
                    // Such as seconds to days.
                    with_constants(
                        self.sum(|weight| significant(weight.recip(), digits).recip()),
                        1..=3,
                    );
                }
            }
        }
        formulas
    }

    fn constant(&self, value: f64) -> Expr {
        if self.sample.is_date(self.column) { Expr::Seconds(value) } else { Expr::Number(value) }
    }

    fn sum(&self, round: impl Fn(f64) -> f64) -> Expr {
        let is_date = |term: &Expr| self.sample.is_date(term.columns()[0]);
        let term = |(term, weight): &(Expr, f64)| {
            let size = round(weight.abs());
            let divisor = significant(size.recip(), 12);
            let factor = match size {
                _ if self.sample.is_date(self.column) && !is_date(term) => {
                    Some((Expr::Seconds(significant(size, 12)), false))
                }
                _ if is_date(term)
                    && UNITS.iter().any(|unit| unit.1 == divisor)
                    && !self.sample.is_date(self.column) =>
                {
                    Some((Expr::Seconds(divisor), true))
                }
                1.0 => None,
                _ if significant(size, MAX_DIGITS) == size => Some((Expr::Number(size), false)),
                _ => Some((Expr::Number(divisor), true)),
            };
            (
                factor.map_or(term.clone(), |factor| {
                    Expr::Product(vec![(term.clone(), false), factor])
                }),
                *weight < 0.0,
            )
        };
        joined(self.terms.iter().map(term).collect(), Expr::Sum)
    }

    fn product(&self) -> Expr {
        let factors = self.terms.iter().flat_map(|(term, power)| {
            vec![(term.clone(), *power < 0.0); power.abs().round() as usize]
        });
        joined(factors.collect(), Expr::Product)
    }
}

/// The inverse `parts` come last, and a single one stands alone.
fn joined(mut parts: Vec<(Expr, bool)>, join: fn(Vec<(Expr, bool)>) -> Expr) -> Expr {
    parts.sort_by_key(|part| part.1);
    if let [(_, false)] = parts[..] { parts.remove(0).0 } else { join(parts) }
}
