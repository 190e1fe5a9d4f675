//! Works out a file's delimiter, header and columns from its first rows.

use std::collections::BTreeMap;
use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::date::is_date;
use super::gap::is_gap;
use super::header::find_header;
use super::number::is_number;
use crate::Schema;
use crate::columns::Names;
use crate::error::Reason;

/// In order of preference: a semicolon file may also have a comma in every number.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
const SAMPLE_ROWS: usize = 2000;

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

fn is_value(cell: &str) -> bool {
    is_number(cell) || is_date(cell)
}

/// A row that is not blank.
pub struct Row {
    /// Its position among the file's records.
    record: u64,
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

pub struct Layout {
    pub delimiter: u8,
    pub line_end: &'static [u8],
    /// The number of columns, without the empty ones that trailing delimiters make.
    pub width: usize,
    pub names: Option<Vec<String>>,
    /// Which columns hold mostly numbers or dates.
    pub has_values: Vec<bool>,
    /// The records before the data.
    pub preamble: u64,
    /// The first rows of data.
    pub sample: Vec<Row>,
}

impl Layout {
    /// `head` is the file's start, in whole lines. `header` overrides the guess, and a model that
    /// the file is read `like` informs it.
    pub fn of(head: &[u8], header: Option<bool>, like: Option<&Schema>) -> Result<Self, Reason> {
        if head.contains(&0) {
            return Err(
                "this is not a text file; save it as CSV in UTF-8, or as an .npy array".into()
            );
        }
        let (delimiter, mut rows, width) = split(head)?;
        let full = || rows.iter().filter(|row| row.cells.len() >= width && !row.is_comment());
        let has_values = |column: usize| {
            let filled = || {
                full().skip(1).map(|row| row.cell(column)).filter(|cell| !is_gap(cell)).take(200)
            };
            let values = filled().filter(|cell| is_value(cell)).count();
            values > 0 && 2 * values >= filled().count()
                || full().count() == 1 && full().all(|row| is_value(row.cell(column)))
        };
        let mut has_values: Vec<bool> = (0..width).map(has_values).collect();
        let numeric: Vec<usize> = (0..width).filter(|&column| has_values[column]).collect();
        let used = (0..width)
            .rfind(|&column| full().any(|row| !row.cell(column).is_empty()))
            .map_or(width, |last| last + 1);
        let expected = like.map(|like| like.dim() - usize::from(like.has_label));
        let used = expected.filter(|expected| (used..=width).contains(expected)).unwrap_or(used);

        let known = like.and_then(|like| like.names.as_ref()).filter(|_| header != Some(false));
        let by_known_names = known.and_then(|known| {
            let has_all = |row: &Row| {
                let cells = Names::new(&row.cells);
                known.iter().all(|name| !cells.find(name).is_empty())
            };
            rows.iter().take(20).position(|row| row.cells.len() >= used && has_all(row))
        });
        let (mut names, start) = match by_known_names {
            Some(index) => (Some(rows[index].cells.clone()), index + 1),
            None => find_header(&rows, used, &numeric, header, like.is_some())?,
        };
        let named = names
            .iter()
            .flat_map(|names| names.iter().rposition(|name| !name.is_empty()))
            .map(|last| last + 1);
        let width = named.fold(used, usize::max);
        names.iter_mut().for_each(|names| names.resize(width, String::new()));
        has_values.resize(width, false);
        let preamble = start.checked_sub(1).map_or(0, |last| rows[last].record + 1);
        let names = names.filter(|_| header != Some(false));
        let line_end = if head.contains(&b'\r') { b"\r\n".as_slice() } else { b"\n" };
        Ok(Self {
            delimiter,
            line_end,
            width,
            names,
            has_values,
            preamble,
            sample: rows.split_off(start),
        })
    }
}

/// The delimiter, the rows that it gives, and their usual number of cells.
fn split(head: &[u8]) -> Result<(u8, Vec<Row>, usize), Reason> {
    // Last comes the share of rows that have the usual number.
    let attempt = |delimiter: u8| -> Result<(u8, Vec<Row>, usize, f64), Reason> {
        let (rows, mut counts) = (rows(head, delimiter)?, BTreeMap::new());
        rows.iter()
            .filter(|row| !row.is_comment())
            .for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
        let all: usize = counts.values().sum();
        let (width, count) =
            counts.into_iter().max_by_key(|&(_, count)| count).ok_or("the file has no rows")?;
        Ok((delimiter, rows, width, count as f64 / all as f64))
    };
    let mut best: Option<(u8, Vec<Row>, usize, f64)> = None;
    for delimiter in DELIMITERS.into_iter().filter(|delimiter| head.contains(delimiter)) {
        let found = attempt(delimiter)?;
        if found.2 > 1 && best.as_ref().is_none_or(|(.., share)| found.3 > *share) {
            best = Some(found);
        }
    }
    if best.is_none() {
        // `Room 101` is one cell, so spaces separate only if most cells are then numbers.
        let is_numeric = |row: &Row| {
            2 * row.cells.iter().filter(|cell| is_number(cell)).count() > row.cells.len()
                && !is_date(&row.cells.join(" "))
        };
        best = Some(attempt(b' ')?).filter(|(_, rows, width, _)| {
            *width > 1 && rows.iter().any(|row| row.cells.len() == *width && is_numeric(row))
        });
    }
    match best {
        Some((delimiter, rows, width, _)) => Ok((delimiter, rows, width)),
        None => Ok((b',', attempt(b',')?.1, 1)),
    }
}

fn rows(head: &[u8], delimiter: u8) -> csv::Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (record, index) in reader(head, delimiter).byte_records().take(SAMPLE_ROWS).zip(0..) {
        let cells: Vec<String> =
            cells(&record?, delimiter).map(|cell| String::from_utf8_lossy(cell).into()).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row { record: index, cells });
        }
    }
    Ok(rows)
}
