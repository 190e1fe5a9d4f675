use fm_core::{
    AffinePath, ImageShape, MixturePath, NamedSchedule, Prediction, Readout, Result, TimeSampler,
    TokenSource, ensure, named_variants,
};
use fm_data::{Geometry, Schema, check_memory};
use fm_nn::{Dit, FourierConfig, ImageTask, Shape, TokenMlp, TokenTask, TokenTransformer, UNet};
use fm_sample::{Grid, Solver};
use fm_train::{Decay, Optimizer, TokenLoss, TrainConfig, Weighting};
use serde::{Deserialize, Serialize};

const MAX_LAYERS: usize = 64;
const MAX_PARAMETERS: f64 = 2e8;
/// The most activations in one training step.
const MAX_ACTIVATIONS: f64 = 5e8;
/// With its gradient, the optimiser's state and their copies in a checkpoint.
const WEIGHT_BYTES: f64 = 40.0;
/// With its slope.
const ACTIVATION_BYTES: f64 = 8.0;

/// The kind of field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// A perceptron, with Fourier features unless `waves` is 0.
    Mlp,
    /// A convolutional network for images.
    Unet,
    /// A transformer for images or for lines of text.
    Dit,
    /// The data's closed-form marginal field, for study. It trains nothing, keeps every row, and
    /// gives those rows back.
    Exact,
}

named_variants!(Model, "model", { Mlp => "mlp", Unet => "unet", Dit => "dit", Exact => "exact" });

/// How source and data rows are paired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

named_variants!(Pairing, "coupling", { Independent => "independent", Ot => "ot", Sinkhorn => "sinkhorn", Semidiscrete => "semidiscrete" });

/// What the network learns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Objective {
    /// The field at each instant.
    #[default]
    Cfm,
    /// Its mean over any interval, for sampling in few steps.
    MeanFlow,
}

named_variants!(Objective, "objective", { Cfm => "cfm", MeanFlow => "meanflow" });

/// Every choice that goes into a generator. Start from a [`Preset`](crate::Preset).
///
/// The field names are the keys of a TOML recipe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// Whether columns are brought to mean 0 and deviation 1.
    pub scale: bool,
    /// Whether numbers go through their quantiles instead, and categories and gaps become one-hot.
    #[serde(default)]
    pub tabular: bool,
    /// The share of a table's rows that train with some columns known, which filling needs.
    #[serde(default)]
    pub shown: f64,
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
    pub objective: Objective,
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
    /// The settings that decide how data is encoded.
    pub(crate) fn codes(&self) -> (Geometry, bool, bool) {
        (self.geometry, self.scale, self.tabular)
    }

    /// Refuses settings that are out of range, or too large for a network of `shape`.
    pub fn check(&self, shape: Shape, schema: &Schema) -> Result<()> {
        let image = schema.image;
        ensure!(self.steps.is_some() || self.minutes.is_some(), "a recipe needs steps or minutes");
        self.train_config().check()?;
        self.fourier().map_or(Ok(()), |fourier| fourier.check())?;
        ensure!(
            (0.0..=0.5).contains(&self.held_out),
            "held_out must be a share from 0 to 0.5, not {}",
            self.held_out
        );
        ensure!(
            self.hidden.len() <= MAX_LAYERS && !self.hidden.contains(&0),
            "hidden must be at most {MAX_LAYERS} widths of 1 or more"
        );
        ensure!(
            (0.0..=10.0).contains(&self.bridge),
            "bridge must be from 0 to 10, not {}",
            self.bridge
        );
        ensure!(
            (0.0..1.0).contains(&self.condition_dropout),
            "condition_dropout must be at least 0 and below 1, not {}",
            self.condition_dropout
        );
        ensure!(
            (0.0..1.0).contains(&self.shown),
            "shown must be at least 0 and below 1, not {}",
            self.shown
        );
        if self.model == Model::Dit && schema.vocabulary.is_some() {
            Dit::check(&self.hidden)?;
        } else if matches!(self.model, Model::Unet | Model::Dit) {
            let needs = "images: a folder, an IDX file, or an array of [n, h, w], [n, h, w, c] or [n, c, h, w] with sides of 8 or more";
            ensure!(image.is_some(), "the model {} needs {needs}", self.model);
            let side = image.map_or(0, |image| image.height.max(image.width));
            ensure!(
                (1..=side).contains(&self.patch),
                "patch must be from 1 to {side}, not {}",
                self.patch
            );
            if self.model == Model::Unet {
                UNet::check(&self.hidden, self.depth)
            } else {
                Dit::check(&self.hidden)
            }?;
        }
        let [parameters, _, kept] = self.cost(shape, schema);
        ensure!(
            parameters <= MAX_PARAMETERS,
            "the network would have {parameters:.1e} weights, and the limit is {MAX_PARAMETERS:e}; lower --hidden"
        );
        let activations = self.batch_size as f64 * kept;
        ensure!(
            activations <= MAX_ACTIVATIONS,
            "one step would hold {activations:.1e} activations, and the limit is {MAX_ACTIVATIONS:e}; lower --batch-size or --hidden"
        );
        let bytes = WEIGHT_BYTES * parameters + ACTIVATION_BYTES * activations;
        check_memory("training", bytes, "lower --batch-size or --hidden")
    }

    /// The network's weights, its multiply-adds for one row, and the values that training keeps for one.
    pub fn cost(&self, shape: Shape, schema: &Schema) -> [f64; 3] {
        let tokens = self.token_task(shape, schema);
        match (self.model, schema.image.map(|image| self.image_task(shape, image, true))) {
            (Model::Dit, _) if let Some(task) = &tokens => {
                TokenTransformer::cost(task, &self.hidden)
            }
            (Model::Unet, Some(task)) => UNet::cost(&task, &self.hidden, self.depth),
            (Model::Dit, Some(task)) => Dit::cost(&task, &self.hidden),
            _ => {
                let inputs = 2 * self.waves + shape.inputs(if self.waves > 0 { 2 } else { 1 });
                let [inputs, outputs] = tokens.as_ref().map_or([inputs, shape.dim], TokenMlp::ends);
                let widths: Vec<f64> = [&[inputs], self.hidden.as_slice(), &[outputs]]
                    .concat()
                    .into_iter()
                    .map(|width| width as f64)
                    .collect();
                let weights =
                    widths.array_windows().map(|[inputs, outputs]| (inputs + 1.0) * outputs).sum();
                [weights, weights, widths.iter().map(|width| width + 16.0).sum()]
            }
        }
    }

    /// `None` unless the rows are lines of text, on a schedule that suits them.
    pub(crate) fn token_task(&self, shape: Shape, schema: &Schema) -> Option<TokenTask> {
        let path = MixturePath::new(
            self.path(),
            self.token_source,
            shape.dim,
            schema.vocabulary.as_ref()?.size(),
        );
        Some(TokenTask { shape, path: path.ok()? })
    }

    pub(crate) fn image_task(
        &self,
        shape: Shape,
        image: ImageShape,
        is_gaussian: bool,
    ) -> ImageTask {
        ImageTask {
            shape,
            image,
            patch: self.patch,
            path: self.path(),
            prediction: self.prediction,
            is_gaussian,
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
        TrainConfig {
            steps,
            seconds: self.minutes.map(|minutes| 60.0 * minutes),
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
