//! Columns from formats in which each cell has a type of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use strum::VariantArray;

use super::Frame;
use super::convert::from_texts;
use super::metadata::{CELL_TYPES, EXTENSION, JSON, UNTYPED};

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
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
    /// The type of each cell, if `field` is a column of text whose cells had several. A format in which
    /// each cell has a type can then write them as they were.
    pub fn of_cells(field: &Field) -> Vec<Self> {
        let digits = field.metadata().get(CELL_TYPES).map_or("", String::as_str).chars();
        digits
            .filter_map(|digit| Self::VARIANTS.get(digit.to_digit(10)? as usize).copied())
            .collect()
    }

    fn digit(self) -> char {
        char::from(b'0' + self as u8)
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Duration => DataType::Duration(TimeUnit::Millisecond),
            Self::Text | Self::Nested | Self::Untyped => DataType::Utf8,
        }
    }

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
    /// The digit of each cell's type.
    digits: String,
    /// Whether it has an integer that a float would round.
    has_huge: bool,
}

impl Gathered {
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Adds nulls until there are so many `rows`.
    pub fn pad(&mut self, rows: usize) {
        let count = rows.saturating_sub(self.len());
        self.digits.extend(std::iter::repeat_n(CellType::Untyped.digit(), count));
        self.texts.append_nulls(count);
    }

    pub fn push(&mut self, cell_type: CellType, text: &str) {
        self.cell_type = Some(self.cell_type.map_or(cell_type, |own| own.with(cell_type)));
        self.has_huge |= cell_type == CellType::Integer && text.len() > f64::DIGITS as usize;
        self.digits.push(cell_type.digit());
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
            Some(CellType::Float) if self.has_huge => None,
            Some(CellType::Nested | CellType::Untyped) | None => None,
            Some(own) => Some(own.data_type()),
        };
        if let Some(array) = data_type.and_then(|to| from_texts(&texts, &to).ok()) {
            return (Field::new(name, array.data_type().clone(), true), array);
        }
        let (mut field, array) = untyped(name, Arc::new(texts));
        if self.cell_type == Some(CellType::Nested) {
            field.metadata_mut().insert(EXTENSION, JSON);
        }
        if self.digits.chars().any(|digit| digit != CellType::Untyped.digit()) {
            field.metadata_mut().insert(CELL_TYPES, self.digits);
        }
        (field, array)
    }
}

/// A column that is read like a CSV file's, and declares no type.
pub fn untyped(name: &str, cells: ArrayRef) -> (Field, ArrayRef) {
    let metadata = BTreeMap::from([(UNTYPED.to_owned(), String::new())]);
    (Field::new(name, cells.data_type().clone(), true).with_metadata(metadata), cells)
}
