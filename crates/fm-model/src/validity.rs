//! Which ways of training are mathematically sound, and what a trained model may be asked.

use fm_core::transport::MAX_POINTS;
use fm_core::{NamedSchedule, Prediction, TimeSampler, ensure};
use fm_data::Geometry;

use crate::space::Space;
use crate::{Model, Objective, Pairing, Result, Sampling, Spec};

/// With fewer entities, none is held out to show when a table is being memorised.
const MIN_RECORDS: usize = 10;
const MAX_EXACT_VALUES: usize = 2_000_000;

impl Spec {
    /// Why `x_t` is not data plus independent Gaussian noise, if it is not. The score, SDE sampling
    /// and changes of schedule rest on that.
    pub(crate) fn why_not_gaussian(&self) -> Option<String> {
        let recipe = &self.recipe;
        let reasons = [
            (self.has_tokens(), "the rows are tokens".into()),
            (self.codec.manifold().is_some(), format!("the rows lie on a {}", recipe.geometry)),
            (self.reflows > 0, "reflow ties each noise to its data".into()),
            (self.source.is_some(), "the source is a data set".into()),
            (
                recipe.coupling != Pairing::Independent,
                format!("the coupling {} ties noise to data", recipe.coupling),
            ),
            (recipe.bridge > 0.0, "the path has a bridge".into()),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Whether the model knows only one Euler step.
    pub fn is_distilled(&self) -> bool {
        self.recipe.time_sampler == TimeSampler::START
    }

    fn check_space(&self) -> Result<()> {
        let recipe = &self.recipe;
        ensure!(
            self.has_tokens() || (recipe.token_source, recipe.token_loss) == Default::default(),
            "--token-source and --token-loss are only for lines of text"
        );
        let (place, is_paired) = match self.space()? {
            Space::Flat => return Ok(()),
            Space::Curved(_) => (
                format!("a {}", recipe.geometry),
                recipe.coupling == Pairing::Independent
                    || recipe.coupling == Pairing::Ot && recipe.respect_conditions,
            ),
            Space::Tokens(_) => (
                "text".into(),
                recipe.coupling == Pairing::Independent
                    && self.source.is_none()
                    && self.reflows == 0,
            ),
        };
        ensure!(
            is_paired,
            "{place} does not take these pairs; a manifold takes the couplings independent and ot, and text only independent noise"
        );
        let is_plain = recipe.objective == Objective::Cfm
            && recipe.prediction == Prediction::Velocity
            && recipe.bridge == 0.0;
        ensure!(
            is_plain && recipe.model != Model::Exact,
            "{place} takes no other objective or prediction, no bridge and no exact model"
        );
        ensure!(
            recipe.geometry != Geometry::Torus || recipe.waves > 0,
            "the network for a torus needs waves"
        );
        self.loss().map(drop)
    }

    /// Refuses what could not be trained, or sampled afterwards.
    pub(crate) fn check(&self) -> Result<()> {
        let (recipe, conditioning) = (&self.recipe, self.codec.conditioning());
        self.check_space()?;
        recipe.check(self.shape(), self.codec.schema())?;
        if let Some(reason) = self.why_not_gaussian() {
            ensure!(
                recipe.prediction != Prediction::Score,
                "a score needs independent Gaussian noise, but {reason}"
            );
            ensure!(
                recipe.model != Model::Exact,
                "the exact field needs independent Gaussian noise, but {reason}"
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
            !self.is_distilled() || self.reflows > 0,
            "training only at t = 0 gives the data's mean unless the pairs come from `fm reflow`"
        );
        let is_one_step = is_velocity
            && recipe.schedule == NamedSchedule::Linear
            && recipe.objective == Objective::Cfm;
        ensure!(
            !self.is_distilled() || is_one_step,
            "a distilled model is one Euler step along a straight line, so it takes no other schedule, prediction or objective"
        );
        if recipe.objective == Objective::MeanFlow {
            ensure!(
                is_velocity && recipe.bridge == 0.0,
                "meanflow learns mean velocities, so it takes no other prediction and no bridge"
            );
        }
        if recipe.model == Model::Exact {
            ensure!(
                conditioning.width() == 0 && recipe.objective == Objective::Cfm,
                "the exact model takes no condition and no objective"
            );
            ensure!(
                self.rows * self.codec.dim() <= MAX_EXACT_VALUES,
                "the exact model visits every row at every step, so it takes at most {MAX_EXACT_VALUES} values; use fewer rows"
            );
        }
        let entities = self.entity.as_ref().map_or(self.rows, |entity| entity.count);
        let size = if entities < self.rows {
            format!(
                "{entities} entities ({} rows; --entity names another column, or none)",
                self.rows
            )
        } else {
            format!("{entities} rows")
        };
        ensure!(
            !recipe.tabular
                || recipe.held_out == 0.0
                || recipe.model == Model::Exact
                || entities >= MIN_RECORDS,
            "a model of {size} would hand them back; it needs at least {MIN_RECORDS}"
        );
        let most = if recipe.coupling == Pairing::Sinkhorn { MAX_POINTS / 2 } else { MAX_POINTS };
        let is_pooled = matches!(recipe.coupling, Pairing::Ot | Pairing::Sinkhorn);
        ensure!(
            !is_pooled || recipe.pool.max(recipe.batch_size) <= most,
            "the coupling {} matches at most {most} rows at once; lower --pool or --batch-size",
            recipe.coupling
        );
        ensure!(
            recipe.coupling != Pairing::Sinkhorn || recipe.bridge > 0.0,
            "Sinkhorn's regularisation is twice the square of --bridge, so that must be above 0"
        );
        ensure!(
            recipe.coupling != Pairing::Semidiscrete || conditioning.values == 0,
            "semidiscrete OT cannot respect a continuous condition; use --coupling ot"
        );
        ensure!(
            self.reflows == 0 || recipe.coupling == Pairing::Independent && recipe.bridge == 0.0,
            "reflow takes its pairs from the first model, so it takes no coupling and no bridge"
        );
        Sampling::default().sampler(self).map(drop)
    }
}
