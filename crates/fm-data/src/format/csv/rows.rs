//! Cuts text into rows and cells.

use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::profile::builder::FirstRows;

pub fn reader<R: Read>(input: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .buffer_capacity(1 << 16)
        .from_reader(input)
}

/// The cells of `record` without the spaces and stray quotes around them.
pub fn cells(record: &ByteRecord, delimiter: u8) -> impl Iterator<Item = &[u8]> {
    let cells = record.iter().filter(move |cell| delimiter != b' ' || !cell.is_empty());
    cells.map(|cell| {
        // A quote after a space does not open a quoted cell for the parser.
        let quoted =
            cell.trim_ascii().strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
        quoted.filter(|_| cell[0] != b'"').unwrap_or(cell.trim_ascii())
    })
}

/// Whether a row that starts with this cell is a comment. `#N/A` and `#fff` start rows of data.
pub fn is_comment(first_cell: &[u8]) -> bool {
    first_cell == b"#" || first_cell.starts_with(b"# ")
}

/// A row that is not blank.
pub struct Row {
    /// Its position among the file's records.
    pub record: u64,
    pub cells: Vec<String>,
}

impl Row {
    pub fn is_comment(&self) -> bool {
        is_comment(self.cells[0].as_bytes())
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// The first rows of `head` that are not blank.
pub fn first_rows(head: &[u8], delimiter: u8) -> csv::Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (record, index) in reader(head, delimiter).byte_records().take(FirstRows::COUNT).zip(0..) {
        let cells: Vec<String> =
            cells(&record?, delimiter).map(|cell| String::from_utf8_lossy(cell).into()).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row { record: index, cells });
        }
    }
    Ok(rows)
}
