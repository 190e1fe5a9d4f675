use std::path::{Path, PathBuf};

use fm_core::ensure;
use fm_data::{Codec, Entity, ReadOptions, Settled, Table};
use fm_nn::Shape;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Model, Objective, Recipe, Result, kind};

/// The version of the run folder's layout.
pub(crate) const FORMAT: u64 = 1;

/// Where training data was read from, so that it can be read again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// A built-in name or a file.
    pub data: PathBuf,
    /// The same for the source, if that is a data set too.
    pub source: Option<PathBuf>,
    /// How it was read.
    pub options: ReadOptions,
}

impl Origin {
    /// All that is read: the data, the source and the labels.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let all = [&self.data].into_iter().chain(&self.source).chain(&self.options.labels);
        all.map(PathBuf::as_path)
    }

    /// Reads the data.
    pub fn load(&self) -> Result<Table> {
        Ok(fm_data::load(&self.data, &self.options)?)
    }

    /// Reads the source: its columns of the same names as those of `data`, or else all it has.
    pub fn load_source(&self, data: &Table) -> Result<Option<Table>> {
        let (modelled, options) = (
            data.schema().of_modelled(),
            ReadOptions {
                decimal: self.options.decimal,
                size: self.options.size,
                ..ReadOptions::default()
            },
        );
        let load = |path: &PathBuf| {
            fm_data::load_like(path, &modelled, &options).or_else(|_| fm_data::load(path, &options))
        };
        Ok(self.source.as_ref().map(load).transpose()?)
    }
}

/// All that a generator is, apart from its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spec {
    /// The version of the run folder's layout.
    pub fm_format: u64,
    /// Where the data came from, if not from memory.
    pub origin: Option<Origin>,
    /// The rows of the data, held-out ones too.
    pub rows: usize,
    /// What owns its rows, if it is a table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entity: Option<Entity>,
    /// A hash of its values.
    pub fingerprint: String,
    /// How the generator is made.
    pub recipe: Recipe,
    /// The data's columns and their scaling.
    pub codec: Codec,
    /// Those of the source, if it is a data set and not standard normal.
    pub source: Option<Codec>,
    /// The seed of the held-out split, which reflow leaves as it is.
    pub split_seed: u64,
    /// How many times the first model has been reflowed.
    pub reflows: u32,
    /// A hash of the model that this one reflows.
    pub teacher: Option<String>,
}

impl Spec {
    /// The spec of a generator from `source`, or from noise, to `table`.
    ///
    /// # Errors
    /// If the recipe is invalid or the table has nothing to learn. Whatever passes can be sampled.
    pub fn new(
        table: &Table,
        source: Option<&Table>,
        mut origin: Option<Origin>,
        recipe: Recipe,
    ) -> Result<Self> {
        if let Some(Origin { data, source, options }) = &mut origin {
            // JSON holds only text. A file whose name is none must be named again to be read again.
            for path in [data].into_iter().chain(source).chain(&mut options.labels) {
                *path = path.to_string_lossy().into_owned().into();
            }
        }
        let fit = |table| fit_codec(table, &recipe);
        ensure!(
            source.is_none() || !recipe.tabular,
            "a flow from a --source needs columns of numbers without gaps at both ends; choose some with --columns"
        );
        let (codec, source) = (fit(table)?, source.map(fit).transpose()?);
        let (found, needed) = (source.as_ref().map_or(codec.dim(), Codec::width), codec.dim());
        ensure!(
            found == needed,
            "the source has {found} varying columns and the data has {needed}; a flow needs as many at both ends"
        );
        let (rows, fingerprint, split_seed) = (table.count(), fingerprint(table), recipe.seed);
        let is_table = recipe.tabular || !table.schema().styles.is_empty();
        let spec = Self {
            entity: is_table.then(|| table.entities().entity().clone()),
            fm_format: FORMAT,
            origin,
            rows,
            fingerprint,
            recipe,
            codec,
            source,
            split_seed,
            reflows: 0,
            teacher: None,
        };
        spec.check().map(|()| spec)
    }

    /// This spec with `recipe`, for going on with its run on `table`. The codes and the held-out rows
    /// stay as they were, even if this version would choose others.
    pub fn resumed(
        &self,
        table: &Table,
        source: Option<&Table>,
        origin: Origin,
        recipe: Recipe,
    ) -> Result<Self> {
        let is_same = |own: &Origin| own.options == origin.options && own.source == origin.source;
        // A source has no fingerprint, but another one would be scaled otherwise.
        let is_scaled_alike = |(codec, source): (&Codec, &Table)| {
            let first = |codec: &Codec| codec.encode(source.rows().take(1)).ok();
            fit_codec(source, &recipe).is_ok_and(|new| first(&new) == first(codec))
        };
        let keeps_codes = self.origin.as_ref().is_some_and(is_same)
            && self.source.as_ref().zip(source).is_none_or(is_scaled_alike)
            && fingerprint(table) == self.fingerprint
            && table.schema().names == self.codec.schema().names
            && recipe.codes() == self.recipe.codes();
        if !keeps_codes {
            return Self::new(table, source, Some(origin), recipe);
        }
        let spec = Self { recipe, origin: Some(origin), ..self.clone() };
        spec.check().map(|()| spec)
    }

    pub(crate) fn shape(&self) -> Shape {
        let has_end = self.recipe.objective == Objective::MeanFlow;
        Shape { dim: self.codec.dim(), conditions: self.codec.conditioning().width(), has_end }
    }

    /// The numbers that the model keeps.
    pub fn parameters(&self) -> f64 {
        self.kind().cost(self).parameters
    }

    /// Its multiply-adds for one row.
    pub(crate) fn work(&self) -> f64 {
        self.kind().cost(self).work
    }

    /// The share of the entities that training holds out.
    pub(crate) fn held_out_share(&self) -> f64 {
        if self.kind().is_trained() { self.recipe.held_out } else { 0.0 }
    }

    /// Whether the network is a U-Net or a DiT, which is too slow to run on thousands of rows.
    pub(crate) fn is_expensive(&self) -> bool {
        matches!(self.recipe.model, Model::Unet | Model::Dit)
    }

    /// The data that the spec was made for, read again from its origin.
    pub fn training_data(&self) -> Result<Table> {
        let origin = self.origin.as_ref().ok_or_else(|| {
            fm_core::Error::Invalid("the training data was not read from a file".into())
        })?;
        let table = self.load_again(origin)?;
        ensure!(
            fingerprint(&table) == self.fingerprint,
            "{} has changed since training",
            origin.data.display()
        );
        Ok(table)
    }

    /// Reads `origin`. With the options of this spec, that gives the types and entities that it has.
    pub fn load_again(&self, origin: &Origin) -> Result<Table> {
        let mut origin = origin.clone();
        if self.origin.as_ref().is_some_and(|own| own.options == origin.options) {
            origin.options.settled = Some(Settled::new(self.codec.schema(), self.entity.as_ref()));
        }
        origin.load()
    }

    /// Why a run of `earlier` cannot go on under this spec, if it cannot.
    pub(crate) fn conflict_with(&self, earlier: &Self) -> Option<String> {
        if (&self.fingerprint, self.codec.schema(), &self.source, &self.teacher)
            != (&earlier.fingerprint, earlier.codec.schema(), &earlier.source, &earlier.teacher)
        {
            return Some("it was trained on other data".into());
        }
        if self.entity.is_some() && earlier.entity.is_some() && self.entity != earlier.entity {
            return Some("its rows belonged to other entities".into());
        }
        let mut recipe = self.recipe.clone();
        if recipe.train_config().continues(&earlier.recipe.train_config()) {
            recipe.steps = earlier.recipe.steps;
        }
        let [now, then] = [&recipe, &earlier.recipe]
            .map(|recipe| serde_json::to_value(recipe).unwrap_or_default());
        let changed = |(key, value): (&String, &Value)| {
            (*value != now[key]).then(|| format!("its {key} is {value}, not {}", now[key]))
        };
        let [codec, earlier] = [self, earlier].map(|spec| serde_json::to_value(&spec.codec).ok());
        let recoded = (codec != earlier).then(|| "its data was encoded in another way".into());
        then.as_object()?.iter().find_map(changed).or(recoded)
    }
}

fn fit_codec(table: &Table, recipe: &Recipe) -> fm_core::Result<Codec> {
    kind::of(table.schema(), recipe).codec(table, recipe)
}

pub(crate) fn fingerprint(table: &Table) -> String {
    format!("{:016x}", table.fingerprint())
}
