//! From a simulator to a posterior: how fast was a ball thrown, and how steeply, given where it landed and when?

use fm_core::{Distribution, Key, StandardNormal};
use fm_data::{Schema, Table};
use fm_model::{Backend, Generator, Given, Preset, Sampling};
use rand::RngExt;

const GRAVITY: f64 = 9.81;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Key::new(0).rng();
    let mut values = Vec::new();
    for _ in 0..5000 {
        // The prior, and then the simulator with its errors of measurement.
        let speed: f64 = rng.random_range(5.0..30.0);
        let angle: f64 = rng.random_range(0.1..1.4);
        let errors = StandardNormal(2).draw(1, &mut rng);
        let seconds = 2.0 * speed * angle.sin() / GRAVITY;
        let metres = speed * angle.cos() * seconds;
        values.extend([
            speed,
            angle,
            metres + f64::from(errors[0]),
            seconds + 0.1 * f64::from(errors[1]),
        ]);
    }
    let names = ["speed", "angle", "metres", "seconds"];
    let table = Table::new(Schema::named(names), values)?.conditioned_on(&[2, 3])?;
    let generator =
        Generator::fit(&table, Preset::Default.recipe(&table), &Backend::Flex.open()?.device)?;

    // A throw at 20 metres per second and 0.7 radians gives this.
    let observed = [("metres", "40.2"), ("seconds", "2.63")];
    let given = Given::Values(observed.map(|(name, value)| (name.into(), value.into())).into());
    let posterior = generator.sample(1000, &Sampling { given, ..Sampling::default() })?;
    for (column, name) in names[..2].iter().enumerate() {
        let mut draws: Vec<f64> = posterior.column(column).collect();
        draws.sort_by(f64::total_cmp);
        println!(
            "{name}: {:.2}, and with 90% probability {:.2} to {:.2}",
            draws[500], draws[50], draws[950]
        );
    }
    Ok(())
}
