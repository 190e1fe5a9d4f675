//! Writing a run folder, without harm to what is there.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use fm_train::{PARTIAL_PREFIX, Partial, write_atomically};

use crate::error::At;
use crate::store::files::{check_writable, refuse_to_overwrite};
use crate::store::run::{Notes, PRODUCTS, SPEC, WEIGHTS, seal};
use crate::store::staging::{NEXT, locate, publish};
use crate::{Error, Generator, Origin, Result, Run, Sampling, Spec};

const LOCK: &str = ".lock";
/// The samples that a model must be able to draw before it replaces another, and their most multiply-adds.
const TRIAL_SAMPLES: usize = 1000;
const TRIAL_WORK: f64 = 1e9;

/// What to do about a run that is already in the folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Leave it, and fail.
    Refuse,
    /// Delete its files, and no others, once the new run has a whole checkpoint.
    Replace,
    /// Go on from its last checkpoint, or from its start.
    Resume,
}

/// A run folder that this process alone may write to.
#[derive(Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    pub seal: String,
    /// Where a run that is to replace another is written, until it has weights.
    draft: Option<Partial>,
    _lock: File,
}

impl Folder {
    /// Makes the folder at `path` the home of `spec`.
    pub fn claim(path: &Path, spec: &Spec, existing: Existing) -> Result<Self> {
        existing.check(path)?;
        for name in PRODUCTS.into_iter().chain([SPEC]) {
            refuse_to_overwrite(&path.join(name), spec.origin.iter().flat_map(Origin::files))?;
        }
        fs::create_dir_all(path).at(path)?;
        // Windows cannot lock a file that is open only for appending.
        let lock = File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(path.join(LOCK))
            .at(path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::Locked { path: path.into() });
            }
            // Some network file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => existing.check(path)?,
        }
        remove_partials(path)?;
        remove_partials(&path.join(NEXT))?;
        let is_replaced = existing == Existing::Replace && Run::exists(path);
        if let (Err(error), true) = (publish(path), is_replaced) {
            let waiting = Run::waiting_files(path).pop().unwrap_or_else(|| path.join(NEXT));
            let reason = format!(
                "this cannot take its place, so the run cannot be replaced ({error}); close the older file"
            );
            return Err(Error::file(&waiting, reason));
        }
        let damaged = |error| Error::file(path, error);
        let text = if existing == Existing::Resume && Run::exists(path) {
            Run::open(path)?.continued(spec)?
        } else {
            serde_json::to_string_pretty(spec).map_err(damaged)? + "\n"
        };
        let draft = is_replaced.then(|| Partial::folder(path)).transpose().at(path)?;
        let file = locate(draft.as_ref().map_or(path, Partial::path), SPEC);
        if fs::read_to_string(&file).ok().as_ref() != Some(&text) {
            write_atomically(&file, |file| file.write_all(text.as_bytes())).at(&path.join(SPEC))?;
        }
        let seal = seal(&serde_json::from_str(&text).map_err(damaged)?);
        Ok(Self { path: path.into(), seal, draft, _lock: lock })
    }

    /// Where the file called `name` is.
    pub fn file(&self, name: &str) -> PathBuf {
        locate(&self.path, name)
    }

    /// Where to write the file called `name`. It takes its place along with the next weights.
    pub fn staged(&self, name: &str) -> Result<PathBuf> {
        let folder = self.draft().map_or_else(|| self.path.join(NEXT), |draft| draft.path().into());
        fs::create_dir_all(&folder).at(&self.path)?;
        Ok(folder.join(name))
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        write_atomically(&self.staged(name)?, |file| file.write_all(bytes)).at(&self.file(name))?;
        self.publish();
        Ok(())
    }

    /// Removes this run's weights. A run that it has not replaced yet stays.
    pub fn remove_weights(&self) -> Result<()> {
        while self.draft().is_none() && self.file(WEIGHTS).exists() {
            fs::remove_file(self.file(WEIGHTS)).at(&self.file(WEIGHTS))?;
        }
        Ok(())
    }

    /// With its first weights, a run replaces the one that was in the folder.
    pub fn write_weights(&self, generator: &Generator) -> Result<()> {
        let notes = Notes { spec: self.seal.clone(), summary: generator.summary.clone() };
        generator.archive(&notes)?.write(self.staged(WEIGHTS)?)?;
        if let Some(draft) = self.draft() {
            // Weights may be finite and still absurd, and the old run gives way only to ones that work.
            let count = generator.affordable_rows(TRIAL_WORK / generator.spec.recipe.nfe as f64);
            match generator.sample(count.clamp(1, TRIAL_SAMPLES), &Sampling::default()) {
                Err(Error::Sample(_)) if !generator.summary.is_finished => return Ok(()),
                trial => trial?,
            };
            draft.move_to(&self.path.join(NEXT)).at(&self.path)?;
        }
        self.publish();
        Ok(())
    }

    fn draft(&self) -> Option<&Partial> {
        self.draft.as_ref().filter(|draft| draft.path().exists())
    }

    /// What cannot take its place now is tried again the next time; see [`Run::waiting_files`].
    fn publish(&self) {
        publish(&self.path).ok();
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.publish();
    }
}

/// Removes what killed processes have left in `folder`.
fn remove_partials(folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let names = entries(folder)?.into_iter().filter(|name| name.starts_with(PARTIAL_PREFIX));
    names.map(|name| folder.join(name)).try_for_each(|path| Partial::remove(&path).at(&path))
}

impl Existing {
    /// Makes the [check](Existing::check), and gives the spec of the run to resume at `path`, if any.
    pub fn earlier(self, path: &Path) -> Result<Option<Spec>> {
        self.check(path)?;
        if self != Self::Resume || !Run::exists(path) {
            return Ok(None);
        }
        Ok(Some(Run::open(path)?.spec().clone()))
    }

    /// Fails if a run may not be written to `path`. It changes nothing.
    pub fn check(self, path: &Path) -> Result<()> {
        check_writable(path)?;
        let is_own = |name: &String| name == LOCK || name.starts_with(PARTIAL_PREFIX);
        if !path.exists() || path.is_dir() && entries(path)?.iter().all(is_own) {
            Ok(())
        } else if !Run::exists(path) {
            Err(Error::file(
                path,
                "this exists and is not a run folder, so it is left alone; choose another name",
            ))
        } else if self == Self::Refuse {
            Err(Error::RunExists { path: path.into() })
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
