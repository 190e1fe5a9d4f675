//! The options that say how to train.

use std::path::PathBuf;

use fm_core::{NamedSchedule, Prediction, TimeSampler, TokenSource};
use fm_data::Geometry;
use fm_model::{Model, NamedObjective, Overrides, Pairing, RecipeSource, Result};
use fm_train::{Optimizer, TokenLoss, Weighting};

#[derive(clap::Args)]
#[command(next_help_heading = "The recipe, and changes to it")]
pub struct RecipeArgs {
    /// default, quick, plain or a .toml file
    #[arg(long, value_name = "NAME")]
    recipe: Option<PathBuf>,
    /// A rule that every sample of a table obeys, such as "net + tax = gross"; repeat it for more
    #[arg(long, value_name = "RULE", allow_hyphen_values = true)]
    rule: Vec<String>,
    /// Look for no rules in the data
    #[arg(long)]
    no_rules: bool,
    /// Training steps
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    steps: Option<u64>,
    /// Fit the whole rate schedule into this time
    #[arg(long, value_name = "M")]
    minutes: Option<f64>,
    /// Rows in one step
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The peak learning rate
    #[arg(long, value_name = "X")]
    lr: Option<f64>,
    /// adam or muon
    #[arg(long, value_name = "NAME")]
    optimizer: Option<Optimizer>,
    /// mlp, unet for images, dit for images or text, or exact: the closed-form field, which trains nothing and reproduces the data
    #[arg(long, value_name = "NAME")]
    model: Option<Model>,
    /// The widths of an MLP's layers, a U-Net's levels or a DiT's blocks
    #[arg(long, value_delimiter = ',', value_name = "W,W")]
    hidden: Option<Vec<usize>>,
    /// euclidean; sphere, for latitude and longitude in degrees or unit vectors; or torus, for radians
    #[arg(long, value_name = "NAME")]
    geometry: Option<Geometry>,
    /// mask or uniform: what a line of text starts as
    #[arg(long, value_name = "NAME")]
    token_source: Option<TokenSource>,
    /// cross-entropy or generalized-kl
    #[arg(long, value_name = "NAME")]
    token_loss: Option<TokenLoss>,
    /// linear, trig, vp, linear-vp or polynomial:N
    #[arg(long, value_name = "NAME")]
    schedule: Option<NamedSchedule>,
    /// independent, ot, sinkhorn or semidiscrete
    #[arg(long, value_name = "NAME")]
    coupling: Option<Pairing>,
    /// The rows that ot or sinkhorn matches at once
    #[arg(long, value_name = "N")]
    pool: Option<usize>,
    /// The noise of a Brownian bridge on the path; sinkhorn has 0.3
    #[arg(long, value_name = "X")]
    bridge: Option<f64>,
    /// cfm, or meanflow for sampling in very few steps
    #[arg(long, value_name = "NAME")]
    objective: Option<NamedObjective>,
    /// velocity, data, source or score
    #[arg(long, value_name = "NAME")]
    prediction: Option<Prediction>,
    /// velocity or plain: how a prediction's error is weighted over time
    #[arg(long, value_name = "NAME")]
    loss_weight: Option<Weighting>,
    /// uniform, center, endpoint, beta:A,B or logit-normal:M,S
    #[arg(long, value_name = "NAME")]
    time_sampler: Option<TimeSampler>,
}

impl RecipeArgs {
    pub fn recipe(&self) -> Result<Option<RecipeSource>> {
        self.recipe.as_ref().map(RecipeSource::open).transpose()
    }

    pub fn overrides(&self, seed: Option<u64>) -> Overrides {
        Overrides {
            steps: self.steps,
            minutes: self.minutes,
            batch_size: self.batch_size,
            lr: self.lr,
            optimizer: self.optimizer,
            model: self.model,
            hidden: self.hidden.clone(),
            geometry: self.geometry,
            token_source: self.token_source,
            token_loss: self.token_loss,
            schedule: self.schedule,
            coupling: self.coupling,
            pool: self.pool,
            bridge: self.bridge,
            objective: self.objective,
            prediction: self.prediction,
            loss_weight: self.loss_weight,
            time_sampler: self.time_sampler,
            rules: (!self.rule.is_empty()).then(|| self.rule.clone()),
            no_rules: self.no_rules.then_some(true),
            seed,
        }
    }
}
