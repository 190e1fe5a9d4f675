//! Codes for a real table. Numbers go through their quantiles to a normal, categories become
//! one-hot, and so does the pattern of a row's missing values. A code has all numbers first.

mod bounds;
mod column;
mod disguise;
mod encode;
mod fit;
mod levels;
mod links;
mod missing;
mod profile;
mod quantiles;
mod similar;
mod timeline;

use fm_core::{Error, Mixed, Result, Rng, ensure};
use serde::{Deserialize, Serialize};

pub use bounds::Bounds;
pub use disguise::Disguise;
pub use profile::Profile;

use crate::encoding::{Encoding, RowToEncode};
use crate::table::schema::unknown_value;
use crate::{ColumnType, Schema};
use column::{ColumnEncoding, DAY};
use links::Link;
use missing::MissingGroup;
use timeline::Timeline;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tabular {
    /// The value of a one-hot slot that is set.
    #[serde(rename = "corner")]
    one_hot_scale: f32,
    fields: Vec<ColumnEncoding>,
    gaps: Vec<MissingGroup>,
    timeline: Timeline,
    links: Vec<Link>,
}

/// What a row is encoded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Training: ties are spread at random, and a missing number is noise.
    Training,
    /// Scoring and comparing: no randomness, and a missing value is 0.
    Measuring,
    /// Drawing the missing cells, which are NaN.
    Filling,
    /// The same, but the drawn cells may be missing values, as often as in the data.
    Given,
}

impl Tabular {
    /// Each field, with the places of its first number and its first slot.
    #[inline]
    fn placed(&self) -> impl Iterator<Item = (&ColumnEncoding, [usize; 2])> {
        self.fields.iter().scan([0, self.numbers()], |next, field| {
            let here = *next;
            *next = [here[0] + field.numbers(), here[1] + field.slots()];
            Some((field, here))
        })
    }

    fn numbers(&self) -> usize {
        self.fields.iter().map(ColumnEncoding::numbers).sum()
    }

    /// The rows in each slot of each one-hot group.
    fn groups(&self) -> impl Iterator<Item = &[u32]> {
        let levels =
            self.fields.iter().filter_map(ColumnEncoding::levels).map(|levels| &levels.counts[..]);
        levels.chain(self.gaps.iter().map(|group| &group.counts[..]))
    }

    pub fn layout(&self) -> Mixed {
        let weights = self.groups().map(|counts| counts.iter().copied().map(f64::from).collect());
        Mixed {
            numbers: self.numbers(),
            groups: weights.collect(),
            one_hot_scale: self.one_hot_scale.into(),
        }
    }

    /// The value in `column`. A missing date that another counts from stands where it usually does,
    /// so that the other is not lost.
    #[inline]
    fn implied(&self, row: &[f64], column: usize) -> f64 {
        if !row[column].is_nan() {
            return row[column];
        }
        let through = |&(later, ..): &(usize, _, _)| match self.fields[later] {
            ColumnEncoding::After { anchor, typical, .. } if anchor == column => {
                Some(self.implied(row, later) - typical).filter(|value| !value.is_nan())
            }
            _ => None,
        };
        self.timeline.dates.iter().find_map(through).unwrap_or(f64::NAN)
    }

    /// Sets the dates that count from another, and the others from those that are `known`. Each of
    /// `delays` is a column, its anchor and the seconds between them.
    fn follow_delays(&self, delays: &[(usize, usize, f64)], known: &[f64], row: &mut [f64]) {
        if delays.is_empty() {
            return;
        }
        let in_order = || {
            self.timeline
                .dates
                .iter()
                .filter_map(|date| delays.iter().find(|delay| delay.0 == date.0))
        };
        let mut is_set: Vec<bool> = known.iter().map(|value| !value.is_nan()).collect();
        for &(column, anchor, delay) in in_order().rev() {
            if is_set[column] && !is_set[anchor] {
                row[anchor] = row[column] - delay;
                is_set[anchor] = true;
            }
        }
        in_order()
            .filter(|delay| !is_set[delay.0])
            .for_each(|&(column, anchor, delay)| row[column] = row[anchor] + delay);
    }
}

impl Encoding for Tabular {
    fn dim(&self, _: &Schema) -> usize {
        self.numbers() + self.groups().map(<[u32]>::len).sum::<usize>()
    }

    fn owners(&self, _: &Schema) -> Vec<usize> {
        let part = |size: fn(&ColumnEncoding) -> usize| {
            self.fields
                .iter()
                .enumerate()
                .flat_map(move |(column, field)| vec![column; size(field)])
        };
        part(ColumnEncoding::numbers)
            .chain(part(ColumnEncoding::slots))
            .chain(self.gaps.iter().flat_map(|group| vec![group.columns[0]; group.counts.len()]))
            .collect()
    }

    fn constant(&self, column: usize) -> Option<f64> {
        if let ColumnEncoding::Constant(value) = self.fields[column] {
            Some(value.unwrap_or(f64::NAN))
        } else {
            None
        }
    }

    fn encode(
        &self,
        schema: &Schema,
        row: &[f64],
        purpose: Purpose,
        rng: &mut Rng,
        code: &mut [f32],
    ) {
        self.encode_all(schema, purpose, &mut [RowToEncode { values: row, rng, code }]);
    }

    /// A column at a time, so that its quantiles stay in the cache.
    fn encode_all(&self, _: &Schema, purpose: Purpose, rows: &mut [RowToEncode<'_>]) {
        for (column, (_, place)) in self.placed().enumerate() {
            rows.iter_mut().for_each(|row| self.encode_cell(column, place, purpose, row));
        }
        rows.iter_mut().for_each(|row| self.encode_gaps(purpose, row));
    }

    fn decode(&self, _: &Schema, code: &[f32], row: &mut [f64]) {
        let likeliest = |slots: &[f32]| {
            (0..slots.len())
                .fold(0, |best, slot| if slots[slot] > slots[best] { slot } else { best })
        };
        let known = row.to_vec();
        let is_fixed = |column: usize| !known[column].is_nan();
        let mut delays = Vec::new();
        for (column, (field, [at, first_slot])) in self.placed().enumerate() {
            let value = match field {
                ColumnEncoding::Given => continue,
                ColumnEncoding::Constant(value) => value.unwrap_or(f64::NAN),
                ColumnEncoding::Number(map) => map.decode(code[at]),
                ColumnEncoding::Moment([day, time]) => {
                    DAY * day.decode(code[at]) + time.decode(code[at + 1])
                }
                ColumnEncoding::Levels(levels) => levels.decode(
                    likeliest(&code[first_slot..][..levels.counts.len()]),
                    code.get(at).copied().unwrap_or(0.0),
                ),
                ColumnEncoding::After { anchor, delay, .. } => {
                    delays.push((column, *anchor, delay.decode(code[at])));
                    continue;
                }
            };
            row[column] = if is_fixed(column) { row[column] } else { value };
        }
        self.follow_delays(&delays, &known, row);
        // What is known leads, and no link may then undo what it decided.
        let mut is_led = vec![false; row.len()];
        for leads in [true, false] {
            for link in
                self.links.iter().filter(|link| is_fixed(link.from) == leads && !is_fixed(link.to))
            {
                if let Some(value) = link.value(&self.fields, row).filter(|_| !is_led[link.to]) {
                    row[link.to] = value;
                    is_led[link.to] = leads;
                }
            }
        }
        let mut end = code.len();
        for group in self.gaps.iter().rev() {
            let pattern = &group.patterns[likeliest(&code[end - group.counts.len()..end])];
            pattern.iter().for_each(|&column| row[column] = known[column]);
            end -= group.counts.len();
        }
        self.timeline.constrain(row, is_fixed);
    }

    fn check_given(&self, schema: &Schema, column: usize, value: f64) -> Result<()> {
        let name = schema.label(column);
        let cell = |value| schema.cell(column, value);
        let date_range =
            self.timeline.dates.iter().find(|date| date.0 == column).map(|date| date.1);
        let among = |all: Vec<f64>| match all.contains(&value) {
            true => Ok(()),
            false => Err(unknown_value(
                &name,
                &cell(value),
                &all.into_iter().map(cell).collect::<Vec<_>>(),
            )),
        };
        let [low, high] = match (&self.fields[column], date_range) {
            (ColumnEncoding::Constant(only), _) => return among(only.iter().copied().collect()),
            (ColumnEncoding::Levels(levels), _) => return among(levels.values().collect()),
            (ColumnEncoding::Number(map), _) => map.range,
            (_, range) => range.unwrap_or([value; 2]),
        };
        let limits = match &self.fields[column] {
            ColumnEncoding::Number(map) => map.limits,
            _ => self.timeline.limits.iter().find(|date| date.0 == column).map(|date| date.1),
        };
        let [least, most] = limits.unwrap_or([low, high]);
        ensure!(
            (least..=most).contains(&value),
            "'{name}' ran from {} to {} in training, so the model knows nothing of {}",
            cell(low),
            cell(high),
            cell(value)
        );
        Ok(())
    }

    fn check_density(&self, schema: &Schema) -> Result<()> {
        let lack = |(column, field): (usize, &ColumnEncoding)| {
            let why: String = match field {
                _ if self.gaps.iter().any(|group| group.columns.contains(&column)) => {
                    "has missing values".into()
                }
                ColumnEncoding::Given | ColumnEncoding::Constant(_) => return None,
                _ if schema.categories.contains_key(&column) => "is a category".into(),
                _ if schema.kind(column) == ColumnType::Date => "is a date".into(),
                ColumnEncoding::Number(map) if map.is_smooth => return None,
                ColumnEncoding::Levels(levels) => {
                    format!("takes only {} values", levels.values().len())
                }
                ColumnEncoding::Number(map) if let Some((value, share)) = map.largest_mass() => {
                    format!(
                        "is exactly {} in {:.1}% of its rows",
                        schema.cell(column, value),
                        100.0 * share
                    )
                }
                _ => "repeats some values far more often than rounding explains".into(),
            };
            Some(format!(
                "'{}' {why}, so it has no density; train without it, with `columns`, or name it in `conditions`",
                schema.label(column)
            ))
        };
        self.fields
            .iter()
            .enumerate()
            .find_map(lack)
            .map_or(Ok(()), |reason| Err(Error::Invalid(reason)))
    }

    fn log_jacobian(&self, _: &Schema, code: &[f32]) -> f64 {
        self.placed()
            .map(|(field, [at, _])| {
                if let ColumnEncoding::Number(map) = field { map.log_slope(code[at]) } else { 0.0 }
            })
            .sum()
    }

    fn describe(&self, schema: &Schema, column: usize) -> String {
        let cell = |value| schema.cell(column, value);
        let date = self.timeline.dates.iter().find(|date| date.0 == column);
        let between = |[low, high]: [f64; 2]| format!("{} to {}", cell(low), cell(high));
        let mut parts = vec![match (&self.fields[column], date) {
            _ if schema.kind(column).is_placeholder() => {
                "not modelled; samples get placeholders".into()
            }
            (ColumnEncoding::Constant(value), _) => {
                value.map_or("always empty".into(), |value| format!("always {}", cell(value)))
            }
            (ColumnEncoding::Levels(levels), _) => format!("{} values", levels.values().len()),
            (ColumnEncoding::Number(map), _) => between(map.range),
            (_, date) => date.map(|date| between(date.1)).unwrap_or_default(),
        }];
        parts.extend(
            self.timeline
                .orders
                .iter()
                .filter(|order| order.later == column)
                .take(3)
                .map(|order| format!("never before {}", schema.label(order.earlier))),
        );
        parts.extend(
            self.links
                .iter()
                .find(|link| link.to == column && link.is_whole)
                .map(|link| format!("follows from {}", schema.label(link.from))),
        );
        for group in self.gaps.iter().filter(|group| group.columns.contains(&column)) {
            let missing: u32 = group
                .patterns
                .iter()
                .zip(&group.counts)
                .filter(|(pattern, _)| pattern.contains(&column))
                .map(|(_, count)| count)
                .sum();
            parts.push(format!("{missing} missing"));
        }
        parts.join(", ")
    }

    /// Another category is then as far as one deviation of a number.
    fn embed(&self, code: &[f32], point: &mut Vec<f32>) {
        let (numbers, slots) = code.split_at(self.numbers());
        point.extend(numbers.iter().copied().chain(
            slots.iter().map(|slot| slot * std::f32::consts::FRAC_1_SQRT_2 / self.one_hot_scale),
        ));
    }
}

/// Rounded to microseconds, which is all that a date keeps.
fn delay_between(earlier: f64, later: f64) -> f64 {
    ((later - earlier) * 1e6).round() / 1e6
}
