//! Small data for every kind of model.

use std::sync::Arc;

use fm_data::arrow_array::types::Int8Type;
use fm_data::arrow_array::{
    ArrayRef, Decimal128Array, DictionaryArray, Int16Array, RecordBatch, TimestampMillisecondArray,
};
use fm_data::{Dtype, Format, Frame, ReadOptions, write_rows};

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
    shell.write("orders.csv", crate::rules::orders(300));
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
    shell.write("typed.parquet", typed_file());
    shell.write("small.toml", "waves = 16\n");
    save(&shell, "images.npy", &SIZE, Dtype::U8, halves(60));
    shell
}

/// A Parquet file with types that a spec has to remember.
fn typed_file() -> Vec<u8> {
    let rows = || (0..200i64).map(|row| row * row % 997);
    let moments = TimestampMillisecondArray::from_iter_values(
        rows().map(|row| 1_700_000_000_000 + 31_415_926 * row),
    );
    let prices = Decimal128Array::from_iter_values((0..200).map(|row| row * 37 % 1009));
    let grades = rows().map(|row| ["low", "high", "mid"][row as usize % 3]);
    let columns: [(_, ArrayRef); 4] = [
        ("at", Arc::new(moments.with_timezone("Europe/Paris"))),
        ("price", Arc::new(prices.with_precision_and_scale(9, 2).unwrap())),
        ("grade", Arc::new(grades.collect::<DictionaryArray<Int8Type>>())),
        (
            "count",
            Arc::new((0..200).map(|row| (row % 7 > 0).then_some(row % 31)).collect::<Int16Array>()),
        ),
    ];
    let frame = Frame::from(RecordBatch::try_from_iter(columns).unwrap());
    let table = fm_data::load(frame, &ReadOptions::default()).unwrap();
    let mut bytes = Vec::new();
    let values = [Ok(table.values().to_vec())].into_iter();
    write_rows::<std::io::Error>(&mut bytes, Format::Parquet, table.schema(), 200, values).unwrap();
    bytes
}
