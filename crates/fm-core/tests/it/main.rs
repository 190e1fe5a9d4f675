//! The mathematics against closed forms and reference values.

mod exact;
mod path;
mod prediction;
mod random;
