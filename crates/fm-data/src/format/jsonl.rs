//! JSON Lines: one object for each row.

use std::collections::{HashMap, HashSet};
use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Read, Write};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, SchemaRef};
use serde::Deserialize;
use serde_json::Value;
use serde_with::{Map, serde_as};

use super::text::Text;
use super::{Input, Reader, cells_of};
use crate::Frame;
use crate::cells::number;
use crate::error::Reason;
use crate::frame::convert::{holds_numbers, value_type};
use crate::frame::gathered::{CellType, Gathered};
use crate::limits::{MAX_HELD_BYTES, MAX_ROW_BYTES, check_size, limited, too_large};

pub struct JsonLines;

/// An object with its keys in their order.
#[serde_as]
#[derive(Deserialize)]
struct Record(#[serde_as(as = "Map<_, _>")] Vec<(String, Value)>);

impl Reader for JsonLines {
    fn recognises(&self, Input { dataset, .. }: Input<'_>) -> bool {
        ["jsonl", "ndjson", "json"].iter().any(|extension| dataset.has_extension(extension))
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        &["columns", "conditions", "types", "entity", "decimal", "dates", "gaps", "encoding"]
    }

    fn frame(&self, file @ Input { dataset, .. }: Input<'_>) -> Result<Option<Frame>, Reason> {
        if dataset.size()? > MAX_HELD_BYTES {
            return Err(too_large(MAX_HELD_BYTES).into());
        }
        let mut input = BufReader::new(limited(Text::open(file)?.input, MAX_HELD_BYTES));
        let mut columns = Columns::default();
        let mut lines = Vec::new();
        let mut bytes = Vec::new();
        for line in 1.. {
            bytes.clear();
            match input.by_ref().take(MAX_ROW_BYTES).read_until(b'\n', &mut bytes)? as u64 {
                0 => break,
                MAX_ROW_BYTES => return Err(format!("line {line} is over 64 MiB long").into()),
                _ if bytes.trim_ascii().is_empty() => check_size(line as usize, 1)?,
                _ => {
                    let record = serde_json::from_slice(&bytes).map_err(|error| {
                        let cause = error.to_string().replace(" at line 1 ", " at ");
                        format!("line {line} is not one JSON object ({cause}); each line must hold one row")
                    })?;
                    columns
                        .add(record, lines.len())
                        .map_err(|key| format!("line {line} has '{key}' twice"))?;
                    lines.push(line);
                    check_size(lines.len(), columns.all.len())?;
                }
            }
        }
        if columns.all.is_empty() {
            return Err("there are no rows".into());
        }
        let (names, columns) = columns.all.into_iter().unzip();
        let mut frame = Gathered::frame(columns, Some(names), lines.len())?;
        frame.lines = lines.into();
        Ok(Some(frame))
    }
}

#[derive(Default)]
struct Columns {
    all: Vec<(String, Gathered)>,
    positions: HashMap<String, usize>,
    text: String,
}

impl Columns {
    /// Adds row number `row`, or gives a key that it has twice.
    fn add(&mut self, Record(cells): Record, row: usize) -> Result<(), String> {
        let Self { all, positions, text } = self;
        for (index, (key, value)) in cells.into_iter().enumerate() {
            let position = match all.get(index) {
                Some((name, _)) if *name == key => index,
                _ => *positions.entry(key.clone()).or_insert_with(|| {
                    all.push((key.clone(), Gathered::default()));
                    all.len() - 1
                }),
            };
            let column = &mut all[position].1;
            if column.len() > row {
                return Err(key);
            }
            column.pad(row);
            text.clear();
            let cell_type = match &value {
                Value::Null => continue,
                Value::String(own) => {
                    text.push_str(own);
                    CellType::Text
                }
                Value::Number(own) if let (true, Some(float)) = (own.is_f64(), own.as_f64()) => {
                    number::spell(float, text);
                    CellType::Float
                }
                other => {
                    write!(text, "{other}").ok();
                    match other {
                        Value::Bool(_) => CellType::Boolean,
                        Value::Number(_) => CellType::Integer,
                        _ => CellType::Nested,
                    }
                }
            };
            column.push(cell_type, text);
        }
        Ok(())
    }
}

/// How the text of a cell becomes JSON.
#[derive(Clone, Copy)]
enum Spelling {
    Bare,
    Float,
    Timestamp,
    Quoted,
}

impl Spelling {
    /// One for all cells of `field`, or one for each.
    fn of_cells(field: &Field) -> Vec<Self> {
        let own = |cell_type: CellType| match cell_type {
            CellType::Nested => Self::Bare,
            other => Self::of(&other.data_type()),
        };
        let each: Vec<Self> = CellType::of_cells(field).into_iter().map(own).collect();
        if each.is_empty() { vec![Self::of(field.data_type())] } else { each }
    }

    fn of(data_type: &DataType) -> Self {
        match value_type(data_type) {
            DataType::Boolean => Self::Bare,
            DataType::Timestamp(..) => Self::Timestamp,
            other if other.is_floating() => Self::Float,
            other if holds_numbers(other) => Self::Bare,
            _ => Self::Quoted,
        }
    }

    fn write(self, out: &mut impl Write, text: &str) -> io::Result<()> {
        let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        match self {
            // Without it, a reader would take the column for integers.
            Self::Float if !text.contains(['.', 'e', 'f']) => write!(out, "{text}.0"),
            Self::Bare | Self::Float if is_json() => out.write_all(text.as_bytes()),
            Self::Timestamp => Ok(serde_json::to_writer(out, &text.replace(' ', "T"))?),
            _ => Ok(serde_json::to_writer(out, text)?),
        }
    }
}

pub fn write<E: From<io::Error>>(
    out: &mut impl Write,
    schema: &SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, E>>,
) -> Result<(), E> {
    let mut seen = HashSet::new();
    if let Some(field) = schema.fields().iter().find(|field| !seen.insert(field.name())) {
        let reason =
            format!("two columns are called '{}', and an object cannot have both", field.name());
        return Err(io::Error::other(reason).into());
    }
    let key = |(position, field): (usize, &Field)| {
        let start = if position == 0 { '{' } else { ',' };
        (format!("{start}{}:", Value::from(field.name().as_str())), Spelling::of_cells(field))
    };
    let keys: Vec<_> = schema.fields().iter().map(AsRef::as_ref).enumerate().map(key).collect();
    let mut buffer = String::new();
    for batch in batches {
        let batch = batch?;
        let columns = cells_of(&batch)?;
        for row in 0..batch.num_rows() {
            for (cells, (key, spellings)) in columns.iter().zip(&keys) {
                out.write_all(key.as_bytes())?;
                match cells.is_null(row) {
                    true => out.write_all(b"null")?,
                    false => {
                        spellings[row % spellings.len()].write(out, cells.text(row, &mut buffer))?
                    }
                }
            }
            out.write_all(b"}\n")?;
        }
    }
    Ok(())
}
