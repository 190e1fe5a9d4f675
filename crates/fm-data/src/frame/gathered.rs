//! Columns from formats in which each cell has a type of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};

use super::Frame;
use super::convert::from_texts;
use super::metadata::{EXTENSION, JSON, UNTYPED};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellType {
    Boolean,
    Integer,
    Float,
    Date,
    Timestamp,
    Time,
    /// In seconds.
    Duration,
    Text,
    /// A list or a record, as JSON.
    Nested,
    /// Text that may spell anything, as in a CSV file.
    Untyped,
}

impl CellType {
    /// The type of a column that has both.
    fn with(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Nested, _) | (_, Self::Nested) => Self::Nested,
            (Self::Integer | Self::Float, Self::Integer | Self::Float) => Self::Float,
            (Self::Date | Self::Timestamp, Self::Date | Self::Timestamp) => Self::Timestamp,
            _ => Self::Untyped,
        }
    }
}

/// The cells of one column so far.
#[derive(Default)]
pub struct Gathered {
    texts: LargeStringBuilder,
    cell_type: Option<CellType>,
}

impl Gathered {
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Adds nulls until there are so many `rows`.
    pub fn pad(&mut self, rows: usize) {
        self.texts.append_nulls(rows.saturating_sub(self.len()));
    }

    pub fn push(&mut self, cell_type: CellType, text: &str) {
        self.cell_type = Some(self.cell_type.map_or(cell_type, |own| own.with(cell_type)));
        self.texts.append_value(text);
    }

    /// The frame of so many `rows` of these `columns`, which have `names` if their file has a header.
    pub fn frame(
        columns: Vec<Self>,
        names: Option<Vec<String>>,
        rows: usize,
    ) -> Result<Frame, ArrowError> {
        let name = |position: usize| match &names {
            Some(names) => names[position].clone(),
            None => format!("column {}", position + 1),
        };
        let columns = columns.into_iter().enumerate();
        let columns = columns.map(|(position, cells)| cells.finish(&name(position), rows));
        Ok(Frame { has_names: names.is_some(), ..Frame::of_columns(columns.collect())? })
    }

    /// The column of so many `rows`. It is typed if its cells agree on a type.
    fn finish(mut self, name: &str, rows: usize) -> (Field, ArrayRef) {
        self.pad(rows);
        let texts = self.texts.finish();
        let data_type = match self.cell_type {
            Some(CellType::Boolean) => DataType::Boolean,
            Some(CellType::Integer) => DataType::Int64,
            Some(CellType::Float) => DataType::Float64,
            Some(CellType::Date) => DataType::Date32,
            Some(CellType::Timestamp) => DataType::Timestamp(TimeUnit::Microsecond, None),
            Some(CellType::Time) => DataType::Time64(TimeUnit::Microsecond),
            Some(CellType::Duration) => DataType::Duration(TimeUnit::Millisecond),
            Some(CellType::Text) => DataType::Utf8,
            Some(CellType::Nested) => return marked(name, Arc::new(texts), EXTENSION, JSON),
            Some(CellType::Untyped) | None => return untyped(name, Arc::new(texts)),
        };
        match from_texts(&texts, &data_type) {
            Ok(array) => (Field::new(name, data_type, true), array),
            Err(_) => untyped(name, Arc::new(texts)),
        }
    }
}

/// A column that is read like a CSV file's, and declares no type.
pub fn untyped(name: &str, cells: ArrayRef) -> (Field, ArrayRef) {
    marked(name, cells, UNTYPED, "")
}

fn marked(name: &str, cells: ArrayRef, key: &str, value: &str) -> (Field, ArrayRef) {
    let metadata = BTreeMap::from([(key.to_owned(), value.to_owned())]);
    (Field::new(name, cells.data_type().clone(), true).with_metadata(metadata), cells)
}
