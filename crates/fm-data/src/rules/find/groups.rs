//! Columns of yes and no, of which only one is set in a row.

use super::{MIN_SEARCH_EVIDENCE, Proposal, Search};
use crate::rules::expr::{Expr, Function};

/// A column of yes and no.
struct Switch {
    column: usize,
    test: Expr,
    /// The searched rows in which it is set.
    rows: Vec<usize>,
}

pub fn exclusive(search: &Search<'_>) -> Vec<Proposal> {
    let sample = search.sample;
    let switch = |column: usize| {
        let has_words = sample.schema.categories.contains_key(&column);
        let on = if has_words { sample.schema.yes(column)? } else { 1.0 };
        let is_binary = sample.table.column(column).all(|value| value == 0.0 || value == 1.0);
        let rows = (0..sample.rows()).filter(|&row| sample.columns[column][row] == on);
        (is_binary
            && search.plan.reads(column).is_none()
            && !sample.is_date(column)
            && !sample.schema.kind(column).is_placeholder())
        .then(|| Switch { column, test: Expr::Column(column).equals(on), rows: rows.collect() })
    };
    let mut left: Vec<Switch> = (0..sample.columns.len()).filter_map(switch).collect();
    let mut proposals = Vec::new();
    while !left.is_empty() {
        let mut is_taken = vec![false; sample.rows()];
        let mut taken = 0;
        let mut next = None;
        let joins = |switch: &mut Switch| {
            let expected = (taken * switch.rows.len()) as f64 / sample.rows() as f64;
            // A rare column misses the others by chance, so it joins only its neighbours.
            let is_likely = next.is_none_or(|next| next == switch.column) && taken < sample.rows()
                || expected >= MIN_SEARCH_EVIDENCE;
            let joins = is_likely && switch.rows.iter().all(|&row| !is_taken[row]);
            if joins {
                switch.rows.iter().for_each(|&row| is_taken[row] = true);
                taken += switch.rows.len();
                next = Some(switch.column + 1);
            }
            joins
        };
        let members: Vec<Expr> = left.extract_if(.., joins).map(|switch| switch.test).collect();
        let call = |function| Expr::Call(function, members.clone());
        let exactly = (members.len() > 1).then(|| call(Function::ExactlyOne));
        let at_most = (members.len() > 2).then(|| call(Function::AtMostOne));
        proposals.push(Proposal {
            tests: exactly.into_iter().chain(at_most).collect(),
            fitted: Some(0),
        });
    }
    proposals
}
