//! Which ways of training are mathematically sound, and what a trained model may be asked.

use fm_core::transport::MAX_POINTS;
use fm_core::{NamedSchedule, Prediction, ensure};
use fm_data::check_memory;

use crate::{NamedObjective, Pairing, Recipe, Result, Sampling, Spec};
use fm_nn::Cost;

const MAX_CRITIC_DRAWS: f64 = 20.0;
const MAX_LAYERS: usize = 64;
const MAX_PARAMETERS: f64 = 2e8;
/// The most activations in one training step.
const MAX_ACTIVATIONS: f64 = 5e8;
/// The bytes of a weight, with its gradient, the optimiser's state and their copies in a checkpoint.
const WEIGHT_BYTES: f64 = 40.0;
/// The bytes of an activation, with its slope.
const ACTIVATION_BYTES: f64 = 8.0;

impl Recipe {
    /// Refuses settings that are out of range.
    fn check_ranges(&self) -> Result<()> {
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
            "hidden takes up to {MAX_LAYERS} widths, and each must be at least 1"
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
            self.known_blur.is_none_or(|blur| (0.0..=1.0).contains(&blur)),
            "known_blur must be from 0 to 1"
        );
        ensure!(
            (0.0..1.0).contains(&self.shown),
            "shown must be at least 0 and below 1, not {}",
            self.shown
        );
        ensure!(
            self.critic == 0.0 || (1.0..=MAX_CRITIC_DRAWS).contains(&self.critic),
            "critic must be 0, or from 1 to {MAX_CRITIC_DRAWS}, not {}",
            self.critic
        );
        Ok(())
    }

    /// Refuses a network of this `cost` if it is too large to train.
    fn check_size(&self, Cost { parameters, activations, .. }: Cost) -> Result<()> {
        ensure!(
            parameters <= MAX_PARAMETERS,
            "the network would have {parameters:.1e} weights, and the limit is {MAX_PARAMETERS:e}; lower `hidden`"
        );
        let activations = self.batch_size as f64 * activations;
        ensure!(
            activations <= MAX_ACTIVATIONS,
            "one step would hold {activations:.1e} activations, and the limit is {MAX_ACTIVATIONS:e}; lower `batch_size` or `hidden`"
        );
        let bytes = WEIGHT_BYTES * parameters + ACTIVATION_BYTES * activations;
        Ok(check_memory("training", bytes, "lower `batch_size` or `hidden`")?)
    }
}

impl Spec {
    /// Why `x_t` is not data plus independent Gaussian noise, if it is not. The score, SDE sampling
    /// and changes of schedule rest on that.
    pub(crate) fn why_not_gaussian(&self) -> Option<String> {
        let recipe = &self.recipe;
        let reasons = [
            (self.reflows > 0, "reflow ties each noise to its data".into()),
            (self.source.is_some(), "the source is a data set".into()),
            (
                recipe.coupling != Pairing::Independent,
                format!("the coupling {} ties noise to data", recipe.coupling),
            ),
            (recipe.bridge > 0.0, "the path has a bridge".into()),
        ];
        let of_pairs = reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason));
        self.kind().why_not_gaussian(self).or(of_pairs)
    }

    /// The spec, unless it could not be trained, or sampled afterwards.
    pub(crate) fn checked(self) -> Result<Self> {
        self.check()?;
        Ok(self)
    }

    fn check(&self) -> Result<()> {
        let recipe = &self.recipe;
        let kind = self.kind();
        ensure!(
            kind.is_discrete() || (recipe.token_source, recipe.token_loss) == Default::default(),
            "`token_source` and `token_loss` are only for lines of text"
        );
        recipe.check_ranges()?;
        kind.check(self)?;
        recipe.check_size(kind.cost(self))?;
        if let Some(reason) = self.why_not_gaussian() {
            ensure!(
                recipe.prediction != Prediction::Score,
                "a score needs independent Gaussian noise, but {reason}"
            );
        }
        let are_tied = recipe.coupling != Pairing::Independent || self.reflows > 0;
        ensure!(
            !(are_tied
                && recipe.prediction == Prediction::Source
                && recipe.path().at(0.0).d_alpha == 0.0),
            "matched pairs are decided at the start, where on {} a prediction of the source says almost nothing of the data; predict the velocity",
            recipe.schedule
        );
        let is_velocity = recipe.prediction == Prediction::Velocity;
        ensure!(
            is_velocity || recipe.bridge == 0.0,
            "with a bridge, the {} does not determine the velocity",
            recipe.prediction
        );
        ensure!(
            !self.is_distilled || self.reflows > 0,
            "training only at t = 0 gives the data's mean unless the pairs come from `reflow()`"
        );
        let is_one_step = is_velocity
            && recipe.schedule == NamedSchedule::Linear
            && recipe.objective == NamedObjective::Cfm;
        ensure!(
            !self.is_distilled || is_one_step,
            "a distilled model is one Euler step along a straight line, so it takes no other schedule, prediction or objective"
        );
        if recipe.objective == NamedObjective::MeanFlow {
            ensure!(
                is_velocity && recipe.bridge == 0.0,
                "meanflow learns mean velocities, so it takes no other prediction and no bridge"
            );
        }
        let most = if recipe.coupling == Pairing::Sinkhorn { MAX_POINTS / 2 } else { MAX_POINTS };
        let is_pooled = matches!(recipe.coupling, Pairing::Ot | Pairing::Sinkhorn);
        ensure!(
            !is_pooled || recipe.pool.max(recipe.batch_size) <= most,
            "the coupling {} matches at most {most} rows at once; lower `pool` or `batch_size`",
            recipe.coupling
        );
        ensure!(
            recipe.coupling != Pairing::Sinkhorn || recipe.bridge > 0.0,
            "Sinkhorn's regularisation is twice the square of `bridge`, so that must be above 0"
        );
        ensure!(
            recipe.coupling != Pairing::Semidiscrete || self.codec.conditioning().values == 0,
            "semidiscrete OT cannot respect a continuous condition; use `coupling: ot`"
        );
        ensure!(
            self.reflows == 0 || recipe.coupling == Pairing::Independent && recipe.bridge == 0.0,
            "reflow takes its pairs from the first model, so it takes no coupling and no bridge"
        );
        Sampling::default().sampler(self).map(drop)
    }
}
