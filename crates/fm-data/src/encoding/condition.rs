//! Columns that a model is given, and does not generate.

use fm_core::{Conditioning, Result, ensure};
use serde::{Deserialize, Serialize};

use super::moments::Moments;
use super::scaled::Scale;
use super::tabular::Bounds;
use super::warp::Warp;
use crate::limits::MAX_CLASSES;
use crate::profile::rounding::Rounding;
use crate::profile::tally::Tally;
use crate::table::schema::unknown_value;
use crate::{Schema, Table};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    /// One of these values, coded one-hot.
    Class(Vec<f64>),
    Value {
        center: f64,
        scale: f64,
        #[serde(default)]
        grid: Rounding,
        /// What a value goes through before it is scaled.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        warp: Option<Warp>,
        /// Bounds a little outside the training values.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        limits: Option<[f64; 2]>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Condition {
    pub position: usize,
    pub kind: Kind,
}

impl Condition {
    fn fit(table: &Table, schema: &Schema, position: usize, stats: Moments) -> Result<Self> {
        let name = schema.label(position);
        let words = schema.categories.get(&position);
        ensure!(
            !schema.kind(position).is_placeholder(),
            "'{name}' is not modelled, so it cannot be a condition"
        );
        ensure!(
            (stats.high - stats.low).is_finite(),
            "the values of {name} span more than the largest number"
        );
        let center = stats.mean;
        let scale = stats.deviation;
        let is_label = schema.has_label && position + 1 == schema.dim();
        let tally = Tally::of_column(table, position);
        if words.is_none()
            && !is_label
            && scale > 0.0
            && !Scale::new(stats, center, scale).has_few_levels()
        {
            let grid = Rounding::of(table.column(position));
            let limits = Some(Bounds::of(&tally, grid).outer);
            let warp = Warp::fit(&tally);
            let [center, scale] = warp.map_or([center, scale], |warp| {
                tally.mean_and_deviation(|value| warp.apply(value))
            });
            return Ok(Self { position, kind: Kind::Value { center, scale, grid, warp, limits } });
        }
        let keeps_lone = words.is_none() && (is_label || !schema.is_typed());
        let levels: Vec<f64> = if keeps_lone { tally } else { tally.shared() }.values().collect();
        ensure!(
            !levels.is_empty(),
            "no class of the condition '{name}' has more than one row or entity"
        );
        ensure!(
            levels.len() <= MAX_CLASSES,
            "the condition '{name}' has {} classes, and the limit is {MAX_CLASSES}; without `conditions`, `sample(given)` still takes it",
            levels.len()
        );
        Ok(Self { position, kind: Kind::Class(levels) })
    }

    pub fn width(&self) -> usize {
        match &self.kind {
            Kind::Class(levels) => levels.len(),
            Kind::Value { .. } => 1,
        }
    }

    pub fn knows(&self, value: f64) -> bool {
        match &self.kind {
            Kind::Class(levels) => levels.contains(&value),
            Kind::Value { .. } => !value.is_nan(),
        }
    }

    pub fn encode(&self, value: f64, schema: &Schema, codes: &mut [f32]) -> Result<()> {
        let name = || schema.label(self.position);
        let cell = |value: f64| schema.cell(self.position, value);
        ensure!(
            !value.is_nan(),
            "the condition '{}' has a missing value, but the model must be given it",
            name()
        );
        match &self.kind {
            Kind::Class(levels) if self.knows(value) => codes
                .iter_mut()
                .zip(levels)
                .for_each(|(code, &level)| *code = f32::from(level == value)),
            Kind::Class(levels) => {
                return Err(unknown_value(
                    &name(),
                    &cell(value),
                    &levels.iter().copied().map(cell).collect::<Vec<_>>(),
                ));
            }
            Kind::Value { center, scale, warp, .. } => {
                codes[0] = ((warp.map_or(value, |warp| warp.apply(value)) - center) / scale) as f32;
                ensure!(codes[0].is_finite(), "{value:e} is too far from the data's '{}'", name());
            }
        }
        Ok(())
    }

    pub fn decode(&self, codes: &[f32]) -> f64 {
        match &self.kind {
            Kind::Class(levels) => levels[codes.iter().position(|&code| code == 1.0).unwrap_or(0)],
            Kind::Value { center, scale, grid, warp, .. } => {
                let value = center + scale * f64::from(codes[0]);
                grid.round(warp.map_or(value, |warp| warp.undo(value)))
            }
        }
    }
}

/// The layout of `conditions`, whose classes come first.
pub(crate) fn conditioning(conditions: &[Condition]) -> Conditioning {
    let values =
        conditions.iter().filter(|condition| matches!(condition.kind, Kind::Value { .. })).count();
    Conditioning {
        classes: conditions.iter().map(Condition::width).sum::<usize>() - values,
        values,
    }
}

/// The conditions of `table`, classes first. `schema` is its own, without its rare words.
pub(crate) fn fit_all(table: &Table, schema: &Schema) -> Result<Vec<Condition>> {
    table.refuse_missing(
        schema.conditions.iter().copied(),
        "a condition may have no missing values, but `sample(given)` takes any column",
    )?;
    let fit = |(&position, stats)| Condition::fit(table, schema, position, stats);
    let mut conditions: Vec<Condition> = schema
        .conditions
        .iter()
        .zip(Moments::of(table, &schema.conditions))
        .map(fit)
        .collect::<Result<_>>()?;
    conditions.sort_by_key(|condition| matches!(condition.kind, Kind::Value { .. }));
    Ok(conditions)
}
