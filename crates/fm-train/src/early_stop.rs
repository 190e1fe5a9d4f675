//! Stopping before a small data set is memorised.

use burn::tensor::{Device, Tensor};
use fm_core::tensor::to_vec;
use fm_core::{Batch, Coupling, Key, Pairs, Result, Share};
use serde::{Deserialize, Serialize};

use crate::objective::draw_for;
use crate::{Objective, Team};

/// A check within this share of the lowest loss is as good, and its model has trained for longer.
const TIE: f64 = 5e-4;

/// Rows that the model never trains on, and when to stop because of them.
///
/// Every check uses the same pairs and times, so its result moves only with the model. The trained
/// model is the last one whose held-out loss was within 0.05% of the lowest.
pub struct HeldOut {
    coupling: Box<dyn Coupling + Send>,
    /// Those that this process checks, drawn at the first check.
    batches: Vec<Pairs>,
    /// The pairs in one check, rounded up to whole batches.
    pub pairs: usize,
    /// The pairs in one batch of a check.
    pub batch_size: usize,
    /// The relative rise over the lowest loss that counts as worse.
    pub tolerance: f64,
    /// Rises are relative to this if the loss is lower, as it is when pairs are nearly determined.
    pub least_scale: f64,
    /// Stop after this many worse checks in a row.
    pub patience: usize,
}

impl HeldOut {
    /// Checks on 8,192 pairs, and stops after 6 checks that are worse by 0.3%.
    pub fn new(coupling: impl Coupling + Send + 'static) -> Self {
        Self {
            coupling: Box::new(coupling),
            batches: Vec::new(),
            pairs: 8192,
            batch_size: 1024,
            tolerance: 0.003,
            least_scale: 0.0,
            patience: 6,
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
}

impl StopState {
    /// Checks grow rarer as the run goes on, so that they cost little and overshoot by a fixed share.
    pub fn is_due(&self, step: u64) -> bool {
        step >= self.last_step + (self.last_step / 12).max(25)
    }

    /// Takes a check's result, and says whether to keep the model that was checked.
    pub fn accepts(&mut self, step: u64, loss: f64, rule: &HeldOut) -> bool {
        let lowest = self.lowest.map_or(loss, |lowest| lowest.min(loss));
        let is_within = |share: f64| loss <= lowest + share * lowest.abs().max(rule.least_scale);
        self.lowest = Some(lowest);
        self.last_step = step;
        self.worse_checks = if is_within(rule.tolerance) { 0 } else { self.worse_checks + 1 };
        if is_within(TIE) {
            self.kept_step = step;
        }
        self.kept_step == step
    }

    /// Whether the latest check lost to the model that was kept.
    pub fn prefers_kept(&self) -> bool {
        self.kept_step < self.last_step
    }
}
