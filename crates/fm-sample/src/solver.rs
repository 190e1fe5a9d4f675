use std::{fmt, str::FromStr};

use fm_core::text::unknown;
use fm_core::{Error, Result, serde_as_text};

use crate::tableau::{self, Tableau};

/// A method of integration.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Solver {
    /// First order, one evaluation a step.
    Euler,
    /// Second order, two evaluations a step.
    Midpoint,
    /// The explicit trapezoidal rule: second order, two evaluations a step.
    Heun,
    /// The classic fourth-order method, four evaluations a step.
    Rk4,
    /// Kutta's 3/8 rule, which torchdiffeq calls `rk4`.
    Rk4ThreeEighths,
    /// Any explicit Runge-Kutta method.
    Custom(&'static Tableau),
}

impl Solver {
    /// The solvers that have a name.
    pub const ALL: &[Self] =
        &[Self::Euler, Self::Midpoint, Self::Heun, Self::Rk4, Self::Rk4ThreeEighths];

    /// The solver's tableau.
    pub fn tableau(self) -> &'static Tableau {
        match self {
            Self::Euler => &tableau::EULER,
            Self::Midpoint => &tableau::MIDPOINT,
            Self::Heun => &tableau::HEUN,
            Self::Rk4 => &tableau::RK4,
            Self::Rk4ThreeEighths => &tableau::RK4_38,
            Self::Custom(tableau) => tableau,
        }
    }
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.tableau().name)
    }
}

impl FromStr for Solver {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let names: Vec<String> = Self::ALL.iter().map(Self::to_string).collect();
        let index = names.iter().position(|name| name == text);
        index
            .map(|index| Self::ALL[index])
            .ok_or_else(|| unknown("solver", text, &names.join(", ")))
    }
}

serde_as_text!(Solver);
