//! The options that say what to train on, and how.

use std::path::{Path, PathBuf};

use fm_core::{NamedSchedule, Prediction, TimeSampler};
use fm_data::{Builtin, DecimalMark, ReadOptions, Table};
use fm_model::{Model, Origin, Recipe, Result, Spec};
use fm_train::{Optimizer, Weighting};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the data")]
pub struct ReadArgs {
    /// Use only these columns: names, numbers from 1, or ranges such as 2-5
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    columns: Vec<String>,
    /// The first row holds names, even if they are numbers
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// No row holds names
    #[arg(long)]
    no_header: bool,
    /// point or comma, if the file leaves it open
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
}

impl ReadArgs {
    /// Where and how to read. What the options leave open is as in `earlier`.
    pub fn origin(&self, data: Option<&Path>, earlier: Option<&Origin>) -> Result<Origin> {
        let source = match (data, earlier) {
            // So that a resume from another folder finds the file.
            (Some(path), _) if path.extension().is_some() => std::path::absolute(path)?,
            (Some(name), _) => name.into(),
            (None, Some(earlier)) => earlier.source.clone(),
            (None, None) => Builtin::Checkerboard.to_string().into(),
        };
        let earlier = earlier.map(|origin| origin.options.clone()).unwrap_or_default();
        let options = ReadOptions {
            columns: if self.columns.is_empty() { earlier.columns } else { self.columns.clone() },
            header: (self.header || self.no_header).then_some(self.header).or(earlier.header),
            decimal: self.decimal.or(earlier.decimal),
            builtin_rows: earlier.builtin_rows,
        };
        Ok(Origin { source, options })
    }

    /// Reads rows with the columns of `spec`'s data.
    pub fn load_like(&self, path: &Path, spec: &Spec) -> Result<Table> {
        let mut origin = self.origin(Some(path), None)?;
        if !self.columns.is_empty() {
            return origin.load();
        }
        origin.options.columns =
            spec.origin.iter().flat_map(|trained| trained.options.columns.clone()).collect();
        Ok(fm_data::load_like(path, spec.codec.schema(), &origin.options)?)
    }
}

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
    /// mlp, or exact: the closed-form field, which trains nothing and reproduces the data
    #[arg(long, value_name = "NAME")]
    model: Option<Model>,
    /// The widths of the hidden layers
    #[arg(long, value_delimiter = ',', value_name = "W,W")]
    hidden: Option<Vec<usize>>,
    /// linear, trig, vp, linear-vp or polynomial:N
    #[arg(long, value_name = "NAME")]
    schedule: Option<NamedSchedule>,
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
            seed: seed.unwrap_or(recipe.seed),
            ..recipe
        }
    }
}
