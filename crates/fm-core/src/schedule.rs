use std::f64::consts::FRAC_PI_2;
use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::text::{name_and_numbers, unknown};
use crate::{Error, Result, ensure};

/// The weights of `x_t = alpha * data + sigma * source` at one time, and their time derivatives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coefficients {
    /// The weight of the data.
    pub alpha: f64,
    /// The weight of the source.
    pub sigma: f64,
    /// `d alpha / dt`.
    pub d_alpha: f64,
    /// `d sigma / dt`; minus infinity at t = 1 for the variance-preserving schedules.
    pub d_sigma: f64,
}

/// How a path mixes source and data over time: alpha rises to 1 while sigma falls to 0.
pub trait Schedule: fmt::Debug + Send + Sync {
    /// The coefficients at `t` in `[0, 1]`.
    fn at(&self, t: f64) -> Coefficients;
}

/// The schedules that options and recipes can name.
#[derive(Clone, Copy, Debug, Default, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub enum NamedSchedule {
    /// `alpha = t`, `sigma = 1 - t`: straight lines, also called CondOT or rectified flow.
    #[default]
    Linear,
    /// `alpha = sin(pi t / 2)`, `sigma = cos(pi t / 2)`.
    Trig,
    /// `alpha = t^n`, `sigma = 1 - t^n`; see [`NamedSchedule::polynomial`].
    #[non_exhaustive]
    Polynomial {
        /// The exponent `n`.
        exponent: f64,
    },
    /// Variance-preserving diffusion with a noise rate from 0.1 to 20. Its alpha starts at 0.0066.
    Vp,
    /// `alpha = t`, `sigma = sqrt(1 - t^2)`.
    LinearVp,
}

impl NamedSchedule {
    /// `alpha = t^exponent`.
    ///
    /// # Errors
    /// Below 1 the velocity at t = 0 is infinite; above 16 the path hardly moves before its end.
    pub fn polynomial(exponent: f64) -> Result<Self> {
        ensure!(
            (1.0..=16.0).contains(&exponent),
            "a polynomial schedule needs an exponent from 1 to 16, not {exponent}"
        );
        Ok(Self::Polynomial { exponent })
    }
}

impl Schedule for NamedSchedule {
    fn at(&self, t: f64) -> Coefficients {
        let (alpha, sigma, d_alpha, d_sigma) = match *self {
            Self::Linear => (t, 1.0 - t, 1.0, -1.0),
            Self::Trig => {
                // Two sines, because the cosine of a rounded pi/2 is not 0.
                let alpha = (FRAC_PI_2 * t).sin();
                let sigma = (FRAC_PI_2 * (1.0 - t)).sin();
                (alpha, sigma, FRAC_PI_2 * sigma, -FRAC_PI_2 * alpha)
            }
            Self::Polynomial { exponent } => {
                let alpha = t.powf(exponent);
                let slope = exponent * t.powf(exponent - 1.0);
                (alpha, 1.0 - alpha, slope, -slope)
            }
            Self::Vp => {
                const MIN_RATE: f64 = 0.1;
                const MAX_RATE: f64 = 20.0;
                let rate = MIN_RATE + (MAX_RATE - MIN_RATE) * (1.0 - t);
                let total = 0.5 * (MIN_RATE + rate) * (1.0 - t);
                let alpha = (-0.5 * total).exp();
                let sigma = (-total).exp_m1().abs().sqrt();
                let d_alpha = 0.5 * rate * alpha;
                (alpha, sigma, d_alpha, -alpha * d_alpha / sigma)
            }
            Self::LinearVp => {
                let sigma = ((1.0 - t) * (1.0 + t)).sqrt();
                (t, sigma, 1.0, -t / sigma)
            }
        };
        Coefficients { alpha, sigma, d_alpha, d_sigma }
    }
}

impl fmt::Display for NamedSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Linear => f.write_str("linear"),
            Self::Trig => f.write_str("trig"),
            Self::Polynomial { exponent } => write!(f, "polynomial:{exponent}"),
            Self::Vp => f.write_str("vp"),
            Self::LinearVp => f.write_str("linear-vp"),
        }
    }
}

impl FromStr for NamedSchedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, numbers) = name_and_numbers(text)?;
        match (name, numbers.as_slice()) {
            ("linear" | "condot", []) => Ok(Self::Linear),
            ("trig" | "cosine", []) => Ok(Self::Trig),
            ("polynomial", &[exponent]) => Self::polynomial(exponent),
            ("vp", []) => Ok(Self::Vp),
            ("linear-vp", []) => Ok(Self::LinearVp),
            _ => Err(unknown("schedule", text, "linear, trig, vp, linear-vp, polynomial:N")),
        }
    }
}
