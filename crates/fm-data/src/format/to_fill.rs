//! A file whose missing values are to be filled in.

use std::io::{self, Write};
use std::path::Path;

use super::load::conformed;
use super::{Filling, Input, Original};
use crate::{Error, Format, ReadOptions, Result, Schema, Table, load_like, write_rows};

/// Rows with the columns of a model, and the file that they came from.
pub struct FileToFill {
    table: Table,
    original: Option<Box<dyn Original>>,
}

impl FileToFill {
    /// Reads as [`load_like`] does, but keeps the rows whose cells are all missing.
    pub fn open(path: impl AsRef<Path>, like: &Schema, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        let options = &ReadOptions { keeps_blank_rows: true, ..options.clone() };
        let input = Input { path, options, like: Some(like) };
        let original = input.reader().original(input).map_err(|why| Error::in_file(path, why))?;
        let table = match &original {
            Some(original) => conformed(original.table(), path, like, options)?,
            None => load_like(path, like, options)?,
        };
        Ok(Self { table, original })
    }

    /// The model's columns.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Writes the file `count` times over, with its missing values taken from each of `fillings` in
    /// turn. Text keeps the columns that the model does not know, and gets a column `draw` if `count`
    /// is over 1.
    pub fn write<E: From<io::Error>>(
        &self,
        mut out: impl Write,
        format: Format,
        count: usize,
        fillings: impl Iterator<Item = Result<Table, E>>,
    ) -> Result<(), E> {
        let (Some(original), Some(delimiter)) = (&self.original, format.delimiter()) else {
            let chunks = fillings.map(|filling| Ok(filling?.values().to_vec()));
            let rows = count * self.table.count();
            return write_rows(out, format, self.table.schema(), rows, chunks);
        };
        for (after, draw) in fillings.zip(1..) {
            let draw = (count > 1).then_some(draw);
            let filling = Filling { before: &self.table, after: &after?, draw };
            original.write(&mut out, delimiter, filling).map_err(|reason| {
                reason.downcast().map_or_else(|other| io::Error::other(other.to_string()), |io| *io)
            })?;
        }
        Ok(())
    }
}
