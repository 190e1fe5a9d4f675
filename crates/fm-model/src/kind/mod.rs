//! The kinds of data. Other code never names a kind: it asks the [`Kind`] for what it needs to know.
//!
//! To add one, implement [`Kind`] in a new file and list it in [`DataKind`], whose `of` says
//! which data has it.

mod detail;
mod exact;
mod image;
mod manifold;
mod points;
mod table;
mod text;

use std::sync::Arc;

use burn::tensor::Device;
use fm_core::text::counted;
use fm_core::{Coupling, Distribution, Idle, Independent, Rows, StandardNormal, TimeSampler};
use fm_data::{Codec, Geometry, Schema, Table};
use fm_eval::{ImageFeatures, Page};
use fm_nn::Cost;
use fm_sample::Sampler;
use fm_train::{Archive, HeldOut};
use serde::{Deserialize, Serialize};

pub(crate) use image::sheets::images;
pub(crate) use points::matched;

use crate::generate::sampling::SolverDefaults;
use crate::net::{Learned, Net};
use crate::objective::{self, Loss};
use crate::train::split::Records;
use crate::{Evaluation, Generator, Model, Preset, Recipe, Result, Sampling, Spec, Task};

/// Source and data rows that are paired at random.
pub(crate) type RandomPairs = Independent<Arc<dyn Distribution>, Arc<dyn Distribution>>;
/// The name and the bytes of a file in the run folder.
pub(crate) type Product = (&'static str, Vec<u8>);

/// How to take a first look at a model's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FirstLook {
    /// The number of samples.
    pub count: usize,
    /// The extension of a file for them, unless they are short enough to read on a screen.
    pub extension: Option<&'static str>,
}

/// A kind of data. The default answers are those for points in flat space.
pub(crate) trait Kind: Sync {
    // Choosing and checking a recipe.

    /// What `preset` means for `table`.
    fn recipe(&self, preset: Preset, table: &Table, task: Task) -> Recipe;

    /// The encoding of `table` that `recipe` asks for.
    fn codec(&self, table: &Table, recipe: &Recipe) -> fm_core::Result<Codec> {
        if recipe.scale { Codec::standardizing(table) } else { Codec::unscaled(table) }
    }

    /// Refuses a recipe that this kind cannot be trained with.
    fn check(&self, spec: &Spec) -> Result<()> {
        points::check_network(spec)
    }

    /// Some recipe keys apply only to some kinds. These are the ones that apply to `spec`.
    fn own_keys(&self, spec: &Spec) -> Vec<&'static str>;

    /// The keys that have no effect for a reason of this kind's own.
    fn idle_keys(&self, _spec: &Spec) -> Idle {
        Idle::default()
    }

    // The model.

    /// Whether states are vectors that can be added and subtracted.
    fn is_flat(&self) -> bool {
        true
    }

    /// Whether states jump between separate values, so that there is no ODE to solve.
    fn is_discrete(&self) -> bool {
        false
    }

    /// Whether there are weights to train, on a device.
    fn is_trained(&self) -> bool {
        true
    }

    /// Why this kind never starts from Gaussian noise; `None` if it can.
    fn why_not_gaussian(&self, _spec: &Spec) -> Option<String> {
        None
    }

    /// Where the flow starts, unless that is a data set.
    fn noise(&self, spec: &Spec) -> Result<Arc<dyn Distribution>> {
        Ok(Arc::new(StandardNormal(spec.codec.dim())))
    }

    /// A new network.
    fn network(&self, spec: &Spec, device: &Device) -> Result<Learned> {
        points::network(spec, device)
    }

    /// The size of that network.
    fn cost(&self, spec: &Spec) -> Cost {
        points::cost(spec)
    }

    /// Whether the network learns to draw some values given any others.
    fn takes_known(&self, _spec: &Spec) -> bool {
        false
    }

    /// The field that `archive` holds.
    fn load(&self, spec: &Spec, archive: &Archive, device: &Device) -> Result<Net> {
        Ok(Net::Learned(archive.load_into(self.network(spec, device)?)?))
    }

    // Training.

    /// The field, if it follows from the training `rows` without training.
    fn closed_form(&self, _spec: &Spec, _rows: &Records) -> Result<Option<Net>> {
        Ok(None)
    }

    /// Sets those weights of a new `network` that follow from the training `rows` directly.
    fn prepared(&self, _spec: &Spec, network: Learned, _rows: &Records) -> Result<Learned> {
        Ok(network)
    }

    fn loss(&self, spec: &Spec) -> Result<Loss> {
        Ok(objective::loss(&spec.recipe))
    }

    /// Whether rows are encoded as they are drawn, because all their codes would take too much memory.
    fn encodes_each_draw(&self, _spec: &Spec) -> bool {
        false
    }

    /// `pairs`, matched by optimal transport.
    fn matched(&self, spec: &Spec, pairs: RandomPairs) -> Result<Box<dyn Coupling + Send>> {
        points::matched(spec, pairs, fm_core::Matching::Optimal)
    }

    /// Fits the held-out check to the cost and the scale of the rows.
    fn tune_held_out(&self, spec: &Spec, rule: &mut HeldOut) {
        points::tune_held_out(spec, rule);
    }

    // Sampling and scoring.

    /// The solver, grid and budget for `sampling`.
    fn sampler(&self, spec: &Spec, sampling: &Sampling) -> Result<Sampler> {
        sampling.integrator(spec, SolverDefaults::default())
    }

    /// A model that was not trained with known values takes them by pinning them during sampling. This
    /// says why that fails here; `None` if it works.
    fn why_not_pinned(&self, _spec: &Spec) -> Option<String> {
        None
    }

    /// Says why the model has no density, if it has none.
    fn check_density(&self, spec: &Spec) -> Result<()> {
        Ok(spec.codec.check_density()?)
    }

    // Evaluating and showing.

    /// The size of the data, in words.
    fn describe(&self, spec: &Spec) -> String {
        format!("{} of {}", counted(spec.rows, "row"), counted(spec.codec.schema().dim(), "value"))
    }

    fn first_look(&self, _spec: &Spec) -> FirstLook {
        FirstLook { count: 10_000, extension: Some("csv") }
    }

    /// About how many values a row has when the metrics compare it.
    fn metric_width(&self, spec: &Spec) -> usize {
        spec.codec.width()
    }

    /// Features to compare rows in, fitted to `reference`, if distances between raw rows say little.
    fn features(&self, _spec: &Spec, _reference: &Rows) -> Result<Option<ImageFeatures>> {
        Ok(None)
    }

    /// A picture to keep up to date during training, if that is worth its time.
    fn progress_picture(&self, _generator: &Generator) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// The files that show a trained model, given some `real` rows and as many `samples`.
    fn preview(
        &self,
        generator: &Generator,
        real: &[f64],
        samples: Vec<f64>,
    ) -> Result<Vec<Product>> {
        points::preview(generator, real, samples)
    }

    /// Adds the pictures of data and samples to the report.
    fn show(&self, evaluation: &Evaluation<'_>, page: &mut Page) -> Result<()> {
        points::show(evaluation, page, 1)
    }
}

/// The kinds of data that a model can be of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DataKind {
    /// Rows of plain numbers.
    Points,
    /// Numbers, dates, categories and missing values side by side.
    Table,
    /// Pictures.
    Image,
    /// Lines of text.
    Text,
    /// Places on a sphere or a torus.
    Manifold,
}

impl DataKind {
    /// The kind of rows with this `schema`, which lie in `geometry` and may be encoded as a table.
    fn of(schema: &Schema, geometry: Geometry, is_tabular: bool) -> Self {
        if geometry != Geometry::Euclidean {
            Self::Manifold
        } else if schema.vocabulary.is_some() {
            Self::Text
        } else if is_tabular {
            Self::Table
        } else if schema.image.is_some() {
            Self::Image
        } else {
            Self::Points
        }
    }

    fn get(self) -> &'static dyn Kind {
        match self {
            Self::Points => &points::Points,
            Self::Table => &table::Tables,
            Self::Image => &image::Images,
            Self::Text => &text::Text,
            Self::Manifold => &manifold::Places,
        }
    }

    fn for_model(self, model: Model) -> &'static dyn Kind {
        if model == Model::Exact { &exact::Exact } else { self.get() }
    }
}

/// The kind that chooses the recipe for `task` on rows with this `schema`.
pub(crate) fn for_task(schema: &Schema, task: Task) -> &'static dyn Kind {
    // Whether rows of numbers get tabular codes is for the recipe to say, so the tables' kind is asked.
    DataKind::of(schema, task.geometry, schema.image.is_none()).get()
}

/// The kind of a model of `recipe` on rows with this `schema`.
pub(crate) fn of(schema: &Schema, recipe: &Recipe) -> &'static dyn Kind {
    DataKind::of(schema, recipe.geometry, recipe.tabular).for_model(recipe.model)
}

impl Spec {
    /// Decides what the model is, from its data and its recipe. Everything else reads the answers.
    pub(crate) fn classified(mut self) -> Self {
        self.kind = DataKind::of(self.codec.schema(), self.recipe.geometry, self.recipe.tabular);
        self.is_distilled = self.recipe.time_sampler == TimeSampler::START;
        self.has_table_network = self.kind == DataKind::Table && table::suits_own_network(&self);
        self
    }

    pub(crate) fn kind(&self) -> &'static dyn Kind {
        self.kind.for_model(self.recipe.model)
    }

    /// The size of the data, in words.
    pub fn describe_data(&self) -> String {
        self.kind().describe(self)
    }

    /// How to take a first look at the model's samples.
    pub fn first_look(&self) -> FirstLook {
        self.kind().first_look(self)
    }
}
