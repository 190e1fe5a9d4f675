//! Writing a run folder, without harm to what is there.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use fm_train::{PARTIAL_PREFIX, write_atomically};

use crate::error::At;
use crate::files::check_writable;
use crate::run::{CHECKPOINT, LOSSES, Notes, PICTURE, REPORT, SAMPLES, SPEC, WEIGHTS, seal};
use crate::supply::Memory;
use crate::{Error, Generator, Result, Run, Spec};

const LOCK: &str = ".lock";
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
