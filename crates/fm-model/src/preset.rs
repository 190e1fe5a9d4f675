//! The named recipes.

use fm_core::{NamedSchedule, Prediction, TimeSampler, TokenSource, named_variants};
use fm_data::{Entity, Geometry, Profile, Table};
use fm_sample::{Grid, Solver};
use fm_train::{Decay, Optimizer, TokenLoss, Weighting};

use crate::{Model, Objective, Pairing, Recipe};

/// Sinkhorn takes its regularisation from the bridge, so it needs one.
pub(crate) const SINKHORN_BRIDGE: f64 = 0.3;

/// What the default recipe spends on a large table: about 20 seconds on two cores.
const RECORD_WORK: f64 = 4.2e11;

/// A named recipe. It depends on the data's size and the types of its columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preset {
    /// A good model in seconds.
    #[default]
    Default,
    /// A fair one several times sooner.
    Quick,
    /// The textbook's, for comparisons.
    Plain,
}

named_variants!(Preset, "recipe", { Default => "default", Quick => "quick", Plain => "plain" });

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
    pub objective: Objective,
    /// Whether the flow starts at a data set, or has a bridge.
    pub is_special: bool,
}

impl Preset {
    /// The recipe for `table`.
    pub fn recipe(self, table: &Table) -> Recipe {
        self.recipe_for(table, Task::default())
    }

    /// The recipe for `table` with another coupling or objective.
    pub fn recipe_for(self, table: &Table, task: Task) -> Recipe {
        let (rows, usual_model) =
            (table.count(), if self == Self::Plain { Model::Mlp } else { Model::Unet });
        if task.geometry != Geometry::Euclidean {
            return self.for_places(rows, task, self.sized(rows, table.schema().dim(), task));
        }
        if let Some(vocabulary) = &table.schema().vocabulary {
            return self.for_lines(
                rows,
                (table.schema().item_shape[0], vocabulary),
                task,
                self.sized(rows, 1, task),
            );
        }
        if let Some(image) = table
            .schema()
            .image
            .filter(|_| matches!(task.model.unwrap_or(usual_model), Model::Unet | Model::Dit))
        {
            let sized = self.sized(rows, image.values(), task);
            let fitted = self.for_images(rows, image, task, sized.clone());
            let Recipe { model, hidden, patch, depth, batch_size, .. } = fitted.clone();
            return if self == Self::Plain {
                Recipe { model, hidden, patch, depth, batch_size, ..sized }
            } else {
                fitted
            };
        }
        let profile = Profile::of(table);
        let is_usual =
            Task { minutes: None, model: task.model.filter(|&model| model != Model::Mlp), ..task }
                == Task::default()
                && self != Self::Plain;
        if !(profile.needs_tabular || profile.suits_tabular && is_usual) {
            return self.sized(rows, table.schema().dim(), task);
        }
        // An identical row adds nothing to learn, and a further row of one entity less than a new one.
        let Entity { columns, count: entities, .. } = table.entities().entity();
        let rows = if columns.is_empty() { *entities } else { (rows * entities).isqrt() };
        let recipe = Recipe { tabular: true, ..self.sized(rows, profile.size.iter().sum(), task) };
        if !is_usual {
            return recipe;
        }
        let held_out = (40.0 / *entities as f64).clamp(0.05, 0.1);
        Recipe { held_out, ..self.for_records(rows, profile.size, recipe) }
    }

    /// `recipe` with the network for tables, for codes with so many numbers and one-hot slots.
    fn for_records(self, rows: usize, [numbers, slots]: [usize; 2], recipe: Recipe) -> Recipe {
        let (quickness, dim) = (if self == Self::Quick { 4.0 } else { 1.0 }, numbers + slots);
        let (width, count) = (
            (96 + numbers / 32 * 64).min(256) + if self == Self::Quick { 0 } else { 32 },
            rows as f64,
        );
        // Small tables are noisy: fine waves would only learn their rows, and decay holds the rest back.
        let waves = (numbers * if rows < 8000 { 4 } else { 8 }).next_multiple_of(16).clamp(16, 96);
        let (batch_size, weights) = (
            match rows {
                ..600 => 256,
                8000.. if self != Self::Quick => 1024,
                _ => 512,
            },
            width * (2 * (waves + dim + width) + numbers),
        );
        // In multiply-adds: the network, Muon, the passes over the codes, and what any step costs.
        let step_work = (weights * (batch_size + 350) + batch_size * (130 * dim + 800 * numbers))
            as f64
            + 2.4e7;
        let steps = ((60.0 + 0.42 * count).max(300.0))
            .min((RECORD_WORK / step_work).max(600.0) / quickness);
        Recipe {
            shown: if rows < 1000 { 0.5 } else { 0.3 },
            hidden: vec![width; 3],
            waves,
            band: [2.0, if rows < 8000 { 24.0 } else { 48.0 }],
            prediction: Prediction::Data,
            time_sampler: TimeSampler::logit_normal(0.9, 1.3).expect("the deviation is positive"),
            steps: Some(steps as u64),
            batch_size,
            lr: 0.012,
            muon_weight_decay: ((100.0 / count).clamp(0.01, 0.1) * 1e3).round() / 1e3,
            nfe: 16,
            grid: Some(Grid::Power(1.5)),
            ..recipe
        }
    }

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
            (recipe.time_sampler, recipe.batch_size) = (TimeSampler::ENDPOINT, 256);
            recipe.pool = if self == Self::Default && coupling == Pairing::Ot { 1024 } else { 256 };
        }
        if objective == Objective::MeanFlow {
            recipe.steps =
                recipe.steps.map(|steps| if self == Self::Plain { steps } else { 3 * steps });
            (recipe.solver, recipe.grid, recipe.nfe) = (None, None, 2);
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
            held_out: 0.0,
            model: Model::Mlp,
            hidden: vec![256; 3],
            patch: 0,
            depth: 0,
            waves: 0,
            band: [1.0, 32.0],
            blur: None,
            objective: Objective::Cfm,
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
            batch_size,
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
