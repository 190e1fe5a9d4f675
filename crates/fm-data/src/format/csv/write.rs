use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::Schema;
use crate::cells::formula;
use crate::format::cells_of;

pub fn writer<W: Write>(out: W, delimiter: u8) -> csv::Writer<W> {
    csv::WriterBuilder::new().delimiter(delimiter).buffer_capacity(1 << 16).from_writer(out)
}

/// The system's own error, which tells a closed pipe from a full disk.
pub fn as_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

pub fn write<E: From<io::Error>>(
    out: &mut impl Write,
    delimiter: u8,
    schema: &Schema,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    if let Some(names) = &schema.names {
        write_cells(&mut *out, delimiter, std::slice::from_ref(names))?;
    }
    let mut formatters: Vec<_> =
        (0..schema.dim()).map(|position| schema.formatter(position)).collect();
    let mut writer = writer(out, delimiter);
    let mut record = csv::ByteRecord::new();
    let mut written = 0;
    for chunk in chunks {
        for row in chunk?.chunks_exact(schema.dim()) {
            record.clear();
            let cells = formatters.iter_mut().zip(row);
            record.extend(cells.map(|(formatter, &value)| formatter.cell(value, written)));
            writer.write_byte_record(&record).map_err(as_io)?;
            written += 1;
        }
    }
    Ok(writer.flush()?)
}

/// The same for typed columns.
pub fn write_batches<E: From<io::Error>>(
    out: &mut impl Write,
    delimiter: u8,
    schema: &SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, E>>,
) -> Result<(), E> {
    let mut writer = writer(out, delimiter);
    writer
        .write_record(schema.fields().iter().map(|field| guarded(field.name())))
        .map_err(as_io)?;
    let mut buffer = String::new();
    for batch in batches {
        let batch = batch?;
        let columns = cells_of(&batch)?;
        for row in 0..batch.num_rows() {
            for cells in &columns {
                writer
                    .write_field(&*formula::guarded(cells.text(row, &mut buffer)))
                    .map_err(as_io)?;
            }
            writer.write_record(None::<&[u8]>).map_err(as_io)?;
        }
    }
    Ok(writer.flush()?)
}

/// Writes rows of text. No cell can be run by a spreadsheet as a formula.
pub fn write_cells(out: impl Write, delimiter: u8, rows: &[Vec<String>]) -> io::Result<()> {
    let mut writer = writer(out, delimiter);
    rows.iter()
        .try_for_each(|row| writer.write_record(row.iter().map(|cell| guarded(cell))))
        .map_err(as_io)?;
    writer.flush()
}

pub fn guarded(cell: &str) -> String {
    formula::guarded(cell).into_owned()
}
