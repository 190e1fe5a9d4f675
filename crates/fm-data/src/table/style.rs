//! What kind of values a column of a text file holds, and how they are spelled.

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::Placeholder;

/// What a column holds.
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
pub enum ColumnType {
    /// Real numbers.
    #[default]
    Number,
    /// Whole numbers.
    Integer,
    /// Words or codes that recur.
    Category,
    /// A category of two words such as `yes` and `no`.
    Boolean,
    /// Dates, times of day, or both. A row holds the seconds since 1970, or since midnight.
    Date,
    /// Keys that point to a person or a record. They are not kept.
    Identifier,
    /// Free text. It is not kept.
    Text,
}

impl ColumnType {
    /// Whether a row holds just 0 or a missing value here, and a file gets a fresh placeholder.
    pub fn is_placeholder(self) -> bool {
        matches!(self, Self::Identifier | Self::Text)
    }

    /// Whether the values are plain numbers.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number | Self::Integer)
    }
}

/// A column's type, and all that is needed to write new cells like its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    /// What the column holds.
    pub kind: ColumnType,
    /// How it spells a missing value.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub gap: String,
    /// Numbers are padded with zeros to this many decimals.
    pub decimals: usize,
    /// What stands before and after a number, such as a currency or a percent sign.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<[String; 2]>,
    /// For whole numbers from 2^53 up, whose last digits a float would lose: a round number, in decimal
    /// digits. A row holds its distance from that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// A date's `strftime` pattern, and its offset from UTC in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calendar: Option<(String, i32)>,
    /// If the offset changes, the IANA time zone that it follows. A row then holds its local time, less
    /// the calendar's offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// What `%Z` stands for at each offset.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub zone_names: Vec<(i32, String)>,
    /// What `%b` stands for, if not the usual English names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub months: Vec<String>,
    /// The same for `%a`, from Monday.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weekdays: Vec<String>,
    /// The latest year that two digits stand for, if it is not 2068.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_year: Option<i16>,
    /// What samples have in place of an identifier or free text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placeholder: Option<Placeholder>,
    /// In a run that was saved without that, the number from which numeric placeholders count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_serial: Option<u64>,
}

impl Style {
    /// What to add to a row's value to get its number, if the column has huge whole numbers.
    pub fn origin(&self) -> Option<i128> {
        self.origin.as_ref()?.parse().ok()
    }

    pub(crate) fn of_keys(gap: String, placeholder: Placeholder) -> Self {
        Self {
            kind: ColumnType::Identifier,
            gap,
            placeholder: Some(placeholder),
            ..Self::default()
        }
    }
}
