//! The text form of settings, `name` or `name:1,2`, as options and recipes spell them.

use std::fmt::Display;

use strum::VariantArray;

use crate::{Error, Result};

/// Splits `name:1,2` into its name and numbers.
pub fn name_and_numbers(text: &str) -> Result<(&str, Vec<f64>)> {
    let Some((name, numbers)) = text.split_once(':') else {
        return Ok((text, Vec::new()));
    };
    let parse = |number: &str| {
        let value = number.trim().parse().ok().filter(|value: &f64| value.is_finite());
        value
            .ok_or_else(|| Error::Invalid(format!("'{number}' in '{text}' is not a finite number")))
    };
    Ok((name, numbers.split(',').map(parse).collect::<Result<_>>()?))
}

/// The error for a `text` that is none of the `choices` for `what`.
pub fn unknown(what: &str, text: &str, choices: &str) -> Error {
    Error::Invalid(format!("unknown {what} '{text}'; choose from {choices}"))
}

/// The error for a `text` that names no variant of `T`.
pub fn unknown_variant<T: VariantArray + Display>(text: &str) -> Error {
    let choices: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
    unknown("value", text, &choices.join(", "))
}

/// `count` and a regular `noun`, as in `1 row` and `2 rows`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
