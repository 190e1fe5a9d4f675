//! Numbers that equal another column in many rows but not in all, as a payment may equal its bill.
//! A flow never hits another value exactly, so a latent class says when to copy it.

use fm_kernels::parallel;

use crate::rules::derive::{Latent, Plan};
use crate::rules::expr::{Expr, Relation};
use crate::rules::sample::Sample;

/// The cells that the comparison of all pairs may read, and the fewest rows that it takes.
const WORK: usize = 100_000_000;
const MIN_ROWS: usize = 200;
/// Two columns are tied if they agree in this share of the rows and this many, beyond their usual value.
const MIN_SHARE: f64 = 0.03;
const MIN_TIES: usize = 20;
/// They must also agree this many times as often as they do between different rows.
const LIFT: usize = 4;
const MAX_SOURCES: usize = 3;

pub fn add(sample: &Sample<'_>, plan: &mut Plan) {
    let columns: Vec<usize> =
        sample.quantities().filter(|&column| !sample.facts[column].has_levels).collect();
    let rows = (WORK / columns.len().pow(2).max(1)).max(MIN_ROWS).min(sample.rows());
    let sources_of = |place: usize| {
        let own = columns[place];
        let usual = sample
            .commonest(own)
            .filter(|mass| mass.1 >= MIN_SHARE)
            .map_or(f64::NAN, |mass| mass.0);
        let cells = &sample.columns[own][..rows];
        let ties = |other: &[f64]| {
            cells.iter().zip(other).filter(|&(a, b)| (a == b) & (*a != usual)).count()
        };
        let strength = |&other: &usize| {
            let tied = ties(&sample.columns[other]);
            let is_tied = tied >= MIN_TIES.max((MIN_SHARE * rows as f64) as usize)
                && tied >= LIFT * ties(&sample.columns[other][1..]);
            is_tied.then_some((std::cmp::Reverse(tied), other))
        };
        let mut sources: Vec<_> = columns[..place].iter().filter_map(strength).collect();
        sources.sort_unstable();
        sources
    };
    for (&column, sources) in
        columns.iter().zip(parallel::map(parallel::threads(), 0..columns.len(), sources_of))
    {
        let mut open: Vec<usize> = (0..rows).collect();
        let mut chosen = Vec::new();
        let usual = sample.commonest(column).filter(|mass| mass.1 >= MIN_SHARE).map(|mass| mass.0);
        open.retain(|&row| Some(sample.columns[column][row]) != usual);
        for (_, source) in sources {
            let is_tied =
                |row: &usize| sample.columns[column][*row] == sample.columns[source][*row];
            // A further source counts only for the rows that the earlier ones leave.
            let adds = open.iter().filter(|row| is_tied(row)).count() as f64
                >= MIN_SHARE / 2.0 * rows as f64;
            if adds
                && chosen.len() < MAX_SOURCES
                && plan.can_derive(sample, column, &Expr::Column(source))
            {
                open.retain(|row| !is_tied(row));
                chosen.push(Expr::Column(source));
            }
        }
        if !chosen.is_empty() {
            let test = |source: &Expr| {
                let equal = Expr::Column(column).compare(Relation::Equal, source.clone());
                match usual {
                    Some(usual) => {
                        Expr::All(vec![equal, Expr::Column(column).equals(usual).negated()])
                    }
                    None => equal,
                }
            };
            let which = plan.add_latent(Latent::First(chosen.iter().map(test).collect()));
            plan.derive(column, Expr::Choose([vec![which], chosen].concat()));
        }
    }
}
