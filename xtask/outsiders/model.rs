//! A program that loads a run through `fm-model`, and prints the mean length of its penguins' flippers.

use fm_model::{Backend, Generator, Sampling};

fn main() -> fm_model::Result<()> {
    let generator = Generator::load("run", &Backend::Flex.open()?.device)?;
    let samples = generator.sample(200, &Sampling::default())?;
    let lengths = samples.column(samples.schema().position("flipper_length_mm")?);
    let lengths: Vec<f64> = lengths.filter(|length| !length.is_nan()).collect();
    let mean = lengths.iter().sum::<f64>() / lengths.len() as f64;
    println!("{mean:.1} mm");
    assert!((190.0..210.0).contains(&mean));
    Ok(())
}
