//! The days and hours on which a column's dates fall: business days, first days of a month, holidays.

use std::collections::{BTreeMap, BTreeSet};

use super::{MIN_SEARCH_EVIDENCE, Proposal, Search};
use crate::profile::tally::{NEVER, Tally};
use crate::rules::calendar::{DAY, Part, has_days};
use crate::rules::derive::Repeated;
use crate::rules::expr::Expr;
use crate::rules::sample::Sample;

/// The longest stretch that stands for chance: a century.
const MAX_DAYS: usize = 36_525;
/// A day without rows is a holiday if each of so many days on both sides has the rows below.
const NEIGHBOURS: usize = 5;
const MIN_DAILY_ROWS: u32 = 6;
const MAX_HOLIDAYS: usize = 1000;

pub fn propose(search: &Search<'_>) -> Vec<Proposal> {
    let sample = search.sample;
    let dates =
        sample.used().filter(|&column| has_days(sample.schema, column) && !search.is_copy(column));
    dates.flat_map(|column| of_column(sample, column)).map(Proposal::weighed).collect()
}

fn of_column(sample: &Sample<'_>, column: usize) -> Vec<Expr> {
    let part = |part| Expr::part(part, sample.schema, column);
    let day = part(Part::Date);
    let real =
        sample.columns[column].iter().map(|&value| if value < NEVER { value } else { f64::NAN });
    let moments = Tally::owned(real.clone(), &sample.entities);
    let days = Tally::owned(real.map(|value| day.value(&Repeated(value))), &sample.entities);
    let [first, .., last] = days.entries[..] else { return Vec::new() };
    let mut chance: Vec<f64> = (0..MAX_DAYS)
        .map(|index| last.value - index as f64 * DAY)
        .take_while(|&day| day >= first.value)
        .collect();
    chance.reverse();

    let mut rules = Vec::new();
    let mut parts =
        [Part::Weekday, Part::Day, Part::DaysToMonthEnd, Part::Month].map(part).to_vec();
    // The strictest rule comes first, and the others count only for what they add to it.
    loop {
        let found = parts
            .iter()
            .enumerate()
            .filter_map(|(place, part)| Some((place, restriction(part, &days, &chance)?)));
        let Some((place, (test, _))) = found.max_by(|a, b| a.1.1.total_cmp(&b.1.1)) else { break };
        chance.retain(|&day| !test.is_broken(&Repeated(day)));
        parts.remove(place);
        rules.push(test);
    }
    let holidays = holidays(sample, column, &day, &chance);
    rules.extend((!holidays.is_empty()).then(|| Expr::In(day.into(), holidays).negated()));
    let hours: Vec<f64> = (0..24).map(|hour| first.value + f64::from(hour) * 3600.0).collect();
    let has_hours =
        sample.facts[column].grid.step() <= 3600.0 && last.value - first.value >= 3.0 * DAY;
    let is_varied = moments
        .values()
        .map(|value| part(Part::Hour).value(&Repeated(value)) as u8)
        .collect::<BTreeSet<_>>()
        .len()
        > 2;
    rules.extend(
        restriction(&part(Part::Hour), &moments, &hours)
            .filter(|_| has_hours && is_varied)
            .map(|found| found.0),
    );
    rules
}

/// The rule that `part` takes only the values that it has in `real`, and the share of `chance` that breaks it.
fn restriction(part: &Expr, real: &Tally, chance: &[f64]) -> Option<(Expr, f64)> {
    let mut counts = BTreeMap::<i64, usize>::new();
    real.values()
        .for_each(|value| *counts.entry(part.value(&Repeated(value)) as i64).or_default() += 1);
    let values: Vec<f64> = counts.keys().map(|&value| value as f64).collect();
    let test = match values[..] {
        [low, _, _, .., high] if high - low + 1.0 == values.len() as f64 => {
            part.clone().between(Expr::Number(low), Expr::Number(high))
        }
        _ => Expr::In(part.clone().into(), values),
    };
    let broken = chance.iter().filter(|&&day| test.is_broken(&Repeated(day))).count() as f64
        / chance.len() as f64;
    // Where a value was seen only once or twice, others are still to come.
    let is_complete = counts.values().all(|&count| count > 2);
    (is_complete && broken * real.owners as f64 >= MIN_SEARCH_EVIDENCE).then_some((test, broken))
}

/// Those of the rising `allowed` days that have no rows, between days that have many.
fn holidays(sample: &Sample<'_>, column: usize, day: &Expr, allowed: &[f64]) -> Vec<f64> {
    let table = sample.table;
    let mut rows = vec![0u32; allowed.len()];
    for value in
        table.column(column).filter(|_| table.count() >= MIN_DAILY_ROWS as usize * allowed.len())
    {
        if let Ok(place) =
            allowed.binary_search_by(|other| other.total_cmp(&day.value(&Repeated(value))))
        {
            rows[place] += 1;
        }
    }
    let is_holiday = |&place: &usize| {
        let around =
            &rows[place.saturating_sub(NEIGHBOURS)..rows.len().min(place + NEIGHBOURS + 1)];
        let open: Vec<u32> = around.iter().copied().filter(|&count| count > 0).collect();
        rows[place] == 0
            && open.len() > NEIGHBOURS
            && open.iter().all(|&count| count >= MIN_DAILY_ROWS)
    };
    (0..allowed.len()).filter(is_holiday).map(|place| allowed[place]).take(MAX_HOLIDAYS).collect()
}
