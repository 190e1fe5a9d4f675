use fm_core::ensure;
use fm_data::{Codec, Entity, Table};
use fm_nn::Shape;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{DataKind, Model, NamedObjective, Origin, Recipe, Result, kind};

/// The version of the run folder's layout.
pub(crate) const FORMAT: u64 = 2;

/// All that a generator is, apart from its weights. A run folder keeps it as `spec.json`.
///
/// ```
/// use fm_model::{DataKind, Preset, Spec};
///
/// let table = fm_data::Builtin::Moons.table(1000, 0);
/// let spec = Spec::new(&table, None, None, Preset::Quick.recipe(&table))?;
/// assert_eq!(spec.kind, DataKind::Points);
/// assert_eq!(spec.describe_data(), "1000 rows of 2 values");
/// # Ok::<(), fm_model::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spec {
    /// The version of the run folder's layout.
    pub fm_format: u64,
    /// The kind of data that the rows are modelled as.
    pub kind: DataKind,
    /// Whether the network is the one for tables, which gives categories their probabilities.
    pub has_table_network: bool,
    /// Whether the model knows only one Euler step.
    pub is_distilled: bool,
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
        let table = table.profiled()?;
        let fit = |table| fit_codec(table, &recipe);
        ensure!(
            source.is_none() || !recipe.tabular,
            "a flow from a `source` needs columns of numbers without missing values at both ends; choose some with `columns`"
        );
        let codec = fit(table)?;
        let source = source.map(fit).transpose()?;
        let found = source.as_ref().map_or(codec.dim(), Codec::width);
        let needed = codec.dim();
        ensure!(
            found == needed,
            "the source has {found} varying columns and the data has {needed}; a flow needs as many at both ends"
        );
        let rows = table.count();
        let fingerprint = fingerprint(table);
        let split_seed = recipe.seed;
        let is_table = recipe.tabular || table.schema().is_typed();
        let spec = Self {
            entity: is_table.then(|| table.entities().entity().clone()),
            fm_format: FORMAT,
            kind: DataKind::Points,
            has_table_network: false,
            is_distilled: false,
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
        spec.classified().checked()
    }

    /// This spec with `recipe`, for going on with its run on `table`. The codes and the held-out rows
    /// stay as they were, even if this version would choose others.
    pub fn resumed(
        &self,
        table: &Table,
        source: Option<&Table>,
        origin: Option<Origin>,
        recipe: Recipe,
    ) -> Result<Self> {
        let is_read_alike = match (&self.origin, &origin) {
            (Some(own), Some(new)) => own.options == new.options && own.source == new.source,
            (own, new) => own.is_none() && new.is_none(),
        };
        // A source has no fingerprint, but another one would be scaled otherwise.
        let is_scaled_alike = |(codec, source): (&Codec, &Table)| {
            let first = |codec: &Codec| codec.encode(source.rows().take(1)).ok();
            fit_codec(source, &recipe).is_ok_and(|new| first(&new) == first(codec))
        };
        let keeps_codes = is_read_alike
            && self.source.as_ref().zip(source).is_none_or(is_scaled_alike)
            && self.is_made_for(table)
            && table.schema().names == self.codec.schema().names
            && recipe.encodes_like(&self.recipe);
        if !keeps_codes {
            return Self::new(table, source, origin, recipe);
        }
        Self { recipe, origin, ..self.clone() }.classified().checked()
    }

    /// `table` with the types that it had in training. Early models of tables in memory had none.
    pub(crate) fn typed<'a>(&self, table: &'a Table) -> Result<&'a Table> {
        Ok(if self.codec.schema().is_typed() { table.profiled()? } else { table })
    }

    /// Whether `table` is the data that the spec was made for.
    pub(crate) fn is_made_for(&self, table: &Table) -> bool {
        self.typed(table).is_ok_and(|table| fingerprint(table) == self.fingerprint)
    }

    pub(crate) fn shape(&self) -> Shape {
        let has_end = self.recipe.objective == NamedObjective::MeanFlow;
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

    /// Why a run of `earlier` cannot go on under this spec, if it cannot.
    pub(crate) fn conflict_with(&self, earlier: &Self) -> Option<String> {
        if (&self.fingerprint, self.codec.schema(), &self.source, &self.teacher)
            != (&earlier.fingerprint, earlier.codec.schema(), &earlier.source, &earlier.teacher)
        {
            return Some("it was trained on other data, or read its data in another way".into());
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
            (*value != now[key])
                .then(|| format!("it was trained with {key} = {value}, not {}", now[key]))
        };
        let [codec, earlier] = [self, earlier].map(|spec| serde_json::to_value(&spec.codec).ok());
        let recoded = (codec != earlier).then(|| "its data was encoded in another way".into());
        then.as_object()?.iter().find_map(changed).or(recoded)
    }
}

fn fit_codec(table: &Table, recipe: &Recipe) -> fm_core::Result<Codec> {
    kind::of(table.schema(), recipe).codec(table, recipe)
}

fn fingerprint(table: &Table) -> String {
    format!("{:016x}", table.fingerprint())
}
