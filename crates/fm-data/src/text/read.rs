use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::layout::{Layout, cells, is_comment, reader};
use super::number::{decimal_mark, is_gap, parse};
use crate::error::Reason;
use crate::table::check_size;
use crate::{DecimalMark, ReadOptions, Schema, Table, columns};

/// How much of a file decides its layout: several rows of the widest table.
const HEAD_BYTES: u64 = 8 << 20;

pub fn read(path: &Path, options: &ReadOptions) -> Result<Table, Reason> {
    let mut input = DecodeReaderBytesBuilder::new().build(File::open(path)?);
    let mut head = Vec::new();
    let is_whole = (input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)? as u64) < HEAD_BYTES;
    let last_break = head.iter().rposition(|byte| b"\r\n".contains(byte));
    let lines = if is_whole {
        &head
    } else {
        &head[..last_break.ok_or("the first line is over 8 MiB long")?]
    };
    let layout = Layout::of(lines, options.header, !options.conditions.is_empty())?;
    let [picked, conditions] = columns::choose(options, layout.names.as_deref(), layout.width)?;
    check_size(1, picked.len())?;
    let names: Option<Vec<String>> =
        layout.names.as_ref().map(|names| picked.iter().map(|&i| names[i].clone()).collect());
    if let Some(name) =
        names.iter().flatten().find(|name| name.contains(char::REPLACEMENT_CHARACTER))
    {
        return Err(
            format!("the column name '{name}' is not UTF-8; save the file as CSV UTF-8").into()
        );
    }
    let sample = layout.sample.iter().flat_map(|row| picked.iter().map(|&column| row.cell(column)));
    let mark = options.decimal.map_or_else(|| decimal_mark(sample, layout.delimiter), Ok).map_err(|cell| {
        format!("'{cell}' could be a fraction or a number of thousands; pass --decimal point or --decimal comma")
    })?;
    let worded = conditions.iter().filter(|&&place| !layout.is_numeric[picked[place]]);
    let mut words: Words = worded.map(|&place| (place, BTreeMap::new())).collect();
    let mut values = read_values(head.as_slice().chain(input), &layout, &picked, mark, &mut words)?;
    let mut schema = names.map_or_else(|| Schema::unnamed(picked.len()), Schema::named);
    for (place, seen) in words {
        // Words are numbered in their sorted order, so that the order of the rows does not matter.
        let mut ranks = vec![0.0; seen.len()];
        seen.values().enumerate().for_each(|(rank, &index)| ranks[index] = rank as f64);
        values[place..]
            .iter_mut()
            .step_by(picked.len())
            .for_each(|value| *value = ranks[*value as usize]);
        schema.categories.insert(place, seen.into_keys().collect());
    }
    Ok(Table::new(schema, values)?.conditioned_on(&conditions)?)
}

/// For each place that holds text, its words and the order in which they were met.
type Words = BTreeMap<usize, BTreeMap<String, usize>>;

fn index_of(word: &str, seen: &mut BTreeMap<String, usize>) -> f64 {
    let next = seen.len();
    seen.get(word).copied().unwrap_or_else(|| *seen.entry(word.into()).or_insert(next)) as f64
}

fn read_values(
    input: impl Read,
    layout: &Layout,
    picked: &[usize],
    mark: DecimalMark,
    words: &mut Words,
) -> Result<Vec<f64>, Reason> {
    let (mut reader, mut record) =
        (reader(input.chain(layout.line_end), layout.delimiter), ByteRecord::new());
    for _ in 0..layout.preamble {
        reader.read_byte_record(&mut record)?;
    }
    let (mut values, mut rows) = (Vec::new(), 0);
    while reader.read_byte_record(&mut record)? {
        let row: Vec<&[u8]> = cells(&record, layout.delimiter).collect();
        let filled = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let fits = row.len() >= layout.width && filled <= layout.width;
        if filled == 0 || is_comment(row[0]) || row[0].starts_with(b"#") && !fits {
            continue;
        }
        rows += 1;
        let place = || format!("row {rows} (line {})", line_before(reader.position(), layout));
        if !fits {
            return Err(format!(
                "{} has {} cells, but the table has {} columns",
                place(),
                row.len(),
                layout.width
            )
            .into());
        }
        for (index, &column) in picked.iter().enumerate() {
            let cell = std::str::from_utf8(row[column]).ok();
            let value = match words.get_mut(&index) {
                Some(seen) => cell.filter(|word| !word.is_empty()).map(|word| index_of(word, seen)),
                None => cell.and_then(|cell| parse(cell, mark)),
            };
            values.push(value.ok_or_else(|| {
                format!("{}, {}", place(), complaint(layout, column, row[column]))
            })?);
        }
        check_size(rows, picked.len())?;
    }
    Ok(values)
}

/// The line of the record that ends at `end`. The parser has passed its LF, but not that of a CRLF,
/// and does not count bare CRs.
fn line_before(end: &csv::Position, layout: &Layout) -> u64 {
    (end.line() - u64::from(layout.line_end == b"\n")).max(end.record())
}

/// Why `cell` is refused, and what to do.
fn complaint(layout: &Layout, column: usize, cell: &[u8]) -> String {
    let name = |column: usize| {
        layout.names.as_ref().map(|names| names[column].clone()).filter(|name| !name.is_empty())
    };
    let label = name(column)
        .map_or_else(|| format!("column {}", column + 1), |name| format!("column '{name}'"));
    let cell: String = String::from_utf8_lossy(cell).chars().take(60).collect();
    if cell.contains(char::REPLACEMENT_CHARACTER) {
        format!("{label}: {cell:?} is not UTF-8; save the file as CSV UTF-8")
    } else if !layout.is_numeric[column] && !cell.is_empty() {
        let numeric = (0..layout.width).filter(|&column| layout.is_numeric[column]);
        let numeric: Vec<String> = numeric
            .map(|column| name(column).unwrap_or_else(|| (column + 1).to_string()))
            .collect();
        format!(
            "{label}: {cell:?} is not a number; make the column a --condition, or keep the numeric ones with --columns '{}'",
            columns::abridged(&numeric)
        )
    } else if is_gap(&cell) {
        format!(
            "{label}: the value is missing; fill it in, remove the row, or leave the column out with --columns"
        )
    } else {
        format!("{label}: {cell:?} is not a finite number; correct it or remove the row")
    }
}
