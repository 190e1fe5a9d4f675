//! Columns of numbers, scaled by a mean and a deviation.

use fm_core::{Error, ImageShape, Result, Rng, ensure};
use fm_kernels::parallel;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::moments::Moments;
use super::tabular::Bounds;
use crate::encoding::Encoding;
use crate::profile::rounding::{POWERS_OF_TEN, Rounding, decimals_of};
use crate::profile::tally::Tally;
use crate::{Purpose, Schema, Table};

/// A network's `f32` output resolves about this many decimals of a standard deviation.
const DIGITS: i32 = 7;
/// A column that spans no more whole numbers than this is a code or a small count.
const FEW_LEVELS: f64 = 20.0;
/// The range of samples lies a little inside that of the data, by less than so many deviations as a rule.
const MARGIN: f64 = 0.25;

/// `value = center + scale * code`. A scale of 0 marks a constant or a condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    pub center: f64,
    pub scale: f64,
    /// Decoded values are rounded to this many decimals: none for whole numbers.
    decimals: i32,
    /// For a column of whole numbers, how many lie within its range.
    levels: Option<f64>,
    /// The bounds of decoded values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
}

impl Scale {
    pub fn new(stats: Moments, center: f64, scale: f64) -> Self {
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
            range: None,
        }
    }

    /// Keeps decoded values within the data's range and its `decimals`.
    pub fn bounded(self, stats: Moments, decimals: Option<usize>) -> Self {
        let decimals = decimals.map_or(self.decimals, |most| self.decimals.min(most as i32));
        Self { decimals, range: Some([stats.low, stats.high]), ..self }
    }

    pub fn has_few_levels(&self) -> bool {
        self.levels.is_some_and(|levels| levels <= FEW_LEVELS)
    }

    /// Whether a value stands for the whole unit that rounds to it. Columns of few levels stay sharp,
    /// or samples would confuse them.
    pub fn is_spread(&self) -> bool {
        self.levels.is_some() && !self.has_few_levels()
    }

    pub fn decode(&self, code: f32) -> f64 {
        self.round(self.center + self.scale * f64::from(code))
    }

    pub fn round(&self, value: f64) -> f64 {
        let value = POWERS_OF_TEN
            .get(self.decimals as usize)
            .map_or(value, |unit| (value * unit).round() / unit + 0.0);
        self.range.map_or(value, |[low, high]| value.clamp(low, high))
    }
}

/// One scale for each column, or one for all pixels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaled(Vec<Scale>);

impl Scaled {
    /// To mean 0 and deviation 1 if `scales`, and else not at all.
    pub fn fit(table: &Table, scales: bool) -> Result<Self> {
        let schema = table.schema();
        table.refuse_missing(
            schema.modelled(),
            "only the encoding for tables can hold a missing value",
        )?;
        let scale = |stats: Moments| {
            if scales {
                Scale::new(stats, stats.mean, stats.deviation)
            } else {
                Scale::new(stats, 0.0, 1.0)
            }
        };
        if let Some(image) = schema.image {
            let stats = Moments::pooled(table, image.values());
            ensure!(stats.deviation.is_finite(), "the pixels span more than the largest number");
            return Ok(Self(vec![scale(stats).bounded(stats, None)]));
        }
        let column = |(position, stats): (usize, Moments)| {
            let name = || schema.label(position);
            let kind = schema.kind(position);
            let is_given = schema.conditions.contains(&position);
            ensure!(
                is_given || kind.is_numeric(),
                "'{}' has the type {kind}, which only the encoding for tables can hold",
                name()
            );
            ensure!(
                (stats.high - stats.low).is_finite(),
                "the values of {} span more than the largest number",
                name()
            );
            Ok(match is_given {
                true => Scale::new(stats, stats.mean, 0.0),
                _ if !schema.is_typed() || !scales => scale(stats),
                _ => {
                    let tally = Tally::of_column(table, position);
                    let [low, high] = Bounds::of(&tally, Rounding::of(tally.values())).inner;
                    let stats = Moments { low, high, ..stats };
                    scale(stats).bounded(stats, decimals_of(tally.values()))
                }
            })
        };
        let all = Moments::of(table, &(0..schema.dim()).collect::<Vec<_>>());
        parallel::map(parallel::threads(), all.into_iter().enumerate(), column)
            .into_iter()
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The least and the greatest value of the first column.
    pub fn range(&self) -> Option<[f64; 2]> {
        self.0[0].range
    }

    fn scales(&self, schema: &Schema) -> impl Iterator<Item = &Scale> {
        self.0.iter().cycle().take(schema.image.map_or(self.0.len(), ImageShape::values))
    }

    fn varying(&self, schema: &Schema) -> impl Iterator<Item = (usize, &Scale)> {
        self.scales(schema).enumerate().filter(|(_, column)| column.scale != 0.0)
    }
}

impl Encoding for Scaled {
    fn dim(&self, schema: &Schema) -> usize {
        schema
            .image
            .filter(|_| self.0[0].scale != 0.0)
            .map_or_else(|| self.varying(schema).count(), ImageShape::values)
    }

    fn owners(&self, schema: &Schema) -> Vec<usize> {
        self.varying(schema).map(|(position, _)| position).collect()
    }

    fn constant(&self, column: usize) -> Option<f64> {
        self.0.get(column).filter(|column| column.scale == 0.0).map(|column| column.center)
    }

    fn limits(&self, column: usize) -> Option<[f64; 2]> {
        let own = self.0.get(column).filter(|own| self.0.len() > 1 && own.scale != 0.0)?;
        let unbounded = Scale { range: None, ..own.clone() };
        let [low, high] = own.range?;
        Some([low - MARGIN * own.scale, high + MARGIN * own.scale].map(|end| unbounded.round(end)))
    }

    fn encode(
        &self,
        schema: &Schema,
        row: &[f64],
        purpose: Purpose,
        rng: &mut Rng,
        code: &mut [f32],
    ) {
        for (code, (position, column)) in code.iter_mut().zip(self.varying(schema)) {
            *code = ((row[position] - column.center) / column.scale) as f32;
            if matches!(purpose, Purpose::Training | Purpose::Imputing) && column.is_spread() {
                *code += (rng.random_range(-0.5..0.5) / column.scale) as f32;
            }
        }
    }

    fn decode(&self, schema: &Schema, code: &[f32], row: &mut [f64]) {
        let mut code = code.iter();
        for (value, column) in row.iter_mut().zip(self.scales(schema)) {
            let code = (column.scale != 0.0).then(|| code.next()).flatten();
            if value.is_nan() {
                *value =
                    schema.dtype.quantize(code.map_or(column.center, |&code| column.decode(code)));
            }
        }
    }

    fn check_density(&self, schema: &Schema) -> Result<()> {
        let Some((position, _)) = self.varying(schema).find(|(_, column)| column.has_few_levels())
        else {
            return Ok(());
        };
        let label = schema.label(position);
        Err(Error::Invalid(format!(
            "'{label}' takes only a few whole numbers, so it has no density; train without it, with `columns`"
        )))
    }

    fn log_jacobian(&self, schema: &Schema, _: &[f32]) -> f64 {
        -self.varying(schema).map(|(_, column)| column.scale.ln()).sum::<f64>()
    }

    fn describe(&self, schema: &Schema, column: usize) -> String {
        match (self.constant(column), self.0.get(column).and_then(|scale| scale.range)) {
            (Some(value), _) => format!("always {}", schema.cell(column, value)),
            (_, range) => range
                .map(|[low, high]| {
                    format!("{} to {}", schema.cell(column, low), schema.cell(column, high))
                })
                .unwrap_or_default(),
        }
    }
}
