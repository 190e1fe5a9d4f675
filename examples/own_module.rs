//! Your own Burn module, trained and sampled with `fm-core`, `fm-train` and `fm-sample` alone.
//!
//! `cargo run --example own-module`

use burn::module::Module;
use burn::nn::{LayerNorm, LayerNormConfig, Linear, LinearConfig};
use burn::tensor::{Device, Tensor, activation::relu};
use fm_core::{Distribution, Independent, Key, Network, Query, Rows, StandardNormal};
use fm_sample::{Sampler, Solver};
use fm_train::{Cfm, Optimizer, TrainConfig, Trainer};

#[derive(Module, Debug)]
struct Residual {
    input: Linear,
    norm: LayerNorm,
    hidden: Linear,
    output: Linear,
}

impl Residual {
    fn new(dim: usize, width: usize, device: &Device) -> Self {
        Self {
            input: LinearConfig::new(dim + 1, width).init(device),
            norm: LayerNormConfig::new(width).init(device),
            hidden: LinearConfig::new(width, width).init(device),
            output: LinearConfig::new(width, dim).init(device),
        }
    }
}

// This is all that fm asks of a network.
impl Network for Residual {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        let t = query.time_column(&x);
        let h = relu(self.input.forward(Tensor::cat(vec![x, t], 1)));
        self.output.forward(h.clone() + relu(self.hidden.forward(self.norm.forward(h))))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Any Burn device will do here.
    let device = Device::flex();
    let circle = (0..1000).flat_map(|i| [2.0 * (i as f32).cos(), 2.0 * (i as f32).sin()]);
    let coupling = Independent::from_noise(Rows::new(circle.collect(), 2)?);

    let config = TrainConfig { optimizer: Optimizer::Muon, lr: 1e-2, ..TrainConfig::new(1500) };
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
