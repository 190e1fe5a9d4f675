//! Using a generator: sampling, conditions, filling and scoring.

pub mod cells;
pub mod conditions;
pub mod draw;
pub mod ends;
pub mod explain;
pub mod fill;
pub mod given;
pub mod guess;
pub mod input;
pub mod method;
pub mod output;
pub mod outside;
pub mod region;
pub mod request;
pub mod samples;
pub mod sampling;
pub mod score;
pub mod source;
pub mod summary;
pub mod tilt;
