//! Comparing samples with real rows: metrics, studies, previews and the report.

pub mod calibration;
pub mod comparison;
pub mod evaluation;
pub mod evaluator;
pub mod fidelity;
pub mod foreign;
pub mod gallery;
pub mod preview;
pub mod privacy;
pub mod report;
pub mod study;
pub mod summaries;
pub mod usefulness;
pub mod verdict;
