use std::path::PathBuf;

/// Why data could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing, unreadable or not what it should be.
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

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What is wrong with a file; the caller adds its path.
pub(crate) type Reason = Box<dyn std::error::Error>;
