//! The mathematics against closed forms and reference values.

mod couplings;
mod exact;
mod manifolds;
mod path;
mod prediction;
mod random;
mod tokens;
mod transport;
