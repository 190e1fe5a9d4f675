//! Times networks that are built from `fm_nn::layers`, and prints JSON. `cargo xtask bench-peers
//! own,images` runs it beside the same networks in PyTorch.
//!
//! `bench-layers BACKEND residual BATCH WIDTH`, or `bench-layers BACKEND convolutions`

#[allow(dead_code)]
mod own_module;

use std::time::Instant;

use burn::module::Module;
use burn::nn::PaddingConfig2d;
use burn::tensor::{Device, Tensor};
use fm_core::{Distribution, Independent, Key, Network, Query, Rows, StandardNormal};
use fm_model::Backend;
use fm_nn::layers::{Activation, Conv2d, Conv2dConfig, GroupNorm, GroupNormConfig};
use fm_sample::{Sampler, Solver};
use fm_train::{Cfm, TrainConfig, Trainer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIDE: usize = 28;

/// Four 3x3 convolutions, with GroupNorm and SiLU between them.
#[derive(Module, Debug)]
struct Convolutions {
    convolutions: Vec<Conv2d>,
    norms: Vec<GroupNorm>,
}

impl Convolutions {
    fn new(device: &Device) -> Self {
        let convolution = |&channels: &[usize; 2]| {
            Conv2dConfig::new(channels, [3, 3]).with_padding(PaddingConfig2d::Same).init(device)
        };
        let norm = |_| GroupNormConfig::new(8, 32).with_activation(Activation::Silu).init(device);
        Self {
            convolutions: [1, 32, 32, 32, 1].array_windows().map(convolution).collect(),
            norms: (0..3).map(norm).collect(),
        }
    }
}

impl Network for Convolutions {
    fn forward(&self, x: Tensor<2>, _: &Query) -> Tensor<2> {
        let dims = x.dims();
        let mut h = self.convolutions[0].forward(x.reshape([dims[0], 1, SIDE, SIDE]));
        for (norm, convolution) in self.norms.iter().zip(&self.convolutions[1..]) {
            h = convolution.forward(norm.forward(h));
        }
        h.reshape(dims)
    }
}

/// The median time of `work` over so many seconds, after a warm-up.
fn median_seconds(budget: f64, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    while times.len() < 5 || times[2..].iter().sum::<f64>() < budget {
        let started = Instant::now();
        work()?;
        times.push(started.elapsed().as_secs_f64());
    }
    times[2..].sort_by(f64::total_cmp);
    Ok(times[1 + times.len() / 2])
}

fn time(network: impl Module + Network, dim: usize, batch: usize, device: &Device) -> Result<()> {
    let data = Rows::new(StandardNormal(dim).draw(1000, &mut Key::new(0).rng()), dim)?;
    let pairs = Independent::from_noise(data);
    let config =
        TrainConfig { batch_size: batch, clip: None, ema: None, ..TrainConfig::new(u64::MAX) };
    let mut trainer = Trainer::new(network, config, device)?;
    let train_ms = 1e3 * median_seconds(2.0, || Ok(trainer.step(&Cfm::default(), &pairs)?))?;

    let model = trainer.model();
    let noise = StandardNormal(dim).sequence(Key::new(1), 0..2 * batch, device);
    let sampler = Sampler::new(Solver::Euler).budget(4);
    let seconds = median_seconds(1.0, || Ok(sampler.sample(&model, noise.clone()).map(drop)?))?;
    let eval_us = 1e6 * seconds / (4 * 2 * batch) as f64;
    println!(r#"{{"train_ms": {train_ms}, "eval_us": {eval_us}}}"#);
    Ok(())
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let open = |backend: &str| -> Result<Device> { Ok(backend.parse::<Backend>()?.open()?.device) };
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [backend, "residual", batch, width] => {
            let device = open(backend)?;
            time(own_module::Residual::new(2, width.parse()?, &device), 2, batch.parse()?, &device)
        }
        [backend, "convolutions"] => {
            let device = open(backend)?;
            time(Convolutions::new(&device), SIDE * SIDE, 64, &device)
        }
        _ => Err("give a backend, and then `residual BATCH WIDTH` or `convolutions`".into()),
    }
}
