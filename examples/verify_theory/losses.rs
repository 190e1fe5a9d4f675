//! Why regressing on conditional velocities finds the marginal field.

use burn::tensor::{Device, Tensor};
use fm_core::tensor::from_rows_like;
use fm_core::{
    AffinePath, ExactField, Independent, Key, Mixture, Network, Pairs, Query, StandardNormal,
    TimeSampler,
};
use fm_nn::Mlp;
use fm_train::{Cfm, Objective, Optimizer, TrainConfig, Trainer};

use crate::{Measured, draw, largest};

const POINTS: [f64; 3] = [-2.0, 0.5, 1.5];
const WEIGHTS: [f64; 3] = [0.2, 0.3, 0.5];

/// The CFM loss minus the FM loss of a small model with random parameters, and its gradient. The
/// expectations are sums over a grid of times, data points and noise.
fn gap(seed: u64) -> Result<(Tensor<1>, Tensor<2>), Box<dyn std::error::Error>> {
    let path = AffinePath::linear();
    let theta = draw(&StandardNormal(1), 4, seed).autodiff().require_grad();
    let mut nodes = Vec::new();
    for (t, (z, weight)) in [0.1, 0.4, 0.7]
        .into_iter()
        .flat_map(|t| POINTS.into_iter().zip(WEIGHTS).map(move |point| (t, point)))
    {
        let mass =
            |e: f64| weight * (-0.5 * e * e).exp() / std::f64::consts::TAU.sqrt() / 50.0 / 3.0;
        nodes.extend((-450..=450).map(|index| f64::from(index) / 50.0).map(|e| [t, z, e, mass(e)]));
    }
    let [t, z, e, mass] = [0, 1, 2, 3]
        .map(|column| from_rows_like(nodes.iter().map(|node| node[column]).collect(), 1, &theta));
    let query = Query::at(nodes.iter().map(|node| node[0]).collect::<Vec<_>>());
    let x = path.sample(&query.time, &e, &z)?;
    let output = Tensor::cat(vec![x.clone(), x.clone().sin(), x.clone() * t.clone(), t], 1)
        .matmul(theta.clone())
        .tanh();
    let loss = |target: Tensor<2>| ((output.clone() - target).square() * mass.clone()).sum();
    let marginal =
        ExactField::new(Mixture::points(POINTS.into(), &WEIGHTS)?, path.clone()).forward(x, &query);
    let gap = loss(path.velocity(&query.time, &e, &z)?) - loss(marginal);
    let gradient =
        theta.grad(&gap.backward()).ok_or("the losses do not depend on the parameters")?;
    Ok((gap.without_autodiff(), gradient))
}

pub fn constant_gap() -> Measured {
    largest(gap(0)?.0 - gap(1)?.0)
}

pub fn equal_gradients() -> Measured {
    largest(gap(0)?.1)
}

pub fn training_finds_the_field() -> Measured {
    let device = Device::flex();
    let data = Mixture::points(POINTS.into(), &WEIGHTS)?;
    let path = AffinePath::linear();
    let config = TrainConfig {
        optimizer: Optimizer::Muon,
        lr: 1e-2,
        batch_size: 1024,
        ..TrainConfig::new(2500)
    };
    let mut trainer = Trainer::new(Mlp::new(1, &[48; 3], 0, &device)?, config, &device)?;
    let coupling = Independent::from_noise(data.clone());
    while !trainer.is_done() {
        trainer.step(&Cfm::default(), &coupling)?;
    }
    // The exact field of points is infinite at t = 1, so the comparison ends at 0.9.
    let query = Query::at((0..9000).map(|row| f64::from(row) / 1e4).collect::<Vec<_>>());
    let x = path
        .sample(&query.time, &draw(&StandardNormal(1), 9000, 0), &draw(&data, 9000, 1))?
        .cast(burn::tensor::DType::F32);
    let exact = ExactField::new(data, path).forward(x.clone(), &query);
    largest(
        ((trainer.model().forward(x, &query) - exact.clone()).square().sum()
            / exact.square().sum())
        .sqrt(),
    )
}

pub fn sampler_equals_weighting() -> Measured {
    let [source, data] = [0, 1].map(|seed| draw(&StandardNormal(1), 400_000, seed));
    // Its loss changes steeply with time, so a wrong weighting would show.
    let network = |x: Tensor<2>, query: &Query| query.time_column(&x).square() * 8.0;
    let loss = |objective: Cfm| {
        objective.loss(&network, Pairs::new(source.clone(), data.clone())?, &mut Key::new(2).rng())
    };
    let sampled = loss(Cfm::new(AffinePath::linear(), TimeSampler::CENTER))?.rows.mean();
    let weighted = loss(Cfm::default().weighted_by(|t| 6.0 * t * (1.0 - t)))?.rows.mean();
    largest(sampled / weighted - 1.0)
}
