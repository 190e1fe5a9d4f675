//! A conditional model as a regressor that returns whole distributions.
//!
//! `cargo run --example conditional`. Here y is x plus or minus 2, so no single prediction is right.

use fm_core::Key;
use fm_data::{Schema, Table};
use fm_model::{Backend, Generator, Given, Preset, Sampling};
use rand::RngExt;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Key::new(0).rng();
    let rows = (0..10_000).flat_map(|_| {
        let x: f64 = rng.random_range(0.0..5.0);
        [x, x + if rng.random() { 2.0 } else { -2.0 } + rng.random_range(-0.2..0.2)]
    });
    let table = Table::new(Schema::named(["x", "y"]), rows.collect())?.conditioned_on(&[0])?;
    let generator =
        Generator::fit(&table, Preset::Quick.recipe(&table), &Backend::Auto.open()?.device)?;

    for x in ["1", "2.5", "4"] {
        let given = Given::Values(vec![("x".into(), x.into())]);
        let samples = generator.sample(1000, &Sampling { given, ..Sampling::default() })?;
        let mut y: Vec<f64> = samples.rows().map(|row| row[1]).collect();
        y.sort_by(f64::total_cmp);
        println!("x = {x}: the quartiles of y are {:.2} and {:.2}", y[250], y[750]);
    }
    Ok(())
}
