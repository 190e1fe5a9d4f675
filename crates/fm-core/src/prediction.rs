use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::Coefficients;

/// What a network is trained to output: the mean, given `x_t`, of a mix of source and data.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = crate::Error, parse_err_fn = crate::text::unknown_variant::<Self>)]
pub enum Prediction {
    /// `d_alpha * data + d_sigma * source`.
    #[default]
    Velocity,
    /// The data point; other libraries say x1, x0 or "denoised".
    Data,
    /// The source point; other libraries say epsilon or noise.
    Source,
    /// `-source / sigma`, whose mean is the gradient of `log p_t` if the source is an independent
    /// standard normal.
    Score,
}

/// `wanted = state * x_t + output * given`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conversion {
    /// The weight of `x_t`.
    pub state: f64,
    /// The weight of the given prediction.
    pub output: f64,
}

impl Prediction {
    /// The weights on source and data, and their common divisor. Keeping the divisor apart lets a
    /// score be converted at `sigma = 0`.
    #[inline]
    pub fn fraction(self, at: Coefficients) -> ([f64; 2], f64) {
        match self {
            Self::Velocity => ([at.d_sigma, at.d_alpha], 1.0),
            Self::Data => ([0.0, 1.0], 1.0),
            Self::Source => ([1.0, 0.0], 1.0),
            Self::Score => ([-1.0, 0.0], at.sigma),
        }
    }

    /// The weights on source and data that make this prediction's target.
    #[inline]
    pub fn weights(self, at: Coefficients) -> [f64; 2] {
        let (weights, divisor) = self.fraction(at);
        if self == Self::Score { weights.map(|weight| weight / divisor) } else { weights }
    }

    /// How to get `wanted` from this prediction and `x_t`, or `None` where they do not determine it.
    pub fn conversion(self, wanted: Self, at: Coefficients) -> Option<Conversion> {
        if self == wanted {
            return self.fraction(at).0[0]
                .is_finite()
                .then_some(Conversion { state: 0.0, output: 1.0 });
        }
        self.solve(at, wanted.fraction(at))
    }

    /// How to get any mix of source and data, given as a fraction.
    pub(crate) fn solve(self, at: Coefficients, wanted: ([f64; 2], f64)) -> Option<Conversion> {
        let ([source, data], divisor) = self.fraction(at);
        let ([wanted_source, wanted_data], wanted_divisor) = wanted;
        // Cramer's rule for `wanted = state * (sigma, alpha) + output * (source, data)`.
        let determinant = (at.sigma * data - at.alpha * source) * wanted_divisor;
        let state = (wanted_source * data - wanted_data * source) / determinant;
        let output = (at.sigma * wanted_data - at.alpha * wanted_source) * divisor / determinant;
        (state.is_finite() && output.is_finite()).then_some(Conversion { state, output })
    }
}
