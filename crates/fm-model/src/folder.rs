//! A run folder: a readable spec, the weights, and what resuming needs.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use fm_train::{Archive, PARTIAL_PREFIX, write_atomically};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::At;
use crate::net::Net;
use crate::output::check_writable;
use crate::spec::FORMAT;
use crate::supply::Memory;
use crate::{Error, Generator, Result, Spec, Summary};

const SPEC: &str = "spec.json";
const WEIGHTS: &str = "weights.safetensors";
pub(crate) const CHECKPOINT: &str = "checkpoint.safetensors";
const LOCK: &str = ".lock";
pub(crate) const SAMPLES: &str = "preview.csv";
pub(crate) const PICTURE: &str = "samples.png";
pub(crate) const LOSSES: &str = "loss.png";
const REPORT: &str = "report.html";
/// All that a run writes besides its spec. Any other file in the folder is the user's.
const PRODUCTS: [&str; 6] = [CHECKPOINT, WEIGHTS, SAMPLES, PICTURE, LOSSES, REPORT];

/// What to do about a run that is already in the folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Leave it, and fail.
    Refuse,
    /// Delete its files, and no others.
    Replace,
    /// Go on from its last checkpoint, or from its start.
    Resume,
}

/// What the weights file says about itself.
#[derive(Serialize, Deserialize)]
struct Notes {
    /// Ties the weights to the scaling and the network that they were trained with.
    spec: String,
    summary: Summary,
}

/// A hash of the spec's text, without the one setting that resuming may change.
fn seal(spec: &Value) -> String {
    let mut spec = spec.clone();
    spec.pointer_mut("/recipe/steps").map(Value::take);
    // A program may build serde_json so that it keeps the order of keys.
    spec.sort_all_objects();
    format!("{:016x}", xxh3_64(spec.to_string().as_bytes()))
}

/// A run folder, opened for reading.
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
        let (path, file) = (path.as_ref(), path.as_ref().join(SPEC));
        if !file.exists() {
            let what =
                if path.exists() { "this is not a run folder" } else { "there is no such folder" };
            return Err(Error::file(path, format!("{what}; `fm train --out` makes one")));
        }
        let damaged =
            |error: serde_json::Error| Error::file(&file, format!("the file is damaged ({error})"));
        let json: Value = serde_json::from_slice(&fs::read(&file).at(&file)?).map_err(damaged)?;
        if let Some(format) = json["fm_format"].as_u64().filter(|&format| format > FORMAT) {
            return Err(Error::file(
                path,
                format!(
                    "the run has format {format}, and this fm reads up to {FORMAT}; upgrade fm"
                ),
            ));
        }
        let weights = path.join(WEIGHTS).exists().then(|| -> Result<_> {
            let archive = Archive::read(path.join(WEIGHTS))?;
            let notes: Notes = archive.notes()?;
            if notes.spec != seal(&json) {
                return Err(Error::file(
                    path,
                    format!("{SPEC} was altered, or {WEIGHTS} is from another run"),
                ));
            }
            Ok((archive, notes.summary))
        });
        let (weights, spec) = (weights.transpose()?, Spec::deserialize(&json).map_err(damaged)?);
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

    /// What the run is.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Where the run's report belongs.
    pub fn report_path(&self) -> PathBuf {
        self.path.join(REPORT)
    }

    /// How far training got, or `None` before its first checkpoint.
    pub fn summary(&self) -> Option<&Summary> {
        self.weights.as_ref().map(|(_, summary)| summary)
    }

    /// The generator, on `device`.
    pub fn generator(&self, device: &Device) -> Result<Generator> {
        let (archive, summary) = self.weights()?;
        let net = Net::load(&self.spec, archive, device)?;
        let memory =
            Memory { conditions: archive.rows("conditions"), source: archive.rows("source") };
        Ok(Generator {
            spec: self.spec.clone(),
            summary: summary.clone(),
            net,
            memory,
            device: device.clone(),
        })
    }

    fn weights(&self) -> Result<&(Archive, Summary)> {
        let reason = "the run has no weights yet; go on with `fm train --resume`";
        self.weights.as_ref().ok_or_else(|| Error::file(&self.path, reason))
    }

    /// The text of its spec, when the run goes on under `spec`.
    fn continued(mut self, spec: &Spec) -> Result<String> {
        let refused =
            |reason| Err(Error::file(&self.path, format!("the run cannot be resumed: {reason}")));
        if let Some(conflict) = spec.conflict_with(&self.spec) {
            return refused(format!("{conflict}; drop that option, or train into a new folder"));
        }
        let has_steps = self.summary().is_some_and(|summary| summary.steps > 0);
        if has_steps && !self.path.join(CHECKPOINT).exists() {
            return refused(format!("it has weights but no {CHECKPOINT}"));
        }
        if spec.recipe.steps == self.spec.recipe.steps {
            return fs::read_to_string(self.path.join(SPEC)).at(&self.path);
        }
        self.json["recipe"]["steps"] = spec.recipe.steps.into();
        Ok(format!("{:#}\n", self.json))
    }
}

/// A run folder that this process alone may write to.
#[derive(Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    pub seal: String,
    _lock: File,
}

impl Folder {
    /// Makes the folder at `path` the home of `spec`.
    pub fn claim(path: &Path, spec: &Spec, existing: Existing) -> Result<Self> {
        existing.check(path)?;
        fs::create_dir_all(path).at(path)?;
        let lock = File::options().create(true).append(true).open(path.join(LOCK)).at(path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::file(path, "another process is training in this folder"));
            }
            // Some network file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => existing.check(path)?,
        }
        let is_resumed = existing == Existing::Resume && Run::exists(path);
        let damaged = |error| Error::file(path, error);
        let text = if is_resumed {
            Run::open(path)?.continued(spec)?
        } else {
            serde_json::to_string_pretty(spec).map_err(damaged)? + "\n"
        };
        let remove = |is_meant: &dyn Fn(&str) -> bool| {
            let mut files = entries(path)?
                .into_iter()
                .filter(|name| is_meant(name))
                .map(|name| path.join(name));
            files.try_for_each(|file| fs::remove_file(&file).at(&file))
        };
        remove(&|name| name.starts_with(PARTIAL_PREFIX))?;
        // An old run goes only once the disk has taken the new spec.
        write_atomically(&path.join(SPEC), |file| {
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            remove(&|name| !is_resumed && PRODUCTS.contains(&name))
        })
        .at(&path.join(SPEC))?;
        let seal = seal(&serde_json::from_str(&text).map_err(damaged)?);
        Ok(Self { path: path.into(), seal, _lock: lock })
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        write_atomically(&self.file(name), |file| file.write_all(bytes)).at(&self.file(name))
    }

    pub fn write_weights(&self, generator: &Generator) -> Result<()> {
        let notes = Notes { spec: self.seal.clone(), summary: generator.summary.clone() };
        let (mut archive, Memory { conditions, source }) =
            (generator.net.archive(&notes)?, &generator.memory);
        for (name, rows) in [("conditions", conditions), ("source", source)] {
            rows.iter().for_each(|rows| archive.insert_rows(name, rows));
        }
        Ok(archive.write(self.file(WEIGHTS))?)
    }
}

impl Existing {
    /// Fails if a run may not be written to `path`. It changes nothing.
    pub fn check(self, path: &Path) -> Result<()> {
        check_writable(path)?;
        let is_own = |name: &String| name == LOCK || name.starts_with(PARTIAL_PREFIX);
        if !path.exists() || path.is_dir() && entries(path)?.iter().all(is_own) {
            Ok(())
        } else if !Run::exists(path) {
            Err(Error::file(
                path,
                "this exists and is not a run folder, so it is left alone; choose another --out",
            ))
        } else if self == Self::Refuse {
            Err(Error::file(
                path,
                "a run is already there; pass --resume to go on with it or --force to replace it",
            ))
        } else {
            Ok(())
        }
    }
}

fn entries(path: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(path)
        .at(path)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    names.collect::<std::io::Result<_>>().at(path)
}
