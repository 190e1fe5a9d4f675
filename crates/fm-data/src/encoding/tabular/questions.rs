//! A row as questions to the network: how likely is each part of its code, given the rest?

use std::ops::Range;

use fm_core::Key;

use super::encode::MAX_KNOWN_CODE;
use super::{Purpose, Tabular};
use crate::encoding::RowToEncode;

/// A number or a one-hot group of the code.
#[derive(Clone, Debug)]
pub struct Question {
    /// The column that it is about.
    pub column: usize,
    /// Its places in the code: one for a number, and several for a group.
    pub places: Range<usize>,
    /// Other places that would give its answer away.
    pub hidden: Vec<usize>,
    /// For a group, the share of the data in each slot.
    pub shares: Vec<f64>,
    field: Option<usize>,
}

/// One row's answers to all questions.
#[derive(Clone, Debug)]
pub struct Answers {
    /// Its code, with NaN for a missing number.
    pub code: Vec<f32>,
    /// The least and the greatest code that stand for the same cells.
    pub bounds: [Vec<f32>; 2],
    /// Whether each question applies. It does not to a cell that is missing, or is computed.
    pub applies: Vec<bool>,
}

fn shares(counts: &[u32]) -> Vec<f64> {
    let total = f64::from(counts.iter().sum::<u32>());
    counts.iter().map(|&count| f64::from(count) / total).collect()
}

impl Tabular {
    fn places_of(&self, field: usize) -> [Range<usize>; 2] {
        let [at, first_slot] = self.index().places[field];
        [at..at + self.fields[field].numbers(), first_slot..first_slot + self.fields[field].slots()]
    }

    pub fn questions(&self) -> Vec<Question> {
        let index = self.index();
        let all_of = |field: usize| self.places_of(field).into_iter().flatten();
        let mut questions = Vec::new();
        for &field in &self.order[..self.order.len() - self.hints] {
            let column = self.owner(field);
            let [numbers, slots] = self.places_of(field);
            let question = |places, hidden, shares| Question {
                column,
                places,
                hidden,
                shares,
                field: Some(field),
            };
            questions
                .extend(numbers.clone().map(|at| question(at..at + 1, Vec::new(), Vec::new())));
            let computed = index
                .reach(self, field)
                .derivations
                .iter()
                .map(|&derivation| self.derived[derivation].column);
            let hidden = numbers.chain(computed.filter(|&other| other != field).flat_map(all_of));
            questions.extend(
                self.fields[field]
                    .levels()
                    .map(|levels| question(slots, hidden.collect(), shares(&levels.counts))),
            );
        }
        for (group, slots) in self.gaps.iter().zip(&index.gap_slots) {
            let hidden = group.columns.iter().flat_map(|&column| all_of(column)).collect();
            questions.push(Question {
                column: group.columns[0],
                places: slots.clone(),
                hidden,
                shares: shares(&group.counts),
                field: None,
            });
        }
        questions
    }

    /// `dim` is the length of a code.
    pub fn answers(&self, questions: &[Question], row: &[f64], dim: usize) -> Answers {
        let mut rng = Key::new(0).rng();
        let mut code = vec![0.0; dim];
        self.encode_rows(
            Purpose::Measuring,
            &mut [RowToEncode { values: row, rng: &mut rng, code: &mut code }],
        );
        let mut values = Vec::new();
        self.extend(row, Purpose::Measuring, &mut values);
        let bounds = [0.0, 1.0].map(|luck| {
            let mut bound = code.clone();
            for (field, &value) in values.iter().enumerate() {
                self.encode_field(field, value, Purpose::Measuring, &mut rng, |_| luck, &mut bound);
            }
            bound
        });
        code.iter_mut().for_each(|value| *value = value.clamp(-MAX_KNOWN_CODE, MAX_KNOWN_CODE));
        for field in (0..values.len()).filter(|&field| values[field].is_nan()) {
            code[self.places_of(field)[0].clone()].fill(f32::NAN);
        }
        let is_drawn = |field: usize| {
            let mut formulas =
                self.index().formulas[field].iter().map(|&formula| &self.derived[formula].formula);
            !values[field].is_nan() && formulas.all(|formula| formula.value(&values[..]).is_nan())
        };
        let applies =
            questions.iter().map(|question| question.field.is_none_or(is_drawn)).collect();
        Answers { code, bounds, applies }
    }
}
