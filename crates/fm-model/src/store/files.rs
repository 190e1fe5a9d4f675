//! Writing files so that nothing is lost, and no work is spent in vain.

use std::path::{Path, PathBuf};

use fm_data::{Builtin, is_picture};
use fm_train::write_atomically;

use crate::error::At;
use crate::{Error, Result};

/// Where to write the file called `path`: through a link, not over it.
pub(crate) fn free_path(path: &Path, replace: bool) -> Result<PathBuf> {
    match path.symlink_metadata() {
        Err(_) => Ok(path.into()),
        Ok(_) if !path.is_file() => {
            Err(Error::file(path, "this exists and is not a regular file; choose another name"))
        }
        Ok(_) if !replace => Err(Error::FileExists { path: path.into() }),
        Ok(_) => path.canonicalize().at(path),
    }
}

/// Fails if writing to `output` would destroy one of `inputs`, by whatever names the two go.
pub fn refuse_to_overwrite<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) else {
        return Ok(());
    };
    // A folder stands for the pictures in it.
    let is_hit =
        |input: PathBuf| target == input || target.starts_with(input) && is_picture(&target);
    let mut files = inputs.into_iter().filter(|input| Builtin::named(input).is_none());
    if files.any(|input| input.canonicalize().is_ok_and(is_hit)) {
        return Err(Error::IsInput { path: output.into() });
    }
    Ok(())
}

/// Fails unless a file can be made at or in `path`.
pub(crate) fn check_writable(path: &Path) -> Result<()> {
    let whole = std::path::absolute(path).at(path)?;
    let folder = whole.ancestors().find(|folder| folder.is_dir()).unwrap_or(&whole);
    let refusal = |error| Error::file(path, format!("nothing can be written here: {error}"));
    tempfile::tempfile_in(folder).map(drop).map_err(refusal)
}

/// Writes a file atomically, and makes its folder if need be. Unless `replace` is set, it yields to
/// one that has appeared in the meantime.
pub(crate) fn write_file(
    path: &Path,
    replace: bool,
    fill: impl FnOnce(&mut std::fs::File) -> Result<()>,
) -> Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).at(path)?;
    write_atomically(path, |file| fill(file).and_then(|()| free_path(path, replace).map(drop)))
        .at(path)
}
