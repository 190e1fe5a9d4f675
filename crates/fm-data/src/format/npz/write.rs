//! Writes an `.npz` file.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, SeekFrom, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, SchemaRef};
use npyz::{DType, WriteOptions, WriterBuilder};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::Schema;
use crate::format::npy;
use crate::frame::cells::Cells;
use crate::frame::clock::{Clock, Face};
use crate::frame::convert::{cast, value_type};

fn start(archive: &mut ZipWriter<impl Write + Seek>, name: &str) -> io::Result<()> {
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    Ok(archive.start_file(format!("{name}.npy"), options.large_file(true))?)
}

/// The array `samples`, as an `.npy` file would hold it.
pub fn write_array<E: From<io::Error>>(
    out: impl Write,
    schema: &Schema,
    rows: usize,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    let mut archive = ZipWriter::new_stream(out);
    start(&mut archive, "samples")?;
    npy::write(&mut archive, schema, rows, chunks)?;
    Ok(archive.finish().map(drop).map_err(io::Error::from)?)
}

/// One vector for each column. Rows arrive a batch at a time, so they wait in a temporary file.
pub fn write_columns<E: From<io::Error>>(
    out: impl Write,
    schema: &SchemaRef,
    rows: usize,
    batches: impl Iterator<Item = Result<RecordBatch, E>>,
) -> Result<(), E> {
    let mut spill = tempfile::tempfile()?;
    let mut columns = vec![Column::default(); schema.fields().len()];
    for batch in batches {
        for (column, array) in columns.iter_mut().zip(batch?.columns()) {
            column.keep(array, &mut spill).map_err(io::Error::other)?;
        }
    }
    let mut archive = ZipWriter::new_stream(out);
    for (column, field) in columns.iter().zip(schema.fields()) {
        start(&mut archive, field.name())?;
        let out = BufWriter::new(&mut archive);
        column.write(out, value_type(field.data_type()), rows, &spill).map_err(io::Error::other)?;
    }
    Ok(archive.finish().map(drop).map_err(io::Error::from)?)
}

#[derive(Clone, Default)]
struct Column {
    /// Where each of its pieces starts in the temporary file.
    offsets: Vec<u64>,
    has_nulls: bool,
    /// The most characters in a cell of text.
    width: usize,
}

impl Column {
    fn keep(&mut self, array: &ArrayRef, spill: &mut File) -> Result<(), ArrowError> {
        let array = cast(array, value_type(array.data_type()))?;
        self.has_nulls |= array.logical_null_count() > 0;
        if type_code(array.data_type(), true).is_none() {
            let widths = Cells::of(&array)?.texts().map(|text| text.chars().count()).max();
            self.width = self.width.max(widths.unwrap_or(0));
        }
        self.offsets.push(spill.stream_position()?);
        let batch = RecordBatch::try_from_iter([("", array)])?;
        let mut writer = StreamWriter::try_new_buffered(spill, batch.schema_ref())?;
        writer.write(&batch)?;
        writer.finish()?;
        writer.flush()
    }

    fn write(
        &self,
        out: impl Write,
        data_type: &DataType,
        rows: usize,
        mut spill: &File,
    ) -> Result<(), ArrowError> {
        let code = type_code(data_type, self.has_nulls);
        let name = code.map_or_else(|| format!("<U{}", self.width.max(1)), Into::into);
        let dtype = DType::Plain(name.parse().expect("these are NumPy's codes"));
        let pieces = self.offsets.iter().map(|&offset| -> Result<ArrayRef, ArrowError> {
            spill.seek(SeekFrom::Start(offset))?;
            let batch = StreamReader::try_new(BufReader::new(spill), None)?.next();
            Ok(batch
                .ok_or_else(|| io::Error::from(io::ErrorKind::UnexpectedEof))??
                .column(0)
                .clone())
        });
        macro_rules! write_as {
            ($element:ty, $piece:ident => $values:expr) => {{
                let options = WriteOptions::<$element>::new().dtype(dtype).shape(&[rows as u64]);
                let mut writer = options.writer(out).begin_nd()?;
                for $piece in pieces {
                    let $piece = $piece?;
                    $values.try_for_each(|value| writer.push(&value))?;
                }
                Ok(writer.finish()?)
            }};
            ($element:ty, $arrow:ty, $null:expr) => {
                write_as!($element, piece => cast(&piece, &<$arrow as arrow_array::ArrowPrimitiveType>::DATA_TYPE)?
                    .as_primitive::<$arrow>().iter().map(|value| value.unwrap_or($null)))
            };
        }
        use arrow_array::types::{
            Float32Type, Int8Type, Int16Type, Int32Type, UInt8Type, UInt16Type, UInt32Type,
            UInt64Type,
        };
        match code {
            None => write_as!(str, piece => Cells::of(&piece)?.texts()),
            Some("|b1") => write_as!(bool, piece => piece.as_boolean().values().iter()),
            Some("|i1") => write_as!(i8, Int8Type, 0),
            Some("<i2") => write_as!(i16, Int16Type, 0),
            Some("<i4") => write_as!(i32, Int32Type, 0),
            Some("|u1") => write_as!(u8, UInt8Type, 0),
            Some("<u2") => write_as!(u16, UInt16Type, 0),
            Some("<u4") => write_as!(u32, UInt32Type, 0),
            Some("<u8") => write_as!(u64, UInt64Type, 0),
            Some("<f4") => write_as!(f32, Float32Type, f32::NAN),
            Some("<f8") => write_as!(f64, Float64Type, f64::NAN),
            // The least integer is NumPy's "not a time".
            Some(_) => write_as!(i64, Int64Type, i64::MIN),
        }
    }
}

/// NumPy's name for the type; `None` for text. Only floats and times can be missing.
fn type_code(data_type: &DataType, has_nulls: bool) -> Option<&'static str> {
    let by_unit = |unit: &arrow_schema::TimeUnit, codes: [&'static str; 4]| codes[*unit as usize];
    Some(match data_type {
        DataType::Timestamp(unit, _) => by_unit(unit, ["<M8[s]", "<M8[ms]", "<M8[us]", "<M8[ns]"]),
        DataType::Duration(unit) => by_unit(unit, ["<m8[s]", "<m8[ms]", "<m8[us]", "<m8[ns]"]),
        DataType::Date32 => "<M8[D]",
        _ if Clock::of(data_type).is_some_and(|clock| clock.face == Face::Date) => "<M8[ms]",
        DataType::Float16 | DataType::Float32 => "<f4",
        DataType::Boolean if !has_nulls => "|b1",
        DataType::Int8 if !has_nulls => "|i1",
        DataType::Int16 if !has_nulls => "<i2",
        DataType::Int32 if !has_nulls => "<i4",
        DataType::Int64 if !has_nulls => "<i8",
        DataType::UInt8 if !has_nulls => "|u1",
        DataType::UInt16 if !has_nulls => "<u2",
        DataType::UInt32 if !has_nulls => "<u4",
        DataType::UInt64 if !has_nulls => "<u8",
        DataType::Boolean | DataType::Null => "<f8",
        other if other.is_numeric() => "<f8",
        _ => return None,
    })
}
