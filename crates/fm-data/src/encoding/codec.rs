use std::ops::Range;
use std::sync::Arc;

use fm_core::{Conditioning, Error, Key, Manifold, Mixed, Result, Rng, Rows, ensure};
use serde::{Deserialize, Serialize};

use super::condition::{self, Condition, Kind};
use super::manifold::ManifoldEncoding;
use super::scaled::Scaled;
use super::tabular::Tabular;
use super::tokens::Tokens;
use crate::encoding::{AnyEncoding, RowToEncode};
use crate::rules::expr::Open;
use crate::table::schema::unknown_value;
use crate::{
    Answers, Dtype, Filter, Geometry, Outcome, Pixels, Purpose, Question, RareEnd, Rule,
    RuleOptions, Schema, Table,
};

/// Maps rows between their own units, in `f64`, and the `f32` codes that a network sees.
///
/// A code holds the modelled columns, and then the conditions.
///
/// ```
/// use fm_data::{Builtin, Codec};
///
/// let table = Builtin::Moons.table(100, 0);
/// let codec = Codec::standardizing(&table)?;
/// let values = codec.decode(&codec.encode(table.rows())?);
/// assert!((values[0] - table.get(0, 0)).abs() < 1e-5);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Codec {
    schema: Schema,
    conditions: Vec<Condition>,
    #[serde(flatten)]
    encoding: AnyEncoding,
}

impl Codec {
    /// Gives each column mean 0 and deviation 1, and leaves out the constant ones. Columns of a text
    /// file are decoded within their range and to their decimals. Tokens stay their numbers.
    ///
    /// # Errors
    /// If every column is constant, or one spans more than `f64` can, or is not all numbers.
    pub fn standardizing(table: &Table) -> Result<Self> {
        Self::new(table, |_| Scaled::fit(table, true).map(AnyEncoding::Columns))
    }

    /// Leaves the modelled values as they are, apart from rounding decoded whole-number columns.
    pub fn unscaled(table: &Table) -> Result<Self> {
        Self::new(table, |_| Scaled::fit(table, false).map(AnyEncoding::Columns))
    }

    /// Codes for any table. Numbers and dates go through their quantiles to a normal, and categories
    /// and missing values become one-hot; see [`Codec::layout`].
    pub fn tabular(table: &Table) -> Result<Self> {
        Self::tabular_with(table, &RuleOptions::default())
    }

    /// The same with a choice of [rules](Codec::rules).
    pub fn tabular_with(table: &Table, rules: &RuleOptions) -> Result<Self> {
        ensure!(table.schema().image.is_none(), "images take no tabular codes");
        Self::new(table, |schema| Tabular::fit(table, schema, rules).map(AnyEncoding::Tabular))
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
        Self::new(table, |_| ManifoldEncoding::fit(table, geometry).map(AnyEncoding::Manifold))
    }

    fn new(table: &Table, fit: impl FnOnce(&Schema) -> Result<AnyEncoding>) -> Result<Self> {
        let schema = table.schema_without_rare_categories()?;
        let conditions = condition::fit_all(table, &schema)?;
        let encoding = match &schema.vocabulary {
            Some(vocabulary) => AnyEncoding::Tokens(Tokens {
                length: schema.item_shape[0],
                end: vocabulary.tokens.len(),
            }),
            None => fit(&schema)?,
        };
        let codec = Self { schema, conditions, encoding };
        ensure!(
            codec.dim() > 0,
            "every column is constant, a condition, an identifier or free text, so there is nothing to learn; `types` can say what a column holds"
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
        self.table().map(Tabular::layout)
    }

    fn table(&self) -> Option<&Tabular> {
        if let AnyEncoding::Tabular(tabular) = &self.encoding { Some(tabular) } else { None }
    }

    /// So many of that layout's numbers, at their end, belong to columns that are computed from others.
    /// A network may be told them, but need not draw them.
    pub fn hints(&self) -> usize {
        self.table().map_or(0, Tabular::hints)
    }

    /// Whether a sample can lack a value at `position`.
    pub fn may_be_missing(&self, position: usize) -> bool {
        self.table().is_some_and(|tabular| tabular.may_be_missing(position))
    }

    /// What every decoded row obeys: the rules that were given, and then those that were found.
    pub fn rules(&self) -> &[Rule] {
        self.encoding.rules()
    }

    /// The first rule that the cells of `row` break, whatever is drawn for its NaNs.
    pub fn contradiction(&self, row: &[f64]) -> Option<&Rule> {
        self.rules().iter().find(|rule| rule.test.is_broken(&Open(row, |_| None)))
    }

    /// Why no row with the `known` cells, which are NaN where open, can obey the rules and pass `filter`; `None` if one may.
    pub fn obstacle(&self, filter: Option<&Filter>, known: &[f64]) -> Option<String> {
        self.table()?.obstacle(&self.schema, filter, known)
    }

    /// These `columns` and all that they are computed from, rising.
    pub fn sources(&self, columns: Vec<usize>) -> Vec<usize> {
        self.table().map_or(columns.clone(), |tabular| tabular.sources(columns))
    }

    /// The ends of the numbers' ranges that only about one of the data's `rows` is near.
    pub fn rare_ends(&self, rows: usize) -> Vec<RareEnd> {
        self.table().map(|tabular| tabular.rare_ends(rows)).unwrap_or_default()
    }

    /// The parts of a tabular code, each of which has a probability given the rest.
    pub fn questions(&self) -> Vec<Question> {
        self.table().map(Tabular::questions).unwrap_or_default()
    }

    /// What `row` says to those `questions`, if the codes are tabular.
    pub fn answers(&self, questions: &[Question], row: &[f64]) -> Option<Answers> {
        self.table().map(|tabular| tabular.answers(questions, row, self.dim()))
    }

    pub(crate) fn step(&self, position: usize) -> f64 {
        self.encoding.step(position)
    }

    /// Whether the codes are tabular.
    pub fn is_tabular(&self) -> bool {
        matches!(self.encoding, AnyEncoding::Tabular(_))
    }

    /// Whether the codes are the columns, scaled or not.
    pub fn is_linear(&self) -> bool {
        matches!(self.encoding, AnyEncoding::Columns(_))
    }

    fn places(&self) -> Option<&ManifoldEncoding> {
        if let AnyEncoding::Manifold(places) = &self.encoding { Some(places) } else { None }
    }

    /// The manifold that the codes lie on, if they do.
    pub fn manifold(&self) -> Option<Arc<dyn Manifold>> {
        self.places().map(ManifoldEncoding::manifold)
    }

    /// The column and the range of each axis of a map of that manifold, if it has two dimensions.
    pub fn map_axes(&self) -> Option<[(usize, [f64; 2]); 2]> {
        self.places()?.map_axes()
    }

    /// Refuses a row of `table` that lies off that manifold.
    pub fn check_places(&self, table: &Table) -> Result<()> {
        let Some(places) = self.places() else { return Ok(()) };
        let mut rows = (0..table.count()).filter(|&row| !table.is_blank(row));
        rows.try_for_each(|row| places.check(row, |column| table.get(row, column)))
    }

    /// How rows become pictures, if they are images.
    pub fn pixels(&self) -> Option<Pixels> {
        let (AnyEncoding::Columns(scaled), Some(shape)) = (&self.encoding, self.schema.image)
        else {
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
        self.encoding.dim(&self.schema)
    }

    /// The position of the column that each modelled value belongs to.
    pub fn owners(&self) -> Vec<usize> {
        self.encoding.owners(&self.schema)
    }

    /// The name of each modelled value.
    pub fn labels(&self) -> Vec<String> {
        self.owners().into_iter().map(|position| self.schema.label(position)).collect()
    }

    /// The value of a modelled column that has only one; NaN if it has none.
    pub fn constant(&self, position: usize) -> Option<f64> {
        self.encoding.constant(position).filter(|_| !self.schema.conditions.contains(&position))
    }

    /// The name of a column's type, or `constant`.
    pub fn type_name(&self, position: usize) -> String {
        match self.schema.kind(position) {
            kind if !kind.is_placeholder() && self.constant(position).is_some() => {
                "constant".into()
            }
            kind => kind.to_string(),
        }
    }

    /// How a column is modelled, in a few words.
    pub fn describe(&self, position: usize) -> String {
        if self.schema.conditions.contains(&position) {
            return "a condition".into();
        }
        self.encoding.describe(&self.schema, position)
    }

    /// Names a column that has no density, if there is one.
    pub fn check_density(&self) -> Result<()> {
        self.encoding.check_density(&self.schema)
    }

    /// For each of `codes`, what to add to its log-density to get that of its row, over the varying columns.
    pub fn log_jacobians<'a>(&'a self, codes: &'a [f32]) -> impl Iterator<Item = f64> + 'a {
        codes.chunks_exact(self.width()).map(|code| self.encoding.log_jacobian(&self.schema, code))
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

    /// The values of the modelled column at `position`, if it holds categories or a few numbers.
    pub fn levels(&self, position: usize) -> Option<Vec<f64>> {
        self.encoding.levels(position)
    }

    /// Bounds a little outside the training values of the number or the date at `position`, if they are known.
    pub fn limits(&self, position: usize) -> Option<[f64; 2]> {
        match self.conditions.iter().find(|condition| condition.position == position) {
            Some(Condition { kind: Kind::Value { limits, .. }, .. }) => *limits,
            Some(_) => None,
            None => self.encoding.limits(position),
        }
    }

    /// Whether the model knows the class of each condition in `row`.
    pub fn knows_conditions(&self, row: impl Fn(usize) -> f64) -> bool {
        self.conditions.iter().all(|condition| condition.knows(row(condition.position)))
    }

    /// Names the first row, and its value, in which a `column` of `table` has a class or a category
    /// that the model never learnt for its own column at `position`. Their numbers must be
    /// [aligned](Table::aligned_to).
    pub fn check_categories(&self, table: &Table, column: usize, position: usize) -> Result<()> {
        let schema = self.schema();
        let known: Vec<f64> = match (self.classes(position), schema.categories.get(&position)) {
            (Some(classes), _) => classes.into(),
            (_, Some(words)) => (0..words.len())
                .filter(|&number| !words[number].is_empty())
                .map(|number| number as f64)
                .collect(),
            _ => return Ok(()),
        };
        let is_unseen = |value: f64| {
            !value.is_nan()
                && known.binary_search_by(|known| known.total_cmp(&(value + 0.0))).is_err()
        };
        let Some(row) = table.column(column).position(is_unseen) else { return Ok(()) };
        let cause = unknown_value(
            &schema.label(position),
            &table.schema().cell(column, table.get(row, column)),
            &known.iter().map(|&value| schema.cell(position, value)).collect::<Vec<_>>(),
        );
        Err(Error::Invalid(format!("row {}: {cause}", row + 1)))
    }

    /// Refuses to fix a modelled column at a value that the model knows nothing of.
    pub fn check_given(&self, position: usize, value: f64) -> Result<()> {
        ensure!(
            self.schema.vocabulary.is_none(),
            "only the label of a line can be given; `fill()` completes one"
        );
        self.encoding.check_given(&self.schema, position, value)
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
        let start = self.conditions[..index].iter().map(Condition::width).sum();
        let mut codes = vec![0.0; self.conditions[index].width()];
        self.conditions[index].encode(value, &self.schema, &mut codes)?;
        Ok((start..start + codes.len(), codes))
    }

    /// The codes of `rows`, row-major, for [`Purpose::Measuring`].
    pub fn encode<'a>(&self, rows: impl IntoIterator<Item = &'a [f64]>) -> Result<Vec<f32>> {
        let rows = rows.into_iter();
        let width = self.width();
        let mut rng = Key::new(0).rng();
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
        let codes = self.encode(values.chunks_exact(self.schema.dim()))?;
        let dim = self.dim();
        let mut points = Vec::new();
        for code in codes.chunks_exact(self.width()) {
            self.encoding.embed(&code[..dim], &mut points);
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
        let modelled = self.encode_conditions(row, code)?;
        self.encode_modelled(row, purpose, rng, modelled);
        Ok(())
    }

    /// The same for as many row-major `rows` as there are `rngs`, which is faster for a wide table.
    pub fn encode_rows(
        &self,
        rows: &[f64],
        purpose: Purpose,
        rngs: &mut [Rng],
        codes: &mut [f32],
    ) -> Result<()> {
        let codes = codes.chunks_exact_mut(codes.len() / rngs.len().max(1));
        let mut all = Vec::with_capacity(rngs.len());
        for ((values, rng), code) in rows.chunks_exact(self.schema.dim()).zip(rngs).zip(codes) {
            all.push(RowToEncode { values, rng, code: self.encode_conditions(values, code)? });
        }
        self.encoding.encode_all(&self.schema, purpose, &mut all);
        Ok(())
    }

    /// Writes the end of `code`, and returns the rest.
    fn encode_conditions<'a>(&self, row: &[f64], mut code: &'a mut [f32]) -> Result<&'a mut [f32]> {
        for condition in self.conditions.iter().rev() {
            let (rest, own) = code.split_at_mut(code.len() - condition.width());
            condition.encode(row[condition.position], &self.schema, own)?;
            code = rest;
        }
        Ok(code)
    }

    /// [`Codec::encode_row`] without the conditions, over [`Codec::dim`] values.
    pub fn encode_modelled(&self, row: &[f64], purpose: Purpose, rng: &mut Rng, code: &mut [f32]) {
        self.encoding.encode(&self.schema, row, purpose, rng, code);
    }

    /// The rows that `codes` stand for, in the data's units and type.
    pub fn decode(&self, codes: &[f32]) -> Vec<f64> {
        let mut values = vec![f64::NAN; codes.len() / self.width() * self.schema.dim()];
        self.complete(codes, &mut values);
        values
    }

    /// Replaces the NaNs of the row-major `values` by what `codes` say.
    pub fn complete(&self, codes: &[f32], values: &mut [f64]) {
        self.complete_for(Purpose::Given, codes, values);
    }

    /// The same for codes that were drawn for `purpose`, with what it took each row to obey the rules.
    pub fn complete_for(
        &self,
        purpose: Purpose,
        codes: &[f32],
        values: &mut [f64],
    ) -> Vec<Outcome> {
        let dim = self.dim();
        let width = self.width();
        let rows = values.chunks_exact_mut(self.schema.dim());
        let mut rows: Vec<(&mut [f64], Outcome)> = rows.map(|row| (row, Outcome::Kept)).collect();
        fm_kernels::parallel::for_rows(&mut rows, 1, 64 * width, |index, one| {
            let (row, outcome) = &mut one[0];
            let (code, mut given) = codes[index * width..][..width].split_at(dim);
            for condition in &self.conditions {
                let own = given.split_off(..condition.width()).unwrap_or_default();
                let value = &mut row[condition.position];
                *value = if value.is_nan() { condition.decode(own) } else { *value };
            }
            *outcome = self.encoding.complete(&self.schema, code, purpose, row);
        });
        rows.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
