//! Comparing samples with real rows: metrics, studies, previews and the report.

pub mod comparison;
pub mod evaluation;
pub mod evaluator;
pub mod fidelity;
pub mod gallery;
pub mod preview;
pub mod report;
pub mod study;
