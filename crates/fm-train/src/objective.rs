use burn::tensor::Tensor;
use fm_core::{Pairs, Result, Rng, Time};

/// The loss of one batch.
#[derive(Clone, Debug)]
pub struct Loss {
    /// One loss per row. The trainer minimises their mean.
    pub rows: Tensor<1>,
    /// For each row, the bin below [`BINS`](crate::BINS) in which the history records it. May be empty.
    pub bins: Vec<u8>,
}

impl Loss {
    /// Losses that the history records by their time: bin `i` holds those from `i / BINS` on.
    pub fn by_time(rows: Tensor<1>, time: &Time) -> Self {
        Self { rows, bins: time.values().iter().map(|t| (t * crate::BINS as f64) as u8).collect() }
    }
}

/// What a model is trained to do.
pub trait Objective<M> {
    /// The loss of `model` on `pairs`. All further randomness must come from `rng`.
    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss>;

    /// The loss that held-out checks compare. It must have a target that does not move with the model.
    fn held_out_loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        self.loss(model, pairs, rng)
    }
}
