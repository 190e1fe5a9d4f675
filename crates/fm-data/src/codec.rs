use std::ops::Range;
use std::sync::Arc;

use fm_core::{Conditioning, Error, Key, Manifold, Mixed, Result, Rng, Rows, ensure};
use serde::{Deserialize, Serialize};

use crate::chart::Chart;
use crate::condition::{self, Condition, Kind};
use crate::scale::Scaled;
use crate::scheme::Schemes;
use crate::tabular::Tabular;
use crate::tokens::Tokens;
use crate::{Dtype, Geometry, Pixels, Purpose, Schema, Table};

/// Maps rows between their own units, in `f64`, and the `f32` codes that a network sees.
///
/// A code holds the modelled columns, and then the conditions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Codec {
    schema: Schema,
    conditions: Vec<Condition>,
    #[serde(flatten)]
    scheme: Schemes,
}

impl Codec {
    /// Gives each column mean 0 and deviation 1, and leaves out the constant ones. Columns of a text
    /// file are decoded within their range and to their decimals. Tokens stay their numbers.
    ///
    /// # Errors
    /// If every column is constant, or one spans more than `f64` can, or is not all numbers.
    pub fn standardizing(table: &Table) -> Result<Self> {
        Self::new(table, || Scaled::fit(table, true).map(Schemes::Columns))
    }

    /// Leaves the modelled values as they are, apart from rounding decoded whole-number columns.
    pub fn unscaled(table: &Table) -> Result<Self> {
        Self::new(table, || Scaled::fit(table, false).map(Schemes::Columns))
    }

    /// Codes for any table. Numbers and dates go through their quantiles to a normal, and categories
    /// and gaps become one-hot; see [`Codec::layout`].
    pub fn tabular(table: &Table) -> Result<Self> {
        ensure!(table.schema().image.is_none(), "images take no tabular codes");
        Self::new(table, || Tabular::fit(table).map(Schemes::Tabular))
    }

    /// Codes that are the points of a [`Codec::manifold`].
    pub fn curved(table: &Table, geometry: Geometry) -> Result<Self> {
        let schema = table.schema();
        ensure!(
            geometry != Geometry::Euclidean
                && schema.image.is_none()
                && schema.vocabulary.is_none(),
            "only columns of numbers can lie on a sphere or a torus"
        );
        Self::new(table, || Chart::fit(table, geometry).map(Schemes::Chart))
    }

    fn new(table: &Table, fit: impl FnOnce() -> Result<Schemes>) -> Result<Self> {
        let schema = table.schema_without_rare_words()?;
        let conditions = condition::fit_all(table, &schema)?;
        let scheme = match &schema.vocabulary {
            Some(vocabulary) => Schemes::Tokens(Tokens {
                length: schema.item_shape[0],
                end: vocabulary.tokens.len(),
            }),
            None => fit()?,
        };
        let codec = Self { schema, conditions, scheme };
        ensure!(
            codec.dim() > 0,
            "every column is constant, a condition, an identifier or free text, so there is nothing to learn"
        );
        Ok(codec)
    }

    /// The names, shape and type of decoded rows.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The layout of a code's conditions.
    pub fn conditioning(&self) -> Conditioning {
        condition::conditioning(&self.conditions)
    }

    /// The layout of its modelled values, if the codes are tabular.
    pub fn layout(&self) -> Option<Mixed> {
        if let Schemes::Tabular(tabular) = &self.scheme { Some(tabular.layout()) } else { None }
    }

    /// Whether the codes are tabular.
    pub fn is_tabular(&self) -> bool {
        matches!(self.scheme, Schemes::Tabular(_))
    }

    /// Whether the codes are the columns, scaled or not.
    pub fn is_linear(&self) -> bool {
        matches!(self.scheme, Schemes::Columns(_))
    }

    fn chart(&self) -> Option<&Chart> {
        if let Schemes::Chart(chart) = &self.scheme { Some(chart) } else { None }
    }

    /// The manifold that the codes lie on, if they do.
    pub fn manifold(&self) -> Option<Arc<dyn Manifold>> {
        self.chart().map(Chart::manifold)
    }

    /// The column and the range of each axis of a map of that manifold, if it has two dimensions.
    pub fn map_axes(&self) -> Option<[(usize, [f64; 2]); 2]> {
        self.chart()?.map_axes()
    }

    /// Refuses a row of `table` that lies off that manifold.
    pub fn check_places(&self, table: &Table) -> Result<()> {
        let Some(chart) = self.chart() else { return Ok(()) };
        let mut rows = (0..table.count()).filter(|&row| !table.is_blank(row));
        rows.try_for_each(|row| chart.check(row, |column| table.get(row, column)))
    }

    /// How rows become pictures, if they are images.
    pub fn pixels(&self) -> Option<Pixels> {
        let (Schemes::Columns(scaled), Some(shape)) = (&self.scheme, self.schema.image) else {
            return None;
        };
        let range = scaled.range()?;
        Some(Pixels {
            shape,
            range: if self.schema.dtype == Dtype::U8 && range[1] > 1.0 {
                [0.0, 255.0]
            } else {
                range
            },
        })
    }

    /// The values in one code.
    pub fn width(&self) -> usize {
        self.dim() + self.conditioning().width()
    }

    /// The modelled values in one code.
    pub fn dim(&self) -> usize {
        self.scheme.dim(&self.schema)
    }

    /// The name of each modelled value.
    pub fn labels(&self) -> Vec<String> {
        self.scheme
            .owners(&self.schema)
            .into_iter()
            .map(|position| self.schema.label(position))
            .collect()
    }

    /// The value of a modelled column that has only one; NaN if it has none.
    pub fn constant(&self, position: usize) -> Option<f64> {
        self.scheme.constant(position).filter(|_| !self.schema.conditions.contains(&position))
    }

    /// A column's type, and how it is modelled, in a few words.
    pub fn describe(&self, position: usize) -> [String; 2] {
        let (kind, is_given) =
            (self.schema.kind(position), self.schema.conditions.contains(&position));
        let details = if is_given {
            "a condition".into()
        } else {
            self.scheme.describe(&self.schema, position)
        };
        [
            if self.constant(position).is_some() && !kind.is_placeholder() {
                "constant".into()
            } else {
                kind.to_string()
            },
            details,
        ]
    }

    /// Names a column that has no density, if there is one.
    pub fn check_density(&self) -> Result<()> {
        self.scheme.check_density(&self.schema)
    }

    /// For each of `codes`, what to add to its log-density to get that of its row, over the varying columns.
    pub fn log_jacobians<'a>(&'a self, codes: &'a [f32]) -> impl Iterator<Item = f64> + 'a {
        codes.chunks_exact(self.width()).map(|code| self.scheme.log_jacobian(&self.schema, code))
    }

    /// Whether `row` has the data's value in each constant column.
    pub fn keeps_constants(&self, row: &[f64]) -> bool {
        let is_kept = |(position, value): (usize, &f64)| {
            self.constant(position).is_none_or(|only| only == *value || only.is_nan())
        };
        row.iter().enumerate().all(is_kept)
    }

    /// The classes of the condition at `position`, if it is one of classes.
    pub fn classes(&self, position: usize) -> Option<&[f64]> {
        match &self.conditions.iter().find(|condition| condition.position == position)?.kind {
            Kind::Class(levels) => Some(levels),
            Kind::Value { .. } => None,
        }
    }

    /// Whether the model knows the class of each condition in `row`.
    pub fn knows_conditions(&self, row: impl Fn(usize) -> f64) -> bool {
        self.conditions.iter().all(|condition| condition.knows(row(condition.position)))
    }

    /// Refuses to fix a modelled column at a value that the model knows nothing of.
    pub fn check_given(&self, position: usize, value: f64) -> Result<()> {
        ensure!(
            self.schema.vocabulary.is_none(),
            "only the label of a line can be given; `fm fill` completes one"
        );
        self.scheme.check_given(&self.schema, position, value)
    }

    /// The code of `value` in the condition column at `position`, and its place among the conditions' codes.
    pub fn encode_condition(
        &self,
        position: usize,
        value: f64,
    ) -> Result<(Range<usize>, Vec<f32>)> {
        let index = self.conditions.iter().position(|condition| condition.position == position);
        let index = index
            .ok_or_else(|| Error::Invalid(format!("column {} is not a condition", position + 1)))?;
        let (start, mut codes) = (
            self.conditions[..index].iter().map(Condition::width).sum(),
            vec![0.0; self.conditions[index].width()],
        );
        self.conditions[index].encode(value, &self.schema, &mut codes)?;
        Ok((start..start + codes.len(), codes))
    }

    /// The codes of `rows`, row-major, for [`Purpose::Measuring`].
    pub fn encode<'a>(&self, rows: impl IntoIterator<Item = &'a [f64]>) -> Result<Vec<f32>> {
        let (rows, width, mut rng) = (rows.into_iter(), self.width(), Key::new(0).rng());
        let mut codes = Vec::with_capacity(rows.size_hint().0 * width);
        for row in rows {
            Error::check_shape("a row", &[self.schema.dim()], &[row.len()])?;
            let start = codes.len();
            codes.resize(start + width, 0.0);
            self.encode_row(row, Purpose::Measuring, &mut rng, &mut codes[start..])?;
        }
        Ok(codes)
    }

    /// The row-major `values` as points whose distances mean something.
    pub fn embed(&self, values: &[f64]) -> Result<Rows> {
        let (codes, dim, mut points) =
            (self.encode(values.chunks_exact(self.schema.dim()))?, self.dim(), Vec::new());
        for code in codes.chunks_exact(self.width()) {
            self.scheme.embed(&code[..dim], &mut points);
            points.extend_from_slice(&code[dim..]);
        }
        let cols = points.len() / (values.len() / self.schema.dim()).max(1);
        Rows::new(points, cols)
    }

    /// Writes the code of `row` over `code`, which has [`Codec::width`] values.
    pub fn encode_row(
        &self,
        row: &[f64],
        purpose: Purpose,
        rng: &mut Rng,
        code: &mut [f32],
    ) -> Result<()> {
        let mut end = code.len();
        for condition in self.conditions.iter().rev() {
            condition.encode(
                row[condition.position],
                &self.schema,
                &mut code[end - condition.width()..end],
            )?;
            end -= condition.width();
        }
        self.encode_modelled(row, purpose, rng, &mut code[..end]);
        Ok(())
    }

    /// The same without the conditions, over [`Codec::dim`] values.
    pub fn encode_modelled(&self, row: &[f64], purpose: Purpose, rng: &mut Rng, code: &mut [f32]) {
        self.scheme.encode(&self.schema, row, purpose, rng, code);
    }

    /// The rows that `codes` stand for, in the data's units and type.
    pub fn decode(&self, codes: &[f32]) -> Vec<f64> {
        let mut values = vec![f64::NAN; codes.len() / self.width() * self.schema.dim()];
        self.complete(codes, &mut values);
        values
    }

    /// Replaces the NaNs of the row-major `values` by what `codes` say.
    pub fn complete(&self, codes: &[f32], values: &mut [f64]) {
        let (dim, width) = (self.dim(), self.width());
        fm_kernels::parallel::for_rows(values, self.schema.dim(), 64 * width, |index, row| {
            let (code, mut given) = codes[index * width..][..width].split_at(dim);
            for condition in &self.conditions {
                let (own, value) = (
                    given.split_off(..condition.width()).unwrap_or_default(),
                    &mut row[condition.position],
                );
                *value = if value.is_nan() { condition.decode(own) } else { *value };
            }
            self.scheme.decode(&self.schema, code, row);
        });
    }
}
