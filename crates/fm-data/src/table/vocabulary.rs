//! The tokens of lines of text.

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

/// What a line is cut into.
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
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum Unit {
    /// Unicode's code points, with accents composed.
    #[default]
    Characters,
    /// What stands between spaces.
    Words,
}

/// The tokens that the numbers in a row stand for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary {
    /// What a token is.
    pub unit: Unit,
    /// The tokens of the text. The next number ends a line, and the one after that pads it.
    pub tokens: Vec<String>,
}

impl Unit {
    pub(crate) fn split(self, line: &str) -> Vec<&str> {
        match self {
            Self::Characters => line.split_inclusive(|_| true).collect(),
            Self::Words => line.split_whitespace().collect(),
        }
    }
}

impl Vocabulary {
    /// The numbers that a row can hold.
    pub fn size(&self) -> usize {
        self.tokens.len() + 2
    }

    /// The line that `row` stands for.
    pub fn line(&self, row: &[f64]) -> String {
        let tokens = row
            .iter()
            .filter(|token| !token.is_nan())
            .filter_map(|&token| self.tokens.get(token as usize));
        tokens.map(String::as_str).collect::<Vec<_>>().join(if self.unit == Unit::Words {
            " "
        } else {
            ""
        })
    }
}
