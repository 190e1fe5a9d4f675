use std::io;
use std::path::{Path, PathBuf};

/// Why data could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing or unreadable.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A file is not what it should be.
    #[error("{}: {reason}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The place in it, the cause and the remedy.
        reason: String,
    },
    /// Values or settings were refused.
    #[error(transparent)]
    Core(#[from] fm_core::Error),
}

impl Error {
    pub(crate) fn in_file(path: &Path, reason: impl Into<Reason>) -> Self {
        match reason.into().downcast::<io::Error>() {
            Ok(source) if source.kind() == io::ErrorKind::UnexpectedEof => Self::File {
                path: path.into(),
                reason: format!("the file is cut short ({source})"),
            },
            Ok(source) => Self::Io { path: path.into(), source: *source },
            Err(reason) => Self::File { path: path.into(), reason: reason.to_string() },
        }
    }
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What is wrong with a file; the caller adds its path.
pub(crate) type Reason = Box<dyn std::error::Error>;
