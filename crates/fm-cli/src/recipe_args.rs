//! The options that say how to train.

use std::path::PathBuf;

use fm_core::{NamedSchedule, Prediction, TimeSampler, TokenSource};
use fm_data::Geometry;
use fm_model::{Model, Objective, Pairing, Recipe};
use fm_train::{Optimizer, TokenLoss, Weighting};

#[derive(clap::Args)]
#[command(next_help_heading = "The recipe, and changes to it")]
pub struct RecipeArgs {
    /// default, quick, plain or a .toml file
    #[arg(long, value_name = "NAME")]
    pub recipe: Option<PathBuf>,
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
    objective: Option<Objective>,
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
    /// `recipe` with the options that were given.
    pub fn apply(&self, recipe: Recipe, seed: Option<u64>) -> Recipe {
        let is_bounded = self.steps.is_some() || self.minutes.is_some();
        Recipe {
            steps: if is_bounded { self.steps } else { recipe.steps },
            minutes: if is_bounded { self.minutes } else { recipe.minutes },
            batch_size: self.batch_size.unwrap_or(recipe.batch_size),
            lr: self.lr.unwrap_or(recipe.lr),
            optimizer: self.optimizer.unwrap_or(recipe.optimizer),
            hidden: self.hidden.clone().unwrap_or(recipe.hidden),
            schedule: self.schedule.unwrap_or(recipe.schedule),
            time_sampler: self.time_sampler.unwrap_or(recipe.time_sampler),
            model: self.model.unwrap_or(recipe.model),
            prediction: self.prediction.unwrap_or(recipe.prediction),
            loss_weight: self.loss_weight.unwrap_or(recipe.loss_weight),
            coupling: self.coupling.unwrap_or(recipe.coupling),
            pool: self.pool.unwrap_or(recipe.pool),
            bridge: self.bridge.unwrap_or(recipe.bridge),
            objective: self.objective.unwrap_or(recipe.objective),
            geometry: self.geometry.unwrap_or(recipe.geometry),
            token_source: self.token_source.unwrap_or(recipe.token_source),
            token_loss: self.token_loss.unwrap_or(recipe.token_loss),
            seed: seed.unwrap_or(recipe.seed),
            ..recipe
        }
    }
}
