use std::sync::Arc;

use crate::{Error, Result, Weight};

/// The time of each row of a batch. It stays on the host, in `f64`.
#[derive(Clone, Debug, PartialEq)]
pub enum Time {
    /// One time for all rows, as in sampling.
    Shared(f64),
    /// One time per row, as in training.
    PerRow(Arc<[f64]>),
}

impl From<f64> for Time {
    fn from(t: f64) -> Self {
        Self::Shared(t)
    }
}

impl From<Vec<f64>> for Time {
    fn from(times: Vec<f64>) -> Self {
        Self::PerRow(times.into())
    }
}

impl From<&Time> for Time {
    fn from(time: &Time) -> Self {
        time.clone()
    }
}

impl Time {
    /// One value if the time is shared, else one per row.
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Shared(t) => std::slice::from_ref(t),
            Self::PerRow(times) => times,
        }
    }

    /// The time of row `row`.
    pub fn of_row(&self, row: usize) -> f64 {
        match self {
            Self::Shared(t) => *t,
            Self::PerRow(times) => times[row],
        }
    }

    /// Checks that this holds times in `[0, 1]` for `rows` rows.
    pub fn check(&self, rows: usize) -> Result<()> {
        if let Self::PerRow(times) = self {
            Error::check_shape("the list of times", &[rows], &[times.len()])?;
        }
        match self.values().iter().find(|t| !(0.0..=1.0).contains(*t)) {
            Some(&t) => Err(Error::Time(t)),
            None => Ok(()),
        }
    }

    /// `N` functions of time, as weights for [`combine`](crate::combine).
    pub fn weights<const N: usize>(&self, at: impl Fn(f64) -> [f64; N]) -> [Weight; N] {
        match self {
            Self::Shared(t) => at(*t).map(Weight::Scalar),
            Self::PerRow(times) => {
                let rows: Vec<[f64; N]> = times.iter().map(|&t| at(t)).collect();
                std::array::from_fn(|i| Weight::PerRow(rows.iter().map(|row| row[i]).collect()))
            }
        }
    }
}
