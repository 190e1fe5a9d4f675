//! The search for rules. Each module proposes rules of one shape from a sample of the rows, and
//! [`Search::admit`] keeps those that hold in all rows and that chance would have broken.

mod arithmetic;
mod bounds;
mod calendars;
mod groups;
pub mod lookups;
mod orders;
mod pairs;
mod stepwise;

use std::collections::HashSet;

use fm_core::{Key, Result};
use fm_kernels::parallel;
use rand::RngExt;

use super::derive::Plan;
use super::expr::Expr;
use super::sample::{Columns, Sample};
use super::{Rule, RuleOptions};
use crate::profile::tally::mixed;

/// A rule is kept only if chance has a probability of at most e to the minus this of obeying it.
const MIN_EVIDENCE: f64 = 20.0;
/// The same for a proposal that counts only the searched rows, which are at most 80% of all.
const MIN_SEARCH_EVIDENCE: f64 = 0.8 * MIN_EVIDENCE;
const CHANCE_ROWS: usize = 1000;
const MAX_RULES: usize = 3000;
/// The rows that a thread checks at a time.
const CHUNK: usize = 16_384;

pub struct Proposal {
    /// The first that holds is the rule.
    tests: Vec<Expr>,
    /// How many numbers were fitted to the data; `None` if the evidence has been weighed already.
    fitted: Option<usize>,
}

impl Proposal {
    fn weighed(test: Expr) -> Self {
        Self { tests: vec![test], fitted: None }
    }

    fn fitted(test: Expr, numbers: usize) -> Self {
        Self { tests: vec![test], fitted: Some(numbers) }
    }
}

pub struct Search<'a> {
    sample: &'a Sample<'a>,
    pub rules: Vec<Rule>,
    pub plan: Plan,
    /// Rows whose columns are independent, apart from those that the rules so far derive. A rule that
    /// follows from those is not broken here, and so is not listed again.
    chance: Columns,
    /// The pairs of columns that share a rule, the lower one first.
    related: HashSet<[usize; 2]>,
}

impl<'a> Search<'a> {
    /// The given rules, and all that are found.
    pub fn run(sample: &'a Sample<'a>, options: &RuleOptions) -> Result<Self> {
        let mut search = Self::new(sample);
        for text in &options.given {
            search.accept(Rule::parse(text, sample)?);
        }
        if !options.no_search {
            search.admit(groups::exclusive(&search));
            search.admit_equations(arithmetic::propose(&search));
            search.add_offsets();
            search.admit(lookups::propose(&search));
            search.admit(orders::propose(&search));
            search.admit(calendars::propose(&search));
            search.admit(pairs::propose(&search));
        }
        search.add_offsets();
        Ok(search)
    }

    /// Whether a sum or a product ties some columns of numbers together, or else one of `orders`.
    pub fn finds_any(sample: &'a Sample<'a>, orders: bool) -> bool {
        let mut search = Self::new(sample);
        search.admit(arithmetic::propose(&search));
        if orders {
            search.admit(orders::propose(&search));
        }
        !search.plan.derivations.is_empty() || orders && !search.rules.is_empty()
    }

    fn new(sample: &'a Sample<'a>) -> Self {
        let dim = sample.columns.len();
        let chance = (0..dim)
            .map(|column| by_chance(sample, column, |row| sample.columns[column][row]))
            .collect();
        Self { sample, rules: Vec::new(), plan: Plan::new(dim), chance, related: HashSet::new() }
    }

    fn admit(&mut self, proposals: Vec<Proposal>) {
        for Proposal { tests, fitted } in proposals {
            let is_rule = |test: &Expr| {
                test.columns().iter().any(|column| !self.sample.schema.conditions.contains(column))
                    && self.rules.iter().all(|rule| rule.test != *test)
                    && fitted.is_none_or(|fitted| self.evidence(test, fitted) >= MIN_EVIDENCE)
                    && self.holds(test)
            };
            if self.rules.len() < MAX_RULES
                && let Some(test) = tests.into_iter().find(is_rule)
            {
                self.accept(test.into());
            }
        }
    }

    /// Those that compute a column come first, because most others then follow from them.
    fn admit_equations(&mut self, proposals: Vec<Proposal>) {
        let mut others = Vec::new();
        for proposal in proposals {
            match &proposal.tests[0] {
                Expr::Near(sides, _) if self.plan.solution(self.sample, sides).is_some() => {
                    self.admit(vec![proposal])
                }
                _ => others.push(proposal),
            }
        }
        for proposal in others {
            let columns = proposal.tests[0].columns();
            if self.rules.iter().all(|rule| rule.columns() != columns) {
                self.admit(vec![proposal]);
            }
        }
    }

    fn holds(&self, test: &Expr) -> bool {
        let table = self.sample.table;
        let starts = (0..table.count()).step_by(CHUNK);
        let holds_from = |start: usize| {
            (start..table.count().min(start + CHUNK)).all(|row| !test.is_broken(&(table, row)))
        };
        holds_from(0)
            && !parallel::map(parallel::threads(), starts.skip(1), holds_from).contains(&false)
    }

    /// Minus the logarithm of the probability that chance would obey `test` in as many cases as the data has.
    fn evidence(&self, test: &Expr, fitted: usize) -> f64 {
        let answers = (0..CHANCE_ROWS).filter_map(|row| test.test(&(&self.chance, row)));
        let (asked, kept) =
            answers.fold((1.0, 1.0), |(asked, kept), holds| (asked + 1.0, kept + f64::from(holds)));
        // Rounding alone breaks a rule that follows from others in a few rows.
        if kept > 0.99 * asked {
            return 0.0;
        }
        let table = self.sample.table;
        let columns = test.columns();
        // An entity that repeats the same cells is one case.
        let case = |row: usize| {
            let cells = columns.iter().map(|&column| table.get(row, column).to_bits());
            cells.fold(u64::from(table.entities().of(row)), |hash, bits| {
                mixed(hash ^ mixed(bits)).wrapping_add(1)
            })
        };
        let per_case = f64::ln(asked / kept);
        let enough = fitted + (MIN_EVIDENCE / per_case).ceil() as usize;
        let mut cases = HashSet::new();
        for row in (0..table.count()).filter(|&row| test.test(&(table, row)).is_some()) {
            if cases.insert(case(row)) && cases.len() > enough {
                break;
            }
        }
        cases.len().saturating_sub(fitted) as f64 * per_case
    }

    fn accept(&mut self, rule: Rule) {
        let columns = rule.columns();
        for (index, &a) in columns.iter().enumerate() {
            self.related.extend(columns[index + 1..].iter().map(|&b| [a, b]));
        }
        let before = self.plan.derivations.len();
        self.plan.add_exact(self.sample, &rule.test);
        self.rules.push(rule);
        if self.plan.derivations.len() > before {
            self.derive_by_chance(&columns);
        }
    }

    fn add_offsets(&mut self) {
        self.plan.add_offsets(self.sample, &self.rules);
        self.derive_by_chance(&self.sample.used().collect::<Vec<_>>());
    }

    /// Brings the rows of chance up to date, after some of `columns` have got formulas.
    fn derive_by_chance(&mut self, columns: &[usize]) {
        let sample = self.sample;
        for latent in &self.plan.latents[self.chance.len() - sample.columns.len()..] {
            self.chance.push(by_chance(sample, self.chance.len(), |row| {
                latent.value(&(&sample.columns, row))
            }));
        }
        let mut is_changed = vec![false; self.chance.len()];
        columns.iter().for_each(|&column| is_changed[column] = true);
        for derivation in &self.plan.derivations {
            let column = derivation.column;
            is_changed[column] |=
                self.plan.reads(column).into_iter().flatten().any(|&read| is_changed[read]);
            for row in (0..CHANCE_ROWS).filter(|_| is_changed[column]) {
                let value = derivation.formula.value(&(&self.chance, row));
                self.chance[column][row] = sample.on_grid(column, value);
            }
        }
    }

    fn are_related(&self, a: usize, b: usize) -> bool {
        let have_one_key = self.plan.reads(a).is_some_and(|reads| reads.len() == 1)
            && self.plan.reads(a) == self.plan.reads(b);
        have_one_key || self.related.contains(&[a.min(b), a.max(b)])
    }

    /// Whether `column` is computed from one other, whose rules then serve for both.
    fn is_copy(&self, column: usize) -> bool {
        let variety = |column: usize| self.sample.facts.get(column).map(|facts| facts.distinct);
        matches!(self.plan.reads(column), Some(&[read]) if variety(read).is_some() && variety(read) <= variety(column))
    }
}

/// The values of random rows, which differ for each `column`.
fn by_chance(sample: &Sample<'_>, column: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut rng = Key::new(0).purpose("chance").index(column as u64).rng();
    (0..CHANCE_ROWS).map(|_| value(rng.random_range(0..sample.rows() as u64) as usize)).collect()
}

impl Sample<'_> {
    fn on_grid(&self, column: usize, value: f64) -> f64 {
        if self.schema.categories.contains_key(&column) {
            value
        } else {
            self.facts[column].grid.round(value)
        }
    }
}
