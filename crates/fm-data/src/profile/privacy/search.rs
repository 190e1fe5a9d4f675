//! Finds the columns that say whose row each row is.

use fm_kernels::parallel;

use super::entities::Entities;
use super::frequent::details_of_frequent_person;
use super::names::{Name, Role};
use super::personal::FEW;
use super::repeats::{Groups, MIN_GROUPS, Sample};
use crate::profile::rounding::Rounding;
use crate::profile::tally::Tally;
use crate::{ColumnType, Table};

/// Keys are sought in all columns, and their details in this many.
const MAX_COLUMNS: usize = 100;
/// So many columns together may be needed to tell entities apart.
const MAX_ANCHORS: usize = 3;
/// A column that is fixed this far may be fixed wholly once the groups are pure.
const MOSTLY_FIXED: f64 = 0.6;
/// Details single an entity out if two others share them no more often than this.
const MAX_COINCIDENCE: f64 = 0.05;

/// Columns that may tell entities apart.
#[derive(Clone)]
struct Candidate {
    columns: Vec<usize>,
    /// The columns that have one value for each entity, these included.
    attributes: Vec<usize>,
    /// The entities in the sample.
    count: usize,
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

    fn is_ordered(&self, column: usize) -> bool {
        self.kind(column).is_numeric() || self.kind(column) == ColumnType::Date
    }

    /// Whether `column` has so many numbers or dates that one of them may single a person out.
    fn is_fine(&self, column: usize) -> bool {
        self.is_ordered(column) && self.sample.distinct(column) > FEW
    }

    fn candidate(&self, columns: Vec<usize>) -> Candidate {
        let count = self.sample.groups(&columns).count;
        Candidate { attributes: self.attributes(&columns), columns, count }
    }

    /// The role of its key, if it has one.
    fn role(&self, candidate: &Candidate) -> Option<Role> {
        match candidate.columns[..] {
            [key] if self.kind(key) == ColumnType::Identifier => Some(self.names[key].role),
            _ => None,
        }
    }

    fn fine_attributes(&self, candidate: &Candidate) -> usize {
        candidate.attributes.iter().filter(|&&column| self.is_fine(column)).count()
    }

    /// The one with the most to protect. Among equals, a person's key, and then the first.
    fn best<'c>(
        &self,
        all: impl DoubleEndedIterator<Item = &'c Candidate>,
    ) -> Option<&'c Candidate> {
        all.rev().max_by_key(|one| {
            let is_subject = self.role(one) == Some(Role::Subject);
            (
                self.fine_attributes(one),
                is_subject,
                one.attributes.len(),
                self.role(one).is_some(),
                one.count,
            )
        })
    }

    /// The entity's columns, or none. The `public` ones, and what they fix, describe no entity.
    pub fn entity(&self, public: &[usize]) -> Vec<usize> {
        let mut all = self.keys();
        let has_subject = all.iter().any(|key| self.role(key) == Some(Role::Subject));
        let is_about_person =
            |columns: &[usize]| columns.iter().any(|&column| self.names[column].is_fact());
        let usable = self.private_columns(public);
        let grown =
            parallel::map(parallel::threads(), &usable, |&anchor| self.grown(anchor, &usable));
        let mut grown: Vec<Vec<usize>> = grown.into_iter().flatten().collect();
        grown.sort();
        grown.dedup();
        grown.retain(|columns| !has_subject || is_about_person(columns));
        all.extend(grown.into_iter().map(|columns| self.candidate(columns)));

        let Some(mut best) = self.best(all.iter()) else {
            return details_of_frequent_person(
                self.table,
                usable.into_iter().filter(|&column| self.is_fine(column)),
            );
        };
        // An order fixes all that its buyer does, and more, but it is the buyer who is protected.
        while !matches!(self.role(best), Some(Role::Subject)) {
            let contains_it = |other: &&Candidate| {
                let is_person = self.role(other) == Some(Role::Subject)
                    || other.count >= FEW && self.fine_attributes(other) > 0;
                is_person
                    && 10 * other.count < 9 * best.count
                    && other.columns.iter().all(|column| best.attributes.contains(column))
            };
            let Some(coarser) = self.best(all.iter().filter(contains_it)) else { break };
            best = coarser;
            if is_about_person(&best.attributes) {
                break;
            }
        }
        best.columns.clone()
    }

    /// The identifiers that name the row's person, or that repeat.
    fn keys(&self) -> Vec<Candidate> {
        let columns = self.sample.columns.iter().copied();
        let keys = columns.filter(|&column| {
            self.kind(column) == ColumnType::Identifier && self.sample.distinct(column) > 0
        });
        let suits = |key: &Candidate| match self.role(key) {
            Some(Role::Subject) => true,
            Some(Role::Thing) => false,
            _ => {
                self.sample.groups(&key.columns).repeated > 0
                    && (key.count >= FEW || key.attributes.len() > 2)
            }
        };
        keys.map(|key| self.candidate(vec![key])).filter(suits).collect()
    }

    /// The columns that are neither `public` nor facts about a thing, as a product's price is.
    fn private_columns(&self, public: &[usize]) -> Vec<usize> {
        let mut usable = self.sample.columns.clone();
        for &column in &self.sample.columns {
            if public.contains(&column) || self.names[column].role == Role::Thing {
                let fixed = self.sample.fixed(&self.sample.groups(&[column]), &[column]);
                usable.retain(|other| !fixed.contains(other) || self.names[*other].is_fact());
            }
        }
        usable.retain(|column| !public.contains(column) && self.sample.distinct(*column) > 1);
        usable
    }

    /// Starts at the groups of `anchor`, and splits them until they fix enough of the `usable` columns.
    fn grown(&self, anchor: usize, usable: &[usize]) -> Option<Vec<usize>> {
        if self.names[anchor].role == Role::Thing {
            return None;
        }
        let mut anchors = vec![anchor];
        loop {
            let groups = self.sample.groups(&anchors);
            if groups.repeated < if self.names[anchor].is_fact() { 3 } else { MIN_GROUPS }
                || anchors.len() == 1 && self.is_calendar(anchor)
            {
                return None;
            }
            let others = usable.iter().copied().filter(|column| !anchors.contains(column));
            let fixedness: Vec<(usize, f64)> =
                others.map(|column| (column, self.sample.fixedness(&groups, column))).collect();
            let mostly_fixed =
                fixedness.iter().filter(|one| one.1 >= MOSTLY_FIXED).map(|one| one.0);
            let columns: Vec<usize> = anchors.iter().copied().chain(mostly_fixed).collect();
            if let Some(confirmed) = self.confirmed(&anchors, &columns, &groups) {
                return Some(confirmed);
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

    /// The columns of the entity that `anchors` tell apart, if enough of `columns` follow from the rest of them.
    fn confirmed(
        &self,
        anchors: &[usize],
        columns: &[usize],
        groups: &Groups,
    ) -> Option<Vec<usize>> {
        let first = anchors[0];
        let is_repeating = anchors.len() == 1 && 2 * groups.repeated > groups.count;
        let is_fact = is_repeating && self.names[first].is_fact() && self.is_sparse(first);
        let details: Vec<usize> = columns[1..]
            .iter()
            .copied()
            .filter(|&column| self.sample.follows(column, columns))
            .collect();
        let is_ordered = |column| self.is_ordered(column);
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
        // Two unrelated fine columns that always come together need no third.
        let is_pair = is_repeating
            && self.is_fine(first)
            && evidence.iter().any(|&column| self.is_fine(column) && !self.is_calendar(column));
        let is_entity = is_fact || is_pair || telling >= 2 && (is_key || chance <= MAX_COINCIDENCE);
        let mut columns = [anchors, &details].concat();
        columns.sort_unstable();
        columns.dedup();
        is_entity.then_some(columns)
    }

    /// The distinct values of `column`, rising.
    fn values(&self, column: usize) -> Vec<f64> {
        Tally::of(self.table.occurring(column)).values().collect()
    }

    /// Whether the values of `column` are far fewer than their steps allow, so that strangers would
    /// rarely share one.
    fn is_sparse(&self, column: usize) -> bool {
        let values = self.values(column);
        let steps =
            (values[values.len() - 1] - values[0]) / Rounding::of(values.iter().copied()).step();
        self.is_ordered(column) && steps > 20.0 * values.len() as f64
    }

    /// Whether `column` holds dates or years at even steps, as a log does and birthdays do not.
    fn is_calendar(&self, column: usize) -> bool {
        let is_year = |year: f64| (1900.0..2100.0).contains(&year);
        let is_time = match self.kind(column) {
            ColumnType::Integer => {
                self.table.occurring(column).all(|year| year.is_nan() || is_year(year))
            }
            kind => kind == ColumnType::Date,
        };
        is_time && {
            let mut steps: Vec<f64> =
                self.values(column).array_windows().map(|[a, b]| b - a).collect();
            steps.sort_unstable_by(f64::total_cmp);
            steps.is_empty() || steps[steps.len() * 3 / 4] < 1.25 * steps[steps.len() / 4]
        }
    }
}
