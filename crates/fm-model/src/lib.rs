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

mod critic;
mod describe;
mod device;
mod error;
mod evaluate;
mod features;
mod generate;
mod generator;
mod kind;
mod net;
mod objective;
mod recipe;
mod refine;
mod store;
mod train;

pub use device::adapter::Adapter;
pub use device::backend::{Backend, Engine};
pub use device::workload::Workload;
pub use error::{Error, Result};
pub use evaluate::comparison::Comparison;
pub use evaluate::evaluation::{Evaluation, Metric};
pub use evaluate::fidelity::Mismatch;
pub use evaluate::preview::Preview;
pub use evaluate::study::{SolverStudy, TrainingStudy};
pub use evaluate::verdict::{Finding, Grade};
pub use fm_kernels::Traffic;
pub use generate::explain::Explanation;
pub use generate::fill::{Draws, Filler};
pub use generate::given::Given;
pub use generate::input::{SampleInputs, Starts};
pub use generate::method::Method;
pub use generate::output::Destination;
pub use generate::samples::Statistics;
pub use generate::sampling::Sampling;
pub use generate::score::Scoring;
pub use generate::source::Start;
pub use generator::{Generator, Summary};
pub use kind::{DataKind, FirstLook};
pub use net::Model;
pub use objective::NamedObjective;
pub use recipe::file::RecipeSource;
pub use recipe::overrides::Overrides;
pub use recipe::preset::{Preset, Task};
pub use recipe::{Pairing, Recipe};
pub use store::files::refuse_to_overwrite;
pub use store::folder::Existing;
pub use store::origin::Origin;
pub use store::run::Run;
pub use store::spec::Spec;
pub use train::copying::{Copies, CopyShares};
pub use train::job::{Job, Progress};
pub use train::plan::{Data, Plan, Training};
pub use train::reflow::Reflow;
