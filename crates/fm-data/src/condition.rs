//! Columns that a model is given, and does not generate.

use fm_core::{Conditioning, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::columns::abridged;

/// The most classes in one column.
pub const MAX_CLASSES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    /// One of these values, coded one-hot.
    Class(Vec<f64>),
    Value {
        center: f64,
        scale: f64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Condition {
    pub position: usize,
    pub name: String,
    pub kind: Kind,
}

impl Condition {
    pub fn class(position: usize, name: String, values: impl Iterator<Item = f64>) -> Result<Self> {
        let mut levels: Vec<f64> = values.map(|value| value + 0.0).collect();
        levels.sort_unstable_by(f64::total_cmp);
        levels.dedup();
        ensure!(
            levels.len() <= MAX_CLASSES,
            "the condition '{name}' has {} classes, and the limit is {MAX_CLASSES}",
            levels.len()
        );
        Ok(Self { position, name, kind: Kind::Class(levels) })
    }

    pub fn width(&self) -> usize {
        match &self.kind {
            Kind::Class(levels) => levels.len(),
            Kind::Value { .. } => 1,
        }
    }

    pub fn encode(&self, value: f64, codes: &mut Vec<f32>) -> Result<()> {
        match &self.kind {
            Kind::Class(levels) if levels.contains(&value) => {
                codes.extend(levels.iter().map(|&level| f32::from(level == value)))
            }
            Kind::Class(levels) => {
                return Err(unknown_class(
                    &self.name,
                    &value.to_string(),
                    &levels.iter().map(f64::to_string).collect::<Vec<_>>(),
                ));
            }
            Kind::Value { center, scale } => codes.push(((value - center) / scale) as f32),
        }
        Ok(())
    }

    pub fn decode(&self, codes: &[f32]) -> f64 {
        match &self.kind {
            Kind::Class(levels) => levels[codes.iter().position(|&code| code == 1.0).unwrap_or(0)],
            Kind::Value { center, scale } => center + scale * f64::from(codes[0]),
        }
    }
}

pub(crate) fn unknown_class(name: &str, value: &str, classes: &[String]) -> Error {
    Error::Invalid(format!(
        "'{name}' was never '{value}' in training; its classes are {}",
        abridged(classes)
    ))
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
