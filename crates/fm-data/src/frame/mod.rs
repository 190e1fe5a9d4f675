//! Typed columns in Arrow's layout. Parquet, Excel, JSON Lines and data frames all pass through here.

pub mod cells;
pub mod clock;
pub mod convert;
pub mod fill;
pub mod gathered;
pub mod metadata;
pub mod push;
pub mod read;
pub mod write;

use std::io;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, Field, SchemaRef};
use fm_core::{Error, Result, ensure};

use crate::{Schema, Table};

/// A table as Arrow record batches. [`load`](crate::load) reads one like a Parquet file, and
/// [`Table::to_frame`] gives samples the types that the training data had.
///
/// ```
/// use std::sync::Arc;
///
/// use fm_data::arrow_array::{ArrayRef, Int16Array, RecordBatch};
/// use fm_data::{Frame, ReadOptions};
///
/// let ages: ArrayRef = Arc::new(Int16Array::from(vec![Some(34), None, Some(28)]));
/// let batch = RecordBatch::try_from_iter([("age", ages)])?;
/// let table = fm_data::load(Frame::from(batch.clone()), &ReadOptions::default())?;
/// assert_eq!(table.to_frame()?.batches(), [batch]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Frame {
    schema: SchemaRef,
    batches: Arc<[RecordBatch]>,
    /// Whether the names come from a header, and are not just numbers.
    pub(crate) has_names: bool,
    /// The line of each row in its file, if that has lines.
    pub(crate) lines: Arc<[u32]>,
    library: Option<String>,
}

impl From<RecordBatch> for Frame {
    fn from(batch: RecordBatch) -> Self {
        Self::of_batches(batch.schema(), vec![batch])
    }
}

impl Frame {
    /// The rows of `batches`, which must have the types of `schema`.
    pub fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Self> {
        let fits = |batch: &RecordBatch| batch.schema_ref().fields() == schema.fields();
        ensure!(batches.iter().all(fits), "a record batch has other columns than the schema");
        Ok(Self::of_batches(schema, batches))
    }

    pub(crate) fn of_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { schema, batches: batches.into(), has_names: true, lines: [].into(), library: None }
    }

    pub(crate) fn of_columns(columns: Vec<(Field, ArrayRef)>) -> Result<Self, ArrowError> {
        let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        Ok(RecordBatch::try_new(arrow_schema::Schema::new(fields).into(), arrays)?.into())
    }

    /// So many `rows` of `schema`, which arrive as row-major `chunks`; see [`Table::to_frame`].
    pub fn of_rows<E: From<io::Error>>(
        schema: &Schema,
        rows: usize,
        chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
    ) -> Result<Self, E> {
        let framer = write::Framer::new(schema, rows);
        let fields = framer.arrow_schema.clone();
        Ok(Self::of_batches(fields, framer.batches(chunks).collect::<Result<_, E>>()?))
    }

    /// Notes the data frame library that it comes from, in [`Schema::library`].
    pub fn of_library(self, name: &str) -> Self {
        Self { library: Some(name.into()), ..self }
    }

    /// The names and types.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The rows.
    pub fn batches(&self) -> &[RecordBatch] {
        &self.batches
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// The number of columns, without the row labels that pandas puts last.
    pub(crate) fn width(&self) -> usize {
        let last = self.schema.fields().iter().rposition(|field| !metadata::is_row_labels(field));
        last.map_or(0, |last| last + 1)
    }

    pub(crate) fn names(&self) -> Option<Vec<String>> {
        let names = self.schema.fields()[..self.width()].iter().map(|field| field.name().clone());
        self.has_names.then(|| names.collect())
    }
}

impl Table {
    /// The rows as a frame. Columns have the types that they were read with, or else the nearest ones.
    pub fn to_frame(&self) -> Result<Frame> {
        let batch = write::Framer::new(self.schema(), self.count()).batch(self.values());
        Ok(batch.map_err(|error| Error::Invalid(error.to_string()))?.into())
    }
}
