//! Columns that another one decides, as a city decides its country and an age its age group.

use std::collections::HashMap;

use fm_kernels::parallel;
use strum::VariantArray;

use super::bounds::roundest;
use super::{Proposal, Search};
use crate::rules::calendar::{Part, has_days};
use crate::rules::expr::{Entry, Expr, Relation};
use crate::rules::sample::Sample;

/// The most steps of a column that follows from the size of a number.
const MAX_STEPS: usize = 20;
/// The most pairs whose tables are read from all rows.
const MAX_PROPOSALS: usize = 2000;

pub fn propose(search: &Search<'_>) -> Vec<Proposal> {
    let sample = search.sample;
    let dates = sample.used().filter(|&column| has_days(sample.schema, column));
    let mut keys: Vec<Expr> = dates
        .flat_map(|column| {
            Part::VARIANTS.iter().map(move |&part| Expr::part(part, sample.schema, column))
        })
        .collect();
    let mut columns: Vec<usize> = sample.used().collect();
    // The finest key comes first, and words before the numbers that stand for them. What is computed comes last.
    columns.sort_by_key(|&column| {
        (
            search.plan.reads(column).is_some(),
            std::cmp::Reverse(sample.facts[column].distinct),
            !sample.schema.categories.contains_key(&column),
        )
    });
    keys.extend(columns.into_iter().map(Expr::Column));
    let targets: Vec<usize> = sample
        .used()
        .filter(|column| !sample.schema.conditions.contains(column) || keys.len() < 100)
        .collect();
    let decided =
        parallel::map(parallel::threads(), &keys, |key| decided_by(sample, key, &targets));
    let pairs = keys.iter().zip(decided).flat_map(|(key, all)| {
        all.into_iter().map(move |(column, is_stepped)| (key, column, is_stepped))
    });
    // A column keeps its first few keys; the rest nearly always follow from those.
    let mut counts = vec![0; sample.columns.len()];
    let pairs = pairs.filter(|&(_, column, _)| {
        counts[column] += 1;
        counts[column] <= 4
    });
    let proposal = |(key, column, is_stepped): (&Expr, usize, bool)| {
        let stepped = is_stepped.then(|| steps(sample, key, column)).flatten();
        let test = stepped.or_else(|| learn(sample, key, column).ok().filter(|_| !is_stepped))?;
        let entries = test.nodes().find_map(|node| {
            if let Expr::Lookup(_, entries) = node { Some(entries) } else { None }
        })?;
        // A key that only one value has is a rule about missing values.
        let count =
            entries.iter().any(|entry| entry[2] != entries[0][2]).then_some(entries.len())?;
        Some(Proposal::fitted(test, count))
    };
    parallel::map(parallel::threads(), pairs.take(MAX_PROPOSALS).collect::<Vec<_>>(), proposal)
        .into_iter()
        .flatten()
        .collect()
}

/// The `targets` that `key` seems to decide, each with whether it does so by its size.
fn decided_by(sample: &Sample<'_>, key: &Expr, targets: &[usize]) -> Vec<(usize, bool)> {
    let values = sample.values(key, usize::MAX);
    let mut rows: Vec<usize> = (0..values.len()).filter(|&row| !values[row].is_nan()).collect();
    rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let ties: Vec<[usize; 2]> =
        rows.array_windows().copied().filter(|&[a, b]| values[a] == values[b]).collect();
    let repeats =
        ties.iter().filter(|&&[a, b]| sample.entities.of(a) != sample.entities.of(b)).count();
    let own = key.columns()[0];
    let has_sizes = matches!(key, Expr::Column(_)) && !sample.facts[own].has_levels;
    let decides = |&column: &usize| {
        let cells = &sample.columns[column];
        let differ = |&[a, b]: &[usize; 2]| (cells[a] - cells[b]).abs() > 0.0;
        if column == own || ties.iter().any(differ) {
            return None;
        }
        let facts = &sample.facts[column];
        let is_stepped = has_sizes
            && facts.has_levels
            && facts.distinct <= MAX_STEPS
            && rows.array_windows().filter(|pair| differ(pair)).nth(facts.distinct - 1).is_none();
        // A number that hardly repeats is no key, though it decides everything.
        (is_stepped || 4 * repeats >= rows.len()).then_some((column, is_stepped))
    };
    targets.iter().filter_map(decides).collect()
}

fn decides(key: &Expr, column: usize, entries: Vec<Entry>) -> Expr {
    Expr::Column(column).compare(Relation::Equal, Expr::Lookup(key.clone().into(), entries))
}

/// The rows of the whole table that have both, with the key and the cell.
fn filled<'a>(
    sample: &Sample<'a>,
    key: &'a Expr,
    column: usize,
) -> impl Iterator<Item = (usize, f64, f64)> {
    let table = sample.table;
    let cells = (0..table.count())
        .map(move |row| (row, key.value(&(table, row)) + 0.0, table.get(row, column)));
    cells.filter(|(_, key, cell)| !key.is_nan() && !cell.is_nan())
}

/// The rule that `key` decides `column`, without the keys of single entities; or two rows that refute it.
pub fn learn(sample: &Sample<'_>, key: &Expr, column: usize) -> Result<Expr, [usize; 2]> {
    let Sample { table, schema, .. } = *sample;
    // Each key's first row, and whether another entity has it too.
    let mut seen = HashMap::<u64, (usize, bool)>::new();
    for (row, key, cell) in filled(sample, key, column) {
        let (first, is_shared) = seen.entry(key.to_bits()).or_insert((row, false));
        if table.get(*first, column) != cell {
            return Err([*first, row]);
        }
        *is_shared |= table.entities().of(*first) != table.entities().of(row);
    }
    let shared = seen.into_iter().filter(|(_, (_, is_shared))| *is_shared);
    let entries = shared.map(|(bits, (row, _))| {
        [f64::from_bits(bits), f64::from_bits(bits), table.get(row, column)]
    });
    let is_named = |entry: &Entry| {
        !schema.categories.contains_key(&column) || !schema.cell(column, entry[2]).is_empty()
    };
    let mut entries: Vec<Entry> = entries.filter(is_named).collect();
    entries.sort_by(|a, b| a[0].total_cmp(&b[0]));
    Ok(decides(key, column, entries))
}

/// The rule that each value of `column` has one stretch of the keys, with round borders.
fn steps(sample: &Sample<'_>, key: &Expr, column: usize) -> Option<Expr> {
    let mut entries: Vec<Entry> =
        sample.facts[column].shared.iter().map(|level| [f64::MAX, f64::MIN, level.value]).collect();
    for (_, key, cell) in filled(sample, key, column) {
        if let Some([from, to, _]) = entries.iter_mut().find(|entry| entry[2] == cell) {
            *from = from.min(key);
            *to = to.max(key);
        }
    }
    entries.retain(|[from, to, _]| from <= to);
    // One value against all others, such as a tip of 0, is plainer as an if-then rule.
    if entries.len() == 2 && entries.iter().any(|[from, to, _]| from == to) {
        return None;
    }
    entries.sort_by(|a, b| a[0].total_cmp(&b[0]));
    for index in 1..entries.len() {
        let [end, start] = [entries[index - 1][1], entries[index][0]];
        (end < start).then_some(())?;
        let border = roundest(end, start, sample.is_date(key.columns()[0]));
        let border = if border == end { border.next_up() } else { border };
        entries[index - 1][1] = border.next_down();
        entries[index][0] = border;
    }
    entries.first_mut()?[0] = f64::MIN;
    entries.last_mut()?[1] = f64::MAX;
    Some(decides(key, column, entries))
}
