use std::ops::Range;

use fm_core::{Conditioning, Error, ImageShape, Key, Mixed, Result, Rng, ensure};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::condition::{Condition, Kind, conditioning};
use crate::scale::Scale;
use crate::statistics::Statistics;
use crate::tabular::{Tabular, grid};
use crate::{Dtype, Pixels, Purpose, Schema, Table};

/// Maps rows between their own units, in `f64`, and the `f32` codes that a network sees.
///
/// A code holds the modelled columns, and then the conditions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Codec {
    schema: Schema,
    /// One for each column, or one for all pixels; none if the codes are tabular.
    columns: Vec<Scale>,
    conditions: Vec<Condition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tabular: Option<Tabular>,
}

impl Codec {
    /// Gives each column mean 0 and deviation 1, and leaves out the constant ones. Columns of a text
    /// file are decoded within their range and to their decimals.
    ///
    /// # Errors
    /// If every column is constant, or one spans more than `f64` can, or is not all numbers.
    pub fn standardizing(table: &Table) -> Result<Self> {
        Self::scaled(table, true)
    }

    /// Leaves the modelled values as they are, apart from rounding decoded whole-number columns.
    pub fn unscaled(table: &Table) -> Result<Self> {
        Self::scaled(table, false)
    }

    /// Codes for any table. Numbers and dates go through their quantiles to a normal, and categories
    /// and gaps become one-hot; see [`Codec::layout`].
    pub fn tabular(table: &Table) -> Result<Self> {
        ensure!(table.schema().image.is_none(), "images take no tabular codes");
        let codec = Self::of_conditions(table)?;
        Self { tabular: Some(Tabular::fit(table)?), ..codec }.checked()
    }

    fn scaled(table: &Table, scales: bool) -> Result<Self> {
        let (schema, mut codec) = (table.schema(), Self::of_conditions(table)?);
        table.refuse_gaps(schema.modelled(), "only tabular codes can hold a gap")?;
        if let Some(image) = schema.image {
            let stats = Statistics::pooled(table, image.values());
            ensure!(stats.deviation.is_finite(), "the pixels span more than the largest number");
            let (center, scale) = if scales { (stats.mean, stats.deviation) } else { (0.0, 1.0) };
            codec.columns.push(Scale::new(stats, center, scale).bounded(stats, None));
            return codec.checked();
        }
        for (position, stats) in
            Statistics::of(table, &(0..schema.dim()).collect::<Vec<_>>()).into_iter().enumerate()
        {
            let (name, kind, is_given) = (
                || schema.label(position),
                schema.kind(position),
                schema.conditions.contains(&position),
            );
            ensure!(
                is_given || kind.is_numeric(),
                "'{}' has the type {kind}, which only tabular codes can hold",
                name()
            );
            ensure!(
                (stats.high - stats.low).is_finite(),
                "the values of {} span more than the largest number",
                name()
            );
            let column = Scale::new(stats, stats.mean, stats.deviation);
            codec.columns.push(match (is_given, scales) {
                (true, _) => Scale::new(stats, stats.mean, 0.0),
                (_, false) => Scale::new(stats, 0.0, 1.0),
                _ if schema.styles.is_empty() => column,
                _ => column.bounded(stats, grid::decimals_of(table.column(position))),
            });
        }
        codec.checked()
    }

    /// A codec with just the conditions, whose schema has no word that only one row has.
    fn of_conditions(table: &Table) -> Result<Self> {
        let mut schema = table.schema().clone();
        table.refuse_gaps(
            schema.conditions.iter().copied(),
            "a condition may have no gaps, but `fm sample --given` takes any column",
        )?;
        for (&position, words) in &mut schema.categories {
            let mut counts = vec![0u32; words.len()];
            for value in table.column(position).filter(|value| !value.is_nan()) {
                *counts.get_mut(value as usize).ok_or_else(|| {
                    Error::Invalid(format!("column {} has no word number {value}", position + 1))
                })? += 1;
            }
            words
                .iter_mut()
                .zip(&counts)
                .filter(|(_, count)| **count < 2)
                .for_each(|(word, _)| word.clear());
            words.truncate(counts.iter().rposition(|&count| count > 1).map_or(0, |last| last + 1));
        }
        let fit = |(&position, stats)| Condition::fit(table, &schema, position, stats);
        let mut conditions: Vec<Condition> = schema
            .conditions
            .iter()
            .zip(Statistics::of(table, &schema.conditions))
            .map(fit)
            .collect::<Result<_>>()?;
        conditions.sort_by_key(|condition| matches!(condition.kind, Kind::Value { .. }));
        Ok(Self { schema, columns: Vec::new(), conditions, tabular: None })
    }

    fn checked(self) -> Result<Self> {
        ensure!(
            self.dim() > 0,
            "every column is constant, a condition, an identifier or free text, so there is nothing to learn"
        );
        Ok(self)
    }

    /// The names, shape and type of decoded rows.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The layout of a code's conditions.
    pub fn conditioning(&self) -> Conditioning {
        conditioning(&self.conditions)
    }

    /// The layout of its modelled values, if the codes are tabular.
    pub fn layout(&self) -> Option<Mixed> {
        self.tabular.as_ref().map(Tabular::layout)
    }

    /// Whether the codes are tabular.
    pub fn is_tabular(&self) -> bool {
        self.tabular.is_some()
    }

    /// The values in one code.
    pub fn width(&self) -> usize {
        self.dim() + self.conditioning().width()
    }

    /// The modelled values in one code.
    pub fn dim(&self) -> usize {
        match (&self.tabular, self.schema.image) {
            (Some(tabular), _) => tabular.dim(),
            (_, Some(image)) if self.columns[0].scale != 0.0 => image.values(),
            _ => self.varying().count(),
        }
    }

    /// The name of each modelled value.
    pub fn labels(&self) -> Vec<String> {
        let owners = self.tabular.as_ref().map_or_else(
            || self.varying().map(|(position, _)| position).collect(),
            Tabular::owners,
        );
        owners.into_iter().map(|position| self.schema.label(position)).collect()
    }

    fn scales(&self) -> impl Iterator<Item = &Scale> {
        self.columns
            .iter()
            .cycle()
            .take(self.schema.image.map_or(self.columns.len(), ImageShape::values))
    }

    /// How rows become pictures, if they are images.
    pub fn pixels(&self) -> Option<Pixels> {
        let range = if self.schema.dtype == Dtype::U8 {
            self.columns.first()?.range.filter(|range| range[1] <= 1.0).or(Some([0.0, 255.0]))
        } else {
            self.columns.first()?.range
        };
        Some(Pixels { shape: self.schema.image?, range: range? })
    }

    /// The classes of the condition at `position`, if it is one of classes.
    pub fn classes(&self, position: usize) -> Option<&[f64]> {
        match &self.conditions.iter().find(|condition| condition.position == position)?.kind {
            Kind::Class(levels) => Some(levels),
            Kind::Value { .. } => None,
        }
    }

    fn varying(&self) -> impl Iterator<Item = (usize, &Scale)> {
        self.scales().enumerate().filter(|(_, column)| column.scale != 0.0)
    }

    /// The value of a modelled column that has only one; NaN if it has none.
    pub fn constant(&self, position: usize) -> Option<f64> {
        match &self.tabular {
            Some(tabular) => tabular.constant(position),
            None => self
                .columns
                .get(position)
                .filter(|column| column.scale == 0.0 && !self.schema.conditions.contains(&position))
                .map(|column| column.center),
        }
    }

    /// A column's type, and how it is modelled, in a few words.
    pub fn describe(&self, position: usize) -> [String; 2] {
        let (kind, cell) = (self.schema.kind(position), |value| self.schema.cell(position, value));
        let details = match (&self.tabular, self.constant(position)) {
            _ if self.schema.conditions.contains(&position) => "a condition".into(),
            (Some(tabular), _) => tabular.describe(&self.schema, position),
            (_, Some(value)) => format!("always {}", cell(value)),
            _ => self.columns[position]
                .range
                .map(|[low, high]| format!("{} to {}", cell(low), cell(high)))
                .unwrap_or_default(),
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
        if let Some((position, _)) = self.varying().find(|(_, column)| column.has_few_levels()) {
            let label = self.schema.label(position);
            return Err(Error::Invalid(format!(
                "'{label}' takes only a few whole numbers, so it has no density; train without it, with --columns"
            )));
        }
        self.tabular.as_ref().map_or(Ok(()), |tabular| tabular.check_density(&self.schema))
    }

    /// For each of `codes`, what to add to its log-density to get that of its row, over the varying columns.
    pub fn log_jacobians<'a>(&'a self, codes: &'a [f32]) -> impl Iterator<Item = f64> + 'a {
        let scaling = -self.varying().map(|(_, column)| column.scale.ln()).sum::<f64>();
        codes.chunks_exact(self.width()).map(move |code| {
            self.tabular.as_ref().map_or(scaling, |tabular| tabular.log_jacobian(code))
        })
    }

    /// Whether `row` has the data's value in each constant column.
    pub fn keeps_constants(&self, row: &[f64]) -> bool {
        let is_kept = |(position, value): (usize, &f64)| {
            self.constant(position).is_none_or(|only| only == *value || only.is_nan())
        };
        row.iter().enumerate().all(is_kept)
    }

    /// Whether the model knows the class of each condition in `row`.
    pub fn knows_conditions(&self, row: impl Fn(usize) -> f64) -> bool {
        self.conditions.iter().all(|condition| condition.knows(row(condition.position)))
    }

    /// Refuses to fix a modelled column at a value that the model knows nothing of.
    pub fn check_given(&self, position: usize, value: f64) -> Result<()> {
        self.tabular
            .as_ref()
            .map_or(Ok(()), |tabular| tabular.check_given(&self.schema, position, value))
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
        if let Some(tabular) = &self.tabular {
            return tabular.encode(row, purpose, rng, code);
        }
        for (code, (position, column)) in code.iter_mut().zip(self.varying()) {
            *code = ((row[position] - column.center) / column.scale) as f32;
            if purpose == Purpose::Training && column.is_spread() {
                *code += (rng.random_range(-0.5..0.5) / column.scale) as f32;
            }
        }
    }

    /// The rows that `codes` stand for, in the data's units and type.
    pub fn decode(&self, codes: &[f32]) -> Vec<f64> {
        let mut values = vec![f64::NAN; codes.len() / self.width() * self.schema.dim()];
        self.complete(codes, &mut values);
        values
    }

    /// Replaces the NaNs of the row-major `values` by what `codes` say.
    pub fn complete(&self, codes: &[f32], values: &mut [f64]) {
        let (dim, width, columns) = (self.dim(), self.width(), self.schema.dim());
        fm_kernels::parallel::for_rows(values, columns, 64 * width, |index, row| {
            let (code, mut given) = codes[index * width..][..width].split_at(dim);
            for condition in &self.conditions {
                let (own, value) = (
                    given.split_off(..condition.width()).unwrap_or_default(),
                    &mut row[condition.position],
                );
                *value = if value.is_nan() { condition.decode(own) } else { *value };
            }
            if let Some(tabular) = &self.tabular {
                return tabular.decode(code, row);
            }
            let mut code = code.iter();
            for (value, column) in row.iter_mut().zip(self.scales()) {
                let code = (column.scale != 0.0).then(|| code.next()).flatten();
                if value.is_nan() {
                    *value = self
                        .schema
                        .dtype
                        .quantize(code.map_or(column.center, |&code| column.decode(code)));
                }
            }
        });
    }
}
