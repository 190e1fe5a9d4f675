//! Your own coupling, beside the built-in ones: how good is a single Euler step?
//!
//! `cargo run --example own-coupling`

use burn::tensor::Device;
use fm_core::tensor::{from_rows, to_vec};
use fm_core::{
    Batch, Coupling, Distribution, Independent, Key, Matched, Matching, Pairs, StandardNormal,
    transport,
};
use fm_data::Builtin;
use fm_nn::Mlp;
use fm_sample::{Sampler, Solver};
use fm_train::{Cfm, TrainConfig, Trainer};

const DATA: Builtin = Builtin::Gaussians8;

/// Pairs noise and data by the rank of their angle around the origin.
struct ByAngle;

impl Coupling for ByAngle {
    fn draw(&self, batch: Batch, device: &Device) -> fm_core::Result<Pairs> {
        // All randomness comes from the batch, so a resumed run sees the same pairs.
        let mut rng = batch.rng();
        let [source, data] = [&StandardNormal(2) as &dyn Distribution, &DATA].map(|from| {
            let mut points = from.draw(batch.rows, &mut rng);
            points
                .as_chunks_mut()
                .0
                .sort_by(|[ax, ay], [bx, by]| ay.atan2(*ax).total_cmp(&by.atan2(*bx)));
            from_rows(points, 2, device)
        });
        Pairs::new(source, data)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::flex();
    let couplings: [(&str, &dyn Coupling); 3] = [
        ("independent", &Independent::from_noise(DATA)),
        (
            "optimal transport",
            &Matched::new(Independent::from_noise(DATA), Matching::Optimal, 256)?,
        ),
        ("by angle", &ByAngle),
    ];
    let real = to_vec(DATA.sequence(Key::new(1), 0..2000, &device))?;
    for (name, coupling) in couplings {
        let mut trainer =
            Trainer::new(Mlp::new(2, &[64; 3], 0, &device)?, TrainConfig::new(3000), &device)?;
        while !trainer.is_done() {
            trainer.step(&Cfm::default(), coupling)?;
        }
        let noise = StandardNormal(2).sequence(Key::new(2), 0..2000, &device);
        let samples = Sampler::new(Solver::Euler).steps(1).sample(&trainer.model(), noise)?.end;
        println!(
            "{name:<18} W2^2 = {:.3}",
            transport::wasserstein_squared(&to_vec(samples)?, &real, 2)?
        );
    }
    Ok(())
}
