//! The training loop, on every backend.

mod checkpoint;
mod layers;
mod training;

use burn::tensor::Device;
use fm_core::{Coupling, Distribution, Independent, Key, Network, Query, Rows, StandardNormal};
use fm_nn::Mlp;
use fm_testkit::{normal, values};
use fm_train::{Cfm, Optimizer, TrainConfig, Trainer};

/// `count` points of N(2, 0.5^2) in each of `dim` columns.
fn blob(count: usize, dim: usize, seed: u64) -> Independent<StandardNormal, Rows> {
    let points = StandardNormal(dim).draw(count, &mut Key::new(seed).rng());
    Independent::from_noise(
        Rows::new(points.iter().map(|value| 2.0 + 0.5 * value).collect(), dim).unwrap(),
    )
}

/// Uses every part of the optimiser's state.
fn full_config(steps: u64) -> TrainConfig {
    TrainConfig {
        optimizer: Optimizer::Muon,
        ema: Some(0.9),
        clip: Some(1.0),
        ..TrainConfig::new(steps)
    }
}

fn trainer(dim: usize, config: TrainConfig, device: &Device) -> Trainer<Mlp> {
    Trainer::new(Mlp::new(dim, &[48, 40], 0, device).unwrap(), config, device).unwrap()
}

fn finish<M: Network + burn::module::Module>(trainer: &mut Trainer<M>, coupling: &impl Coupling) {
    while !trainer.is_done() {
        trainer.step(&Cfm::default(), coupling).unwrap();
    }
}

/// A fingerprint of a two-column model.
fn outputs(model: &impl Network, device: &Device) -> Vec<f64> {
    values(&model.forward(normal([50, 2], 9, device), &Query::at(0.4)))
}
