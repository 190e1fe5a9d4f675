//! Where a model's data came from, and reading it again.

use std::path::{Path, PathBuf};

use fm_core::ensure;
use fm_data::{Builtin, ReadOptions, Settled, Table};
use serde::{Deserialize, Serialize};

use crate::{Result, Spec, refuse_to_overwrite};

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

    /// The built-in set that the data is, if it is one.
    pub fn builtin(&self) -> Option<Builtin> {
        Builtin::named(&self.data)
    }
}

impl Spec {
    /// The data that the spec was made for, read again from its origin.
    pub fn training_data(&self) -> Result<Table> {
        let origin = self.origin.as_ref().ok_or_else(|| {
            fm_core::Error::Invalid("the training data was not read from a file".into())
        })?;
        let table = self.load_again(origin)?;
        ensure!(self.is_made_for(&table), "{} has changed since training", origin.data.display());
        Ok(table)
    }

    /// Reads `origin`. With the options of this spec, that gives the types and entities that it has.
    pub(crate) fn load_again(&self, origin: &Origin) -> Result<Table> {
        let mut origin = origin.clone();
        if self.origin.as_ref().is_some_and(|own| own.options == origin.options) {
            origin.options.settled = Some(Settled::new(self.codec.schema(), self.entity.as_ref()));
        }
        origin.load()
    }

    /// Fails if writing to `output` would destroy one of `inputs`, or the model's own data.
    pub fn refuse_to_overwrite(&self, output: &Path, inputs: &[Option<&Path>]) -> Result<()> {
        let trained_on = self.origin.iter().flat_map(Origin::files);
        refuse_to_overwrite(output, inputs.iter().flatten().copied().chain(trained_on))
    }
}
