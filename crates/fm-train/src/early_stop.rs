//! Stopping before a small data set is memorised.

use burn::tensor::Device;
use fm_core::tensor::to_vec;
use fm_core::{Batch, Coupling, Key, Result};
use serde::{Deserialize, Serialize};

use crate::Objective;

/// The pairs in one batch of a check.
const CHECK_BATCH: usize = 2048;

/// Rows that the model never trains on, and when to stop because of them.
///
/// Every check uses the same pairs and times, so its result moves only with the model. The trained
/// model is the last one whose held-out loss was within `tolerance` of the lowest.
pub struct HeldOut {
    /// Draws the held-out pairs.
    pub coupling: Box<dyn Coupling + Send>,
    /// The pairs in one check.
    pub pairs: usize,
    /// The relative rise over the lowest loss that counts as worse.
    pub tolerance: f64,
    /// Stop after this many worse checks in a row.
    pub patience: usize,
}

impl HeldOut {
    /// Checks on 8,192 pairs, and stops after 8 checks that are worse by 0.5%.
    pub fn new(coupling: impl Coupling + Send + 'static) -> Self {
        Self { coupling: Box::new(coupling), pairs: 4 * CHECK_BATCH, tolerance: 0.005, patience: 8 }
    }

    pub(crate) fn loss<M>(
        &self,
        model: &M,
        objective: &impl Objective<M>,
        key: Key,
        device: &Device,
    ) -> Result<f64> {
        let mut sum = 0.0;
        for (first, index) in (0..self.pairs).step_by(CHECK_BATCH).zip(0..) {
            let batch = Batch { key, index, rows: CHECK_BATCH.min(self.pairs - first) };
            let mut rng = key.purpose("objective").index(index).rng();
            let loss = objective.loss(model, self.coupling.draw(batch, device)?, &mut rng)?;
            sum += to_vec::<f64, 1>(loss.rows)?.iter().sum::<f64>();
        }
        Ok(sum / self.pairs as f64)
    }
}

/// What the checks so far have shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    lowest: Option<f64>,
    /// The step of the last check that was not worse.
    pub kept_step: u64,
    pub worse_checks: usize,
    last_step: u64,
}

impl Watch {
    /// Checks grow rarer as the run goes on, so that they cost little and overshoot by a fixed share.
    pub fn is_due(&self, step: u64) -> bool {
        step >= self.last_step + (self.last_step / 12).max(25)
    }

    /// Takes a check's result, and says whether to keep the model that was checked.
    pub fn accepts(&mut self, step: u64, loss: f64, tolerance: f64) -> bool {
        let lowest = self.lowest.map_or(loss, |lowest| lowest.min(loss));
        let is_kept = loss <= lowest + tolerance * lowest.abs();
        (self.lowest, self.last_step) = (Some(lowest), step);
        (self.kept_step, self.worse_checks) =
            if is_kept { (step, 0) } else { (self.kept_step, self.worse_checks + 1) };
        is_kept
    }
}
