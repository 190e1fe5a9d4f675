use std::path::PathBuf;

use fm_data::{Codec, ReadOptions, Table};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Recipe, Result, Sampling, Workload};

/// The version of the run folder's layout.
pub(crate) const FORMAT: u64 = 1;

/// Where training data was read from, so that it can be read again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// A built-in name or a file.
    pub source: PathBuf,
    /// How it was read.
    pub options: ReadOptions,
}

impl Origin {
    /// Reads the data.
    pub fn load(&self) -> Result<Table> {
        Ok(fm_data::load(&self.source, &self.options)?)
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
    /// A hash of its values.
    pub fingerprint: String,
    /// How the generator is made.
    pub recipe: Recipe,
    /// The data's columns and their scaling.
    pub codec: Codec,
}

impl Spec {
    /// The spec of a generator for `table`.
    ///
    /// # Errors
    /// If the recipe is invalid or the table has nothing to learn. Whatever passes can be sampled.
    pub fn new(table: &Table, origin: Option<Origin>, recipe: Recipe) -> Result<Self> {
        let codec =
            if recipe.scale { Codec::standardizing(table)? } else { Codec::unscaled(table) };
        recipe.check(codec.dim())?;
        Sampling::default().sampler(&recipe).check()?;
        Ok(Self {
            fm_format: FORMAT,
            origin,
            rows: table.count(),
            fingerprint: fingerprint(table),
            recipe,
            codec,
        })
    }

    /// The size of the training job.
    pub fn training_workload(&self) -> Workload {
        let per_call =
            3.0 * self.recipe.batch_size as f64 * self.recipe.parameters(self.codec.dim());
        Workload {
            per_call,
            total: self.recipe.steps.map_or(f64::INFINITY, |steps| per_call * steps as f64),
        }
    }

    /// The size of drawing `count` samples.
    pub fn sampling_workload(&self, count: usize, sampling: &Sampling) -> Workload {
        let per_call = count as f64 * self.recipe.parameters(self.codec.dim());
        Workload { per_call, total: per_call * sampling.nfe.unwrap_or(self.recipe.nfe) as f64 }
    }

    /// Why a run of `earlier` cannot go on under this spec, if it cannot.
    pub(crate) fn conflict_with(&self, earlier: &Self) -> Option<String> {
        if (&self.fingerprint, self.codec.schema())
            != (&earlier.fingerprint, earlier.codec.schema())
        {
            return Some("it was trained on other data".into());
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
        then.as_object()?.iter().find_map(changed)
    }
}

pub(crate) fn fingerprint(table: &Table) -> String {
    format!("{:016x}", xxh3_64(bytemuck::cast_slice(table.values())))
}
