//! The boundary between files and tables.
//!
//! To add a format, implement [`Reader`] in a new file and list it in [`READERS`]. To write it too,
//! add it to [`Format`] and [`write_batches`]. A format of tables gives a [`Frame`], and infers nothing itself.

mod archive;
mod array;
pub mod builtin;
pub mod csv;
mod idx;
mod jsonl;
mod lines;
pub mod load;
mod npy;
mod npz;
mod parquet;
pub mod pictures;
mod text;
pub mod to_fill;
mod xlsx;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use flate2::Compression;
use flate2::write::GzEncoder;
use strum::{Display, EnumString, VariantArray};

use crate::error::Reason;
use crate::frame::cells::Cells;
use crate::frame::write::Framer;
use crate::table::names::{Names, abridged};
use crate::{Dataset, Frame, ReadOptions, Schema, Table};

/// An input goes to the first of these readers that recognises it.
const READERS: &[&dyn Reader] = &[
    &InMemory,
    &builtin::Builtins,
    &npy::Npy,
    &npz::Npz,
    &parquet::Parquet,
    &xlsx::Excel,
    &jsonl::JsonLines,
    &pictures::Pictures,
    &idx::Idx,
    &lines::Lines,
    &csv::Csv,
];

/// The options of a table whose columns have names and types. Its text may still spell numbers or dates.
const TYPED_OPTIONS: &[&str] =
    &["columns", "conditions", "types", "entity", "decimal", "dates", "gaps"];

/// Rows to read, and how.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub dataset: &'a Dataset,
    pub options: &'a ReadOptions,
    /// The schema of the model that the rows are for, if they are not training data.
    pub like: Option<&'a Schema>,
}

impl Input<'_> {
    pub fn reader(self) -> &'static dyn Reader {
        *READERS.iter().find(|reader| reader.recognises(self)).expect("the last takes anything")
    }
}

/// A format that rows can be read from. It needs either [`Reader::frame`] or [`Reader::read`].
pub(crate) trait Reader: Sync {
    fn recognises(&self, input: Input<'_>) -> bool;

    /// The fields of [`ReadOptions`] that it has a use for, besides `labels`.
    fn options(&self, input: Input<'_>) -> &[&str];

    /// All columns, if they have types.
    fn frame(&self, _input: Input<'_>) -> Result<Option<Frame>, Reason> {
        Ok(None)
    }

    fn read(&self, input: Input<'_>) -> Result<Table, Reason> {
        self.frame(input)?.ok_or("this is not a table")?.table(input.options, input.like)
    }

    /// The names of the columns, if the format has any.
    fn column_names(&self, input: Input<'_>) -> Result<Option<Vec<String>>, Reason> {
        Ok(self.frame(input)?.and_then(|frame| frame.names()))
    }

    /// The file as it was saved, so that filling can write back what the table lacks, such as columns
    /// that were not read.
    fn original(&self, input: Input<'_>) -> Result<Option<Original>, Reason> {
        Ok(self.frame(input)?.map(Original::Typed))
    }
}

struct InMemory;

impl Reader for InMemory {
    fn recognises(&self, input: Input<'_>) -> bool {
        input.dataset.frame().is_some()
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        TYPED_OPTIONS
    }

    fn frame(&self, input: Input<'_>) -> Result<Option<Frame>, Reason> {
        Ok(input.dataset.frame().cloned())
    }
}

/// A table that can be written back with only its missing values changed.
pub(crate) enum Original {
    Text(Box<csv::OriginalText>),
    Typed(Frame),
}

/// A table before and after its missing values were drawn.
#[derive(Clone, Copy)]
pub(crate) struct Filling<'a> {
    pub before: &'a Table,
    pub after: &'a Table,
    pub extras: &'a [(String, to_fill::Extra)],
    /// Whether no other comes before it in the file.
    pub is_first: bool,
}

/// Which of a file's parts to read: the one that is asked for, the only one, or the one that a model
/// was trained on. Each is a `what`.
fn pick<'a>(names: &'a [String], what: &str, options: &ReadOptions) -> Result<&'a str, String> {
    let find =
        |name: &String| Names::new(names).find(name).first().map(|&index| names[index].as_str());
    let trained = options.trained.as_ref().and_then(|trained| find(trained.sheet.as_ref()?));
    let listed = abridged(&names.iter().map(|name| format!("'{name}'")).collect::<Vec<_>>());
    match (&options.sheet, names) {
        (_, []) => Err(format!("there is no {what} with anything in it")),
        (Some(name), _) => {
            find(name).ok_or_else(|| format!("there is no {what} '{name}'; the file has {listed}"))
        }
        (None, [only]) => Ok(only),
        (None, _) => trained
            .ok_or_else(|| format!("there are several {what}s: {listed}; choose one with `sheet`")),
    }
}

/// A kind of file that rows can be written to. It displays as its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Format {
    /// Text with commas, and a header if the data had one.
    Csv,
    /// The same with tabs. Lines of text get no header and no labels.
    Tsv,
    /// A table with tabs, or lines of text. Lines are written as they are, with no guard against formulas.
    Txt,
    /// JSON Lines, with one object for each row.
    Jsonl,
    /// Parquet, with the types that the data had.
    Parquet,
    /// An Excel workbook of one sheet.
    Xlsx,
    /// A NumPy array with the data's item shape and element type.
    Npy,
    /// The same as the array `samples` of an archive. A table gets one array for each column.
    Npz,
}

impl Format {
    /// The format that `path`'s extension names. That of text may have `.gz` after it.
    pub fn of(path: &Path) -> Option<Self> {
        if is_gzip_name(path) {
            let inner: Option<Self> = path.with_extension("").extension()?.to_str()?.parse().ok();
            return inner.filter(|inner| inner.delimiter().is_some() || *inner == Self::Jsonl);
        }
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

fn is_gzip_name(path: &Path) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case("gz"))
}

/// Lets `fill` write to `file`, through gzip if the file's `path` ends in `.gz`.
pub fn write_packed<E: From<io::Error>>(
    path: &Path,
    file: &mut (dyn Write + Send),
    fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), E>,
) -> Result<(), E> {
    if !is_gzip_name(path) {
        return fill(file);
    }
    // Higher levels take twice as long, and gain a few percent.
    let mut packer = GzEncoder::new(file, Compression::new(3));
    fill(&mut packer)?;
    Ok(packer.try_finish()?)
}

/// Writes `rows` rows, which arrive as row-major `chunks`, and holds only a few chunks at a time.
pub fn write_rows<E: From<io::Error>>(
    out: impl Write + Send,
    format: Format,
    schema: &Schema,
    rows: usize,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    match (format, format.delimiter()) {
        (Format::Npy, _) => npy::write(&mut out, schema, rows, chunks)?,
        (Format::Npz, _) if schema.is_array() => npz::write_array(&mut out, schema, rows, chunks)?,
        (_, Some(_)) if schema.vocabulary.is_some() => {
            lines::write(&mut out, format, schema, chunks)?
        }
        (_, Some(delimiter)) => csv::write(&mut out, delimiter, schema, chunks)?,
        (_, None) => {
            let framer = Framer::new(schema, rows);
            let fields = framer.arrow_schema.clone();
            write_batches(&mut out, format, &fields, rows, framer.batches(chunks))?;
        }
    }
    Ok(out.flush()?)
}

/// The same for typed columns.
fn write_batches<E: From<io::Error>>(
    out: impl Write + Send,
    format: Format,
    schema: &SchemaRef,
    rows: usize,
    batches: impl Iterator<Item = Result<RecordBatch, E>>,
) -> Result<(), E> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    match format {
        Format::Csv => csv::write_batches(&mut out, b',', schema, batches)?,
        Format::Tsv | Format::Txt => csv::write_batches(&mut out, b'\t', schema, batches)?,
        Format::Jsonl => jsonl::write(&mut out, schema, batches)?,
        Format::Parquet => parquet::write(&mut out, schema, batches)?,
        Format::Xlsx => xlsx::write(&mut out, schema, rows, batches)?,
        Format::Npy | Format::Npz => npz::write_columns(&mut out, schema, rows, batches)?,
    }
    Ok(out.flush()?)
}

fn cells_of(batch: &RecordBatch) -> io::Result<Vec<Cells>> {
    batch.columns().iter().map(|column| Cells::of(column).map_err(io::Error::other)).collect()
}
