use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

/// An element type, by its NumPy name.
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
#[allow(missing_docs)]
pub enum Dtype {
    Bool,
    #[strum(serialize = "uint8")]
    U8,
    #[strum(serialize = "uint16")]
    U16,
    #[strum(serialize = "uint32")]
    U32,
    #[strum(serialize = "uint64")]
    U64,
    #[strum(serialize = "int8")]
    I8,
    #[strum(serialize = "int16")]
    I16,
    #[strum(serialize = "int32")]
    I32,
    #[strum(serialize = "int64")]
    I64,
    #[strum(serialize = "float16")]
    F16,
    #[strum(serialize = "float32")]
    F32,
    #[strum(serialize = "float64")]
    F64,
}

/// A Rust type that holds a [`Dtype`]. Conversion to it saturates.
pub(crate) trait Element: npyz::AutoSerialize + npyz::Deserialize + Copy {
    fn to_f64(self) -> f64;
    fn from_f64(value: f64) -> Self;
}

macro_rules! elements {
    ($($($type:ty),+ => $to:expr, $from:expr;)+) => {$($(
        impl Element for $type {
            fn to_f64(self) -> f64 {
                $to(self)
            }

            fn from_f64(value: f64) -> Self {
                $from(value)
            }
        }
    )+)+};
}

elements! {
    u8, u16, u32, u64, i8, i16, i32, i64 => |value| value as f64, |value: f64| value.round() as Self;
    f32 => f64::from, |value: f64| (value as f32).clamp(f32::MIN, f32::MAX);
    f64 => f64::from, |value: f64| value.clamp(f64::MIN, f64::MAX);
    half::f16 => f64::from, |value| Self::from_f64(value).clamp(Self::MIN, Self::MAX);
    bool => f64::from, |value| value >= 0.5;
}

/// Evaluates `$body` with `$T` naming the [`Element`] of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!($dtype, $T => $body, Bool bool, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, F16 half::f16, F32 f32, F64 f64)
    };
    ($dtype:expr, $T:ident => $body:expr, $($variant:ident $type:ty),+) => {
        match $dtype {
            $($crate::Dtype::$variant => {
                type $T = $type;
                $body
            })+
        }
    };
}
pub(crate) use with_element;

impl Dtype {
    /// The bytes of one element.
    pub(crate) fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    /// The nearest value that this type holds.
    #[inline]
    pub(crate) fn quantize(self, value: f64) -> f64 {
        with_element!(self, T => Element::to_f64(<T as Element>::from_f64(value)))
    }
}
