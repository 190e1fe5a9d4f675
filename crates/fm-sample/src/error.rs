/// Why an integration failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The budget does not pay for one step.
    #[error(
        "{solver} needs at least {needed} network evaluations, but the budget is {budget}; raise it or choose another solver"
    )]
    Budget {
        /// The solver's name.
        solver: String,
        /// The cost of the shortest integration.
        needed: usize,
        /// The evaluations allowed.
        budget: usize,
    },
    /// An adaptive solver used up its budget, or its steps shrank to nothing.
    #[error(
        "the tolerance cannot be met: the solver is stuck at t = {t} after {nfe} network evaluations; loosen the tolerance or raise the budget"
    )]
    Stuck {
        /// How far it got.
        t: f64,
        /// The evaluations per row until then.
        nfe: f64,
    },
    /// The state became a NaN or an infinity.
    #[error(
        "row {row} is not finite at t = {t}, after {nfe} network evaluations; take more steps or check the model"
    )]
    NonFinite {
        /// The first such row, from 0.
        row: usize,
        /// When it was noticed: at once on a CPU, and at the end on a GPU.
        t: f64,
        /// The evaluations per row until then.
        nfe: f64,
    },
    /// A setting, shape or time was refused.
    #[error(transparent)]
    Core(#[from] fm_core::Error),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
