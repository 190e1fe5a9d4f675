//! Works out a file's delimiter, header and columns from its first rows.

use std::collections::BTreeMap;

use super::header::find_header;
use super::rows::{Row, first_rows};
use crate::Schema;
use crate::cells::date::is_date;
use crate::cells::number::is_number;
use crate::cells::{are_values, is_value};
use crate::error::Reason;
use crate::table::names::Names;

/// In order of preference: a semicolon file may also have a comma in every number.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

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
                "this is not a text file, nor named like another format that is read: .parquet, .xlsx, .npy or .npz".into()
            );
        }
        let Split { delimiter, rows, width, .. } = Split::best(head)?;
        let line_end = if head.contains(&b'\r') { b"\r\n".as_slice() } else { b"\n" };
        Ok(Self { delimiter, line_end, ..Self::of_rows(rows, width, header, like)? })
    }

    /// The same for first `rows` that are cut already, and mostly have `width` cells.
    pub fn of_rows(
        mut rows: Vec<Row>,
        width: usize,
        header: Option<bool>,
        like: Option<&Schema>,
    ) -> Result<Self, Reason> {
        let full = || rows.iter().filter(|row| row.cells.len() >= width && !row.is_comment());
        let has_values = |column: usize| {
            are_values(full().skip(1).map(|row| row.cell(column)))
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
        Ok(Self {
            delimiter: b',',
            line_end: b"\n",
            width,
            names,
            has_values,
            preamble,
            sample: rows.split_off(start),
        })
    }
}

/// The first rows of a file, cut at one delimiter.
struct Split {
    delimiter: u8,
    rows: Vec<Row>,
    /// The usual number of cells in a row, and the share of the rows that have it.
    width: usize,
    agreement: f64,
}

impl Split {
    fn at(head: &[u8], delimiter: u8) -> Result<Self, Reason> {
        let rows = first_rows(head, delimiter)?;
        let mut counts = BTreeMap::new();
        for row in rows.iter().filter(|row| !row.is_comment()) {
            *counts.entry(row.cells.len()).or_insert(0) += 1;
        }
        let all: usize = counts.values().sum();
        let (width, count) =
            counts.into_iter().max_by_key(|&(_, count)| count).ok_or("the file has no rows")?;
        Ok(Self { delimiter, rows, width, agreement: count as f64 / all as f64 })
    }

    fn best(head: &[u8]) -> Result<Self, Reason> {
        let mut best: Option<Self> = None;
        for delimiter in DELIMITERS.into_iter().filter(|delimiter| head.contains(delimiter)) {
            let split = Self::at(head, delimiter)?;
            if split.width > 1 && best.as_ref().is_none_or(|best| split.agreement > best.agreement)
            {
                best = Some(split);
            }
        }
        if let Some(best) = best {
            return Ok(best);
        }
        // `Room 101` is one cell, so spaces separate only if most cells are then numbers.
        let spaced = Self::at(head, b' ')?;
        let is_numeric = |row: &Row| {
            row.cells.len() == spaced.width
                && 2 * row.cells.iter().filter(|cell| is_number(cell)).count() > spaced.width
                && !is_date(&row.cells.join(" "))
        };
        if spaced.width > 1 && spaced.rows.iter().any(is_numeric) {
            return Ok(spaced);
        }
        Ok(Self { width: 1, ..Self::at(head, b',')? })
    }
}
