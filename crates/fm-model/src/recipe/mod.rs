//! Every choice that goes into a generator: presets, changes to them, and which choices are valid.

pub mod file;
mod idle;
pub mod overrides;
pub mod preset;
mod validity;

use std::num::NonZeroUsize;

use fm_core::{AffinePath, NamedSchedule, Prediction, Readout, TimeSampler, TokenSource};
use fm_data::Geometry;
use fm_nn::FourierConfig;
use fm_sample::{Grid, Solver};
use fm_train::{Decay, Optimizer, TokenLoss, TrainConfig, Weighting};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::{Model, NamedObjective};

/// How source and data rows are paired.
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
pub enum Pairing {
    /// At random.
    #[default]
    Independent,
    /// By optimal transport within a pool.
    Ot,
    /// By entropic transport within a pool, to go with a bridge.
    Sinkhorn,
    /// By optimal transport to the whole data set.
    Semidiscrete,
}

/// Every choice that goes into a generator. Start from a [`Preset`](crate::Preset).
///
/// The field names are the keys of a TOML recipe.
///
/// ```
/// use fm_model::{Preset, Recipe};
///
/// let table = fm_data::Builtin::Moons.table(1000, 0);
/// let recipe = Recipe { hidden: vec![64, 64], ..Preset::Quick.recipe(&table) };
/// assert_eq!(recipe.with("schedule=trig")?.schedule.to_string(), "trig");
/// # Ok::<(), fm_model::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// Whether columns are brought to mean 0 and deviation 1.
    pub scale: bool,
    /// Whether numbers go through their quantiles instead, and categories and missing values become one-hot.
    #[serde(default)]
    pub tabular: bool,
    /// The share of a table's rows that train with some columns known, which filling needs.
    #[serde(default)]
    pub shown: f64,
    /// Rules that every sample of a table obeys, such as `net + tax = gross`, besides those that are found.
    #[serde(default)]
    pub rules: Vec<String>,
    /// Whether no rules are sought.
    #[serde(default)]
    pub no_rules: bool,
    /// Whether the network for tables starts from the correlations of the numbers.
    #[serde(default)]
    pub correlated: bool,
    /// How finely that network sees known numbers and conditions, in deviations of their codes. By default
    /// no more finely than the numbers that it draws.
    #[serde(default)]
    pub known_blur: Option<f64>,
    /// How many draws a sample of a table may take on average, when a critic turns some down; 0 for no critic.
    #[serde(default)]
    pub critic: f64,
    /// The Metropolis steps that carry a conditional sample towards the posterior of a learnt likelihood, if
    /// held-out rows prefer that; 0 for none.
    #[serde(default)]
    pub refine: usize,
    /// Whether the network for tables has its priors shifted after training, where samples miss a class's share.
    #[serde(default)]
    pub correct_shares: bool,
    /// Whether as many samples as a table has rows reach both ends of each number's range.
    #[serde(default)]
    pub cover_range: bool,
    /// The share of rows that is held out to stop training, up to 10,000 rows; 0 for none.
    pub held_out: f64,
    /// The space that the rows lie in.
    #[serde(default)]
    pub geometry: Geometry,
    /// What a line of text starts as.
    #[serde(default)]
    pub token_source: TokenSource,
    /// The loss on its tokens.
    #[serde(default)]
    pub token_loss: TokenLoss,
    /// The kind of field.
    pub model: Model,
    /// The widths of an MLP's hidden layers, of a U-Net's levels, or of a DiT's blocks.
    pub hidden: Vec<usize>,
    /// The side of the squares of pixels that an image network takes as one.
    #[serde(default)]
    pub patch: usize,
    /// A U-Net's blocks at each level, on each way.
    #[serde(default)]
    pub depth: usize,
    /// The number of Fourier frequencies; 0 for the plain MLP.
    pub waves: usize,
    /// Their range; see [`FourierConfig`].
    pub band: [f64; 2],
    /// See [`FourierConfig::blur`]; by default it follows from the coupling.
    pub blur: Option<f64>,
    /// What the network learns.
    pub objective: NamedObjective,
    /// How source and data rows are paired.
    pub coupling: Pairing,
    /// The rows that OT or Sinkhorn matches at once, rounded to whole batches.
    pub pool: usize,
    /// Whether OT keeps the source whole for every condition. Switch it off only to study the harm.
    pub respect_conditions: bool,
    /// The noise of a Brownian bridge on the path, in deviations of the data; 0 for none.
    pub bridge: f64,
    /// The chance that a row trains without its condition, which guidance needs.
    pub condition_dropout: f64,
    /// The path's schedule.
    pub schedule: NamedSchedule,
    /// What the network outputs.
    pub prediction: Prediction,
    /// How its error is weighted over time.
    pub loss_weight: Weighting,
    /// The distribution of training times.
    pub time_sampler: TimeSampler,
    /// The most steps to train for.
    pub steps: Option<u64>,
    /// The most minutes to train for.
    pub minutes: Option<f64>,
    /// The pairs in one step.
    pub batch_size: usize,
    /// The update rule.
    pub optimizer: Optimizer,
    /// Adam's peak learning rate.
    pub lr: f64,
    /// Muon's peak rate, as a multiple of `lr`.
    pub muon_lr_ratio: f64,
    /// How fast Muon's matrices shrink, per unit of its rate.
    pub muon_weight_decay: f64,
    /// The steps over which the rate rises, at most a tenth of all.
    pub warmup: u64,
    /// How the rate falls.
    pub decay: Decay,
    /// The decay of the weights' moving average; 0 for none.
    pub ema: f64,
    /// The largest norm of all gradients together; 0 for no clipping.
    pub clip: f64,
    /// The seed of the weights, the held-out split and the batches.
    pub seed: u64,
    /// The solver for `nfe`; by default the best for that budget.
    pub solver: Option<Solver>,
    /// The grid for `nfe`.
    pub grid: Option<Grid>,
    /// The network evaluations per sample, when sampling does not say.
    pub nfe: usize,
}

impl Recipe {
    /// Whether `other` encodes data in the same way.
    pub(crate) fn encodes_like(&self, other: &Self) -> bool {
        self.geometry == other.geometry
            && self.scale == other.scale
            && self.tabular == other.tabular
            && self.rules == other.rules
            && self.no_rules == other.no_rules
    }

    /// How many rows of a built-in set to train on, if not the usual number. The exact field and
    /// semidiscrete transport visit every row again and again.
    pub fn builtin_rows(&self) -> Option<NonZeroUsize> {
        match (self.model, self.coupling) {
            (Model::Exact, _) => NonZeroUsize::new(2000),
            (_, Pairing::Semidiscrete) => NonZeroUsize::new(16_384),
            _ => None,
        }
    }

    pub(crate) fn fourier(&self) -> Option<FourierConfig> {
        (self.waves > 0).then_some(FourierConfig {
            waves: self.waves,
            band: self.band,
            blur: self.blur,
        })
    }

    pub(crate) fn path(&self) -> AffinePath {
        AffinePath::new(self.schedule)
    }

    /// How the network's output becomes a velocity.
    pub fn readout(&self) -> Readout {
        Readout::new(self.prediction, self.path())
    }

    pub(crate) fn train_config(&self) -> TrainConfig {
        let steps = self.steps.unwrap_or(u64::MAX);
        let share = match (self.refine, self.critic > 1.0) {
            (1.., _) => 1.0 - crate::refine::TIME_SHARE,
            (_, true) => 1.0 - crate::critic::TIME_SHARE,
            _ => 1.0,
        };
        TrainConfig {
            steps,
            seconds: self.minutes.map(|minutes| 60.0 * minutes * share),
            batch_size: self.batch_size,
            optimizer: self.optimizer,
            lr: self.lr,
            muon_lr_ratio: self.muon_lr_ratio,
            muon_weight_decay: self.muon_weight_decay,
            warmup: self.warmup.min(steps / 10),
            decay: self.decay,
            ema: (self.ema != 0.0).then_some(self.ema),
            clip: (self.clip != 0.0).then_some(self.clip),
            seed: self.seed,
        }
    }
}
