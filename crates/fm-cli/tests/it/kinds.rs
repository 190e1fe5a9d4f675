//! Small data for every kind of model.

use fm_data::Dtype;

use crate::Shell;
use crate::images::{SIZE, halves, save};

/// The name of each kind that has weights to train, and the arguments of `fm train` for a tiny one.
pub const TRAINED: [(&str, &str); 10] = [
    ("plain", "moons --recipe plain --hidden 8,8"),
    ("fourier", "places.csv --columns a,b --condition kind --recipe small.toml --hidden 16,16"),
    ("meanflow", "moons --objective meanflow --recipe small.toml --hidden 8"),
    ("table", "places.csv --recipe small.toml --hidden 8,8"),
    ("sphere", "places.csv --columns lat,lon --geometry sphere --recipe small.toml --hidden 8"),
    ("torus", "places.csv --columns a,b --geometry torus --recipe small.toml --hidden 8"),
    ("unet", "images.npy --hidden 8"),
    ("dit", "images.npy --model dit --hidden 32"),
    ("token-mlp", "lines.txt --model mlp --hidden 8,8"),
    ("transformer", "lines.txt --hidden 32"),
];

/// A folder with the files that [`TRAINED`] names.
pub fn with_data() -> Shell {
    let shell = Shell::new();
    let place = |row: i32| {
        let wave = |rate: f64| (rate * f64::from(row)).sin();
        let kind = ["x", "y", "z"][row as usize % 3];
        format!(
            "{:.3},{:.3},{:.3},{:.3},{kind}\n",
            80.0 * wave(1.0),
            170.0 * wave(2.3),
            3.0 + wave(3.7),
            2.0 + wave(5.1)
        )
    };
    shell.write(
        "places.csv",
        format!("lat,lon,a,b,kind\n{}", (0..200).map(place).collect::<String>()),
    );
    shell.write(
        "lines.txt",
        (0..200).map(|row| format!("{:b}\n", row * 7 % 50)).collect::<String>(),
    );
    let visit = |row: usize| {
        let until = match row % 4 {
            0 => "9999-12-31 23:59:59".into(),
            _ => format!("2024-{:02}-{:02} 08:{:02}:00", 1 + row % 12, 1 + row % 28, row % 59),
        };
        format!("P{:04},{},{until}\n", row % 50, row * row % 997)
    };
    shell.write(
        "visits.csv",
        format!("patient,cost,until\n{}", (0..200).map(visit).collect::<String>()),
    );
    shell.write("small.toml", "waves = 16\n");
    save(&shell, "images.npy", &SIZE, Dtype::U8, halves(60));
    shell
}
