//! Learns sequences of digits whose second half mirrors the first, from a masked source.

use burn::tensor::Device;
use fm_core::{
    AffinePath, Distribution, Independent, Key, MixturePath, Rows, TimeSampler, TokenSource,
};
use fm_nn::{TokenMlp, TokenTask};
use fm_sample::Sampler;
use fm_train::{TokenFlow, TokenLoss, TrainConfig, Trainer};
use rand::RngExt;

const LENGTH: usize = 10;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::flex();
    let mut rng = Key::new(0).rng();
    let mirrored = (0..5000).flat_map(|_| {
        let half = [(); LENGTH / 2].map(|()| rng.random_range(0..10) as f32);
        half.into_iter().chain(half.into_iter().rev())
    });
    let path = MixturePath::new(AffinePath::linear(), TokenSource::Mask, LENGTH, 10)?;
    let pairs = Independent::new(path.clone(), Rows::new(mirrored.collect(), LENGTH)?)?;

    let network =
        TokenMlp::new(&TokenTask { shape: LENGTH.into(), path: path.clone() }, &[256], 0, &device)?;
    let objective = TokenFlow::new(path.clone(), TimeSampler::UNIFORM, TokenLoss::CrossEntropy);
    let mut trainer =
        Trainer::new(network, TrainConfig { lr: 0.02, ..TrainConfig::new(1500) }, &device)?;
    while !trainer.is_done() {
        trainer.step(&objective, &pairs)?;
    }

    let solution = Sampler::tokens(path.clone())
        .sample(&trainer.model(), path.sequence(Key::new(1), 0..1000, &device))?;
    let samples = Rows::from_tensor(solution.end)?;
    (0..5).for_each(|row| {
        println!("{}", samples.row(row).iter().map(f32::to_string).collect::<String>())
    });
    let right =
        samples.values().chunks(LENGTH).filter(|row| row.iter().eq(row.iter().rev())).count();
    println!("{right} of 1000 samples are mirrored, at {} evaluations", solution.nfe);
    Ok(())
}
