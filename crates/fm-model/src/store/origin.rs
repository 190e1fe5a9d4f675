//! Where a model's data came from, and reading it again.

use std::path::{Path, PathBuf};

use fm_core::ensure;
use fm_data::{Builtin, Dataset, ReadOptions, Settled, Table};
use serde::{Deserialize, Serialize};

use crate::{Result, Spec, refuse_to_overwrite};

/// Where training data was read from, so that it can be read again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// A built-in name or a file; `-` for rows from a pipe or from memory.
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
        Ok(fm_data::load(self.dataset()?, &self.options)?)
    }

    /// The data's file, unless it came from a pipe or from memory.
    pub fn file(&self) -> Option<&Path> {
        let is_kept = |path: &PathBuf| *path != *Dataset::STDIN;
        (is_kept(&self.data) && self.options.labels.iter().all(is_kept)).then_some(&self.data)
    }

    pub(crate) fn dataset(&self) -> Result<Dataset> {
        Ok(self.file().ok_or_else(not_from_file)?.into())
    }

    /// The built-in set that the data is, if it is one.
    pub fn builtin(&self) -> Option<Builtin> {
        Builtin::named(&self.data)
    }
}

impl Spec {
    /// The data that the spec was made for, read again from its origin.
    pub fn training_data(&self) -> Result<Table> {
        self.training_data_in(&self.origin.as_ref().ok_or_else(not_from_file)?.dataset()?)
    }

    /// The same from `dataset`, which holds it wherever it was at first.
    pub fn training_data_in(&self, dataset: &Dataset) -> Result<Table> {
        let table = self.load_again(dataset, &self.read_options())?;
        let name = dataset.path().map_or("the data".into(), |path| path.to_string_lossy());
        ensure!(self.is_made_for(&table), "{name} has changed since training");
        Ok(table)
    }

    /// Reads `dataset`. With the options of this spec, that gives the types and entities that it has.
    pub(crate) fn load_again(&self, dataset: &Dataset, options: &ReadOptions) -> Result<Table> {
        let is_as_then = self.origin.as_ref().is_some_and(|own| own.options == *options);
        let settled = is_as_then.then(|| Settled::new(self.codec.schema(), self.entity.as_ref()));
        Ok(fm_data::load(dataset, &ReadOptions { settled, ..options.clone() })?)
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        self.origin.as_ref().map(|origin| origin.options.clone()).unwrap_or_default()
    }

    /// Fails if writing to `output` would destroy one of `inputs`, or the model's own data.
    pub fn refuse_to_overwrite(&self, output: &Path, inputs: &[Option<&Path>]) -> Result<()> {
        let trained_on = self.origin.iter().flat_map(Origin::files);
        refuse_to_overwrite(output, inputs.iter().flatten().copied().chain(trained_on))
    }
}

fn not_from_file() -> fm_core::Error {
    fm_core::Error::Invalid("the training data was not read from a file".into())
}
