//! An Arrow array of any type, reduced to the few forms that reading and writing tell apart.

use std::fmt::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, Float32Array, Float64Array, Int64Array, LargeStringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};

use super::clock::{Clock, nanos_of};
use super::convert::cast;
use crate::cells::number::{self, HUGE};
use crate::profile::rounding::POWERS_OF_TEN;

pub enum Cells {
    Text(LargeStringArray),
    /// Indices into a list of cells.
    Coded(Int64Array, Box<Self>),
    /// Also durations, in seconds.
    Doubles(Float64Array),
    Singles(Float32Array),
    /// Integers and decimals: each value's digits, and how many of them are decimals.
    Scaled(Int64Array, usize),
    Moments(Int64Array, Clock),
}

impl Cells {
    pub fn of(array: &dyn Array) -> Result<Self, ArrowError> {
        let integers =
            |array| Ok::<_, ArrowError>(cast(array, &DataType::Int64)?.as_primitive().clone());
        Ok(match array.data_type() {
            DataType::Float64 => Self::Doubles(array.as_primitive().clone()),
            DataType::Float16 | DataType::Float32 => {
                Self::Singles(cast(array, &DataType::Float32)?.as_primitive().clone())
            }
            DataType::Duration(unit) => {
                let per_second = 1e9 / nanos_of(*unit) as f64;
                Self::Doubles(integers(array)?.unary(|ticks| ticks as f64 / per_second))
            }
            DataType::Boolean => {
                let words = LargeStringArray::from(vec!["false", "true"]);
                Self::Coded(integers(array)?, Self::Text(words).into())
            }
            DataType::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                Self::Coded(integers(dictionary.keys())?, Self::of(dictionary.values())?.into())
            }
            other if other.is_string() => {
                Self::Text(cast(array, &DataType::LargeUtf8)?.as_string().clone())
            }
            other if let Some(clock) = Clock::of(other) => Self::Moments(integers(array)?, clock),
            other
                if other.is_integer()
                    && let Ok(digits) = integers(array) =>
            {
                Self::Scaled(digits, 0)
            }
            _ => Self::of_decimals(array).map_or_else(|| Self::displayed(array), Ok)?,
        })
    }

    /// `None` unless the array holds decimals whose digits fit 64 bits.
    fn of_decimals(array: &dyn Array) -> Option<Self> {
        use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
        let (Decimal32(_, scale)
        | Decimal64(_, scale)
        | Decimal128(_, scale)
        | Decimal256(_, scale)) = *array.data_type()
        else {
            return None;
        };
        let decimals = usize::try_from(scale).ok().filter(|&count| count < POWERS_OF_TEN.len())?;
        let wide = cast(array, &Decimal128(38, scale)).ok()?;
        let digits = wide.as_primitive::<Decimal128Type>().try_unary(i64::try_from).ok()?;
        Some(Self::Scaled(digits, decimals))
    }

    fn displayed(array: &dyn Array) -> Result<Self, ArrowError> {
        let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
        let nulls = array.logical_nulls();
        let cell = |row| {
            let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            (!is_null).then(|| formatter.value(row).try_to_string()).transpose()
        };
        Ok(Self::Text((0..array.len()).map(cell).collect::<Result<_, _>>()?))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Text(cells) => cells.len(),
            Self::Doubles(cells) => cells.len(),
            Self::Singles(cells) => cells.len(),
            Self::Coded(cells, _) | Self::Scaled(cells, _) | Self::Moments(cells, _) => cells.len(),
        }
    }

    /// A NaN counts as one too.
    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Text(cells) => cells.is_null(row),
            Self::Coded(keys, cells) => keys.is_null(row) || cells.lists_null(keys.value(row)),
            Self::Doubles(cells) => cells.is_null(row) || cells.value(row).is_nan(),
            Self::Singles(cells) => cells.is_null(row) || cells.value(row).is_nan(),
            Self::Scaled(cells, _) | Self::Moments(cells, _) => cells.is_null(row),
        }
    }

    /// Apart from [`Cells::is_null`], which could not be inlined if it called itself.
    #[inline(never)]
    fn lists_null(&self, key: i64) -> bool {
        self.is_null(key as usize)
    }

    /// The number that a cell's text would be read as, if a float holds it to the last digit.
    #[inline(always)]
    pub fn number(&self, row: usize) -> Option<f64> {
        match self {
            Self::Doubles(cells) => Some(cells.value(row)),
            Self::Singles(cells) => shortest(cells.value(row)),
            Self::Scaled(cells, decimals) => {
                let digits = cells.value(row) as f64;
                (digits.abs() < HUGE).then(|| digits / POWERS_OF_TEN[*decimals])
            }
            _ => None,
        }
    }

    /// The cell as a CSV file would have it. `buffer` is only room to work in.
    #[inline]
    pub fn text<'a>(&'a self, row: usize, buffer: &'a mut String) -> &'a str {
        buffer.clear();
        match self {
            _ if self.is_null(row) => {}
            Self::Text(cells) => return cells.value(row),
            Self::Coded(keys, cells) => return cells.text(keys.value(row) as usize, buffer),
            Self::Doubles(cells) => number::spell(cells.value(row), buffer),
            Self::Singles(cells) => number::spell(cells.value(row), buffer),
            Self::Scaled(cells, decimals) => {
                let digits = cells.value(row);
                let sign = if digits < 0 { "-" } else { "" };
                write!(buffer, "{sign}{:01$}", digits.unsigned_abs(), decimals + 1).ok();
                if *decimals > 0 {
                    buffer.insert(buffer.len() - decimals, '.');
                }
            }
            Self::Moments(cells, clock) => _ = clock.spell(cells.value(row), buffer),
        }
        buffer
    }

    /// The text of each cell.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        (0..self.len()).map(|row| self.text(row, &mut String::new()).into())
    }
}

/// The shortest decimal that rounds to `single`, so that 0.1 stays 0.1 as a double. Spelling and
/// parsing it would take three times as long. `None` if it is very large or very small.
#[inline]
fn shortest(single: f32) -> Option<f64> {
    /// Adding this and taking it away again rounds to a whole number.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let value = f64::from(single);
    let exponent = (single.abs().to_bits() >> 23) as i32 - 126;
    if exponent > f32::MANTISSA_DIGITS as i32 {
        return None;
    }
    // Six digits or fewer always survive a float, so no shorter spelling is missed.
    let first = (5 - ((exponent * 1233) >> 12)).max(0) as usize;
    let powers = POWERS_OF_TEN.get(first..).unwrap_or_default();
    let mut rounded = powers.iter().map(|power| (value * power + ROUNDER - ROUNDER) / power);
    rounded.find(|&rounded| rounded as f32 == single).or((single == 0.0).then_some(0.0))
}
