//! Codes for a real table. Numbers go through their quantiles to a normal, categories become
//! one-hot, and so does the pattern of a row's missing values. A code has all numbers first.
//!
//! A *field* is a column, or a latent value that helps to compute one. A derived column has a code
//! too, so that it can be given. If its formula always has a value, that code is only a *hint*: the
//! network is told it when it is known, and never draws it.

mod bounds;
mod column;
mod describe;
mod disguise;
mod draft;
mod encode;
mod fit;
mod index;
mod law;
mod levels;
mod marginal;
mod mend;
pub mod migrate;
mod missing;
mod profile;
mod quantiles;
mod questions;
mod similar;
mod ties;
mod timeline;

use fm_core::{Mixed, Result, Rng};
use serde::{Deserialize, Serialize};

pub use bounds::Bounds;
pub use describe::RareEnd;
pub use disguise::Disguise;
pub use marginal::Marginal;
pub use mend::Outcome;
pub use profile::Profile;
pub use quantiles::probit;
pub use questions::{Answers, Question};

use crate::encoding::{Encoding, RowToEncode};
use crate::rules::derive::{Derivation, Latent};
use crate::{Filter, Rule, Schema};
use column::ColumnEncoding;
use draft::Draft;
use index::{Index, LazyIndex};
use missing::MissingGroup;
use timeline::Timeline;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tabular {
    /// The value of a one-hot slot that is set.
    #[serde(rename = "corner")]
    one_hot_scale: f32,
    /// The columns, and then the latents.
    fields: Vec<ColumnEncoding>,
    latents: Vec<Latent>,
    /// The fields in the order of their codes.
    order: Vec<usize>,
    /// So many of them, at the end, are hints.
    hints: usize,
    gaps: Vec<MissingGroup>,
    timeline: Timeline,
    rules: Vec<Rule>,
    derived: Vec<Derivation>,
    #[serde(skip)]
    index: LazyIndex,
}

/// What a row is encoded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Training: ties are spread at random, and a missing number is noise.
    Training,
    /// The same, but a missing number is NaN, for the caller to draw.
    Imputing,
    /// Scoring and comparing: no randomness, and a missing value is 0.
    Measuring,
    /// Drawing the missing cells, which are NaN. Only a rule can keep one missing.
    Filling,
    /// The same, but the drawn cells may be missing values, as often as in the data.
    Given,
}

impl Tabular {
    fn index(&self) -> &Index {
        self.index.get(self)
    }

    fn columns(&self) -> usize {
        self.fields.len() - self.latents.len()
    }

    fn numbers(&self) -> usize {
        self.fields.iter().map(ColumnEncoding::numbers).sum()
    }

    fn hinted(&self) -> &[usize] {
        &self.order[self.order.len() - self.hints..]
    }

    /// The rows in each slot of each one-hot group.
    fn groups(&self) -> impl Iterator<Item = &[u32]> {
        let levels = self.order.iter().filter_map(|&field| self.fields[field].levels());
        levels
            .map(|levels| &levels.counts[..])
            .chain(self.gaps.iter().map(|group| &group.counts[..]))
    }

    pub fn layout(&self) -> Mixed {
        let weights = self.groups().map(|counts| counts.iter().copied().map(f64::from).collect());
        Mixed {
            numbers: self.numbers(),
            groups: weights.collect(),
            one_hot_scale: self.one_hot_scale.into(),
        }
    }

    /// The numbers in the codes of the hints.
    pub fn hints(&self) -> usize {
        self.hinted().iter().map(|&field| self.fields[field].numbers()).sum()
    }

    pub fn may_be_missing(&self, column: usize) -> bool {
        self.fields[column] == ColumnEncoding::Constant(None)
            || self.gaps.iter().any(|group| group.columns.contains(&column))
    }

    /// The column that `field` is, or helps to compute.
    fn owner(&self, field: usize) -> usize {
        let Some(latent) = field.checked_sub(self.columns()) else { return field };
        let reader =
            self.derived.iter().find(|derivation| derivation.formula.columns().contains(&field));
        reader.map_or_else(|| self.latents[latent].columns()[0], |derivation| derivation.column)
    }

    pub fn sources(&self, mut columns: Vec<usize>) -> Vec<usize> {
        for derivation in self.derived.iter().rev() {
            if columns.contains(&derivation.column) {
                columns.extend(derivation.formula.columns());
            }
        }
        columns.retain(|&field| field < self.columns());
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Why no row can obey the rules and pass `filter`, if a search among rows like `known` finds none.
    pub fn obstacle(
        &self,
        schema: &Schema,
        filter: Option<&Filter>,
        known: &[f64],
    ) -> Option<String> {
        mend::obstacle(self, schema, filter, known)
    }
}

impl Encoding for Tabular {
    fn dim(&self, _: &Schema) -> usize {
        self.numbers() + self.groups().map(<[u32]>::len).sum::<usize>()
    }

    fn owners(&self, _: &Schema) -> Vec<usize> {
        let part = |size: fn(&ColumnEncoding) -> usize| {
            self.order
                .iter()
                .flat_map(move |&field| vec![self.owner(field); size(&self.fields[field])])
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

    fn step(&self, column: usize) -> f64 {
        self.index().grids[column].step()
    }

    fn limits(&self, column: usize) -> Option<[f64; 2]> {
        self.extent(column).map(|[_, limits]| limits)
    }

    fn levels(&self, column: usize) -> Option<Vec<f64>> {
        Some(self.fields[column].levels()?.values().collect())
    }

    fn rules(&self) -> &[Rule] {
        &self.rules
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

    fn encode_all(&self, _: &Schema, purpose: Purpose, rows: &mut [RowToEncode<'_>]) {
        self.encode_rows(purpose, rows);
    }

    fn decode(&self, schema: &Schema, code: &[f32], row: &mut [f64]) {
        self.complete(schema, code, Purpose::Given, row);
    }

    fn complete(&self, _: &Schema, code: &[f32], purpose: Purpose, row: &mut [f64]) -> Outcome {
        let known = row.to_vec();
        let mut draft = Draft::new(self, code, &known);
        let outcome = draft.mend(purpose);
        row.copy_from_slice(&draft.row[..known.len()]);
        outcome
    }

    fn check_given(&self, schema: &Schema, column: usize, value: f64) -> Result<()> {
        self.refuse_unknown(schema, column, value)
    }

    fn check_density(&self, schema: &Schema) -> Result<()> {
        self.refuse_without_density(schema)
    }

    fn log_jacobian(&self, _: &Schema, code: &[f32]) -> f64 {
        let of_field = |(field, &[at, _]): (usize, &[usize; 2])| match &self.fields[field] {
            // A hint flows from one standard normal to another, which is no part of the row's density.
            ColumnEncoding::Number(_) if self.hinted().contains(&field) => {
                0.5 * (f64::from(code[at]).powi(2) + std::f64::consts::TAU.ln())
            }
            ColumnEncoding::Number(map) => map.log_slope(code[at]),
            _ => 0.0,
        };
        let own: f64 = self.index().places.iter().enumerate().map(of_field).sum();
        if self.latents.is_empty() {
            return own;
        }
        own - Draft::new(self, code, &vec![f64::NAN; self.columns()]).log_stretch()
    }

    fn describe(&self, schema: &Schema, column: usize) -> String {
        self.summary(schema, column)
    }

    /// Another category is then as far as one deviation of a number. Latents would count a column twice.
    fn embed(&self, code: &[f32], point: &mut Vec<f32>) {
        let index = self.index();
        let slot_scale = std::f32::consts::FRAC_1_SQRT_2 / self.one_hot_scale;
        let scaled =
            |&at: &usize| if at < index.numbers { code[at] } else { code[at] * slot_scale };
        point.extend(index.measured.iter().map(scaled));
    }
}
