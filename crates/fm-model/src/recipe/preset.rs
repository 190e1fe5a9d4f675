//! The named recipes.

use fm_core::{NamedSchedule, Prediction, TimeSampler, TokenSource};
use fm_data::{Geometry, Table};
use fm_sample::{Grid, Solver};
use fm_train::{Decay, Optimizer, TokenLoss, Weighting};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::{Model, NamedObjective, Pairing, Recipe, kind};

/// Sinkhorn takes its regularisation from the bridge, so it needs one.
pub(crate) const SINKHORN_BRIDGE: f64 = 0.3;

/// The most values in a batch. A step holds about ten tensors of that size.
pub(crate) const BATCH_VALUES: usize = 1 << 23;

/// A named recipe. It depends on the data's size and the types of its columns.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum Preset {
    /// A good model in seconds.
    #[default]
    Default,
    /// A fair one several times sooner.
    Quick,
    /// The textbook's, for comparisons.
    Plain,
}

/// The choices that the rest of a preset is fitted to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Task {
    /// The kind of field; by default a U-Net for images, and else an MLP.
    pub model: Option<Model>,
    /// The space that the rows lie in.
    pub geometry: Geometry,
    /// The time to train for, which sizes an image network.
    pub minutes: Option<f64>,
    /// How source and data rows are paired.
    pub coupling: Pairing,
    /// What the network learns.
    pub objective: NamedObjective,
    /// Whether the flow starts at a data set, or has a bridge.
    pub is_special: bool,
    /// Whether a table's samples are to obey rules, if that is not left to the data.
    pub has_rules: Option<bool>,
}

impl Preset {
    /// The recipe for `table`.
    pub fn recipe(self, table: &Table) -> Recipe {
        self.recipe_for(table, Task::default())
    }

    /// The recipe for `table` with another coupling or objective.
    pub fn recipe_for(self, table: &Table, task: Task) -> Recipe {
        // If the types cannot be inferred, making the spec says why.
        let table = table.profiled().unwrap_or(table);
        kind::for_task(table.schema(), task).recipe(self, table, task)
    }

    /// The recipe for so many `rows` of `dim` plain numbers. Each kind of data starts from it.
    pub(crate) fn sized(
        self,
        rows: usize,
        dim: usize,
        Task { coupling, objective, .. }: Task,
    ) -> Recipe {
        let mut recipe = Recipe { coupling, objective, ..self.for_independent_pairs(rows, dim) };
        if coupling == Pairing::Sinkhorn {
            recipe.bridge = SINKHORN_BRIDGE;
        }
        if coupling != Pairing::Independent && self != Self::Plain {
            // Straight paths are decided at their start, and matching costs more than the network.
            recipe.time_sampler = TimeSampler::ENDPOINT;
            recipe.batch_size = 256;
            recipe.pool = if self == Self::Default && coupling == Pairing::Ot { 1024 } else { 256 };
        }
        if objective == NamedObjective::MeanFlow {
            recipe.steps =
                recipe.steps.map(|steps| if self == Self::Plain { steps } else { 3 * steps });
            recipe.solver = None;
            recipe.grid = None;
            recipe.nfe = 2;
        }
        recipe
    }

    fn for_independent_pairs(self, rows: usize, dim: usize) -> Recipe {
        let textbook = Recipe {
            scale: false,
            tabular: false,
            geometry: Geometry::Euclidean,
            token_source: TokenSource::Mask,
            token_loss: TokenLoss::CrossEntropy,
            shown: 0.0,
            rules: Vec::new(),
            no_rules: false,
            correlated: false,
            known_blur: None,
            critic: 0.0,
            refine: 0,
            correct_shares: false,
            cover_range: false,
            held_out: 0.0,
            model: Model::Mlp,
            hidden: vec![256; 3],
            patch: 0,
            depth: 0,
            waves: 0,
            band: [1.0, 32.0],
            blur: None,
            objective: NamedObjective::Cfm,
            coupling: Pairing::Independent,
            pool: 0,
            respect_conditions: true,
            bridge: 0.0,
            condition_dropout: 0.1,
            schedule: NamedSchedule::Linear,
            prediction: Prediction::Velocity,
            loss_weight: Weighting::Velocity,
            time_sampler: TimeSampler::UNIFORM,
            steps: Some(20_000),
            minutes: None,
            batch_size: 2048,
            optimizer: Optimizer::Adam,
            lr: 1e-3,
            muon_lr_ratio: 2.0,
            muon_weight_decay: 0.01,
            warmup: 0,
            decay: Decay::Constant,
            ema: 0.0,
            clip: 0.0,
            seed: 0,
            solver: Some(Solver::Euler),
            grid: Some(Grid::Uniform),
            nfe: 200,
        };
        let (width, waves, batch_size, steps) = match self {
            Self::Plain => return textbook,
            Self::Quick => (48, 32, 512, 2000),
            Self::Default => (80, 64, 768, 5000),
        };
        Recipe {
            scale: true,
            held_out: 0.1,
            hidden: vec![(width + 2 * (dim / 8 * 8)).min(3 * width); 4],
            waves,
            time_sampler: TimeSampler::logit_normal(1.5, 1.8).expect("the deviation is positive"),
            steps: Some(steps.min(500 + rows as u64 / 2)),
            batch_size: batch_size.min(BATCH_VALUES / dim.max(1)).max(16),
            optimizer: Optimizer::Muon,
            // Adam moves every input weight at this rate, which is too much for wide rows.
            lr: 0.012 / (dim as f64 / 16.0).max(1.0).sqrt(),
            warmup: 50,
            decay: Decay::Linear,
            ema: 0.998,
            clip: 10.0,
            solver: None,
            grid: None,
            nfe: 32,
            ..textbook
        }
    }
}
