//! What a single cell leaves open, and its table settles.

use std::collections::BTreeMap;

use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use super::missing::MissingSpellings;
use crate::Style;

/// What stands between a number's whole part and its fraction.
#[derive(
    Clone,
    Copy,
    Debug,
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
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// Which part comes first in a date such as `01/02/2024`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "kebab-case")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
    /// Only for years of two digits: `24/01/02` is the second of January.
    YearFirst,
}

/// How a table spells its values.
#[derive(Clone)]
pub struct Dialect {
    /// The decimal mark, if the user or the first rows have shown it.
    pub shown_mark: Option<DecimalMark>,
    /// Whether `1.234` could be a number of thousands.
    pub dots_may_group: bool,
    pub gaps: MissingSpellings,
    /// The order of day and month that the user asked for.
    pub asked_dates: Option<DateOrder>,
    /// The order that the first rows show, or else that of the model's data.
    pub dates: Option<DateOrder>,
    /// The styles of the model that the table is read like, by position in the input.
    pub trained: BTreeMap<usize, Style>,
}

impl Dialect {
    #[inline]
    pub fn mark(&self) -> DecimalMark {
        self.shown_mark.unwrap_or(DecimalMark::Point)
    }

    /// Whether `cell` is a number that the user named as a missing value, as `-999.0` is for `-999`.
    #[inline]
    pub fn is_gap_number(&self, cell: &str) -> bool {
        let value = |text| super::number::parse(text, self.mark()).map(|number| number.value);
        self.gaps.named.iter().filter_map(|gap| value(gap)).any(|gap| value(cell) == Some(gap))
    }
}
