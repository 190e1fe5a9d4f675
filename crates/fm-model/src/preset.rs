//! The named recipes, and TOML files that change one.

use std::path::{Path, PathBuf};

use fm_core::{NamedSchedule, Prediction, TimeSampler, named_variants};
use fm_data::Table;
use fm_sample::{Grid, Solver};
use fm_train::{Decay, Optimizer, Weighting};
use serde_json::Value;

use crate::error::At;
use crate::{Error, Model, Recipe, Result};

/// A named recipe. It depends on the data's rows and columns, and on nothing else about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preset {
    /// A good model in seconds.
    #[default]
    Default,
    /// A fair one several times sooner.
    Quick,
    /// The textbook's, for comparisons.
    Plain,
}

named_variants!(Preset, "recipe", { Default => "default", Quick => "quick", Plain => "plain" });

impl Preset {
    /// The recipe for `table`.
    pub fn recipe(self, table: &Table) -> Recipe {
        let (rows, dim) = (table.count(), table.schema().dim());
        let textbook = Recipe {
            scale: false,
            held_out: 0.0,
            model: Model::Mlp,
            hidden: vec![256; 3],
            waves: 0,
            band: [1.0, 32.0],
            schedule: NamedSchedule::Linear,
            prediction: Prediction::Velocity,
            loss_weight: Weighting::Velocity,
            time_sampler: TimeSampler::UNIFORM,
            steps: Some(20_000),
            minutes: None,
            batch_size: 2048,
            optimizer: Optimizer::Adam,
            lr: 1e-3,
            muon_lr_ratio: 2.0,
            muon_weight_decay: 0.01,
            warmup: 0,
            decay: Decay::Constant,
            ema: 0.0,
            clip: 0.0,
            seed: 0,
            solver: Some(Solver::Euler),
            grid: Some(Grid::Uniform),
            nfe: 200,
        };
        let (width, waves, batch_size, steps) = match self {
            Self::Plain => return textbook,
            Self::Quick => (48, 32, 512, 2000),
            Self::Default => (80, 64, 768, 5000),
        };
        Recipe {
            scale: true,
            held_out: 0.1,
            hidden: vec![(width + 2 * (dim / 8 * 8)).min(6 * width); 4],
            waves,
            time_sampler: TimeSampler::logit_normal(1.5, 1.8).expect("the deviation is positive"),
            steps: Some(steps.min(500 + rows as u64 / 2)),
            batch_size,
            optimizer: Optimizer::Muon,
            // Adam moves every input weight at this rate, which is too much for wide rows.
            lr: 0.012 / (dim as f64 / 16.0).max(1.0).sqrt(),
            warmup: 50,
            decay: Decay::Linear,
            ema: 0.998,
            clip: 10.0,
            solver: None,
            grid: None,
            nfe: 32,
            ..textbook
        }
    }
}

/// A preset, and the changes that a TOML file makes to it.
#[derive(Clone, Debug, Default)]
pub struct RecipeSource {
    base: Preset,
    changes: toml::Table,
    path: PathBuf,
}

impl RecipeSource {
    /// The preset of that name, or else the TOML file at that path. The file's key `base` names the
    /// preset that it changes.
    pub fn open(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_path.as_ref();
        match path.to_string_lossy().parse() {
            Ok(base) => return Ok(Self { base, ..Self::default() }),
            Err(error) if path.extension().is_none() && !path.exists() => {
                return Err(
                    fm_core::Error::Invalid(format!("{error}, or give a .toml file")).into()
                );
            }
            Err(_) => {}
        }
        let text = std::fs::read_to_string(path).at(path)?;
        let mut changes: toml::Table = text.parse().map_err(|error| Error::file(path, error))?;
        let base = changes.remove("base").map(toml::Value::try_into).transpose();
        let base = base.map_err(|error| Error::file(path, format!("base: {}", error.message())))?;
        Ok(Self { base: base.unwrap_or_default(), changes, path: path.into() })
    }

    /// The recipe for `table`.
    pub fn recipe(&self, table: &Table) -> Result<Recipe> {
        let mut recipe = self.base.recipe(table);
        if self.changes.contains_key("minutes") {
            recipe.steps = None;
        }
        // One key at a time, so that an error names its key.
        for (key, value) in &self.changes {
            recipe = with_field(&recipe, key, value)
                .map_err(|reason| Error::file(&self.path, format!("{key}: {reason}")))?;
        }
        Ok(recipe)
    }
}

impl Recipe {
    /// This recipe with one `KEY=VALUE` changed. The value is TOML, or text that needs no quotes.
    pub fn with(&self, change: &str) -> Result<Self> {
        let invalid = |reason: &dyn std::fmt::Display| {
            fm_core::Error::Invalid(format!("'{change}': {reason}"))
        };
        let (key, value) =
            change.split_once('=').ok_or_else(|| invalid(&"a change looks like schedule=trig"))?;
        let value = value.trim().parse().unwrap_or_else(|_| toml::Value::from(value.trim()));
        Ok(with_field(self, key.trim(), &value).map_err(|reason| invalid(&reason))?)
    }
}

fn with_field(
    recipe: &Recipe,
    key: &str,
    value: &toml::Value,
) -> Result<Recipe, Box<dyn std::error::Error>> {
    let mut fields: serde_json::Map<String, Value> =
        serde_json::from_value(serde_json::to_value(recipe)?)?;
    let key = &key.replace('-', "_");
    if !fields.contains_key(key) {
        let nearest = fields
            .keys()
            .max_by(|a, b| strsim::jaro_winkler(a, key).total_cmp(&strsim::jaro_winkler(b, key)));
        return Err(format!(
            "a recipe has no such key; did you mean '{}'?",
            nearest.map_or("", String::as_str)
        )
        .into());
    }
    let value = serde_json::to_value(value)?;
    if value.is_null() {
        return Err("the number is not finite".into());
    }
    fields.insert(key.to_owned(), value);
    Ok(serde_json::from_value(fields.into())?)
}
