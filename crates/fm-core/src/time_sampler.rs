use std::{fmt, str::FromStr};

use rand::RngExt;
use rand_distr::{Beta, Open01, StandardNormal};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::text::{name_and_numbers, unknown};
use crate::{Error, Result, Rng, Time, ensure};

/// The distribution of training times. Sampling the flow does not use it.
///
/// ```
/// use fm_core::TimeSampler;
///
/// let late: TimeSampler = "logit-normal:1,1".parse()?;
/// assert_eq!(late, TimeSampler::logit_normal(1.0, 1.0)?);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct TimeSampler(Law);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Law {
    #[default]
    Uniform,
    Start,
    Beta(f64, f64),
    LogitNormal(f64, f64),
}

impl TimeSampler {
    /// Every time is as likely as any other.
    pub const UNIFORM: Self = Self(Law::Uniform);
    /// Beta(2, 2), which favours the middle.
    pub const CENTER: Self = Self(Law::Beta(2.0, 2.0));
    /// Beta(0.5, 0.5), which favours both ends.
    pub const ENDPOINT: Self = Self(Law::Beta(0.5, 0.5));

    /// Only the start of the path, which distils a flow into one Euler step.
    pub const START: Self = Self(Law::Start);

    /// Drawn times keep this far from both ends, where a target can be infinite. It is the spacing
    /// of `f32` below 1, so a network could not tell a closer time from the end anyway.
    const MARGIN: f64 = f32::EPSILON as f64 / 2.0;

    /// The density proportional to `t^(a-1) (1-t)^(b-1)`.
    pub fn beta(a: f64, b: f64) -> Result<Self> {
        let is_valid = |shape: f64| (1e-3..=1e6).contains(&shape);
        ensure!(
            is_valid(a) && is_valid(b),
            "a Beta time sampler needs two positive numbers from 0.001 to a million, not {a:?} and {b:?}"
        );
        Ok(Self(Law::Beta(a, b)))
    }

    /// The sigmoid of a normal variable (Esser et al., 2024).
    pub fn logit_normal(mean: f64, deviation: f64) -> Result<Self> {
        ensure!(
            mean.is_finite() && deviation.is_finite() && deviation > 0.0,
            "a logit-normal time sampler needs a finite mean and a positive deviation, not {mean} and {deviation}"
        );
        Ok(Self(Law::LogitNormal(mean, deviation)))
    }

    /// One time per row, strictly between 0 and 1.
    pub fn draw(&self, rows: usize, rng: &mut Rng) -> Time {
        let mut times = |draw: &dyn Fn(&mut Rng) -> f64| {
            Time::PerRow(
                (0..rows).map(|_| draw(rng).clamp(Self::MARGIN, 1.0 - Self::MARGIN)).collect(),
            )
        };
        match self.0 {
            Law::Uniform => times(&|rng| rng.sample(Open01)),
            Law::Start => times(&|_| 0.0),
            // This family has a closed-form inverse, which is several times faster.
            Law::Beta(1.0, b) => times(&|rng| 1.0 - rng.sample::<f64, _>(Open01).powf(b.recip())),
            Law::Beta(a, b) => {
                let beta = Beta::new(a, b).expect("the constructor checked both shapes");
                times(&|rng| rng.sample(beta))
            }
            Law::LogitNormal(mean, deviation) => times(&|rng| {
                1.0 / (1.0 + (-mean - deviation * rng.sample::<f64, _>(StandardNormal)).exp())
            }),
        }
    }
}

impl fmt::Display for TimeSampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Law::Uniform => f.write_str("uniform"),
            Law::Start => f.write_str("start"),
            _ if *self == Self::CENTER => f.write_str("center"),
            _ if *self == Self::ENDPOINT => f.write_str("endpoint"),
            Law::Beta(a, b) => write!(f, "beta:{a},{b}"),
            Law::LogitNormal(mean, deviation) => write!(f, "logit-normal:{mean},{deviation}"),
        }
    }
}

impl FromStr for TimeSampler {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, numbers) = name_and_numbers(text)?;
        match (name, numbers.as_slice()) {
            ("uniform", []) => Ok(Self::UNIFORM),
            ("start", []) => Ok(Self::START),
            ("center", []) => Ok(Self::CENTER),
            ("endpoint", []) => Ok(Self::ENDPOINT),
            ("beta", &[a, b]) => Self::beta(a, b),
            ("logit-normal", []) => Self::logit_normal(0.0, 1.0),
            ("logit-normal", &[mean, deviation]) => Self::logit_normal(mean, deviation),
            _ => Err(unknown(
                "time sampler",
                text,
                "uniform, center, endpoint, beta:A,B, logit-normal:M,S",
            )),
        }
    }
}
