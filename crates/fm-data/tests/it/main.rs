//! Reading, scaling and writing data.

mod arrays;
mod cells;
mod columns;
mod dates;
mod formats;
mod formulas;
mod images;
mod numbers;
mod placeholders;
mod privacy;
mod rules;
mod scaling;
mod tabular;
mod text;
mod types;

use fm_data::{Format, ReadOptions, Table, write_rows};

/// Loads a file with these bytes, or gives the message.
fn load(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    fm_data::load(folder.path().join(name), options).map_err(|error| error.to_string())
}

fn columns(list: &str) -> ReadOptions {
    ReadOptions { columns: list.split(',').map(Into::into).collect(), ..ReadOptions::default() }
}

fn written(table: &Table, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    let chunks = table.rows().map(|row| Ok(row.to_vec()));
    write_rows::<std::io::Error>(&mut bytes, format, table.schema(), table.count(), chunks)
        .unwrap();
    bytes
}
