//! Changes as little of a drawn row as makes it obey the rules, one field at a time.

use fm_core::{Distribution, Key, StandardNormal};
use rand::RngExt;

use super::column::ColumnEncoding;
use super::draft::Draft;
use super::index::{Check, OUT_OF_RANGE, RULE};
use super::{Purpose, Tabular};
use crate::encoding::Encoding;
use crate::rules::expr::Expr;
use crate::{Filter, Rule, Schema};

/// The random values that are tried for a field, before those that are worked out.
const REDRAWS: usize = 24;
/// The changes that a row may take, besides a few for each check that it fails.
const MIN_TRIES: usize = 12;
/// The other classes that are tried for a row which obeys the rules only outside a range.
const SHAKES: usize = 8;
const SECANT_STEPS: usize = 20;
/// The rows from which a search for one that passes a filter starts.
const STARTS: u64 = 300;
const MAX_NAMED: usize = 4;

/// What it took to make a row obey the rules, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// Nothing but arithmetic.
    Kept,
    /// A cell was changed. A new draw would fit the rest of its row better.
    Mended,
    /// A computed cell lies a little outside its column's range.
    Stretched,
    /// One lies far outside it, in the column at this position.
    OutOfRange(usize),
    /// The row still breaks the rule with this index.
    Broken(usize),
}

#[derive(Clone, Copy)]
enum Move {
    Value { field: usize, value: f64, is_pinned: bool },
    Pattern { group: usize, pattern: usize },
}

impl Draft<'_> {
    pub fn mend(&mut self, purpose: Purpose) -> Outcome {
        let outcome = self.mend_each(purpose);
        if !matches!(outcome, Outcome::Stretched | Outcome::OutOfRange(_)) {
            return outcome;
        }
        // A given total may fit into the range of the price only with another quantity.
        let checks = &self.index.checks;
        let is_given = |check: &&Check| {
            check.is_equation && check.fields.iter().any(|&field| self.is_known(field))
        };
        let equations: Vec<&Check> =
            checks[..self.tabular.rules.len()].iter().filter(is_given).collect();
        for check in equations.iter().cycle().take(SHAKES) {
            let mut other = self.clone();
            let shaken = other.shake(check);
            self.rng = other.rng.clone();
            if shaken.is_some() {
                other.mend_each(purpose);
                if checks.iter().all(|check| !other.can_fix(check)) {
                    *self = other;
                    return Outcome::Mended;
                }
            }
        }
        outcome
    }

    /// Fixes the failed checks one at a time.
    fn mend_each(&mut self, purpose: Purpose) -> Outcome {
        let index = self.index;
        for (column, anchor) in index.anchors.iter().rev() {
            if self.is_known(*column) && self.fails(anchor) {
                self.fix(anchor);
            }
        }
        let mut failed: Vec<usize> = index.watched.clone();
        failed.retain(|&check| self.can_fix(&index.checks[check]));
        let mut outcome = Outcome::Kept;
        let tries = if failed.is_empty() { 0 } else { MIN_TRIES + 4 * failed.len() };
        for tried in 0..tries {
            let Some(worst) = failed.iter().map(|&check| index.checks[check].cost).max() else {
                break;
            };
            let urgent: Vec<usize> =
                failed.iter().copied().filter(|&check| index.checks[check].cost == worst).collect();
            let check = &index.checks[urgent[self.pick(urgent.len())]];
            outcome = outcome.max(if check.is_equation { Outcome::Kept } else { Outcome::Mended });
            let is_stuck = check.is_equation && tried >= tries - MIN_TRIES + 2;
            let shaken = is_stuck.then(|| self.shake(check)).flatten();
            let made = self.fails(check).then(|| self.fix(check)).flatten();
            if made.or(shaken).is_none() && urgent.len() == 1 && (is_stuck || !check.is_equation) {
                break;
            }
            shaken.into_iter().chain(made).for_each(|change| failed.extend(self.touched(change)));
            failed.sort_unstable();
            failed.dedup();
            failed.retain(|&check| self.can_fix(&index.checks[check]));
        }
        if purpose == Purpose::Filling {
            (0..self.patterns.len()).for_each(|group| self.fill(group));
        }
        let left = failed.into_iter().map(|check| match &index.checks[check] {
            Check { cost: RULE, .. } => Outcome::Broken(check),
            Check { cost: OUT_OF_RANGE, .. } => Outcome::Stretched,
            Check { fields, .. } => Outcome::OutOfRange(fields[0]),
        });
        left.fold(outcome, Outcome::max)
    }

    fn pick(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count as u64) as usize
    }

    /// Equations that share fields may need two changes at once, so a class among them gets a random value.
    fn shake(&mut self, check: &Check) -> Option<Move> {
        let fields = &self.tabular.fields;
        let classes: Vec<_> = self
            .levers(check)
            .into_iter()
            .filter_map(|field| Some((field, fields[field].levels()?)))
            .collect();
        let (field, levels) = *classes.get(self.pick(classes.len().max(1)))?;
        let change = Move::Value { field, value: levels.draw(&mut self.rng), is_pinned: false };
        self.make(change);
        Some(change)
    }

    fn fails(&self, check: &Check) -> bool {
        check.test.is_broken(&self.row[..])
    }

    /// Whether `check` fails, and not just because of the given cells.
    fn can_fix(&self, check: &Check) -> bool {
        self.fails(check) && check.fields.iter().any(|&field| !self.is_known(field))
    }

    /// Gives a value to each missing cell of `group` that no rule keeps missing.
    fn fill(&mut self, group: usize) {
        let patterns = &self.tabular.gaps[group].patterns;
        for pattern in 0..patterns.len() {
            let is_fuller = patterns[pattern].len() < patterns[self.patterns[group]].len();
            let change = Move::Pattern { group, pattern };
            if is_fuller
                && self.is_possible(change)
                && self.trial(change, None).is_some_and(|cost| cost < i64::from(RULE) / 2)
            {
                self.make(change);
            }
        }
    }

    fn is_possible(&self, change: Move) -> bool {
        match change {
            Move::Value { value, .. } => value.is_finite(),
            Move::Pattern { group, pattern } => self.tabular.gaps[group].patterns[pattern]
                .iter()
                .all(|&column| !self.is_known(column)),
        }
    }

    /// Makes `change`, and returns the one that undoes it.
    fn make(&mut self, change: Move) -> Move {
        match change {
            Move::Value { field, value, is_pinned } => {
                let undo = Move::Value {
                    field,
                    value: self.drawn[field],
                    is_pinned: self.is_pinned[field],
                };
                self.set(field, value, is_pinned);
                undo
            }
            Move::Pattern { group, pattern } => {
                let undo = Move::Pattern { group, pattern: self.patterns[group] };
                self.set_pattern(group, pattern);
                undo
            }
        }
    }

    /// The checks whose answer `change` may alter.
    fn touched(&self, change: Move) -> Vec<usize> {
        let fields = match &change {
            Move::Value { field, .. } => std::slice::from_ref(field),
            Move::Pattern { group, .. } => &self.tabular.gaps[*group].columns,
        };
        let mut checks: Vec<usize> = fields
            .iter()
            .flat_map(|&field| &self.index.reach(self.tabular, field).checks)
            .copied()
            .collect();
        checks.sort_unstable();
        checks.dedup();
        checks
    }

    /// What `change` would add to the cost of the failed checks, if it makes the row pass `goal`.
    fn trial(&mut self, change: Move, goal: Option<&Check>) -> Option<i64> {
        let undo = self.make(change);
        let cost = |own: &Self| {
            let checks = own.touched(change).into_iter().map(|check| &own.index.checks[check]);
            checks.filter(|check| own.fails(check)).map(|check| i64::from(check.cost)).sum::<i64>()
        };
        let after = goal.is_none_or(|goal| !self.fails(goal)).then(|| cost(self));
        self.make(undo);
        Some(after? - cost(self))
    }

    /// Makes the row pass `check` by the change that does the least harm, unless each does more than good.
    fn fix(&mut self, check: &Check) -> Option<Move> {
        let mut best = None::<(i64, Move)>;
        'search: for field in self.levers(check) {
            for change in self.changes(check, field) {
                let Some(cost) =
                    self.is_possible(change).then(|| self.trial(change, Some(check))).flatten()
                else {
                    continue;
                };
                if best.is_none_or(|(least, _)| cost < least) {
                    best = Some((cost, change));
                }
                if cost <= -i64::from(check.cost) {
                    break 'search;
                }
            }
        }
        let (_, change) = best.filter(|&(cost, _)| cost <= 0)?;
        self.make(change);
        Some(change)
    }

    /// The open fields that `check` depends on. An equation is solved for its finest one.
    fn levers(&self, check: &Check) -> Vec<usize> {
        let mut levers = check.fields.clone();
        levers.retain(|&field| !self.is_known(field));
        let mut next = 0;
        while let Some(&field) = levers.get(next) {
            for &read in
                self.index.formulas[field].iter().flat_map(|&formula| &self.index.reads[formula])
            {
                if !self.is_known(read) && !levers.contains(&read) {
                    levers.push(read);
                }
            }
            next += 1;
        }
        // What carries a given value back must keep the latent that was drawn.
        levers.retain(|&field| check.cost > 0 || field < self.tabular.columns());
        if check.is_equation {
            let steps = |field: usize| {
                self.tabular
                    .extent(field)
                    .map_or(0.0, |[[low, high], _]| (high - low) / self.index.grids[field].step())
            };
            levers.sort_by(|&a, &b| steps(b).total_cmp(&steps(a)));
        }
        // A computed column is set by hand only if its sources cannot do it, as when a half was rounded otherwise.
        levers.sort_by_key(|&field| !self.index.formulas[field].is_empty());
        levers
    }

    /// The changes to `field` that may help `check`, likeliest first.
    fn changes(&mut self, check: &Check, field: usize) -> Vec<Move> {
        let tabular = self.tabular;
        let mut values = Vec::new();
        match &tabular.fields[field] {
            _ if self.row[field].is_nan() => {}
            ColumnEncoding::Levels(levels) => {
                values.extend((0..REDRAWS / 2).map(|_| levels.draw(&mut self.rng)));
                let first = values.len();
                values.extend(levels.values());
                let turn = self.rng.random_range(0..levels.values().len() as u64);
                values[first..].rotate_left(turn as usize);
            }
            ColumnEncoding::Number(_) | ColumnEncoding::Moment(_) => {
                // A value on the border itself comes last, or samples would pile up there.
                let tries = (1..=REDRAWS).filter(|_| !check.is_equation);
                values.extend(
                    tries.map(|tries| self.redrawn(field, (tries as f32 / REDRAWS as f32).powi(2))),
                );
                check.test.nodes().for_each(|node| self.solve(node, field, &mut values));
            }
            _ => {}
        }
        let values = values.into_iter().map(|value| Move::Value { field, value, is_pinned: true });
        let asks = check.test.nodes().any(|node| *node == Expr::IsMissing(field));
        let group = tabular.gaps.iter().position(|group| asks && group.columns.contains(&field));
        let patterns = group.into_iter().flat_map(|group| {
            (0..tabular.gaps[group].patterns.len())
                .map(move |pattern| Move::Pattern { group, pattern })
        });
        values.chain(patterns).collect()
    }

    /// Adds the `values` of `field` at and beside which the answer of `node` changes.
    fn solve(&mut self, node: &Expr, field: usize, values: &mut Vec<f64>) {
        let grid = self.index.grids[field];
        let drawn = self.row[field];
        match node {
            Expr::Compare(_, sides) | Expr::Near(sides, _) => {
                let Some(root) = self.root(field, sides) else { return };
                let step = grid.step().max(1e-9 * root.abs());
                values.extend([0.0, 1.0, -1.0].map(|steps| grid.round(root + steps * step)));
            }
            Expr::In(inner, options) if **inner == Expr::Column(field) => values.extend(options),
            Expr::Lookup(key, entries) if **key == Expr::Column(field) => {
                let inside = |&[from, to, _]: &[f64; 3]| {
                    grid.snap(
                        drawn.clamp(from, to),
                        if drawn < from { f64::ceil } else { f64::floor },
                    )
                };
                values.extend(entries.iter().map(inside));
            }
            _ => {}
        }
    }

    /// The value of `field` that makes both `sides` equal, by the secant method.
    fn root(&mut self, field: usize, sides: &[Expr; 2]) -> Option<f64> {
        let [[low, high], _] = self.tabular.extent(field)?;
        let drawn = self.row[field];
        let undo = self.make(Move::Value { field, value: drawn, is_pinned: true });
        let mut excess = |value: f64| {
            self.set(field, value, true);
            sides[0].value(&self.row[..]) - sides[1].value(&self.row[..])
        };
        let mut last = [drawn, excess(drawn)];
        // This step is right if the slope is 1, and it keeps the time of a day.
        let mut next = drawn + last[1].clamp(low - high, high - low);
        let mut best = last;
        for _ in 0..SECANT_STEPS {
            let here = [next, excess(next)];
            if here[1].abs() < best[1].abs() {
                best = here;
            }
            next -= here[1] * (here[0] - last[0]) / (here[1] - last[1]);
            last = here;
            if here[1] == 0.0 || !next.is_finite() {
                break;
            }
        }
        self.make(undo);
        Some(best[0])
    }
}

/// What keeps every row that has the `known` cells from obeying the rules and passing `filter`, if anything does.
pub fn obstacle(
    tabular: &Tabular,
    schema: &Schema,
    filter: Option<&Filter>,
    known: &[f64],
) -> Option<String> {
    let mut strict = Tabular { index: Default::default(), ..tabular.clone() };
    strict.rules.extend(
        filter.iter().flat_map(|filter| filter.test.conjuncts()).map(|test| test.clone().into()),
    );
    let asked = filter.map(Filter::columns).unwrap_or_default();
    let mut worst = Vec::new();
    for start in 0..STARTS {
        let code = StandardNormal(tabular.dim(schema)).draw(1, &mut Key::new(start).rng());
        let mut row = known.to_vec();
        let outcome = strict.complete(schema, &code, Purpose::Filling, &mut row);
        if outcome <= Outcome::Stretched
            && filter.is_none_or(|filter| !filter.test.is_broken(&row[..]))
        {
            return None;
        }
        // A column that was asked for is a clearer cause than one that is computed from it.
        let is_beyond = |&&column: &&usize| {
            tabular
                .extent(column)
                .is_some_and(|[_, [low, high]]| row[column] < low || row[column] > high)
        };
        worst.push(match (outcome, asked.iter().find(is_beyond)) {
            (Outcome::OutOfRange(_), Some(&column)) => Outcome::OutOfRange(column),
            _ => outcome,
        });
    }
    let rule = worst.iter().find_map(|outcome| match outcome {
        Outcome::Broken(rule) => tabular.rules.get(*rule),
        _ => None,
    });
    let column = worst.iter().find_map(|outcome| {
        if let Outcome::OutOfRange(column) = outcome { Some(*column) } else { None }
    });
    Some(match (rule, column) {
        (Some(rule), _) => {
            // The rules that lead from a cell which was asked for to this one are part of the cause.
            let is_asked = |column: &usize| !known[*column].is_nan() || asked.contains(column);
            let own = rule.columns();
            let leads_here = |other: &&Rule| {
                let columns = other.columns();
                *other != rule
                    && columns.iter().any(is_asked)
                    && columns.iter().any(|column| !is_asked(column) && own.contains(column))
            };
            let chain = [rule].into_iter().chain(tabular.rules.iter().filter(leads_here));
            let words: Vec<String> = chain.take(MAX_NAMED).map(|rule| rule.words(schema)).collect();
            let plural = if words.len() > 1 { "s" } else { "" };
            format!("that contradicts the rule{plural}: {}", words.join("; "))
        }
        (_, Some(column)) => format!(
            "'{}' would be far outside its range, {}",
            schema.label(column),
            tabular.summary(schema, column)
        ),
        _ => "that contradicts itself or the given cells".into(),
    })
}
