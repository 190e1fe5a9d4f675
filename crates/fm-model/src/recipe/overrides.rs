//! The changes to a recipe that a front end offers as options.

use fm_core::{Idle, NamedSchedule, Prediction, TimeSampler, TokenSource};
use fm_data::Geometry;
use fm_train::{Optimizer, TokenLoss, Weighting};
use serde::{Deserialize, Serialize};

use crate::{Model, NamedObjective, Pairing, Recipe, Result};

/// Changes to a [`Recipe`]. Each field that is set replaces the recipe's field of that name.
///
/// ```
/// use fm_model::{Overrides, Preset};
///
/// let table = fm_data::Builtin::Moons.table(1000, 0);
/// let overrides = Overrides { minutes: Some(0.5), ..Overrides::default() };
/// let recipe = overrides.apply(Preset::Quick.recipe(&table));
/// assert_eq!((recipe.minutes, recipe.steps), (Some(0.5), None));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "`Recipe` describes them")]
pub struct Overrides {
    pub steps: Option<u64>,
    pub minutes: Option<f64>,
    pub batch_size: Option<usize>,
    pub lr: Option<f64>,
    pub optimizer: Option<Optimizer>,
    pub model: Option<Model>,
    pub hidden: Option<Vec<usize>>,
    pub geometry: Option<Geometry>,
    pub token_source: Option<TokenSource>,
    pub token_loss: Option<TokenLoss>,
    pub schedule: Option<NamedSchedule>,
    pub coupling: Option<Pairing>,
    pub pool: Option<usize>,
    pub bridge: Option<f64>,
    pub objective: Option<NamedObjective>,
    pub prediction: Option<Prediction>,
    pub loss_weight: Option<Weighting>,
    pub time_sampler: Option<TimeSampler>,
    pub rules: Option<Vec<String>>,
    pub no_rules: Option<bool>,
    pub seed: Option<u64>,
}

impl Overrides {
    /// `recipe` with these changes. Steps or minutes replace both of the recipe's own limits.
    pub fn apply(&self, recipe: Recipe) -> Recipe {
        let is_bounded = self.steps.is_some() || self.minutes.is_some();
        // A preset that was fitted to these minutes knows how many steps can be of use.
        let is_fitted = self.steps.is_none() && self.minutes == recipe.minutes;
        Recipe {
            steps: if is_bounded && !is_fitted { self.steps } else { recipe.steps },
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
            rules: self.rules.clone().unwrap_or(recipe.rules),
            no_rules: self.no_rules.unwrap_or(recipe.no_rules),
            seed: self.seed.unwrap_or(recipe.seed),
            ..recipe
        }
    }

    /// Fails if one that is set is `idle`.
    pub(crate) fn refuse(&self, idle: &Idle) -> Result<()> {
        refuse_set(self, idle)
    }
}

/// Fails if a field of `options` that is set is `idle`.
pub(crate) fn refuse_set(options: &impl Serialize, idle: &Idle) -> Result<()> {
    let fields = serde_json::to_value(options).unwrap_or_default();
    for (name, value) in fields.as_object().into_iter().flatten() {
        if !value.is_null() {
            idle.refuse(name, format_args!("`{name}`"))?;
        }
    }
    Ok(())
}
