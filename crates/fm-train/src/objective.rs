use burn::tensor::{Device, Tensor};
use fm_core::{Batch, Coupling, Pairs, Result, Rng, Share, Time};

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
    /// The loss of `model` on `pairs`. All further randomness must come from `rng`, which is the
    /// same in all processes of a [`Team`](crate::Team); see [`Pairs::share`].
    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss>;

    /// The loss that held-out checks compare. It must have a target that does not move with the model.
    fn held_out_loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        self.loss(model, pairs, rng)
    }

    /// Whether it reads the pairs' values on the host. They are then drawn there, which spares a GPU
    /// the wait, and the objective moves the network's input to [`Pairs::device`], with autodiff
    /// switched on if the pairs have it.
    fn reads_pairs(&self) -> bool {
        false
    }
}

/// The `share` of `batch`, where `objective` needs it for a network on `device`.
pub(crate) fn draw_for<M>(
    objective: &dyn Objective<M>,
    coupling: &dyn Coupling,
    batch: Batch,
    share: Share,
    device: &Device,
) -> Result<Pairs> {
    let host =
        fm_kernels::cpu_device().filter(|_| objective.reads_pairs() && !fm_kernels::is_cpu(device));
    let mut pairs = coupling.draw_share(batch, share, host.as_ref().unwrap_or(device))?;
    if host.is_some() {
        pairs.condition = pairs.condition.map(|condition| condition.to_device(device));
        pairs.device = device.clone();
    }
    Ok(pairs)
}

/// Burn's dropout and BatchNorm train only on an input that has autodiff switched on.
pub(crate) fn in_training_mode(mut pairs: Pairs) -> Pairs {
    pairs.source = pairs.source.autodiff();
    pairs.data = pairs.data.autodiff();
    pairs.condition = pairs.condition.map(Tensor::autodiff);
    pairs
}

/// `x`, which was made from the values of `pairs` on the host, on the network's device and in their mode.
pub(crate) fn network_input(x: Tensor<2>, pairs: &Pairs) -> Tensor<2> {
    let x = x.to_device(&pairs.device);
    if pairs.data.is_autodiff() { x.autodiff() } else { x }
}
