//! Your own Burn module, trained and sampled with `fm-core`, `fm-train` and `fm-sample`.
//!
//! `cargo run --example own-module`
//!
//! Any Burn layers will do. Those of `fm_nn::layers` are used in the same way, and run on fused
//! kernels.

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fm_core::{Distribution, Independent, Key, Network, Query, Rows, StandardNormal};
use fm_nn::layers::{Activation, LayerNorm, LayerNormConfig, Linear, LinearConfig};
use fm_sample::{Sampler, Solver};
use fm_train::{Cfm, Decay, Optimizer, TrainConfig, Trainer};

#[derive(Module, Debug)]
struct Block {
    norm: LayerNorm,
    layers: [Linear; 2],
}

/// Three residual blocks between two linear layers.
#[derive(Module, Debug)]
pub struct Residual {
    input: Linear,
    blocks: Vec<Block>,
    output: Linear,
}

impl Residual {
    /// For states of `dim` values.
    pub fn new(dim: usize, width: usize, device: &Device) -> Self {
        let block = |_| Block {
            norm: LayerNormConfig::new(width).init(device),
            layers: [
                LinearConfig::new(width, 2 * width).with_activation(Activation::Gelu).init(device),
                LinearConfig::new(2 * width, width).init(device),
            ],
        };
        Self {
            input: LinearConfig::new(dim + 1, width).init(device),
            blocks: (0..3).map(block).collect(),
            output: LinearConfig::new(width, dim).init(device),
        }
    }
}

// This is all that fm asks of a network.
impl Network for Residual {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let t = query.time_column(&x);
        let mut h = self.input.forward(Tensor::cat(vec![x, t], 1));
        for Block { norm, layers } in &self.blocks {
            h = h.clone() + Linear::forward_all(layers, norm.forward(h));
        }
        self.output.forward(h)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Any Burn device will do here.
    let device = Device::flex();
    let circle = (0..1000).flat_map(|i| [2.0 * (i as f32).cos(), 2.0 * (i as f32).sin()]);
    let coupling = Independent::from_noise(Rows::new(circle.collect(), 2)?);

    let config = TrainConfig {
        optimizer: Optimizer::Muon,
        lr: 5e-3,
        decay: Decay::Linear,
        ..TrainConfig::new(1500)
    };
    let mut trainer = Trainer::new(Residual::new(2, 64, &device), config, &device)?;
    while !trainer.is_done() {
        trainer.step(&Cfm::default(), &coupling)?;
    }

    let noise = StandardNormal(2).sequence(Key::new(1), 0..2000, &device);
    let solution = Sampler::new(Solver::Midpoint).budget(32).sample(&trainer.model(), noise)?;
    let error = (solution.end.square().sum_dim(1).sqrt() - 2.0).abs().mean().into_scalar::<f32>();
    println!(
        "samples lie {error:.3} from the circle of radius 2, after {} evaluations",
        solution.nfe
    );
    Ok(())
}
