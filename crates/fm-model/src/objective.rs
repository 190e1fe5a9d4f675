//! The objectives that a recipe can ask for.

use fm_train::{Cfm, MeanFlow};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::Recipe;
use crate::net::Learned;

pub(crate) type Loss = Box<dyn fm_train::Objective<Learned>>;

/// What the network learns.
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
pub enum NamedObjective {
    /// The field at each instant.
    #[default]
    Cfm,
    /// Its mean over any interval, for sampling in few steps.
    MeanFlow,
}

/// The loss of `recipe` on states in flat space.
pub(crate) fn loss(recipe: &Recipe) -> Loss {
    let dropout = recipe.condition_dropout;
    match recipe.objective {
        NamedObjective::Cfm => Box::new(
            Cfm::new(recipe.path(), recipe.time_sampler)
                .predicting(recipe.prediction, recipe.loss_weight)
                .bridge(recipe.bridge)
                .condition_dropout(dropout),
        ),
        NamedObjective::MeanFlow => {
            Box::new(MeanFlow::new(recipe.path(), recipe.time_sampler).condition_dropout(dropout))
        }
    }
}
