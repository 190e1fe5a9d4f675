//! How new files take their places in a run folder.
//!
//! Each is first written whole to the folder [`NEXT`] inside it, where readers look first. So a run
//! is replaced by one rename, and a file that cannot be replaced, as on Windows while a viewer has it
//! open, harms nothing: its successor waits.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::store::run::{PRODUCTS, SPEC};

pub(crate) const NEXT: &str = ".fm-next";

/// Where the newest file called `name` of the run at `run` is.
pub(crate) fn locate(run: &Path, name: &str) -> PathBuf {
    let waiting = run.join(NEXT).join(name);
    if waiting.exists() { waiting } else { run.join(name) }
}

/// Reads that file, even if the process that trains moves it meanwhile.
pub(crate) fn read_newest<T, E>(
    run: &Path,
    name: &str,
    read: impl Fn(&Path) -> Result<T, E>,
) -> Result<T, E> {
    let path = locate(run, name);
    read(&path).or_else(|error| if path.exists() { Err(error) } else { read(&run.join(name)) })
}

/// Moves the waiting files to their places. It may be broken off at any point and called again.
///
/// # Errors
/// The first obstacle. The run can still be read and resumed.
pub(crate) fn publish(run: &Path) -> io::Result<()> {
    let next = run.join(NEXT);
    if !next.exists() {
        return Ok(());
    }
    // A waiting spec means that all files outside belong to the run that it replaces.
    if next.join(SPEC).exists() {
        for name in PRODUCTS {
            fs::remove_file(run.join(name)).ok();
        }
        replace(&next.join(SPEC), &run.join(SPEC))?;
    }
    let waiting = PRODUCTS.into_iter().filter(|name| next.join(name).exists());
    let moved: Vec<_> = waiting.map(|name| replace(&next.join(name), &run.join(name))).collect();
    moved.into_iter().collect::<io::Result<()>>()?;
    fs::remove_dir(next)
}

/// A file that the user has made private stays so.
fn replace(new: &Path, old: &Path) -> io::Result<()> {
    if let Some(metadata) = old.metadata().ok().filter(fs::Metadata::is_file) {
        fs::set_permissions(new, metadata.permissions())?;
    }
    fs::rename(new, old)
}
