/// Why a request was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two shapes that must be equal differ.
    #[error("{what} has the shape {found:?}, but {expected:?} is needed")]
    Shape {
        /// The tensor at fault.
        what: &'static str,
        /// The shape that it needs.
        expected: Vec<usize>,
        /// The shape that it has.
        found: Vec<usize>,
    },
    /// A time lies outside the path.
    #[error("t = {0} is outside [0, 1]")]
    Time(f64),
    /// A quantity has no finite value at this time.
    #[error("{what} is not defined at t = {t}")]
    Singular {
        /// The quantity.
        what: String,
        /// The time.
        t: f64,
    },
    /// A row holds a NaN or an infinity.
    #[error("row {row} holds a NaN or an infinity")]
    NonFinite {
        /// The first such row, from 0.
        row: usize,
    },
    /// A setting is unknown or out of range.
    #[error("{0}")]
    Invalid(String),
    /// A GPU's memory is full, or a tensor is too large for one of its buffers.
    #[error(
        "the GPU ran out of memory; lower the batch size or the hidden widths, or use a CPU backend"
    )]
    DeviceMemory,
    /// The device failed to compute or to hand back a tensor.
    #[error("the device failed: {0}")]
    Device(String),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Checks that `what` has the `expected` shape.
    pub fn check_shape(what: &'static str, expected: &[usize], found: &[usize]) -> Result<()> {
        if expected == found {
            return Ok(());
        }
        Err(Self::Shape { what, expected: expected.to_vec(), found: found.to_vec() })
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)).into());
        }
    };
}
