use std::ops::Range;

use fm_core::{Conditioning, Error, Result, Rng, ensure};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::condition::{Condition, Kind, conditioning};
use crate::statistics::Statistics;
use crate::{Schema, Table};

/// A network's `f32` output resolves about this many decimals of a standard deviation.
const DIGITS: i32 = 7;

/// A column that spans no more whole numbers than this is a code or a small count.
const FEW_LEVELS: f64 = 20.0;

/// Only these give short decimals when a whole number is divided by them.
const EXACT_POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
];

/// `value = center + scale * code`. A scale of 0 marks a constant or a condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Column {
    center: f64,
    scale: f64,
    /// Decoded values are rounded to this many decimals: none for whole numbers.
    decimals: i32,
    /// For a column of whole numbers, how many lie within its range.
    levels: Option<f64>,
}

impl Column {
    fn new(stats: Statistics, center: f64, scale: f64) -> Self {
        let decimals = if stats.is_whole || scale == 0.0 {
            0
        } else {
            (DIGITS - scale.log10().ceil() as i32).max(0)
        };
        Self {
            center,
            scale,
            decimals,
            levels: stats.is_whole.then_some(stats.high - stats.low + 1.0),
        }
    }

    fn decode(&self, code: f32) -> f64 {
        self.round(self.center + self.scale * f64::from(code))
    }

    fn round(&self, value: f64) -> f64 {
        let unit = EXACT_POWERS_OF_TEN.get(self.decimals as usize);
        unit.map_or(value, |unit| (value * unit).round() / unit + 0.0)
    }
}

/// Maps rows between their own units, in `f64`, and the `f32` codes that a network sees.
///
/// A code holds the modelled columns, and then the conditions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Codec {
    schema: Schema,
    columns: Vec<Column>,
    conditions: Vec<Condition>,
}

impl Codec {
    /// Gives each column mean 0 and deviation 1, and leaves out the constant ones.
    ///
    /// # Errors
    /// If every column is constant, or one spans more than `f64` can.
    pub fn standardizing(table: &Table) -> Result<Self> {
        Self::new(table, true)
    }

    /// Leaves the modelled values as they are, apart from rounding decoded whole-number columns.
    pub fn unscaled(table: &Table) -> Result<Self> {
        Self::new(table, false)
    }

    fn new(table: &Table, scales: bool) -> Result<Self> {
        let (schema, mut columns, mut conditions) = (table.schema(), Vec::new(), Vec::new());
        for (position, (stats, name)) in
            Statistics::of(table).into_iter().zip(schema.labels()).enumerate()
        {
            ensure!(
                (stats.high - stats.low).is_finite(),
                "the values of {name} span more than the largest number"
            );
            let [center, scale] = stats.moments(table.count());
            let column = Column::new(stats, center, scale);
            if !schema.conditions.contains(&position) {
                columns.push(if scales { column } else { Column::new(stats, 0.0, 1.0) });
                continue;
            }
            let is_named = schema.categories.contains_key(&position)
                || schema.has_label && position + 1 == schema.dim();
            conditions.push(
                if is_named
                    || scale == 0.0
                    || column.levels.is_some_and(|levels| levels <= FEW_LEVELS)
                {
                    Condition::class(position, name, table.rows().map(|row| row[position]))?
                } else {
                    Condition { position, name, kind: Kind::Value { center, scale } }
                },
            );
            columns.push(Column { scale: 0.0, ..column });
        }
        conditions.sort_by_key(|condition| matches!(condition.kind, Kind::Value { .. }));
        let codec = Self { schema: schema.clone(), columns, conditions };
        ensure!(
            codec.dim() > 0,
            "every column is constant or a condition, so there is nothing to learn"
        );
        Ok(codec)
    }

    /// The names, shape and type of decoded rows.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The layout of a code's conditions.
    pub fn conditioning(&self) -> Conditioning {
        conditioning(&self.conditions)
    }

    /// The values in one code.
    pub fn width(&self) -> usize {
        self.dim() + self.conditioning().width()
    }

    /// The modelled values in one code.
    pub fn dim(&self) -> usize {
        self.varying().count()
    }

    /// The name of each modelled value.
    pub fn labels(&self) -> Vec<String> {
        let named = self.schema.labels().into_iter().zip(&self.columns);
        named.filter(|(_, column)| column.scale != 0.0).map(|(label, _)| label).collect()
    }

    fn varying(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| column.scale != 0.0)
    }

    /// Spreads each whole number in `codes` evenly over the unit that rounds to it, so that the
    /// column has a density. Columns of few levels stay sharp, or samples would confuse them.
    pub fn dequantize(&self, codes: &mut [f32], rng: &mut Rng) {
        for (code, column) in
            codes.chunks_exact_mut(self.width()).flat_map(|row| row.iter_mut().zip(self.varying()))
        {
            if column.levels.is_some_and(|levels| levels > FEW_LEVELS) {
                *code += (rng.random_range(-0.5..0.5) / column.scale) as f32;
            }
        }
    }

    /// What to add to a code's log-density to get that of its row, over the varying columns.
    ///
    /// # Errors
    /// Names a column of a few whole numbers, which has no density.
    pub fn log_jacobian(&self) -> Result<f64> {
        for (column, label) in self.varying().zip(self.labels()) {
            let has_density = column.levels.is_none_or(|levels| levels > FEW_LEVELS);
            ensure!(
                has_density,
                "'{label}' takes only a few whole numbers, so it has no density; train without it, with --columns"
            );
        }
        Ok(-self.varying().map(|column| column.scale.ln()).sum::<f64>())
    }

    /// Whether `row` has the data's value in each constant column.
    pub fn keeps_constants(&self, row: &[f64]) -> bool {
        let is_free = |index: usize| {
            self.columns[index].scale != 0.0 || self.schema.conditions.contains(&index)
        };
        row.iter()
            .enumerate()
            .all(|(index, &value)| is_free(index) || value == self.columns[index].center)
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
        let (start, mut codes) =
            (self.conditions[..index].iter().map(Condition::width).sum(), Vec::new());
        self.conditions[index].encode(value, &mut codes)?;
        Ok((start..start + codes.len(), codes))
    }

    /// The codes of `rows`, row-major.
    pub fn encode<'a>(&self, rows: impl IntoIterator<Item = &'a [f64]>) -> Result<Vec<f32>> {
        let rows = rows.into_iter();
        let mut codes = Vec::with_capacity(rows.size_hint().0 * self.width());
        for row in rows {
            Error::check_shape("a row", &[self.columns.len()], &[row.len()])?;
            let varying = row.iter().zip(&self.columns).filter(|(_, column)| column.scale != 0.0);
            codes.extend(
                varying.map(|(value, column)| ((value - column.center) / column.scale) as f32),
            );
            self.conditions
                .iter()
                .try_for_each(|condition| condition.encode(row[condition.position], &mut codes))?;
        }
        Ok(codes)
    }

    /// The rows that `codes` stand for, in the data's units and type.
    pub fn decode(&self, codes: &[f32]) -> Vec<f64> {
        let (mut start, width) = (self.dim(), self.width());
        let mut values = Vec::with_capacity(codes.len() / width * self.columns.len());
        for row in codes.chunks_exact(width) {
            let mut codes = row.iter();
            values.extend(self.columns.iter().map(|column| {
                let code = (column.scale != 0.0).then(|| codes.next()).flatten();
                code.map_or(column.center, |&code| column.decode(code))
            }));
        }
        self.schema.dtype.quantize(&mut values);
        for condition in &self.conditions {
            for (row, code) in
                values.chunks_exact_mut(self.columns.len()).zip(codes.chunks_exact(width))
            {
                let value = condition.decode(&code[start..start + condition.width()]);
                let is_class = matches!(condition.kind, Kind::Class(_));
                row[condition.position] =
                    if is_class { value } else { self.columns[condition.position].round(value) };
            }
            start += condition.width();
        }
        values
    }
}
