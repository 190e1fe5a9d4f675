//! Changes to a recipe, from a TOML file or from text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fm_core::Idle;
use fm_data::{ColumnType, Table};
use serde_json::Value;

use crate::error::At;
use crate::recipe::preset::SINKHORN_BRIDGE;
use crate::{Error, Overrides, Pairing, Preset, Recipe, Result, Task};

/// More than half of the keys that a recipe has.
const RECORD_KEYS: usize = 20;

/// A preset, and the changes that a TOML file makes to it.
#[derive(Clone, Debug, Default)]
pub struct RecipeSource {
    base: Preset,
    changes: toml::Table,
    types: BTreeMap<String, ColumnType>,
    /// Every key of the file, `base` and `types` too.
    keys: Vec<String>,
    path: PathBuf,
}

impl RecipeSource {
    /// The preset of that name, or else the TOML file at that path. The file's key `base` names the
    /// preset that it changes.
    pub fn open(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_path.as_ref();
        match path.to_string_lossy().parse() {
            Ok(base) => return Ok(Preset::into(base)),
            Err(error) if path.extension().is_none() && !path.exists() => {
                return Err(
                    fm_core::Error::Invalid(format!("{error}, or give a .toml file")).into()
                );
            }
            Err(_) => {}
        }
        let text = std::fs::read_to_string(path).at(path)?;
        let mut changes: toml::Table = text.parse().map_err(|error| Error::file(path, error))?;
        let keys = changes.keys().cloned().collect();
        let base = changes.remove("base").map(toml::Value::try_into).transpose();
        let base = base.map_err(|error| Error::file(path, format!("base: {}", error.message())))?;
        let types = changes.remove("types").map(toml::Value::try_into).transpose();
        let types =
            types.map_err(|error| Error::file(path, format!("types: {}", error.message())))?;
        let source = Self {
            base: base.unwrap_or_default(),
            types: types.unwrap_or_default(),
            changes,
            keys,
            path: path.into(),
        };
        // A wrong key or type is told before the data is read.
        source.changed(source.base.sized(1, 1, Task::default())).map(|_| source)
    }

    /// The column types of the file's table `types`.
    pub(crate) fn types(&self) -> BTreeMap<String, ColumnType> {
        self.types.clone()
    }

    /// Whether it is a preset by its name, and no file.
    pub(crate) fn is_preset(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// The recipe for `table`, with `overrides`. The preset is fitted to the task that they ask for.
    pub fn recipe(&self, table: &Table, has_source: bool, overrides: &Overrides) -> Result<Recipe> {
        let asked = overrides.apply(self.changed(self.base.sized(1, 1, Task::default()))?);
        let names_model = overrides.model.is_some() || self.changes.contains_key("model");
        let task = Task {
            model: names_model.then_some(asked.model),
            geometry: asked.geometry,
            minutes: asked.minutes,
            coupling: asked.coupling,
            objective: asked.objective,
            is_special: has_source || asked.bridge > 0.0,
            has_rules: (asked.no_rules || !asked.rules.is_empty())
                .then_some(!asked.rules.is_empty()),
        };
        Ok(overrides.apply(self.changed(self.base.recipe_for(table, task))?))
    }

    /// Refuses a key of the file that is `idle`. A file with most of the keys, as `fm info` prints
    /// it, is the record of a run and not a list of wishes, so it may keep them.
    pub fn refuse(&self, idle: &Idle) -> Result<()> {
        let is_record = self.changes.len() >= RECORD_KEYS;
        let mut keys = self.keys.iter().filter(|_| !is_record);
        keys.try_for_each(|key| idle.refuse(key, key))
            .map_err(|error| Error::file(&self.path, error))
    }

    /// `recipe` with the file's changes.
    pub fn changed(&self, mut recipe: Recipe) -> Result<Recipe> {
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

impl From<Preset> for RecipeSource {
    fn from(base: Preset) -> Self {
        Self { base, ..Self::default() }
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
        let mut recipe = with_field(self, key.trim(), &value).map_err(|reason| invalid(&reason))?;
        if recipe.coupling == Pairing::Sinkhorn && recipe.bridge == 0.0 {
            recipe.bridge = SINKHORN_BRIDGE;
        }
        Ok(recipe)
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
        let similarity = |known: &&str| (1e6 * strsim::jaro_winkler(known, key)) as u64;
        let known = fields.keys().map(String::as_str).chain(["base", "types"]);
        return Err(format!(
            "a recipe has no such key; did you mean '{}'?",
            known.max_by_key(similarity).unwrap_or_default()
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
