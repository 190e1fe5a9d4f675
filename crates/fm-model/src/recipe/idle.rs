//! Which keys of a recipe, and which choices of sampling, a model has no use for.

use fm_core::{Idle, Prediction};
use fm_train::Optimizer;

use crate::{Pairing, Sampling, Spec};

/// The keys that only some kinds of data or network have a use for, and why the others have none.
const KIND_KEYS: [(&[&str], &str); 8] = [
    (&["scale", "tabular"], "these rows are coded in another way"),
    (&["rules", "no_rules"], "only a table has rules"),
    (
        &["correlated", "known_blur", "correct_shares", "critic", "cover_range"],
        "it is only for a table",
    ),
    (&["shown"], "only the network for tables is shown known columns"),
    (&["token_source", "token_loss"], "it is only for lines of text"),
    (&["patch"], "only a network for images takes patches"),
    (&["depth"], "it is only for a U-Net"),
    (&["waves", "band", "blur"], "this network has no Fourier features"),
];

impl Spec {
    /// The keys of its recipe that have no effect on it.
    pub fn idle_keys(&self) -> Idle {
        let recipe = &self.recipe;
        let is_pooled = matches!(recipe.coupling, Pairing::Ot | Pairing::Sinkhorn);
        let own_keys = self.kind().own_keys(self);
        let mut idle = self.kind().idle_keys(self);
        for (keys, reason) in KIND_KEYS {
            for key in keys {
                idle = idle.when(!own_keys.contains(key), &[key], reason);
            }
        }
        idle.when(self.reflows > 0, &["held_out", "critic", "refine"], "reflow holds out no rows")
            .when(
                self.reflows > 0,
                &["rules", "no_rules"],
                "reflow keeps the rules of the first model",
            )
            .when(recipe.held_out == 0.0, &["critic"], "a critic is checked on held-out rows")
            .when(recipe.held_out == 0.0, &["refine"], "a likelihood is checked on held-out rows")
            .when(
                self.entity.is_none() || self.codec.conditioning().width() == 0,
                &["refine"],
                "it is only for a table with conditions",
            )
            .when(
                self.codec.conditioning().width() == 0,
                &["condition_dropout", "respect_conditions"],
                "the data has no condition",
            )
            .when(
                !is_pooled,
                &["pool", "respect_conditions"],
                "only the couplings ot and sinkhorn match a pool of rows",
            )
            .when(
                (1..recipe.batch_size).contains(&recipe.pool),
                &["pool"],
                "a pool is at least a batch",
            )
            .when(
                recipe.waves == 0,
                &["band", "blur"],
                "waves is 0, so there are no Fourier features",
            )
            .when(
                recipe.prediction == Prediction::Velocity,
                &["loss_weight"],
                "both weights are the same for a prediction of the velocity",
            )
            .when(
                recipe.optimizer != Optimizer::Muon,
                &["muon_lr_ratio", "muon_weight_decay"],
                "the optimizer is not muon",
            )
    }

    /// The same in a study, which samples at budgets of its own.
    pub(crate) fn idle_keys_in_study(&self) -> Idle {
        let recipe = &self.recipe;
        let has_fixed_grid = recipe.grid.as_ref().is_some_and(|grid| grid.fixed_steps().is_some());
        let keeps_grid = self.kind().is_discrete() || recipe.solver.is_none() && !has_fixed_grid;
        let solvers = "each budget gets its best solver, and a study of solvers tries others";
        self.idle_keys()
            .when(true, &["nfe"], "every choice is sampled at the study's own budgets")
            .when(true, &["solver"], solvers)
            .when(!keeps_grid, &["grid"], solvers)
    }
}

impl Sampling {
    /// The choices, by their names in `fm`, that have no effect on a model of `spec`.
    pub fn idle(&self, spec: &Spec) -> Idle {
        Idle::default()
            .when(self.tolerance.is_some(), &["grid"], "a tolerance chooses the steps itself")
            .when(
                self.guidance.is_none_or(|guidance| guidance.scale == 1.0),
                &["guidance_interval"],
                "a guidance of 1 is off",
            )
            .when(
                spec.is_distilled && self.nfe != Some(1),
                &["nfe"],
                "a distilled model takes one step",
            )
            .when(!spec.kind().is_trained(), &["half"], "the exact model has no layers")
    }
}
