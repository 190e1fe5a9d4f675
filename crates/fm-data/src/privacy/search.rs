//! Finds the columns that say whose row each row is.

use fm_kernels::parallel;

use super::entities::Entities;
use super::names::{Name, Role};
use super::personal::FEW;
use super::repeats::{Groups, Sample};
use crate::{ColumnType, Table};

/// Keys are sought in all columns, and their details in this many.
const MAX_COLUMNS: usize = 100;
/// So many columns together may be needed to tell entities apart.
const MAX_ANCHORS: usize = 3;
/// Fewer groups than this are as likely to be kinds as entities.
const MIN_GROUPS: usize = 10;
/// A column that is fixed this far may be fixed wholly once the groups are pure.
const MOSTLY_FIXED: f64 = 0.6;
/// Details single an entity out if two others share them no more often than this.
const MAX_COINCIDENCE: f64 = 0.05;

/// Columns that may tell entities apart.
struct Candidate {
    columns: Vec<usize>,
    /// How many columns have one value for each entity, these included.
    explained: usize,
}

pub struct Search<'a> {
    table: &'a Table,
    names: &'a [Name],
    sample: Sample,
}

impl<'a> Search<'a> {
    /// Only one of each of the `identical` rows is looked at.
    pub fn new(table: &'a Table, names: &'a [Name], identical: &Entities) -> Self {
        let is_searched = |&column: &usize| match table.schema().kind(column) {
            ColumnType::Identifier => true,
            ColumnType::Text => false,
            _ => column < MAX_COLUMNS,
        };
        let columns = (0..names.len()).filter(is_searched).collect();
        Self { table, names, sample: Sample::new(table, columns, identical) }
    }

    fn kind(&self, column: usize) -> ColumnType {
        self.table.schema().kind(column)
    }

    /// The columns that have one value wherever `columns` have one, and those too.
    pub fn attributes(&self, columns: &[usize]) -> Vec<usize> {
        if !columns.iter().all(|column| self.sample.columns.contains(column)) {
            return columns.into();
        }
        [columns, &self.sample.fixed(&self.sample.groups(columns), columns)].concat()
    }

    /// The entity's columns, or none. The `public` ones, and what they fix, describe no entity.
    pub fn entity(&self, public: &[usize]) -> Vec<usize> {
        if let Some(subject) = self.best_key(|role, _| role == Role::Subject) {
            return subject.columns;
        }
        let key = self.best_key(|role, candidate| {
            let column = candidate.columns[0];
            let repeats = self.sample.groups(&[column]).repeated;
            role != Role::Thing && (repeats >= FEW || repeats > 1 && candidate.explained > 2)
        });
        let usable = self.private_columns(public);
        let found =
            parallel::map(parallel::threads(), &usable, |&anchor| self.grown(anchor, &usable));
        // The last of equals wins.
        let all = found.into_iter().flatten().chain(key);
        all.max_by_key(|candidate| candidate.explained).map(|best| best.columns).unwrap_or_default()
    }

    /// Among the identifiers that pass `test`, the one that fixes most columns, and then the finest.
    fn best_key(&self, test: impl Fn(Role, &Candidate) -> bool) -> Option<Candidate> {
        let columns = self.sample.columns.iter().copied();
        columns
            .filter(|&column| self.kind(column) == ColumnType::Identifier)
            .filter(|&column| self.sample.distinct(column) > 0)
            .map(|column| Candidate {
                columns: vec![column],
                explained: self.attributes(&[column]).len(),
            })
            .filter(|candidate| test(self.names[candidate.columns[0]].role, candidate))
            .rev()
            .max_by_key(|candidate| {
                (candidate.explained, self.sample.distinct(candidate.columns[0]))
            })
    }

    /// The columns that are neither `public` nor facts about a thing, as a product's price is.
    fn private_columns(&self, public: &[usize]) -> Vec<usize> {
        let mut usable = self.sample.columns.clone();
        for &column in &self.sample.columns {
            if public.contains(&column) || self.names[column].role == Role::Thing {
                let fixed = self.sample.fixed(&self.sample.groups(&[column]), &[column]);
                usable.retain(|other| !fixed.contains(other) || self.names[*other].is_birth());
            }
        }
        usable.retain(|column| !public.contains(column) && self.sample.distinct(*column) > 1);
        usable
    }

    /// Starts at the groups of `anchor`, and splits them until they fix enough of the `usable` columns.
    fn grown(&self, anchor: usize, usable: &[usize]) -> Option<Candidate> {
        if self.names[anchor].role == Role::Thing || self.is_calendar(anchor) {
            return None;
        }
        let mut anchors = vec![anchor];
        loop {
            let groups = self.sample.groups(&anchors);
            if groups.repeated < if self.names[anchor].is_birth() { 3 } else { MIN_GROUPS } {
                return None;
            }
            let others = usable.iter().copied().filter(|column| !anchors.contains(column));
            let fixedness: Vec<(usize, f64)> =
                others.map(|column| (column, self.sample.fixedness(&groups, column))).collect();
            let mostly_fixed =
                fixedness.iter().filter(|one| one.1 >= MOSTLY_FIXED).map(|one| one.0);
            let columns: Vec<usize> = anchors.iter().copied().chain(mostly_fixed).collect();
            if let Some(candidate) = self.confirmed(&anchors, &columns, &groups) {
                return Some(candidate);
            }
            let partly_fixed =
                fixedness.into_iter().filter(|one| one.1 > 0.0 && one.1 < MOSTLY_FIXED);
            let next = partly_fixed.max_by(|a, b| a.1.total_cmp(&b.1))?;
            anchors.push(next.0);
            if anchors.len() > MAX_ANCHORS {
                return None;
            }
        }
    }

    /// The entity that `anchors` tell apart, if enough of `columns` follow from the rest of them.
    fn confirmed(
        &self,
        anchors: &[usize],
        columns: &[usize],
        groups: &Groups,
    ) -> Option<Candidate> {
        let first = anchors[0];
        // Strangers rarely share a birthday, unless there are more of them than days.
        let is_birthday = self.names[first].is_birth()
            && self.kind(first) == ColumnType::Date
            && 2 * groups.repeated > self.sample.distinct(first)
            && anchors.len() == 1;
        if columns.len() < 3 && !is_birthday {
            return None;
        }
        let details: Vec<usize> = columns[1..]
            .iter()
            .copied()
            .filter(|&column| self.sample.follows(column, columns))
            .collect();
        let is_ordered =
            |column| self.kind(column).is_numeric() || self.kind(column) == ColumnType::Date;
        // What is computed from one anchor, or from several, shows nothing about a person.
        let is_computed = |column: usize, anchor: usize| {
            column != anchor
                && (is_ordered(column)
                    && is_ordered(anchor)
                    && self.sample.move_together(groups, [column, anchor])
                    || anchors.len() > 1 && self.sample.follows(column, &[column, anchor]))
        };
        let mut evidence = details.clone();
        evidence.retain(|&column| !anchors.iter().any(|&anchor| is_computed(column, anchor)));
        let (chance, telling) = self.sample.coincidence(groups, &evidence);
        let is_key = anchors.len() == 1 && !is_ordered(first) && self.sample.distinct(first) > FEW;
        let is_entity = is_birthday || telling >= 2 && (is_key || chance <= MAX_COINCIDENCE);
        let mut columns = [anchors, &details].concat();
        columns.sort_unstable();
        columns.dedup();
        is_entity.then_some(Candidate { explained: columns.len(), columns })
    }

    /// Whether `column` holds dates at even steps, as a log does and birthdays do not.
    fn is_calendar(&self, column: usize) -> bool {
        if self.kind(column) != ColumnType::Date {
            return false;
        }
        let mut dates: Vec<f64> =
            self.table.occurring(column).filter(|date| !date.is_nan()).collect();
        dates.sort_unstable_by(f64::total_cmp);
        dates.dedup();
        let mut steps: Vec<f64> = dates.array_windows().map(|[a, b]| b - a).collect();
        steps.sort_unstable_by(f64::total_cmp);
        steps.is_empty() || steps[steps.len() * 3 / 4] < 1.25 * steps[steps.len() / 4]
    }
}
