//! The optimiser's state, and one update of a module.

use burn::tensor::Tensor;
use fm_core::Result;
use fm_kernels::{
    Adam, Average, Moments, Update, apply_update, clip_factor, nesterov, orthogonalize,
};

use crate::parameters::Layout;
use crate::{Optimizer, Team, TrainConfig, team};

const ADAM_BETAS: [f64; 2] = [0.9, 0.999];
const ADAM_EPSILON: f64 = 1e-8;
const MUON_MOMENTUM: f64 = 0.95;
const MUON_ITERATIONS: usize = 4;
/// Thinner matrices are input and output layers, which do better under Adam.
const MUON_MIN_SIDE: usize = 16;

/// What the optimiser remembers about one parameter.
pub struct Slot {
    /// Adam's two moments, or Muon's one.
    pub moments: Vec<Tensor<2>>,
    /// Only trained parameters have one. Running statistics are averages already.
    pub average: Option<Tensor<2>>,
    /// Muon's rate grows by this for a layer with more outputs than inputs.
    widening: f64,
}

impl Slot {
    pub fn new(weights: Tensor<2>, layout: &Layout, config: &TrainConfig) -> Self {
        let [inputs, outputs] = layout.fans();
        let is_wide = inputs.min(outputs) >= MUON_MIN_SIDE;
        let moments = if config.optimizer == Optimizer::Muon && is_wide { 1 } else { 2 };
        Self {
            moments: (0..moments).map(|_| weights.zeros_like()).collect(),
            average: (config.ema.is_some() && layout.is_trained).then_some(weights),
            widening: (outputs as f64 / inputs as f64).max(1.0).sqrt(),
        }
    }

    fn is_muon(&self) -> bool {
        self.moments.len() == 1
    }
}

/// Moves a parameter, given its number.
type Move<'a> = Box<dyn FnMut(usize, Tensor<2>) -> Tensor<2> + 'a>;

/// Step number `step`, from 1, at Adam's `rate`, as a function to call on each parameter in order.
/// `gradients` are those of the batch's summed loss.
pub fn update<'a>(
    slots: &'a mut [Slot],
    gradients: &'a [Option<Tensor<2>>],
    config: &'a TrainConfig,
    step: u64,
    rate: f64,
    team: &dyn Team,
) -> Result<Move<'a>> {
    let present: Vec<&Tensor<2>> = gradients.iter().flatten().collect();
    let factor = clip_factor(&present, (config.batch_size as f64).recip(), config.clip);
    let mut directions = muon_directions(slots, gradients, &factor, team)?.into_iter();
    let adam = Adam { rate, betas: ADAM_BETAS, epsilon: ADAM_EPSILON, step };
    let decay = config.ema.unwrap_or(0.0).min(step as f64 / (step + 9) as f64);
    Ok(Box::new(move |index, weights| {
        let slot = &mut slots[index];
        let Some(gradient) = &gradients[index] else {
            // This step did not use the parameter, but its average still closes in on it.
            slot.average = slot
                .average
                .take()
                .map(|average| (average - weights.clone()) * decay + weights.clone());
            return weights;
        };
        let update =
            Update { weights, average: slot.average.take().map(|value| Average { value, decay }) };
        let update = if slot.is_muon() {
            let direction = directions.next().expect("one direction per Muon slot");
            apply_update(
                update,
                &direction,
                rate * config.muon_lr_ratio * slot.widening,
                config.muon_weight_decay,
            )
        } else {
            let moments = Moments::try_from(std::mem::take(&mut slot.moments));
            let (update, moments) =
                update.adam(moments.expect("Adam has two moments"), gradient, &factor, adam);
            slot.moments = moments.into();
            update
        };
        slot.average = update.average.map(|average| average.value);
        update.weights
    }))
}

/// The processes take the matrices in turn. Those of one go in one call, so that they share its threads.
fn muon_directions(
    slots: &mut [Slot],
    gradients: &[Option<Tensor<2>>],
    factor: &Tensor<2>,
    team: &dyn Team,
) -> Result<Vec<Tensor<2>>> {
    let mut directions = Vec::new();
    for (slot, gradient) in slots.iter_mut().zip(gradients) {
        if let (true, Some(gradient)) = (slot.is_muon(), gradient) {
            let (momentum, direction) =
                nesterov(slot.moments.remove(0), gradient, factor, MUON_MOMENTUM);
            slot.moments.push(momentum);
            directions.push(direction);
        }
    }
    let own: Vec<_> = directions.iter().skip(team.rank()).step_by(team.ranks()).cloned().collect();
    let mut done = orthogonalize(&own, MUON_ITERATIONS).into_iter();
    for (index, direction) in directions.iter_mut().enumerate() {
        let own = (index % team.ranks() == team.rank()).then(|| done.next()).flatten();
        *direction = own.unwrap_or_else(|| direction.zeros_like());
    }
    team::sum(team, &mut directions)?;
    Ok(directions)
}
