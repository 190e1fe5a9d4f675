//! The text form of settings, `name` or `name:1,2`, as options and recipes spell them.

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

/// Implements serde's traits through `Display` and `FromStr`.
#[macro_export]
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(
                &self,
                serializer: S,
            ) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(
                deserializer: D,
            ) -> std::result::Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(deserializer)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Gives an enum without fields its text form and a list `ALL` of its values.
#[macro_export]
macro_rules! named_variants {
    ($type:ident, $what:literal, { $($variant:ident => $name:literal),+ $(,)? }) => {
        impl $type {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name),+ })
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text {
                    $($name => Ok(Self::$variant),)+
                    _ => Err($crate::text::unknown($what, text, &[$($name),+].join(", "))),
                }
            }
        }

        $crate::serde_as_text!($type);
    };
}
