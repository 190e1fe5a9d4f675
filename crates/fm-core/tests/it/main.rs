//! The mathematics against closed forms and reference values.

mod couplings;
mod exact;
mod path;
mod prediction;
mod random;
mod transport;
