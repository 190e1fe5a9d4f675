//! Reading a run folder: a readable spec, the weights, and what resuming needs.

use std::fs;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use fm_train::Archive;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::At;
use crate::store::files::{check_writable, free_path};
use crate::store::migrate;
use crate::store::staging::{NEXT, locate, read_newest};
use crate::{Error, Generator, Result, Spec, Summary};

pub(crate) const SPEC: &str = "spec.json";
pub(crate) const WEIGHTS: &str = "weights.safetensors";
pub(crate) const CHECKPOINT: &str = "checkpoint.safetensors";
pub(crate) const SAMPLES: &str = "preview.csv";
pub(crate) const PICTURE: &str = "samples.png";
pub(crate) const LOSSES: &str = "loss.png";
pub(crate) const REPORT: &str = "report.html";
/// All that a run writes besides its spec. Any other file in the folder is the user's.
pub(crate) const PRODUCTS: [&str; 6] = [CHECKPOINT, WEIGHTS, SAMPLES, PICTURE, LOSSES, REPORT];

/// What the weights file says about itself.
#[derive(Serialize, Deserialize)]
pub(crate) struct Notes {
    /// Ties the weights to the scaling and the network that they were trained with.
    pub spec: String,
    pub summary: Summary,
}

/// A hash of the spec's text, without the one setting that resuming may change.
pub(crate) fn seal(spec: &Value) -> String {
    let mut spec = spec.clone();
    spec.pointer_mut("/recipe/steps").map(Value::take);
    // A program may build serde_json so that it keeps the order of keys.
    spec.sort_all_objects();
    format!("{:016x}", xxh3_64(spec.to_string().as_bytes()))
}

/// A run folder, opened for reading.
///
/// ```
/// # use fm_model::{Backend, Generator, Preset, Recipe};
/// # let table = fm_data::Builtin::Moons.table(500, 0);
/// # let recipe = Recipe { steps: Some(20), ..Preset::Quick.recipe(&table) };
/// # let generator = Generator::fit(&table, recipe, &Backend::Flex.open()?.device)?;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("run");
/// generator.save(&path, false)?;
/// let run = fm_model::Run::open(&path)?;
/// assert_eq!(run.summary().map(|summary| summary.steps), Some(20));
/// # Ok::<(), fm_model::Error>(())
/// ```
#[derive(Debug)]
pub struct Run {
    path: PathBuf,
    spec: Spec,
    /// The spec as it was written, perhaps by an earlier version.
    json: Value,
    /// `None` before the first checkpoint.
    weights: Option<(Archive, Summary)>,
}

impl Run {
    /// Reads the run at `path`.
    ///
    /// # Errors
    /// If it is damaged, altered or of a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = path.join(SPEC);
        if !file.exists() {
            return Err(Error::NoRun { path: path.into() });
        }
        let damaged =
            |error: serde_json::Error| Error::file(&file, format!("the file is damaged ({error})"));
        let text = read_newest(path, SPEC, |file| fs::read(file)).at(&file)?;
        let json: Value = serde_json::from_slice(&text).map_err(damaged)?;
        migrate::check_format(&json)?;
        let weights = locate(path, WEIGHTS).exists().then(|| -> Result<_> {
            let archive = read_newest(path, WEIGHTS, |file| Archive::read(file))?;
            let notes: Notes = archive.notes()?;
            if notes.spec != seal(&json) {
                return Err(Error::file(
                    path,
                    format!("{SPEC} was altered, or {WEIGHTS} is from another run"),
                ));
            }
            Ok((archive, notes.summary))
        });
        let weights = weights.transpose()?;
        let spec = migrate::spec(&json).map_err(damaged)?;
        Ok(Self { path: path.into(), spec, json, weights })
    }

    /// The same for a run that must have weights, which also vouch for its spec.
    pub fn open_trained(path: impl AsRef<Path>) -> Result<Self> {
        let run = Self::open(path)?;
        run.weights()?;
        Ok(run)
    }

    pub(crate) fn seal(&self) -> String {
        seal(&self.json)
    }

    /// Whether the folder at `path` was made by `fm`, of any version.
    pub fn exists(path: &Path) -> bool {
        let json = fs::read(path.join(SPEC))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        json.is_some_and(|json| json["fm_format"].is_u64())
    }

    /// The files of the run at `path` that wait beside their places, because the older ones could not be
    /// replaced. They are the ones that are read.
    pub fn waiting_files(path: &Path) -> Vec<PathBuf> {
        let files = PRODUCTS.into_iter().chain([SPEC]).map(|name| path.join(NEXT).join(name));
        files.filter(|file| file.exists()).collect()
    }

    /// What the run is.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Where the run's report belongs.
    ///
    /// # Errors
    /// If the folder is read-only, or a report is there and `replace` is not set.
    pub fn report_path(&self, replace: bool) -> Result<PathBuf> {
        let path = self.path.join(REPORT);
        free_path(&path, replace)?;
        check_writable(&path).map(|()| path)
    }

    /// How far training got, or `None` before its first checkpoint.
    pub fn summary(&self) -> Option<&Summary> {
        self.weights.as_ref().map(|(_, summary)| summary)
    }

    /// The generator, on `device`.
    pub fn generator(&self, device: &Device) -> Result<Generator> {
        let (archive, summary) = self.weights()?;
        Generator::from_archive(self.spec.clone(), summary.clone(), archive, device)
    }

    fn weights(&self) -> Result<&(Archive, Summary)> {
        self.weights.as_ref().ok_or_else(|| Error::NoWeights { path: self.path.clone() })
    }

    /// The text of its spec, when the run goes on under `spec`.
    pub(crate) fn continued(mut self, spec: &Spec) -> Result<String> {
        let refused = |reason| Err(Error::CannotResume { path: self.path.clone(), reason });
        if let Some(conflict) = spec.conflict_with(&self.spec) {
            return refused(format!(
                "{conflict}; leave out what differs, or train into a new folder"
            ));
        }
        let has_steps = self.summary().is_some_and(|summary| summary.steps > 0);
        if has_steps && !locate(&self.path, CHECKPOINT).exists() {
            return refused(format!("it has weights but no {CHECKPOINT}"));
        }
        if spec.recipe.steps == self.spec.recipe.steps {
            return fs::read_to_string(locate(&self.path, SPEC)).at(&self.path);
        }
        self.json["recipe"]["steps"] = spec.recipe.steps.into();
        Ok(format!("{:#}\n", self.json))
    }
}
