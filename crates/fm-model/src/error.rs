use std::io;
use std::path::{Path, PathBuf};

/// Why a generator could not be fitted, saved, loaded or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder is missing, in the way, or not what it should be.
    #[error("{}: {reason}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// The cause and the remedy.
        reason: String,
    },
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
            Error::Io(error) => Error::file(path, error),
            other => other,
        })
    }
}
