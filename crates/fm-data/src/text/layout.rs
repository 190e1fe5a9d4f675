//! Works out a file's delimiter, header and columns from its first rows.

use std::collections::BTreeMap;
use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::number::{is_gap, is_number};
use crate::columns::abridged;
use crate::error::Reason;

/// In order of preference: a semicolon file may also have a comma in every number.
const DELIMITERS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];
const SAMPLE_ROWS: usize = 2000;

pub fn reader<R: Read>(input: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(input)
}

/// The cells of `record` without the spaces and stray quotes around them.
pub fn cells(record: &ByteRecord, delimiter: u8) -> impl Iterator<Item = &[u8]> {
    let cells = record.iter().map(<[u8]>::trim_ascii);
    let cells = cells.filter(move |cell| delimiter != b' ' || !cell.is_empty());
    // A quote after a space does not open a quoted cell for the parser.
    cells.map(|cell| {
        cell.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(cell)
    })
}

/// Whether a row that starts with this cell is a comment. `#N/A` and `#fff` start rows of data.
pub fn is_comment(first_cell: &[u8]) -> bool {
    first_cell == b"#" || first_cell.starts_with(b"# ")
}

/// A row that is not blank.
pub struct Row {
    /// Its position among the file's records.
    record: u64,
    pub cells: Vec<String>,
}

impl Row {
    fn is_comment(&self) -> bool {
        is_comment(self.cells[0].as_bytes())
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

pub struct Layout {
    pub delimiter: u8,
    pub line_end: &'static [u8],
    /// The number of columns, without the empty ones that trailing delimiters make.
    pub width: usize,
    pub names: Option<Vec<String>>,
    /// Which columns hold mostly numbers.
    pub is_numeric: Vec<bool>,
    /// The records before the data.
    pub preamble: u64,
    /// The first rows of data.
    pub sample: Vec<Row>,
}

impl Layout {
    /// `head` is the file's start, in whole lines. `header` overrides the guess. If
    /// `takes_words`, no column need hold numbers.
    pub fn of(head: &[u8], header: Option<bool>, takes_words: bool) -> Result<Self, Reason> {
        if head.contains(&0) {
            return Err(
                "this is not a text file; save it as CSV in UTF-8, or as an .npy array".into()
            );
        }
        let (delimiter, mut rows, width) = split(head, takes_words)?;
        let full = || rows.iter().filter(|row| row.cells.len() >= width && !row.is_comment());
        let is_numeric = |column: usize| {
            let filled = || full().skip(1).map(|row| row.cell(column)).filter(|cell| !is_gap(cell));
            let numbers = filled().filter(|cell| is_number(cell)).count();
            numbers > 0 && 2 * numbers >= filled().count()
        };
        let mut is_numeric: Vec<bool> = (0..width).map(is_numeric).collect();
        let numeric: Vec<usize> = (0..width).filter(|&column| is_numeric[column]).collect();
        if numeric.is_empty() && !takes_words {
            return Err("no column holds numbers in two or more rows".into());
        }
        let is_data = |row: &Row| {
            let cells = || numeric.iter().map(|&column| row.cell(column));
            let is_remark =
                row.is_comment() || row.cells[0].starts_with('#') && row.cells.len() != width;
            !is_remark
                && (cells().any(is_number)
                    || cells().all(is_gap) && cells().all(|cell| !cell.is_empty()))
        };
        let mut start = rows.iter().position(is_data).unwrap_or(0);
        let used = (0..width)
            .rfind(|&column| rows[start..].iter().any(|row| !row.cell(column).is_empty()))
            .map_or(width, |last| last + 1);

        let mut names = find_names(&rows[..start], used, &numeric, header != Some(false))?;
        // A row between the header and the first number is data with gaps, and must not vanish.
        let is_names = |row: &Row| names.is_some() && header_names(row, used, &numeric) == names;
        start = rows[..start].iter().rposition(is_names).map_or(start, |index| index + 1);
        let is_header = header
            .unwrap_or_else(|| numeric.is_empty() || looks_like_names(&rows[start..], &numeric));
        if names.is_none() && is_header {
            names = Some(rows[start].cells.clone());
            start += 1;
        }
        if names.is_none()
            && header.is_none()
            && rows[..start].iter().any(|row| !row.cells[0].starts_with('#'))
        {
            let text = rows[start - 1].cells.join(" ");
            return Err(format!("the line '{text}' does not have one name for each of the {used} columns below it; correct it, or pass --no-header to skip it").into());
        }
        let named = names
            .iter()
            .flat_map(|names| names.iter().rposition(|name| !name.is_empty()))
            .map(|last| last + 1);
        let width = named.fold(used, usize::max);
        names.iter_mut().for_each(|names| names.resize(width, String::new()));
        is_numeric.resize(width, false);
        let preamble = rows.get(start).ok_or("there are no rows below the header")?.record;
        let names = names.filter(|_| header != Some(false));
        let line_end = if head.contains(&b'\r') { b"\r\n".as_slice() } else { b"\n" };
        Ok(Self {
            delimiter,
            line_end,
            width,
            names,
            is_numeric,
            preamble,
            sample: rows.split_off(start),
        })
    }
}

/// The delimiter, the rows that it gives, and their usual number of cells.
fn split(head: &[u8], takes_words: bool) -> Result<(u8, Vec<Row>, usize), Reason> {
    for delimiter in DELIMITERS {
        let rows = rows(head, delimiter)?;
        let mut counts = BTreeMap::new();
        rows.iter()
            .filter(|row| !row.is_comment())
            .for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
        let width =
            counts.into_iter().max_by_key(|&(_, count)| count).ok_or("the file has no rows")?.0;
        if width > 1
            && rows.iter().any(|row| {
                row.cells.len() == width
                    && (takes_words && delimiter != b' '
                        || row.cells.iter().any(|cell| is_number(cell)))
            })
        {
            return Ok((delimiter, rows, width));
        }
    }
    Ok((b',', rows(head, b',')?, 1))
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

/// The header among the rows `above` the data. Two that fit are refused if the names matter: the
/// first may be a title, or the second may hold units.
fn find_names(
    above: &[Row],
    width: usize,
    numeric: &[usize],
    matters: bool,
) -> Result<Option<Vec<String>>, Reason> {
    let fitting = |is_marked: bool| {
        let rows = above.iter().filter(move |row| row.cells[0].starts_with('#') == is_marked);
        rows.filter_map(|row| header_names(row, width, numeric))
    };
    match fitting(false).collect::<Vec<_>>().as_slice() {
        [] => Ok(fitting(true).next_back()),
        [.., first, second] if matters => {
            let [first, second] = [first, second].map(|names| abridged(names));
            Err(format!("both '{first}' and '{second}' could be the header; remove the other line, or start it with '# '").into())
        }
        [.., names] => Ok(Some(names.clone())),
    }
}

/// The names in a row above the data, if it has enough. NumPy writes its header as a comment.
fn header_names(row: &Row, width: usize, numeric: &[usize]) -> Option<Vec<String>> {
    let mut names = row.cells.clone();
    if names[0] == "#" && names.len() > width {
        names.remove(0);
    } else if let Some(first) = names[0].strip_prefix("# ") {
        names[0] = first.trim().to_owned();
    }
    let fits = names.len() == width || names.len() > width && !row.is_comment();
    // pandas leaves the name of its index empty.
    (fits && numeric.iter().all(|&column| column == 0 || !names[column].is_empty()))
        .then_some(names)
}

/// Whether the first row, though it holds numbers, is a header: `name,2020` or pandas' `0,1,2`.
fn looks_like_names(rows: &[Row], numeric: &[usize]) -> bool {
    let is_word = |cell: &str| !is_number(cell) && !is_gap(cell) && cell.parse::<f64>().is_err();
    let whole_numbers = |row: &Row| -> Option<Vec<i64>> {
        let cells = numeric.iter().map(|&column| row.cell(column));
        cells.skip_while(|cell| cell.is_empty()).map(|cell| cell.parse().ok()).collect()
    };
    let counts_up = whole_numbers(&rows[0]).is_some_and(|numbers| {
        (numbers.len() > 2 || numbers.first() == Some(&0))
            && numbers.array_windows().all(|[a, b]| a.checked_add(1) == Some(*b))
    });
    numeric.iter().any(|&column| is_word(rows[0].cell(column)))
        || counts_up && rows[1..].iter().all(|row| whole_numbers(row).is_none())
}
