use std::path::PathBuf;

/// Why training, saving or loading failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The loss or a weight became a NaN or an infinity. The trainer takes no more steps and writes
    /// no more checkpoints.
    #[error(
        "training diverged at step {step}: the loss or a weight is not finite; lower the learning rate or scale the data"
    )]
    NonFinite {
        /// The step, from 1.
        step: u64,
    },
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// A file is damaged, or belongs to another model or configuration.
    #[error("{}: {reason}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A setting, shape or time was refused.
    #[error(transparent)]
    Core(#[from] fm_core::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
