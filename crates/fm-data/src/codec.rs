use fm_core::{Error, Result, Rng, ensure};
use rand::RngExt;
use serde::{Deserialize, Serialize};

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

/// `value = center + scale * code`. A scale of 0 marks a constant, which has no code.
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
        let value = self.center + self.scale * f64::from(code);
        let unit = EXACT_POWERS_OF_TEN.get(self.decimals as usize);
        unit.map_or(value, |unit| (value * unit).round() / unit + 0.0)
    }
}

/// Maps rows between their own units, in `f64`, and the `f32` codes that a network sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Codec {
    schema: Schema,
    columns: Vec<Column>,
}

impl Codec {
    /// Gives each column mean 0 and deviation 1, and leaves out the constant ones.
    ///
    /// # Errors
    /// If every column is constant, or one spans more than `f64` can.
    pub fn standardizing(table: &Table) -> Result<Self> {
        let mut columns = Vec::new();
        for (stats, label) in Statistics::of(table).into_iter().zip(table.schema().labels()) {
            let span = stats.high - stats.low;
            ensure!(span.is_finite(), "the values of {label} span more than the largest number");
            let mean = stats.sum / table.count() as f64;
            let scale = span * (stats.squares / table.count() as f64 - mean * mean).max(0.0).sqrt();
            columns.push(Column::new(stats, stats.first + span * mean, scale));
        }
        let codec = Self { schema: table.schema().clone(), columns };
        ensure!(codec.dim() > 0, "every row of the data is the same, so there is nothing to learn");
        Ok(codec)
    }

    /// Leaves values as they are, apart from rounding decoded whole-number columns.
    pub fn unscaled(table: &Table) -> Self {
        let column = |stats| Column::new(stats, 0.0, 1.0);
        Self {
            schema: table.schema().clone(),
            columns: Statistics::of(table).into_iter().map(column).collect(),
        }
    }

    /// The names, shape and type of decoded rows.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The values in one code.
    pub fn dim(&self) -> usize {
        self.varying().count()
    }

    /// The name of each value of a code.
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
        for (code, column) in codes.iter_mut().zip(self.varying().cycle()) {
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
        row.iter()
            .zip(&self.columns)
            .all(|(&value, column)| column.scale != 0.0 || value == column.center)
    }

    /// The codes of `rows`, row-major.
    pub fn encode<'a>(&self, rows: impl IntoIterator<Item = &'a [f64]>) -> Result<Vec<f32>> {
        let rows = rows.into_iter();
        let mut codes = Vec::with_capacity(rows.size_hint().0 * self.dim());
        for row in rows {
            Error::check_shape("a row", &[self.columns.len()], &[row.len()])?;
            let varying = row.iter().zip(&self.columns).filter(|(_, column)| column.scale != 0.0);
            codes.extend(
                varying.map(|(value, column)| ((value - column.center) / column.scale) as f32),
            );
        }
        Ok(codes)
    }

    /// The rows that `codes` stand for, in the data's units and type.
    pub fn decode(&self, codes: &[f32]) -> Vec<f64> {
        let dim = self.dim();
        let mut values = Vec::with_capacity(codes.len() / dim * self.columns.len());
        for row in codes.chunks_exact(dim) {
            let mut codes = row.iter();
            values.extend(self.columns.iter().map(|column| {
                let code = (column.scale != 0.0).then(|| codes.next()).flatten();
                code.map_or(column.center, |&code| column.decode(code))
            }));
        }
        self.schema.dtype.quantize(&mut values);
        values
    }
}

/// The sums are of `(value - first) / span`, so no offset or magnitude costs precision.
#[derive(Clone, Copy)]
struct Statistics {
    first: f64,
    low: f64,
    high: f64,
    is_whole: bool,
    sum: f64,
    squares: f64,
}

impl Statistics {
    fn of(table: &Table) -> Vec<Self> {
        let start = |&first: &f64| Self {
            first,
            low: first,
            high: first,
            is_whole: true,
            sum: 0.0,
            squares: 0.0,
        };
        let mut all: Vec<Self> = table.values()[..table.schema().dim()].iter().map(start).collect();
        for row in table.rows() {
            for (stats, &value) in all.iter_mut().zip(row) {
                (stats.low, stats.high) = (stats.low.min(value), stats.high.max(value));
                stats.is_whole = stats.is_whole && value.fract() == 0.0;
            }
        }
        for row in table.rows() {
            for (stats, &value) in
                all.iter_mut().zip(row).filter(|(stats, _)| stats.high > stats.low)
            {
                let share = (value - stats.first) / (stats.high - stats.low);
                (stats.sum, stats.squares) = (stats.sum + share, stats.squares + share * share);
            }
        }
        all
    }
}
