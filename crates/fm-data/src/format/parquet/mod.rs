//! Parquet files.

mod dictionary;
mod write;

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::ChunkReader;

pub use write::write;

use super::{Input, Reader, TYPED_OPTIONS};
use crate::error::Reason;
use crate::frame::convert::cast;
use crate::frame::read::Chunks;
use crate::limits::{MAX_HELD_BYTES, MAX_UNPACKED_BYTES, check_size, too_large};
use crate::{Dataset, Frame, Table};

const BATCH_ROWS: usize = 1 << 15;

pub struct Parquet;

impl Reader for Parquet {
    /// Such files go by many endings, and by none.
    fn recognises(&self, Input { dataset, .. }: Input<'_>) -> bool {
        dataset.has_extension("parquet") || dataset.start(5) == b"PAR1\x15"
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        TYPED_OPTIONS
    }

    fn read(&self, Input { dataset, options, like }: Input<'_>) -> Result<Table, Reason> {
        let file = ParquetFile::open(dataset)?;
        file.outline().table_of(file.rows, |position| file.chunks(position), options, like)
    }

    fn column_names(&self, input: Input<'_>) -> Result<Option<Vec<String>>, Reason> {
        Ok(ParquetFile::open(input.dataset)?.outline().names())
    }

    fn frame(&self, input: Input<'_>) -> Result<Option<Frame>, Reason> {
        let file = ParquetFile::open(input.dataset)?;
        check_size(file.rows, file.schema.fields().len())?;
        let mut batches = Vec::new();
        let mut bytes = 0;
        for batch in file.batches(ProjectionMask::all()) {
            let batch = batch?;
            bytes += batch.columns().iter().map(unpacked_bytes).sum::<u64>();
            if bytes > MAX_HELD_BYTES {
                return Err(too_large(MAX_HELD_BYTES).into());
            }
            let columns = batch.columns().iter().zip(file.schema.fields());
            let columns = columns.map(|(column, field)| cast(column, field.data_type()));
            batches.push(RecordBatch::try_new(
                file.schema.clone(),
                columns.collect::<Result<_, _>>()?,
            )?);
        }
        Ok(Some(Frame::of_batches(file.schema, batches)))
    }
}

struct ParquetFile<'a> {
    dataset: &'a Dataset,
    schema: SchemaRef,
    /// It asks for text as dictionaries, so a value that the file stores once is read once.
    metadata: ArrowReaderMetadata,
    rows: usize,
}

impl<'a> ParquetFile<'a> {
    fn open(dataset: &'a Dataset) -> Result<Self, Reason> {
        if dataset.path().is_some_and(std::path::Path::is_dir) {
            return Err("this is a folder of parts; join them into one Parquet file".into());
        }
        let options = ArrowReaderOptions::new();
        let own = match dataset.bytes() {
            Some(bytes) => guarded(|| ArrowReaderMetadata::load(bytes, options.clone()))?,
            None => {
                let file = File::open(dataset.name())?;
                guarded(|| ArrowReaderMetadata::load(&file, options.clone()))?
            }
        };
        let schema = own.schema().clone();
        let as_dictionary = |field: &Field| match field.data_type() {
            text if text.is_string() => field.clone().with_data_type(DataType::Dictionary(
                DataType::Int32.into(),
                DataType::Utf8.into(),
            )),
            _ => field.clone(),
        };
        let fields: Vec<Field> = schema.fields().iter().map(|field| as_dictionary(field)).collect();
        let options = options.with_schema(arrow_schema::Schema::new(fields).into());
        let metadata = guarded(|| ArrowReaderMetadata::try_new(own.metadata().clone(), options))?;
        let groups = metadata.metadata().row_groups();
        let sum = |sizes: &mut dyn Iterator<Item = i64>| {
            sizes.fold(0u64, |sum, size| sum.saturating_add(size.unsigned_abs()))
        };
        if sum(&mut groups.iter().map(|group| group.total_byte_size())) > MAX_UNPACKED_BYTES {
            return Err(too_large(MAX_UNPACKED_BYTES).into());
        }
        let rows = sum(&mut groups.iter().map(|group| group.num_rows())) as usize;
        Ok(Self { dataset, schema, metadata, rows })
    }

    fn outline(&self) -> Frame {
        Frame::of_batches(self.schema.clone(), Vec::new())
    }

    fn chunks(&self, position: usize) -> Chunks<'_> {
        let column = ProjectionMask::roots(self.metadata.parquet_schema(), [position]);
        Box::new(self.batches(column).map(|batch| Ok(batch?.column(0).clone())))
    }

    /// A batch across two row groups would lose the order of their dictionaries.
    fn batches(
        &self,
        columns: ProjectionMask,
    ) -> impl Iterator<Item = Result<RecordBatch, String>> {
        (0..self.metadata.metadata().num_row_groups()).flat_map(move |group| {
            let mut reader = guarded(|| match self.dataset.bytes() {
                Some(bytes) => self.reader(bytes.clone(), group, &columns),
                None => self.reader(File::open(self.dataset.name())?, group, &columns),
            });
            std::iter::from_fn(move || match &mut reader {
                Ok(reader) => guarded(|| Ok(reader.next().transpose()?)).transpose(),
                Err(error) => Some(Err(error.clone())),
            })
        })
    }

    fn reader(
        &self,
        file: impl ChunkReader + 'static,
        group: usize,
        columns: &ProjectionMask,
    ) -> Result<ParquetRecordBatchReader, ParquetError> {
        ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
            .with_row_groups(vec![group])
            .with_projection(columns.clone())
            .with_batch_size(BATCH_ROWS)
            .build()
    }
}

/// The library panics at some kinds of damage.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, String> {
    const DAMAGED: &str = "this is not a Parquet file, or it is damaged";
    let outcome = catch_unwind(AssertUnwindSafe(read)).map_err(|_| DAMAGED)?;
    outcome.map_err(|error| format!("{DAMAGED} ({error})"))
}

/// The size of `column` once its dictionary of text is spelled out.
fn unpacked_bytes(column: &ArrayRef) -> u64 {
    let own = column.get_buffer_memory_size();
    let Some(dictionary) = column.as_any_dictionary_opt() else { return own as u64 };
    match dictionary.values().as_string_opt::<i32>() {
        Some(texts) if texts.value_offsets().len() > 1 => {
            dictionary.normalized_keys().into_iter().map(|key| texts.value(key).len() as u64).sum()
        }
        _ => own as u64,
    }
}
