//! Numbers and text as arrays of any Arrow type.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, DictionaryArray, FixedSizeBinaryArray, Float64Array, Int32Array,
    LargeStringArray,
};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType};

use super::cells::Cells;
use super::clock::nanos_of;

/// Such bytes are keys, and are spelled in hexadecimal.
pub const UUID_BYTES: i32 = 16;

type Converted = Result<ArrayRef, ArrowError>;

/// A value that does not fit `to` is an error, and does not become a null.
pub fn cast(array: &dyn Array, to: &DataType) -> Converted {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

/// The type of the values, without a dictionary around it.
pub fn value_type(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// Whether [`from_numbers`] can give this type.
pub fn holds_numbers(data_type: &DataType) -> bool {
    data_type.is_numeric() || matches!(data_type, DataType::Duration(_))
}

pub fn from_numbers(numbers: Float64Array, to: &DataType) -> Converted {
    match to {
        DataType::Duration(unit) => {
            let per_second = 1e9 / nanos_of(*unit) as f64;
            cast(
                &numbers.unary::<_, Int64Type>(|seconds| (seconds * per_second).round() as i64),
                to,
            )
        }
        _ if to.is_integer() => cast(&numbers.unary::<_, Float64Type>(f64::round), to),
        _ if to.is_floating() => cast(&numbers, to),
        // A product with a power of ten would show a float's error in the later decimals.
        _ => from_texts(&numbers.iter().map(|number| Some(number?.to_string())).collect(), to),
    }
}

/// The reverse of [`Cells::text`].
pub fn from_texts(texts: &LargeStringArray, to: &DataType) -> Converted {
    match to {
        DataType::Duration(_) => {
            from_numbers(cast(texts, &DataType::Float64)?.as_primitive().clone(), to)
        }
        DataType::FixedSizeBinary(UUID_BYTES) => {
            let bytes = |text| u128::from_str_radix(text, 16).map(u128::to_be_bytes);
            let keys: Result<Vec<_>, _> =
                texts.iter().map(|text| text.map(bytes).transpose()).collect();
            let keys = keys.map_err(|error| ArrowError::CastError(error.to_string()))?.into_iter();
            Ok(Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(keys, UUID_BYTES)?))
        }
        _ => cast(texts, to),
    }
}

/// `values` as a dictionary that starts with `categories`. It has the type `to`, or wider keys.
pub fn categorical(values: &dyn Array, categories: &[String], to: &DataType) -> Converted {
    let mut listed = categories.to_vec();
    let mut numbers: HashMap<String, i32> = listed.iter().cloned().zip(0..).collect();
    let cells = Cells::of(values)?;
    let mut buffer = String::new();
    let key = |row| {
        let text = (!cells.is_null(row)).then(|| cells.text(row, &mut buffer))?;
        numbers.get(text).copied().or_else(|| {
            listed.push(text.into());
            Some(*numbers.entry(text.into()).or_insert(listed.len() as i32 - 1))
        })
    };
    let keys: Int32Array = (0..values.len()).map(key).collect();
    let listed = from_texts(&LargeStringArray::from_iter_values(listed), value_type(to))?;
    let dictionary = DictionaryArray::try_new(keys, listed)?;
    Ok(cast(&dictionary, to).unwrap_or_else(|_| Arc::new(dictionary)))
}
