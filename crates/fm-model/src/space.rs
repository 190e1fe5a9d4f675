//! What a state is, and with that its source and its loss.

use std::sync::Arc;

use fm_core::{Distribution, GeodesicPath, Manifold, MixturePath, StandardNormal, Uniform};
use fm_train::{Cfm, GeodesicCfm, MeanFlow, MixedCfm, TokenFlow};

use crate::net::Learned;
use crate::{Objective, Result, Spec};

pub(crate) enum Space {
    Flat,
    Curved(Arc<dyn Manifold>),
    Tokens(MixturePath),
}

impl Spec {
    pub(crate) fn space(&self) -> Result<Space> {
        let (recipe, codec) = (&self.recipe, &self.codec);
        Ok(match (codec.manifold(), &codec.schema().vocabulary) {
            (Some(manifold), _) => Space::Curved(manifold),
            (_, Some(vocabulary)) => Space::Tokens(
                MixturePath::new(
                    recipe.path(),
                    recipe.token_source,
                    codec.dim(),
                    vocabulary.size(),
                )?
                .padded(),
            ),
            _ => Space::Flat,
        })
    }

    /// Whether the states are sequences of tokens.
    pub fn has_tokens(&self) -> bool {
        self.codec.schema().vocabulary.is_some()
    }

    /// About how many values a row has when the metrics compare it.
    pub(crate) fn point_width(&self) -> usize {
        self.codec.width() * if self.has_tokens() { 16 } else { 1 }
    }

    /// Where the flow starts, unless that is a data set.
    pub(crate) fn noise(&self) -> Result<Arc<dyn Distribution>> {
        Ok(match self.space()? {
            Space::Flat => Arc::new(StandardNormal(self.codec.dim())),
            Space::Curved(manifold) => Arc::new(Uniform(manifold)),
            Space::Tokens(path) => Arc::new(path),
        })
    }

    pub(crate) fn loss(&self) -> Result<Box<dyn fm_train::Objective<Learned>>> {
        let recipe = &self.recipe;
        let (path, times, dropout) = (recipe.path(), recipe.time_sampler, recipe.condition_dropout);
        Ok(match (self.space()?, self.mixed(), recipe.objective) {
            (Space::Curved(manifold), ..) => Box::new(
                GeodesicCfm::new(GeodesicPath::new(manifold, path)?, times)
                    .condition_dropout(dropout),
            ),
            (Space::Tokens(path), ..) => {
                Box::new(TokenFlow::new(path, times, recipe.token_loss).condition_dropout(dropout))
            }
            (_, Some(layout), _) => Box::new(
                MixedCfm::new(path, times, &layout, recipe.shown).condition_dropout(dropout),
            ),
            (.., Objective::MeanFlow) => {
                Box::new(MeanFlow::new(path, times).condition_dropout(dropout))
            }
            _ => Box::new(
                Cfm::new(path, times)
                    .predicting(recipe.prediction, recipe.loss_weight)
                    .bridge(recipe.bridge)
                    .condition_dropout(dropout),
            ),
        })
    }
}
