//! Metrics against closed forms, and plots of awkward data.

mod metrics;
mod plots;
mod tables;
