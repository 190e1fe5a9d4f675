//! The textbook program: an MLP learns the checkerboard, and Euler steps sample it.
//!
//! `cargo run --example tutorial -- [STEPS]`; the textbook takes 20000.

use burn::tensor::Device;
use fm_core::{
    AffinePath, Distribution, Independent, Key, StandardNormal, TimeSampler, tensor::to_vec,
};
use fm_data::Builtin;
use fm_nn::Mlp;
use fm_sample::{Sampler, Solver};
use fm_train::{Cfm, Decay, TrainConfig, Trainer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let steps = std::env::args().nth(1).map_or(Ok(5000), |steps| steps.parse())?;
    let device = Device::flex();

    // Pair noise with data, draw a time, and regress on the velocity of the line between them.
    let coupling = Independent::from_noise(Builtin::Checkerboard);
    let objective = Cfm::new(AffinePath::linear(), TimeSampler::UNIFORM);
    let config = TrainConfig {
        batch_size: 2048,
        lr: 1e-3,
        decay: Decay::Constant,
        ..TrainConfig::new(steps)
    };
    let mut trainer = Trainer::new(Mlp::new(2, &[256; 3], 0, &device)?, config, &device)?;
    while !trainer.is_done() {
        trainer.step(&objective, &coupling)?;
        if let (0, Some(recent)) = (trainer.steps() % 500, trainer.history().recent()) {
            println!("step {:5}  loss {:.3}", trainer.steps(), recent.loss());
        }
    }

    // Follow the learned field from fresh noise.
    let noise = StandardNormal(2).sequence(Key::new(1), 0..5000, &device);
    let solution = Sampler::new(Solver::Euler).steps(200).sample(&trainer.model(), noise)?;
    let points: Vec<f32> = to_vec(solution.end)?;
    let is_on_board =
        |[x, y]: &&[f32; 2]| x.abs().max(y.abs()) < 2.0 && (x.floor() + y.floor()) % 2.0 == 0.0;
    let on_board = points.as_chunks().0.iter().filter(is_on_board).count();
    println!(
        "{on_board} of 5000 samples lie on the squares, after {} evaluations each",
        solution.nfe
    );
    Ok(())
}
