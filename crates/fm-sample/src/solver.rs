use std::{fmt, str::FromStr};

use fm_core::text::unknown;
use fm_core::{Error, Result};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::tableau::{self, Tableau};

/// A method of integration.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// use fm_core::Query;
/// use fm_sample::{Sampler, Solver};
///
/// let growth = |x: Tensor<2>, _: &Query| x;
/// let start = Tensor::<2>::ones([1, 1], &Device::flex());
/// // Two evaluations are one midpoint step: 1 + (1 + 1 / 2).
/// let solution = Sampler::new(Solver::Midpoint).budget(2).sample(&growth, start)?;
/// assert_eq!(solution.end.into_scalar::<f32>(), 2.5);
/// # Ok::<(), fm_sample::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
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
    /// Adams-Bashforth: second order from the last two slopes, one evaluation a step.
    Ab2,
    /// The same, and each new slope also corrects the step before: third order at no more cost.
    Abm3,
    /// Bogacki-Shampine: adaptive, third order, three evaluations a step.
    Bosh3,
    /// Dormand-Prince: adaptive, fifth order, six evaluations a step.
    Dopri5,
    /// Tsitouras: adaptive, fifth order, six evaluations a step.
    Tsit5,
    /// One evaluation a step, of a network that was trained to give mean velocities.
    MeanFlow,
    /// One evaluation a step, of the jump process over [tokens](crate::Sampler::tokens).
    Jump,
    /// Any explicit Runge-Kutta method.
    Custom(&'static Tableau),
}

impl Solver {
    /// The named solvers for a velocity field.
    pub const ALL: &[Self] = &[
        Self::Euler,
        Self::Midpoint,
        Self::Heun,
        Self::Rk4,
        Self::Rk4ThreeEighths,
        Self::Ab2,
        Self::Abm3,
        Self::Bosh3,
        Self::Dopri5,
        Self::Tsit5,
    ];

    /// The tableau of a Runge-Kutta method; `None` for any other.
    pub fn tableau(self) -> Option<&'static Tableau> {
        Some(match self {
            Self::Euler => &tableau::EULER,
            Self::Midpoint => &tableau::MIDPOINT,
            Self::Heun => &tableau::HEUN,
            Self::Rk4 => &tableau::RK4,
            Self::Rk4ThreeEighths => &tableau::RK4_38,
            Self::Bosh3 => &tableau::BOSH3,
            Self::Dopri5 => &tableau::DOPRI5,
            Self::Tsit5 => &tableau::TSIT5,
            Self::Custom(tableau) => tableau,
            Self::Ab2 | Self::Abm3 | Self::MeanFlow | Self::Jump => return None,
        })
    }

    /// Whether it can choose its own steps for a tolerance.
    pub(crate) fn is_adaptive(self) -> bool {
        self.tableau().is_some_and(|tableau| !tableau.error.is_empty())
    }
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match (self, self.tableau()) {
            (_, Some(tableau)) => tableau.name,
            (Self::Ab2, _) => "ab2",
            (Self::Abm3, _) => "abm3",
            (Self::Jump, _) => "jump",
            _ => "meanflow",
        })
    }
}

impl FromStr for Solver {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = [Self::ALL, &[Self::MeanFlow, Self::Jump]].concat();
        let names: Vec<String> = all.iter().map(Self::to_string).collect();
        let index = names.iter().position(|name| name == text);
        index.map(|index| all[index]).ok_or_else(|| unknown("solver", text, &names.join(", ")))
    }
}
