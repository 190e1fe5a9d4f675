//! Stopping before a small data set is memorised.

use burn::tensor::{Device, Tensor};
use fm_core::tensor::to_vec;
use fm_core::{Batch, Coupling, Key, Pairs, Result, Share};
use serde::{Deserialize, Serialize};

use crate::objective::draw_for;
use crate::{Objective, Team};

/// The fewest steps of a cooldown.
const MIN_COOLDOWN: u64 = 50;

/// Rows that the model never trains on, and when to stop because of them.
///
/// Every check uses the same pairs and times, so its result moves only with the model. The trained
/// model is the last one whose held-out loss was within [`HeldOut::tie`] of the lowest.
pub struct HeldOut {
    coupling: Box<dyn Coupling + Send>,
    /// Those that this process checks, drawn at the first check.
    batches: Vec<Pairs>,
    /// The pairs in one check, rounded up to whole batches.
    pub pairs: usize,
    /// The pairs in one batch of a check.
    pub batch_size: usize,
    /// A check within this share of the lowest loss is as good, and its model has trained for longer.
    pub tie: f64,
    /// The relative rise over the lowest loss that counts as worse.
    pub tolerance: f64,
    /// Rises are relative to this if the loss is lower, as it is when pairs are nearly determined.
    pub least_scale: f64,
    /// Stop after this many worse checks in a row.
    pub patience: usize,
    /// If this is above 0, the run then goes back to the model that it kept, and ends with this many times
    /// as many steps as that one took, over which the rate falls to 0. Without that, the model is still noisy.
    pub cooldown: f64,
}

impl HeldOut {
    /// Checks on 8,192 pairs, and stops after 6 checks that are worse by 0.3%.
    pub fn new(coupling: impl Coupling + Send + 'static) -> Self {
        Self {
            coupling: Box::new(coupling),
            batches: Vec::new(),
            pairs: 8192,
            batch_size: 1024,
            tie: 5e-4,
            tolerance: 0.003,
            least_scale: 0.0,
            patience: 6,
            cooldown: 0.0,
        }
    }

    pub(crate) fn loss<M>(
        &mut self,
        model: &M,
        objective: &dyn Objective<M>,
        key: Key,
        team: &dyn Team,
        device: &Device,
    ) -> Result<f64> {
        let count = self.pairs.div_ceil(self.batch_size).max(1);
        let rows = self.batch_size;
        let own = (team.rank() as u64..count as u64).step_by(team.ranks());
        if self.batches.is_empty() {
            let batch = |index| Batch { key, index, rows };
            let draw = |index| {
                draw_for(objective, &self.coupling, batch(index), Share::whole(rows), device)
            };
            self.batches = own.clone().map(draw).collect::<Result<_>>()?;
        }
        let losses = self.batches.iter().zip(own).map(|(pairs, index)| {
            let mut rng = key.purpose("objective").index(index).rng();
            Ok(objective.held_out_loss(model, pairs.clone(), &mut rng)?.rows)
        });
        let losses: Vec<_> = losses.collect::<Result<_>>()?;
        let losses = if losses.is_empty() { Vec::new() } else { to_vec(Tensor::cat(losses, 0))? };
        Ok(team.all(losses.iter().sum()).iter().sum::<f64>() / (count * rows) as f64)
    }
}

/// What the checks so far have shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StopState {
    lowest: Option<f64>,
    /// The step of the last check that tied with the lowest loss.
    pub kept_step: u64,
    pub worse_checks: usize,
    last_step: u64,
    /// The first step of the cooldown, and the one after its last.
    #[serde(default)]
    pub cooling: Option<[u64; 2]>,
}

impl StopState {
    /// Checks grow rarer as the run goes on, so that they cost little and overshoot by a fixed share.
    pub fn is_due(&self, step: u64) -> bool {
        self.cooling.is_none() && step >= self.last_step + (self.last_step / 12).max(25)
    }

    /// Starts the cooldown after `step` if it is due, and says so. It ends by the step `limit`.
    pub fn starts_cooling(&mut self, step: u64, limit: u64, rule: &HeldOut) -> bool {
        let length = ((rule.cooldown * self.kept_step as f64) as u64).max(MIN_COOLDOWN);
        // It takes the last chance, even if patience has not run out.
        let is_due = self.worse_checks >= rule.patience
            || self.worse_checks > 1 && step + step / 12 + length > limit;
        let starts =
            rule.cooldown > 0.0 && is_due && self.cooling.is_none() && step + MIN_COOLDOWN <= limit;
        if starts {
            self.cooling = Some([step, (step + length).min(limit)]);
            self.worse_checks = 0;
        }
        starts
    }

    /// The share of the cooldown that is over after `step`.
    pub fn cooled(&self, step: u64) -> Option<f64> {
        self.cooling.map(|[first, end]| (step - first) as f64 / (end - first) as f64)
    }

    /// Takes a check's result, and says whether to keep the model that was checked.
    pub fn accepts(&mut self, step: u64, loss: f64, rule: &HeldOut) -> bool {
        let lowest = self.lowest.map_or(loss, |lowest| lowest.min(loss));
        let is_within = |share: f64| loss <= lowest + share * lowest.abs().max(rule.least_scale);
        self.lowest = Some(lowest);
        self.last_step = step;
        self.worse_checks = if is_within(rule.tolerance) { 0 } else { self.worse_checks + 1 };
        if is_within(if self.cooling.is_some() { rule.tolerance } else { rule.tie }) {
            self.kept_step = step;
        }
        self.kept_step == step
    }

    /// Whether the latest check lost to the model that was kept.
    pub fn prefers_kept(&self) -> bool {
        self.kept_step < self.last_step
    }
}
