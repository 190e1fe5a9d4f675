//! The mathematics against closed forms and reference values.

mod path;
mod random;
