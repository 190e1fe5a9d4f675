//! Files that are never seen half written.

use std::fs::File;
use std::io;
use std::path::Path;

/// The start of the name of a file that is still being written.
pub const PARTIAL_PREFIX: &str = ".fm-partial-";

/// Lets `write` fill a new file beside `path`, which takes its place only if all goes well.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), E> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Made by `File::create_new`, so that it has the user's usual permissions.
    let mut file = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
