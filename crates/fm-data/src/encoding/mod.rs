//! The ways in which a row's modelled columns become the coordinates that a network sees, and back.

pub mod codec;
mod condition;
pub mod manifold;
mod moments;
mod scaled;
pub mod tabular;
mod tokens;
mod warp;

use fm_core::{Result, Rng};
use serde::{Deserialize, Serialize};

use crate::{Outcome, Purpose, Rule, Schema};
use manifold::ManifoldEncoding;
use scaled::Scaled;
use tabular::Tabular;
use tokens::Tokens;

/// A row, its own random numbers, and the place for its code.
pub struct RowToEncode<'a> {
    pub values: &'a [f64],
    pub rng: &'a mut Rng,
    pub code: &'a mut [f32],
}

/// Rows have all columns of `schema`, and codes only the modelled values.
pub trait Encoding: Sync {
    /// The values in a code.
    fn dim(&self, schema: &Schema) -> usize;

    /// The column that each of them belongs to.
    fn owners(&self, schema: &Schema) -> Vec<usize> {
        schema.modelled().collect()
    }

    /// The value of a modelled column that has only one; NaN if it has none.
    fn constant(&self, _column: usize) -> Option<f64> {
        None
    }

    /// The step that a column's values are rounded to, or 0.
    fn step(&self, _column: usize) -> f64 {
        0.0
    }

    /// Bounds a little outside the training values of a number or a date.
    fn limits(&self, _column: usize) -> Option<[f64; 2]> {
        None
    }

    /// The values of a column that is drawn as a class.
    fn levels(&self, _column: usize) -> Option<Vec<f64>> {
        None
    }

    /// What every decoded row obeys.
    fn rules(&self) -> &[Rule] {
        &[]
    }

    /// Writes the code of `row` over `code`.
    fn encode(
        &self,
        schema: &Schema,
        row: &[f64],
        purpose: Purpose,
        rng: &mut Rng,
        code: &mut [f32],
    );

    /// The same for several rows.
    fn encode_all(&self, schema: &Schema, purpose: Purpose, rows: &mut [RowToEncode<'_>]) {
        for RowToEncode { values, rng, code } in rows {
            self.encode(schema, values, purpose, rng, code);
        }
    }

    /// Replaces the NaNs of `row` by what `code` says. They may stay missing values.
    fn decode(&self, schema: &Schema, code: &[f32], row: &mut [f64]);

    /// The same for a code that was drawn for `purpose`, with what it took to obey the rules.
    fn complete(
        &self,
        schema: &Schema,
        code: &[f32],
        _purpose: Purpose,
        row: &mut [f64],
    ) -> Outcome {
        self.decode(schema, code, row);
        Outcome::Kept
    }

    /// Appends `code` as a point whose distances mean something.
    fn embed(&self, code: &[f32], point: &mut Vec<f32>) {
        point.extend_from_slice(code);
    }

    /// Refuses to fix a column at a value that the model knows nothing of.
    fn check_given(&self, _schema: &Schema, _column: usize, _value: f64) -> Result<()> {
        Ok(())
    }

    /// Names a column that has no density, if there is one.
    fn check_density(&self, _schema: &Schema) -> Result<()> {
        Ok(())
    }

    /// What to add to the log-density of `code` to get that of its row.
    fn log_jacobian(&self, _schema: &Schema, _code: &[f32]) -> f64 {
        0.0
    }

    /// How a column is modelled, in a few words.
    fn describe(&self, _schema: &Schema, _column: usize) -> String {
        String::new()
    }
}

// A run has one encoding, so its size does not matter.
#[allow(clippy::large_enum_variant)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AnyEncoding {
    Columns(Scaled),
    Tabular(Tabular),
    #[serde(rename = "chart")]
    Manifold(ManifoldEncoding),
    Tokens(Tokens),
}

impl std::ops::Deref for AnyEncoding {
    type Target = dyn Encoding;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Columns(encoding) => encoding,
            Self::Tabular(encoding) => encoding,
            Self::Manifold(encoding) => encoding,
            Self::Tokens(encoding) => encoding,
        }
    }
}
