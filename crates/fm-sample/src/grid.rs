use std::{fmt, str::FromStr};

use fm_core::text::{name_and_numbers, unknown};
use fm_core::{Error, Result, ensure};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// Where the steps fall between t = 0 and t = 1. Below, `u` runs evenly from 0 to 1.
///
/// ```
/// # use burn::tensor::{Device, Tensor};
/// use fm_core::Query;
/// use fm_sample::{Grid, Sampler, Solver};
///
/// let growth = |x: Tensor<2>, _: &Query| x;
/// let start = Tensor::<2>::ones([1, 1], &Device::flex());
/// let grid: Grid = "custom:0,0.25,1".parse()?;
/// let solution = Sampler::new(Solver::Euler).grid(grid).sample(&growth, start)?;
/// assert_eq!(solution.end.into_scalar::<f32>(), 1.25 * 1.75);
/// # Ok::<(), fm_sample::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub enum Grid {
    /// `t = u`.
    #[default]
    Uniform,
    /// `t = 1 - (1 - u)^p`: above 1, steps shrink towards the data.
    Power(f64),
    /// `t = (1 - cos(pi u)) / 2`: steps shrink towards both ends.
    Cosine,
    /// `t = u / (u + s (1 - u))`: above 1, more steps at high noise (Esser et al., 2024).
    Shifted(f64),
    /// Noise levels `sigma / alpha` from 80 down to 0.002, even in their `rho`-th root (Karras et
    /// al., 2022, who take 7). The times here are the linear path's; a sampler finds its own path's.
    Edm(f64),
    /// These times, which rise from 0 to 1 and so fix the number of steps.
    Custom(Vec<f64>),
}

impl Grid {
    /// The `steps + 1` rising times from exactly 0 to exactly 1.
    pub fn times(&self, steps: usize) -> Result<Vec<f64>> {
        self.check()?;
        ensure!(steps > 0, "a grid needs at least one step");
        let fixed = self.fixed_steps().unwrap_or(steps);
        ensure!(fixed == steps, "the grid {self} has {fixed} steps, not {steps}");
        let inner = (1..steps).map(|step| {
            let u = step as f64 / steps as f64;
            match self {
                Self::Uniform => u,
                Self::Power(power) => 1.0 - (1.0 - u).powf(*power),
                Self::Cosine => 0.5 - 0.5 * (std::f64::consts::PI * u).cos(),
                Self::Shifted(shift) => u / (u + shift * (1.0 - u)),
                Self::Edm(rho) => {
                    let [high, low] = [80.0f64, 0.002].map(|level| level.powf(rho.recip()));
                    1.0 / (1.0
                        + (high + step as f64 / (steps - 1) as f64 * (low - high)).powf(*rho))
                }
                Self::Custom(times) => times[step],
            }
        });
        let times: Vec<f64> = [0.0].into_iter().chain(inner).chain([1.0]).collect();
        ensure!(
            times.is_sorted_by(|a, b| a < b),
            "the grid {self} has times too close to tell apart at {steps} steps"
        );
        Ok(times)
    }

    /// The number of steps, if the grid allows only one.
    pub fn fixed_steps(&self) -> Option<usize> {
        match self {
            Self::Custom(times) => Some(times.len().saturating_sub(1)),
            _ => None,
        }
    }

    fn check(&self) -> Result<()> {
        match self {
            Self::Uniform | Self::Cosine => {}
            Self::Power(power) => {
                ensure!(
                    (0.1..=10.0).contains(power),
                    "a power grid needs an exponent from 0.1 to 10, not {power}"
                );
            }
            Self::Shifted(shift) => {
                ensure!(
                    (0.01..=100.0).contains(shift),
                    "a shifted grid needs a shift from 0.01 to 100, not {shift}"
                );
            }
            Self::Edm(rho) => {
                ensure!(
                    (1.0..=100.0).contains(rho),
                    "an EDM grid needs a rho from 1 to 100, not {rho}"
                );
            }
            Self::Custom(times) => {
                let has_ends = (times.first(), times.last()) == (Some(&0.0), Some(&1.0));
                ensure!(
                    has_ends && times.is_sorted_by(|a, b| a < b),
                    "a custom grid needs times that rise from 0 to 1"
                );
            }
        }
        Ok(())
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uniform => f.write_str("uniform"),
            Self::Power(power) => write!(f, "power:{power}"),
            Self::Cosine => f.write_str("cosine"),
            Self::Shifted(shift) => write!(f, "shifted:{shift}"),
            Self::Edm(rho) => write!(f, "edm:{rho}"),
            Self::Custom(times) => write!(
                f,
                "custom:{}",
                times.iter().map(f64::to_string).collect::<Vec<_>>().join(",")
            ),
        }
    }
}

impl FromStr for Grid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, numbers) = name_and_numbers(text)?;
        let grid = match (name, numbers.as_slice()) {
            ("uniform", []) => Self::Uniform,
            ("power", &[power]) => Self::Power(power),
            ("cosine", []) => Self::Cosine,
            ("shifted", []) => Self::Shifted(3.0),
            ("shifted", &[shift]) => Self::Shifted(shift),
            ("edm", []) => Self::Edm(7.0),
            ("edm", &[rho]) => Self::Edm(rho),
            ("custom", _) => Self::Custom(numbers),
            _ => {
                return Err(unknown(
                    "grid",
                    text,
                    "uniform, power:P, cosine, shifted:S, edm:RHO, custom:0,T,...,1",
                ));
            }
        };
        grid.check().map(|()| grid)
    }
}
