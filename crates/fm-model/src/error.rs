use std::io;
use std::path::{Path, PathBuf};

use crate::store::spec::FORMAT;

/// Why a generator could not be fitted, saved, loaded or used.
///
/// A message names settings and operations as a [`Mention`](fm_core::Mention), so that a front end
/// can give them its own spelling.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Error {
    /// The system could not read or write `path`.
    #[error("{}: {source}", path.display())]
    Access { path: PathBuf, source: io::Error },
    /// A file is in the way, and was not to be replaced.
    #[error("{}: the file exists; pass `replace` to replace it", path.display())]
    FileExists { path: PathBuf },
    /// A run is in the way, and was to be neither resumed nor replaced.
    #[error("{}: a run is already there; pass `resume` to go on with it or `replace` to replace it", path.display())]
    RunExists { path: PathBuf },
    /// Writing to `path` would destroy an input.
    #[error("{}: this is an input of the command or of its run, so even `replace` does not overwrite it; choose another name", path.display())]
    IsInput { path: PathBuf },
    /// There is no run at `path`.
    #[error("{}: {}; `train()` makes one", path.display(), if path.exists() { "this is not a run folder" } else { "there is no such folder" })]
    NoRun { path: PathBuf },
    /// The run has not reached its first checkpoint.
    #[error("{}: the run has no weights yet; go on with `train(resume)`", path.display())]
    NoWeights { path: PathBuf },
    /// Another process holds the run.
    #[error("{}: another process is training in this folder", path.display())]
    Locked { path: PathBuf },
    /// The run was made from other data or settings, as `reason` says.
    #[error("{}: the run cannot be resumed: {reason}", path.display())]
    CannotResume { path: PathBuf, reason: String },
    /// A later version saved the model, in this `format`.
    #[error("the run has format {format}, and this fm reads up to {FORMAT}; upgrade fm")]
    NewerFormat { format: u64 },
    /// A file or folder is not what it should be. The `reason` has the cause and the remedy.
    #[error("{}: {reason}", path.display())]
    File { path: PathBuf, reason: String },
    /// For a progress callback to return when the user asks to stop.
    #[error("the work was cancelled")]
    Cancelled,
    /// The backend cannot be used here.
    #[error("{0}")]
    Backend(String),
    /// The trained model hands back its training rows, and no earlier one could take its place.
    #[error(
        "the model copies its training rows: {:.0}% of its samples are copies or near copies, against {:.0}% by chance; train for fewer steps, or on more entities",
        100.0 * .0.samples.near,
        100.0 * .0.chance.near
    )]
    Copying(crate::Copies),
    /// Writing to a stream failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A setting was refused.
    #[error(transparent)]
    Core(#[from] fm_core::Error),
    /// The data could not be read.
    #[error(transparent)]
    Data(#[from] fm_data::Error),
    /// Training failed, or weights could not be read or written.
    #[error(transparent)]
    Train(#[from] fm_train::Error),
    /// Integration failed.
    #[error(transparent)]
    Sample(#[from] fm_sample::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Names standard output in an error of writing to it. A closed pipe keeps its kind.
    pub fn of_stdout(self) -> Self {
        match self {
            Self::Io(error) if error.raw_os_error().is_some() => {
                io::Error::new(error.kind(), format!("standard output: {error}")).into()
            }
            other => other,
        }
    }

    pub(crate) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.into(), reason: reason.to_string() }
    }
}

/// Names the file in an IO error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| match error.into() {
            Error::Io(source) => Error::Access { path: path.into(), source },
            other => other,
        })
    }
}
