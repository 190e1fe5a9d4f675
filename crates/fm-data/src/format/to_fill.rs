//! A file whose missing values are to be filled in.

use std::io::{self, Write};

use arrow_array::RecordBatch;

use super::load::conformed;
use super::{Filling, Input, Original, write_batches};
use crate::profile::choice::Header;
use crate::{Dataset, Error, Format, Frame, ReadOptions, Result, Schema, Table, write_rows};

/// A table whose missing values have been filled.
#[derive(Clone, Debug)]
pub struct Filled {
    /// The model's columns.
    pub table: Table,
    /// The columns to add to the file, with their names.
    pub extras: Vec<(String, Extra)>,
}

impl From<Table> for Filled {
    fn from(table: Table) -> Self {
        Self { table, extras: Vec::new() }
    }
}

/// A column that filling adds.
#[derive(Clone, Debug)]
pub enum Extra {
    /// The same whole number in every row.
    Whole(i64),
    /// A number for each row, or NaN for an empty cell.
    Numbers(Vec<f64>),
}

impl Extra {
    pub(crate) fn cell(&self, row: usize) -> String {
        match self {
            Self::Whole(number) => number.to_string(),
            Self::Numbers(numbers) if numbers[row].is_nan() => String::new(),
            Self::Numbers(numbers) => numbers[row].to_string(),
        }
    }
}

/// Rows with the columns of a model, and the file or frame that they came from.
pub struct FileToFill {
    table: Table,
    original: Option<Original>,
    model: Schema,
    options: ReadOptions,
}

impl FileToFill {
    /// Reads as [`load_like`](crate::load_like) does, but keeps the rows whose cells are all missing.
    pub fn open(dataset: impl Into<Dataset>, like: &Schema, options: &ReadOptions) -> Result<Self> {
        let dataset = &dataset.into().buffered()?;
        let options = ReadOptions { keeps_blank_rows: true, ..options.clone() };
        let input = Input { dataset, options: &options, like: Some(like) };
        let original =
            input.reader().original(input).map_err(|why| Error::in_file(dataset.name(), why))?;
        let table = match &original {
            Some(Original::Text(text)) => conformed(text.table(), dataset, like, &options)?,
            Some(Original::Typed(frame)) => {
                conformed(frame.table(&options, Some(like)), dataset, like, &options)?
            }
            None => crate::load_like(dataset, like, &options)?,
        };
        Ok(Self { table, original, model: like.clone(), options })
    }

    /// The model's columns.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Whether the rows are a table, and not an array, pictures or lines of text.
    pub fn has_columns(&self) -> bool {
        self.original.is_some()
    }

    /// Writes the file `count` times over, with its missing values taken from each of `fillings` in
    /// turn. A table keeps the columns that the model does not know, and gets the extra ones.
    pub fn write<E: From<io::Error>>(
        &self,
        mut out: impl Write + Send,
        format: Format,
        count: usize,
        fillings: impl Iterator<Item = Result<Filled, E>>,
    ) -> Result<(), E> {
        let rows = count * self.table.count();
        match (&self.original, format.delimiter()) {
            (Some(Original::Text(text)), Some(delimiter)) => {
                for (after, draw) in fillings.zip(1..) {
                    text.write(&mut out, delimiter, self.filling(&after?, draw)).map_err(as_io)?;
                }
                Ok(())
            }
            (Some(original), _) if format != Format::Npy => {
                let mut batches = self.batches(original, fillings)?;
                let Some(first) = batches.next().transpose()? else { return Ok(()) };
                let schema = first.schema();
                write_batches(out, format, &schema, rows, [Ok(first)].into_iter().chain(batches))
            }
            _ => {
                let chunks = fillings.map(|filling| Ok(filling?.table.values().to_vec()));
                write_rows(out, format, self.table.schema(), rows, chunks)
            }
        }
    }

    /// The same as a frame.
    pub fn to_frame<E: From<io::Error>>(
        &self,
        count: usize,
        fillings: impl Iterator<Item = Result<Filled, E>>,
    ) -> Result<Frame, E> {
        let Some(original) = &self.original else {
            let chunks = fillings.map(|filling| Ok(filling?.table.values().to_vec()));
            return Frame::of_rows(self.table.schema(), count * self.table.count(), chunks);
        };
        let batches: Vec<_> = self.batches(original, fillings)?.collect::<Result<_, E>>()?;
        let schema = batches.first().ok_or_else(|| io::Error::other("there is no draw"))?.schema();
        Ok(Frame::of_batches(schema, batches))
    }

    fn filling<'a>(&'a self, after: &'a Filled, draw: usize) -> Filling<'a> {
        Filling {
            before: &self.table,
            after: &after.table,
            extras: &after.extras,
            is_first: draw == 1,
        }
    }

    fn batches<E: From<io::Error>>(
        &self,
        original: &Original,
        fillings: impl Iterator<Item = Result<Filled, E>>,
    ) -> io::Result<impl Iterator<Item = Result<RecordBatch, E>>> {
        let frame = match original {
            Original::Text(text) => text.frame().map_err(as_io)?,
            Original::Typed(frame) => frame.clone(),
        };
        let names = frame.names();
        let header = Header { names: names.as_deref(), count: frame.width() };
        let picked = header.choose(&self.options, Some(&self.model)).map_err(as_io)?.picked;
        Ok(fillings.zip(1..).map(move |(after, draw)| {
            let batch = frame.filled(&picked, &self.model, self.filling(&after?, draw));
            Ok(batch.map_err(io::Error::other)?)
        }))
    }
}

fn as_io(reason: crate::error::Reason) -> io::Error {
    reason.downcast().map_or_else(|other| io::Error::other(other.to_string()), |io| *io)
}
