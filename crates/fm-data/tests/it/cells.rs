//! Helpers for tests of how one column is read and written.

use fm_core::{Distribution, Key, StandardNormal};
use fm_data::{Codec, Format, ReadOptions, Table};

/// A file with a column of this name and these cells, beside one of numbers.
pub fn file(name: &str, cells: &[impl AsRef<str>]) -> String {
    let row = |(row, cell): (usize, &_)| {
        format!("\"{}\",{}\n", AsRef::<str>::as_ref(cell).replace('"', "\"\""), row * 7 % 61)
    };
    format!("{name},x\n{}", cells.iter().enumerate().map(row).collect::<String>())
}

pub fn read(name: &str, cells: &[impl AsRef<str>]) -> Result<Table, String> {
    crate::load("a.csv", file(name, cells), &ReadOptions::default())
}

/// Reads the cells as a model of `trained` does.
pub fn read_like(trained: &Table, cells: &[impl AsRef<str>]) -> Result<Table, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("b.csv");
    std::fs::write(&path, file(&trained.schema().label(0), cells)).unwrap();
    fm_data::load_like(path, trained.schema(), &ReadOptions::default())
        .map_err(|error| error.to_string())
}

/// The first column of `table`, as it is written.
pub fn written(table: &Table) -> Vec<String> {
    let bytes = crate::written(table, Format::Csv);
    csv::Reader::from_reader(&bytes[..]).records().map(|row| row.unwrap()[0].into()).collect()
}

/// The first column of 2,000 rows that are decoded from random codes, as a model's samples are.
pub fn samples(table: &Table) -> Vec<String> {
    let codec = Codec::tabular(table).unwrap();
    let codes = StandardNormal(codec.width()).draw(2000, &mut Key::new(0).rng());
    written(&Table::new(codec.schema().clone(), codec.decode(&codes)).unwrap())
}

/// The value of a cell that a user gives for the first column.
pub fn given(table: &Table, cell: &str) -> Option<f64> {
    Some(table.schema().parse_given(&[("1".into(), cell.into())]).ok()?[0].1)
}
