//! From a code to a row: what was drawn for each field, and the cells that follow from it.

use fm_core::{Key, Rng};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::Tabular;
use super::column::ColumnEncoding;
use super::index::Index;
use crate::rules::calendar::DAY;
use crate::rules::derive::Repeated;
use crate::rules::expr::Cells;

/// A date moves by at most so many days, to one that its calendar has.
const MAX_DAYS: i32 = 400;

#[derive(Clone)]
pub struct Draft<'a> {
    pub tabular: &'a Tabular,
    pub index: &'a Index,
    code: &'a [f32],
    /// The given cells, and NaN for the others.
    known: &'a [f64],
    /// For each field, the value that it has unless it is given, missing or derived.
    pub drawn: Vec<f64>,
    /// For each group of missing values, its pattern.
    pub patterns: Vec<usize>,
    is_missing: Vec<bool>,
    /// Whether a field has been given a value in place of its formula's.
    pub is_pinned: Vec<bool>,
    /// The columns, and then the latents.
    pub row: Vec<f64>,
    /// It follows from the code, so the same code always gives the same row.
    pub rng: Rng,
}

fn likeliest(slots: &[f32]) -> usize {
    (0..slots.len()).fold(0, |best, slot| if slots[slot] > slots[best] { slot } else { best })
}

/// A row in which a missing cell has the value that was drawn for it.
struct Unhidden<'a>(&'a [f64], &'a [f64]);

impl Cells for Unhidden<'_> {
    fn value(&self, field: usize) -> f64 {
        if self.0[field].is_nan() { self.1[field] } else { self.0[field] }
    }
}

impl<'a> Draft<'a> {
    pub fn new(tabular: &'a Tabular, code: &'a [f32], known: &'a [f64]) -> Self {
        let index = tabular.index();
        let count = tabular.fields.len();
        let decode = |(field, &[at, first_slot]): (&ColumnEncoding, &[usize; 2])| {
            field.decode(&code[at..], likeliest(&code[first_slot..][..field.slots()]))
        };
        let key =
            code.iter().take(4).fold(Key::new(0), |key, value| key.index(value.to_bits().into()));
        let mut draft = Self {
            drawn: tabular.fields.iter().zip(&index.places).map(decode).collect(),
            patterns: index.gap_slots.iter().map(|slots| likeliest(&code[slots.clone()])).collect(),
            is_missing: vec![false; count],
            is_pinned: vec![false; count],
            row: Vec::with_capacity(count),
            rng: key.rng(),
            tabular,
            index,
            code,
            known,
        };
        for &(column, ..) in &tabular.timeline.dates {
            draft.drawn[column] = draft.on_calendar(column, draft.drawn[column]);
        }
        for (group, &pattern) in tabular.gaps.iter().zip(&draft.patterns) {
            group.patterns[pattern].iter().for_each(|&column| draft.is_missing[column] = true);
        }
        for field in 0..count {
            draft.row.push(draft.underived(field));
        }
        (0..tabular.derived.len()).for_each(|derivation| draft.derive(derivation));
        draft
    }

    pub fn is_known(&self, field: usize) -> bool {
        self.known.get(field).is_some_and(|value| !value.is_nan())
    }

    fn underived(&self, field: usize) -> f64 {
        match self.is_missing[field] {
            _ if self.is_known(field) => self.known[field],
            true => f64::NAN,
            false => self.drawn[field],
        }
    }

    fn derive(&mut self, derivation: usize) {
        let derivation = &self.tabular.derived[derivation];
        let column = derivation.column;
        if self.is_known(column) || self.is_pinned[column] {
            return;
        }
        // A column without a code has nothing else to fall back on.
        let has_code = self.tabular.fields[column] != ColumnEncoding::Derived;
        let value = match has_code {
            true => derivation.formula.value(&self.row[..]),
            false => derivation.formula.value(&Unhidden(&self.row, &self.drawn)),
        };
        let value = self.index.grids[column].round(value);
        if !has_code {
            self.drawn[column] = value;
        }
        if !value.is_nan() && !self.is_missing[column] {
            self.row[column] = value;
        }
    }

    /// Brings the row up to date with a change to `field`.
    fn refresh(&mut self, field: usize) {
        let derivations = &self.index.reach(self.tabular, field).derivations;
        let derived = derivations.iter().map(|&index| self.tabular.derived[index].column);
        derived.chain([field]).for_each(|field| self.row[field] = self.underived(field));
        derivations.iter().for_each(|&derivation| self.derive(derivation));
    }

    pub fn set(&mut self, field: usize, value: f64, is_pinned: bool) {
        self.drawn[field] = value;
        self.is_pinned[field] = is_pinned;
        self.refresh(field);
    }

    pub fn set_pattern(&mut self, group: usize, pattern: usize) {
        self.patterns[group] = pattern;
        let group = &self.tabular.gaps[group];
        for &column in &group.columns {
            self.is_missing[column] = group.patterns[pattern].contains(&column);
            self.refresh(column);
        }
    }

    /// Another value for a number or a date, whose code is about `reach` from the one that was drawn.
    pub fn redrawn(&mut self, field: usize, reach: f32) -> f64 {
        let encoding = &self.tabular.fields[field];
        let mut code = [0.0; 2];
        for (new, old) in code.iter_mut().zip(&self.code[self.index.places[field][0]..]) {
            *new = old * (1.0 - reach * reach).sqrt()
                + reach * self.rng.sample::<f32, _>(StandardNormal);
        }
        let value = encoding.decode(&code, 0);
        self.on_calendar(field, value)
    }

    /// The date nearest to `value` that is in its column's range and calendar, and has the weekday that
    /// was drawn. Anything but a date stays as it is.
    fn on_calendar(&mut self, column: usize, value: f64) -> f64 {
        let Tabular { timeline, latents, fields, .. } = self.tabular;
        let Some([[low, high], _]) = timeline.extent(column) else { return value };
        let value = timeline.constrained(column, value);
        let weekday = timeline.weekday(column);
        let rules = &self.index.own_rules[column];
        if value.is_nan()
            || weekday.is_none() && rules.is_empty()
            || timeline.is_marker(column, value)
        {
            return value;
        }
        let is_allowed = |date: &f64| {
            (low..=high).contains(date)
                && rules
                    .iter()
                    .all(|&rule| !self.index.checks[rule].test.is_broken(&Repeated(*date)))
        };
        let has_weekday = |date: &f64| {
            weekday.is_none_or(|field| {
                latents[field - self.tabular.columns()].value(&Repeated(*date)) == self.drawn[field]
            })
        };
        let direction = if self.rng.random() { DAY } else { -DAY };
        let around = |days: i32| {
            (1..=2 * days + 1)
                .map(move |step| value + f64::from(step / 2 * (step % 2 * 2 - 1)) * direction)
        };
        let mut likely = around(7).filter(has_weekday).filter(|&date| fields[column].has_day(date));
        let found = likely.find(is_allowed).filter(|_| weekday.is_some());
        found.or_else(|| around(MAX_DAYS).find(is_allowed)).unwrap_or(value)
    }

    /// The logarithm of the factor by which formulas stretch their latents.
    pub fn log_stretch(mut self) -> f64 {
        let mut sum = 0.0;
        for (derivation, reads) in self.tabular.derived.iter().zip(&self.index.reads) {
            if let Some(&latent) = reads.last().filter(|&&field| field >= self.tabular.columns()) {
                let before = derivation.formula.value(&self.row[..]);
                self.row[latent] += 1.0;
                sum += (derivation.formula.value(&self.row[..]) - before)
                    .abs()
                    .max(f64::MIN_POSITIVE)
                    .ln();
            }
        }
        sum
    }
}
