//! From the cells of a row to its code.

use fm_core::Rng;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::column::ColumnEncoding;
use super::quantiles::Quantiles;
use super::{Purpose, Tabular};
use crate::encoding::RowToEncode;
use crate::rules::expr::Open;

/// A known value this far out tells the network no more than one at this code does.
pub const MAX_KNOWN_CODE: f32 = 5.0;

impl Tabular {
    /// A field at a time, so that its quantiles stay in the cache.
    pub(super) fn encode_rows(&self, purpose: Purpose, rows: &mut [RowToEncode<'_>]) {
        let count = self.fields.len();
        let mut values = Vec::with_capacity(rows.len() * count);
        rows.iter().for_each(|row| self.extend(row.values, purpose, &mut values));
        for field in 0..count {
            for (RowToEncode { rng, code, .. }, values) in
                rows.iter_mut().zip(values.chunks_exact(count))
            {
                let luck =
                    |rng: &mut Rng| if purpose == Purpose::Measuring { 0.5 } else { rng.random() };
                self.encode_field(field, values[field], purpose, rng, luck, code);
            }
        }
        rows.iter_mut().for_each(|row| self.encode_gaps(purpose, row));
    }

    /// Appends the value of each field. Given cells also fix those that are computed from them.
    pub(super) fn extend(&self, row: &[f64], purpose: Purpose, values: &mut Vec<f64>) {
        let first = values.len();
        values.extend_from_slice(row);
        values.resize(first + self.fields.len(), f64::NAN);
        let values = &mut values[first..];
        if matches!(purpose, Purpose::Filling | Purpose::Given) {
            for derivation in
                self.derived.iter().filter(|derivation| row[derivation.column].is_nan())
            {
                values[derivation.column] =
                    self.index().grids[derivation.column].round(derivation.formula.value(&*values));
            }
        }
        for (field, latent) in (row.len()..).zip(&self.latents) {
            values[field] = latent.value(&*values);
        }
    }

    /// Many codes stand for one value. `luck` chooses among them, from 0 to 1.
    #[inline]
    pub(super) fn encode_field(
        &self,
        field: usize,
        value: f64,
        purpose: Purpose,
        rng: &mut Rng,
        luck: impl Fn(&mut Rng) -> f64,
        code: &mut [f32],
    ) {
        let [at, first_slot] = self.index().places[field];
        let unknown = |rng: &mut Rng| match purpose {
            Purpose::Training => rng.sample(StandardNormal),
            Purpose::Measuring => 0.0,
            _ => f32::NAN,
        };
        let mut number = |map: &Quantiles, value: f64| match purpose {
            _ if value.is_nan() => unknown(rng),
            Purpose::Measuring => map.encode(value, luck(rng)),
            _ => map.encode(value, luck(rng)).clamp(-MAX_KNOWN_CODE, MAX_KNOWN_CODE),
        };
        match &self.fields[field] {
            ColumnEncoding::Given | ColumnEncoding::Constant(_) | ColumnEncoding::Derived => {}
            ColumnEncoding::Number(map) => code[at] = number(map, value),
            ColumnEncoding::Moment(maps) => {
                let parts = self.timeline.day_and_time(field, value);
                code[at..at + 2]
                    .copy_from_slice(&[0, 1].map(|part| number(&maps[part], parts[part])));
            }
            ColumnEncoding::Levels(levels) => {
                let level = levels.index(value);
                self.set(
                    purpose,
                    &mut code[first_slot..][..levels.counts.len()],
                    level.map(|level| levels.slot(level)),
                );
                if levels.shares_slots() {
                    code[at] = match level {
                        Some(level) => levels.within(level, luck(rng)),
                        None => unknown(rng),
                    };
                }
            }
        }
    }

    /// Writes which pattern of missing values the row has in each group.
    fn encode_gaps(
        &self,
        purpose: Purpose,
        RowToEncode { values: row, rng, code }: &mut RowToEncode<'_>,
    ) {
        for (place, (group, slots)) in self.gaps.iter().zip(&self.index().gap_slots).enumerate() {
            let pattern = match purpose {
                Purpose::Filling => self.pattern_to_fill(place, row),
                Purpose::Given => group.draw_given(row, rng),
                _ => group.pattern_of(row),
            };
            self.set(purpose, &mut code[slots.clone()], pattern);
        }
    }

    /// The fullest pattern that the rules allow; `None` if that depends on cells still to be drawn.
    fn pattern_to_fill(&self, place: usize, row: &[f64]) -> Option<usize> {
        let group = &self.gaps[place];
        let obeys = |pattern: &Vec<usize>| {
            let cells = Open(row, |column| {
                group.columns.contains(&column).then(|| pattern.contains(&column))
            });
            let mut answers = self.index().gap_rules[place]
                .iter()
                .map(|&rule| self.rules[rule].test.test(&cells));
            let is_open = answers.clone().any(|answer| answer.is_none());
            let fits = pattern.iter().all(|&column| row[column].is_nan());
            (fits && answers.all(|answer| answer != Some(false))).then_some(!is_open)
        };
        let allowed = group
            .patterns
            .iter()
            .enumerate()
            .filter_map(|(index, pattern)| Some((pattern.len(), index, obeys(pattern)?)));
        allowed.min().map_or(Some(0), |(_, index, is_certain)| is_certain.then_some(index))
    }

    /// Makes `slots` one-hot. Without a `slot` they are all 0, or NaN if they are to be drawn.
    #[inline]
    fn set(&self, purpose: Purpose, slots: &mut [f32], slot: Option<usize>) {
        let is_drawn = slot.is_none() && matches!(purpose, Purpose::Filling | Purpose::Given);
        slots.fill(if is_drawn { f32::NAN } else { 0.0 });
        if let Some(slot) = slot {
            slots[slot] = self.one_hot_scale;
        }
    }
}
