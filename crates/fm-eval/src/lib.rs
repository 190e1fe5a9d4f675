//! Metrics and plots for judging a generative model. Plots need no system fonts.

pub mod plot;
mod sliced;

pub use sliced::sliced_wasserstein;
