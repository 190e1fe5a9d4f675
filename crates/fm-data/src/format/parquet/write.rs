//! Writes a Parquet file, one row group at a time.

use std::io::{self, Write};

use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Schema, SchemaRef, TimeUnit};
use fm_kernels::parallel;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::dictionary::DictionaryChunk;
use crate::frame::convert::cast;

/// A row group ends once it has this many rows, or this many cells.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_CELLS: usize = 1 << 22;

pub fn write<E: From<io::Error>>(
    out: impl Write + Send,
    schema: &SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, E>>,
) -> Result<(), E> {
    let fields = schema
        .fields()
        .iter()
        .map(|field| field.as_ref().clone().with_data_type(stored_type(field.data_type())));
    let fields = fields.map(|mut field| {
        field.metadata_mut().retain(|key, _| !key.starts_with("fm:"));
        field
    });
    let schema =
        &Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone()).into();
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let writer = ArrowWriter::try_new(out, SchemaRef::clone(schema), Some(properties));
    let (mut file, factory) =
        writer.and_then(ArrowWriter::into_serialized_writer).map_err(as_io)?;
    let most = GROUP_ROWS.min(GROUP_CELLS / schema.fields().len());
    let mut group = Vec::new();
    let mut batches = batches.peekable();
    while let Some(batch) = batches.next() {
        group.push(batch?);
        if group.iter().map(RecordBatch::num_rows).sum::<usize>() >= most
            || batches.peek().is_none()
        {
            write_group(&mut file, &factory, schema, &group).map_err(as_io)?;
            group.clear();
        }
    }
    Ok(file.close().map(drop).map_err(as_io)?)
}

/// Parquet has no times in whole seconds, nor days in milliseconds. Other readers would see integers.
fn stored_type(own: &DataType) -> DataType {
    match own {
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(_) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Date32,
        other => other.clone(),
    }
}

enum Chunk {
    Encoded(ArrowColumnChunk),
    Dictionary(DictionaryChunk),
}

fn write_group(
    file: &mut SerializedFileWriter<impl Write + Send>,
    factory: &ArrowRowGroupWriterFactory,
    schema: &SchemaRef,
    batches: &[RecordBatch],
) -> Result<(), ParquetError> {
    let leaves = file.schema_descr();
    let mut writers: Vec<Vec<_>> = schema.fields().iter().map(|_| Vec::new()).collect();
    let all = factory.create_column_writers(file.flushed_row_groups().len())?;
    for (leaf, writer) in all.into_iter().enumerate() {
        writers[leaves.get_column_root_idx(leaf)].push((writer, leaves.column(leaf)));
    }
    let encode = |(position, mut writers): (usize, Vec<(ArrowColumnWriter, _)>)| {
        let arrays: Vec<&dyn Array> =
            batches.iter().map(|batch| &**batch.column(position)).collect();
        if let [(_, leaf)] = &writers[..]
            && let Some(chunk) = DictionaryChunk::of(leaf, &arrays)?
        {
            return Ok(vec![Chunk::Dictionary(chunk)]);
        }
        let field = schema.field(position);
        for batch in batches {
            let leaves = compute_leaves(field, &cast(batch.column(position), field.data_type())?)?;
            for ((writer, _), leaf) in writers.iter_mut().zip(leaves) {
                writer.write(&leaf)?;
            }
        }
        writers.into_iter().map(|(writer, _)| writer.close().map(Chunk::Encoded)).collect()
    };
    let columns: Vec<Result<_, ParquetError>> =
        parallel::map(parallel::threads(), writers.into_iter().enumerate(), encode);
    let mut group = file.next_row_group()?;
    for chunks in columns {
        for chunk in chunks? {
            match chunk {
                Chunk::Encoded(chunk) => chunk.append_to_row_group(&mut group)?,
                Chunk::Dictionary(chunk) => group.append_column(&chunk.pages, chunk.summary)?,
            }
        }
    }
    group.close().map(drop)
}

/// The system's own error, if it is one.
fn as_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |io| *io),
        other => io::Error::other(other),
    }
}
