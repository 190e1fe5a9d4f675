use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::{Schema, npy, sequence, text};

/// A kind of file that rows can be written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text with commas, and a header if the data had one.
    Csv,
    /// The same with tabs. Sequences get no header and no labels.
    Tsv,
    /// Tables with tabs, and sequences as plain lines, which are not meant for a spreadsheet.
    Txt,
    /// A NumPy array with the data's item shape and element type.
    Npy,
}

impl Format {
    /// The format that `path`'s extension names.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "tsv" => Some(Self::Tsv),
            "txt" => Some(Self::Txt),
            "npy" => Some(Self::Npy),
            _ => None,
        }
    }

    pub(crate) fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv => Some(b','),
            Self::Tsv | Self::Txt => Some(b'\t'),
            Self::Npy => None,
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
    match format.delimiter() {
        Some(_) if schema.vocabulary.is_some() => {
            sequence::write(&mut out, format, schema, chunks)?
        }
        Some(delimiter) => text::write(&mut out, delimiter, schema, chunks)?,
        None => npy::write(&mut out, schema, rows, chunks)?,
    }
    Ok(out.flush()?)
}
