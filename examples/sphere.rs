//! Learns a ring of places around the north pole, and integrates its density over the sphere.

use std::f64::consts::PI;
use std::sync::Arc;

use burn::tensor::Device;
use fm_core::{
    AffinePath, Distribution, GeodesicPath, Independent, Key, Manifold, Rows, Sphere, TimeSampler,
    Uniform,
};
use fm_nn::Mlp;
use fm_sample::{Sampler, Solver};
use fm_train::{GeodesicCfm, TrainConfig, Trainer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (device, sphere): (_, Arc<dyn Manifold>) = (Device::flex(), Arc::new(Sphere(3)));
    let uniform = Uniform(Arc::clone(&sphere));
    let is_in_ring = |point: &&[f32]| (0.5..0.8).contains(&point[2]);
    let everywhere = uniform.draw(100_000, &mut Key::new(0).rng());
    let ring = Rows::new(everywhere.chunks(3).filter(is_in_ring).flatten().copied().collect(), 3)?;

    let pairs = Independent::new(uniform.clone(), ring)?;
    let objective = GeodesicCfm::new(
        GeodesicPath::new(Arc::clone(&sphere), AffinePath::linear())?,
        TimeSampler::UNIFORM,
    );
    let mut trainer =
        Trainer::new(Mlp::new(3, &[64; 3], 0, &device)?, TrainConfig::new(6000), &device)?;
    while !trainer.is_done() {
        trainer.step(&objective, &pairs)?;
    }

    let model = trainer.model();
    let sampler = Sampler::new(Solver::Rk4).on(sphere);
    let starts = uniform.sequence(Key::new(1), 0..20_000, &device);
    let samples = Rows::from_tensor(sampler.sample(&model, starts.clone())?.end)?;
    println!(
        "{:.1}% of the samples lie in the ring",
        samples.values().chunks(3).filter(is_in_ring).count() as f64 / 200.0
    );
    let mean_density: f64 = sampler.log_density(&model, starts)?.exp().mean().into_scalar();
    println!("the density integrates to {:.3}", 4.0 * PI * mean_density);
    Ok(())
}
