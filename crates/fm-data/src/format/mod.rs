//! The boundary between files and tables.
//!
//! To add a format, implement [`Reader`] in a new file and list it in [`READERS`]. To write it too,
//! add it to [`Format`] and [`write_rows`]. A format of tables hands its cells to
//! [`Builder`](crate::profile::builder::Builder), and infers nothing itself.

mod array;
pub mod builtin;
pub mod csv;
mod idx;
mod lines;
pub mod load;
mod npy;
pub mod pictures;
pub mod to_fill;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use strum::{Display, EnumString, VariantArray};

use crate::error::Reason;
use crate::{ReadOptions, Schema, Table};

/// An input goes to the first of these readers that recognises it.
const READERS: &[&dyn Reader] =
    &[&builtin::Builtins, &npy::Npy, &pictures::Pictures, &idx::Idx, &lines::Lines, &csv::Csv];

/// A file or folder to read, and how.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub path: &'a Path,
    pub options: &'a ReadOptions,
    /// The schema of the model that the rows are for, if they are not training data.
    pub like: Option<&'a Schema>,
}

impl Input<'_> {
    pub fn reader(self) -> &'static dyn Reader {
        *READERS.iter().find(|reader| reader.recognises(self)).expect("the last takes anything")
    }
}

/// A format that rows can be read from.
pub(crate) trait Reader: Sync {
    fn recognises(&self, input: Input<'_>) -> bool;

    /// The fields of [`ReadOptions`] that it has a use for, besides `labels`.
    fn options(&self) -> &[&str];

    fn read(&self, input: Input<'_>) -> Result<Table, Reason>;

    /// The names of a file's columns, if the format has any.
    fn column_names(&self, _path: &Path) -> Result<Option<Vec<String>>, Reason> {
        Ok(None)
    }

    /// The file as it was saved, so that filling can write back what the table lacks, such as columns
    /// that were not read.
    fn original(&self, _input: Input<'_>) -> Result<Option<Box<dyn Original>>, Reason> {
        Ok(None)
    }
}

/// A file that can be written back with only its missing values changed.
pub(crate) trait Original: Send + Sync {
    fn table(&self) -> Result<Table, Reason>;

    fn write(&self, out: &mut dyn Write, delimiter: u8, filling: Filling<'_>)
    -> Result<(), Reason>;
}

/// A table before and after its missing values were drawn.
pub(crate) struct Filling<'a> {
    pub before: &'a Table,
    pub after: &'a Table,
    /// The number of the draw, from 1, if there are several.
    pub draw: Option<usize>,
}

/// A kind of file that rows can be written to. It displays as its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    /// Text with commas, and a header if the data had one.
    Csv,
    /// The same with tabs. Lines of text get no header and no labels.
    Tsv,
    /// A table with tabs, or lines of text. Lines are written as they are, with no guard against formulas.
    Txt,
    /// A NumPy array with the data's item shape and element type.
    Npy,
}

impl Format {
    /// The format that `path`'s extension names.
    pub fn of(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }

    /// The format in which rows of `schema` are easiest to read on a screen.
    pub fn for_screen(schema: &Schema) -> Self {
        if schema.vocabulary.is_some() { Self::Txt } else { Self::Csv }
    }

    fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv => Some(b','),
            Self::Tsv | Self::Txt => Some(b'\t'),
            _ => None,
        }
    }
}

/// Writes `rows` rows, which arrive as row-major `chunks`, and holds one chunk at a time.
pub fn write_rows<E: From<io::Error>>(
    out: impl Write,
    format: Format,
    schema: &Schema,
    rows: usize,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    match format {
        Format::Npy => npy::write(&mut out, schema, rows, chunks)?,
        _ if schema.vocabulary.is_some() => lines::write(&mut out, format, schema, chunks)?,
        Format::Csv => csv::write(&mut out, b',', schema, chunks)?,
        Format::Tsv | Format::Txt => csv::write(&mut out, b'\t', schema, chunks)?,
    }
    Ok(out.flush()?)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
