//! From the cells of a row to its code.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::column::ColumnEncoding;
use super::quantiles::Quantiles;
use super::{Purpose, Tabular, delay_between};
use crate::encoding::RowToEncode;

/// A known value this far out tells the network no more than one at this code does.
const MAX_KNOWN_CODE: f32 = 5.0;

impl Tabular {
    /// The field of `column` has its first number `at` one place, and its first slot at another.
    #[inline]
    pub(super) fn encode_cell(
        &self,
        column: usize,
        [at, first_slot]: [usize; 2],
        purpose: Purpose,
        RowToEncode { values: row, rng, code }: &mut RowToEncode<'_>,
    ) {
        let mut number = |map: &Quantiles, value: f64| match purpose {
            Purpose::Training if value.is_nan() => rng.sample(StandardNormal),
            Purpose::Measuring if value.is_nan() => 0.0,
            Purpose::Measuring => map.encode(value, None),
            _ if value.is_nan() => f32::NAN,
            _ => map.encode(value, Some(rng)).clamp(-MAX_KNOWN_CODE, MAX_KNOWN_CODE),
        };
        match &self.fields[column] {
            ColumnEncoding::Given | ColumnEncoding::Constant(_) => {}
            ColumnEncoding::Number(map) => code[at] = number(map, self.implied(row, column)),
            ColumnEncoding::Moment(maps) => {
                let parts = self.timeline.day_and_time(column, self.implied(row, column));
                code[at..at + 2]
                    .copy_from_slice(&[0, 1].map(|part| number(&maps[part], parts[part])));
            }
            ColumnEncoding::After { anchor, delay, .. } => {
                code[at] = number(delay, delay_between(row[*anchor], row[column]))
            }
            ColumnEncoding::Levels(levels) => {
                let found = levels
                    .encode(row[column], (purpose != Purpose::Measuring).then_some(&mut **rng));
                self.set(
                    purpose,
                    &mut code[first_slot..][..levels.counts.len()],
                    found.map(|(slot, _)| slot),
                );
                if levels.shares_slots() {
                    code[at] = match (found, purpose) {
                        (Some((_, within)), _) => within,
                        (None, Purpose::Training) => rng.sample(StandardNormal),
                        (None, Purpose::Measuring) => 0.0,
                        (None, _) => f32::NAN,
                    };
                }
            }
        }
    }

    /// Writes which pattern of missing values the row has in each group.
    pub(super) fn encode_gaps(
        &self,
        purpose: Purpose,
        RowToEncode { values: row, rng, code }: &mut RowToEncode<'_>,
    ) {
        let mut end = code.len();
        for group in self.gaps.iter().rev() {
            let pattern = match purpose {
                Purpose::Filling => Some(0),
                Purpose::Given => group.draw_given(row, rng),
                _ => group.pattern_of(row),
            };
            self.set(purpose, &mut code[end - group.counts.len()..end], pattern);
            end -= group.counts.len();
        }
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
