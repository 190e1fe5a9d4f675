//! A flow matching generator as a value. Whatever the `fm` command does, a program can do here.
//!
//! ```
//! use fm_data::Builtin;
//! use fm_model::{Backend, Generator, Preset, Recipe, Sampling};
//!
//! let table = Builtin::Moons.table(2000, 0);
//! let recipe = Recipe { steps: Some(200), ..Preset::Quick.recipe(&table) };
//! let generator = Generator::fit(&table, recipe, &Backend::Flex.open()?.device)?;
//! let samples = generator.sample(100, &Sampling::default())?;
//! assert_eq!(samples.count(), 100);
//! # Ok::<(), fm_model::Error>(())
//! ```

mod adapter;
mod backend;
mod comparison;
mod copying;
mod error;
mod evaluation;
mod files;
mod fill;
mod folder;
mod gallery;
mod generator;
mod given;
mod guess;
mod idle;
mod image_preset;
mod job;
mod judge;
mod likeness;
mod net;
mod output;
mod preset;
mod preview;
mod recipe;
mod recipe_file;
mod reflow;
mod report;
mod run;
mod samples;
mod sampling;
mod score;
mod sheets;
mod space;
mod space_preset;
mod spec;
mod split;
mod staging;
mod study;
mod supply;
mod team;
mod validity;
mod workload;

pub use adapter::Adapter;
pub use backend::{Backend, Engine};
pub use comparison::Comparison;
pub use copying::{Copies, CopyShares};
pub use error::{Error, Result};
pub use evaluation::{Evaluation, Figure};
pub use files::refuse_to_overwrite;
pub use fill::Filler;
pub use fm_kernels::Traffic;
pub use folder::Existing;
pub use generator::{Generator, Summary};
pub use given::Given;
pub use job::{Job, Progress};
pub use likeness::Mismatch;
pub use output::Destination;
pub use preset::{Preset, Task};
pub use preview::Preview;
pub use recipe::{Model, Objective, Pairing, Recipe};
pub use recipe_file::RecipeSource;
pub use run::Run;
pub use samples::Written;
pub use sampling::Sampling;
pub use score::Scoring;
pub use spec::{Origin, Spec};
pub use study::{SolverStudy, TrainingStudy};
pub use supply::Start;
pub use workload::Workload;
