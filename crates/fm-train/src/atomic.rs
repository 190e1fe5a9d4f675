//! Files that are never seen half written.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The start of the name of a file that is still being written.
pub const PARTIAL_PREFIX: &str = ".fm-partial-";

static PARTIALS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn partials() -> MutexGuard<'static, Vec<PathBuf>> {
    PARTIALS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file or folder that is still being written. It is removed unless it is moved into place.
#[derive(Debug)]
pub struct Partial(PathBuf);

impl Partial {
    /// An empty folder in `parent`.
    pub fn folder(parent: &Path) -> io::Result<Self> {
        Ok(Self::new(parent, |path| fs::create_dir(path))?.0)
    }

    /// Made by `create` and not by `tempfile`, so that it has the user's usual permissions.
    fn new<T>(parent: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        let mut all = partials();
        let (created, path) = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .disable_cleanup(true)
            .make_in(parent, create)?
            .into_parts();
        all.push(path.to_path_buf());
        Ok((Self(path.to_path_buf()), created))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Gives it the name `path`, in one step.
    pub fn move_to(&self, path: &Path) -> io::Result<()> {
        // A folder that `remove_all` is emptying must not be taken for whole.
        let _all = partials();
        fs::rename(&self.0, path)
    }

    /// Removes the partial file or folder at `path`, such as one that a killed process has left.
    pub fn remove(path: &Path) -> io::Result<()> {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    }

    /// Removes all that this process is writing, and ends it with the exit `code`.
    pub fn remove_all_and_exit(code: i32) -> ! {
        let all = partials();
        for path in all.iter() {
            // Another thread may still be adding files to a folder.
            while Self::remove(path)
                .is_err_and(|error| error.kind() == io::ErrorKind::DirectoryNotEmpty)
            {}
        }
        std::process::exit(code)
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        let mut all = partials();
        Self::remove(&self.0).ok();
        all.retain(|path| *path != self.0);
    }
}

/// Lets `write` fill a new file beside `path`, which takes its place only if all goes well.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (partial, mut file) = Partial::new(folder, |path| File::create_new(path))?;
    if let Ok(old) = path.metadata() {
        file.set_permissions(old.permissions())?;
    }
    write(&mut file)?;
    file.sync_all()?;
    drop(file);
    Ok(partial.move_to(path)?)
}
