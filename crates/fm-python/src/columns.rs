//! Columns as NumPy's buffers and lists of text, for pandas and NumPy, which may have no Arrow.
//!
//! `flowfm/_columns.py` describes the tuples.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, UInt8Type};
use arrow_array::{Array, ArrayRef, LargeStringArray, make_array, new_null_array};
use arrow_buffer::{MutableBuffer, NullBuffer};
use arrow_cast::display::array_value_to_string;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use arrow_select::concat::concat;
use arrow_select::take::{TakeOptions, take};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyByteArray, PyCapsule, PyList, PyTuple};

use crate::dataset::{invalid, read_stream};

#[derive(FromPyObject)]
pub enum Column<'py> {
    /// An Arrow type, its values, and a byte for each that is 1 if it is missing.
    Values(String, PyBuffer<u8>, Option<PyBuffer<u8>>),
    /// An Arrow type, and the spelling of each value.
    Texts(String, Vec<PyBackedStr>),
    /// An Arrow type, and a number of missing values.
    Nulls(String, usize),
    /// Indices into other cells. If they are categories, whether those have an order.
    Coded(Bound<'py, PyAny>, Bound<'py, PyAny>, Option<bool>),
    /// An Arrow stream of one column.
    Stream(Bound<'py, PyCapsule>),
}

fn cast(array: &dyn Array, to: &DataType) -> PyResult<ArrayRef> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
        .map_err(invalid)
}

fn joined(chunks: &[ArrayRef]) -> PyResult<ArrayRef> {
    concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(invalid)
}

impl Column<'_> {
    pub fn is_ordered(&self) -> bool {
        matches!(self, Self::Coded(_, _, Some(true)))
    }

    pub fn array(&self) -> PyResult<ArrayRef> {
        let parse = |name: &str| name.parse::<DataType>().map_err(invalid);
        match self {
            Self::Values(name, values, missing) => {
                Python::attach(|py| of_buffers(py, &parse(name)?, values, missing.as_ref()))
            }
            Self::Texts(name, texts) => cast(
                &LargeStringArray::from_iter_values(texts.iter().map(|text| &**text)),
                &parse(name)?,
            ),
            Self::Nulls(name, count) => Ok(new_null_array(&parse(name)?, *count)),
            Self::Coded(codes, cells, is_ordered) => {
                let codes = codes.extract::<Column<'_>>()?.array()?;
                let cells = cells.extract::<Column<'_>>()?.array()?;
                if is_ordered.is_none() {
                    return take(&cells, &codes, Some(TakeOptions { check_bounds: true }))
                        .map_err(invalid);
                }
                let data_type = DataType::Dictionary(
                    codes.data_type().clone().into(),
                    cells.data_type().clone().into(),
                );
                let data = codes
                    .to_data()
                    .into_builder()
                    .data_type(data_type)
                    .child_data(vec![cells.to_data()]);
                Ok(make_array(data.build().map_err(invalid)?))
            }
            Self::Stream(capsule) => {
                let frame = read_stream(capsule)?;
                let chunks: Vec<_> =
                    frame.batches().iter().map(|batch| batch.column(0).clone()).collect();
                if chunks.is_empty() {
                    Ok(new_null_array(&DataType::Null, 0))
                } else {
                    joined(&chunks)
                }
            }
        }
    }
}

fn of_buffers(
    py: Python<'_>,
    data_type: &DataType,
    values: &PyBuffer<u8>,
    missing: Option<&PyBuffer<u8>>,
) -> PyResult<ArrayRef> {
    // NumPy has a byte for each truth value, and Arrow a bit.
    let stored = if *data_type == DataType::Boolean { &DataType::UInt8 } else { data_type };
    let width =
        stored.primitive_width().ok_or_else(|| invalid("the values have no fixed width"))?;
    let mut buffer = MutableBuffer::from_len_zeroed(values.item_count());
    values.copy_to_slice(py, buffer.as_slice_mut())?;
    let missing = missing.map(|missing| missing.to_vec(py)).transpose()?;
    let nulls =
        missing.map(|missing| missing.iter().map(|&byte| byte == 0).collect::<NullBuffer>());
    let data = ArrayData::builder(stored.clone()).len(buffer.len() / width).nulls(nulls);
    cast(&make_array(data.add_buffer(buffer.into()).build().map_err(invalid)?), data_type)
}

/// The tuple for the `chunks` of one column.
pub fn export<'py>(
    py: Python<'py>,
    field: &Field,
    chunks: &[ArrayRef],
) -> PyResult<Bound<'py, PyTuple>> {
    let data_type = field.data_type();
    if data_type.is_nested() || *data_type == DataType::Null {
        return ("Null", chunks.iter().map(|chunk| chunk.len()).sum::<usize>()).into_pyobject(py);
    }
    if is_plain(data_type) {
        return export_values(py, data_type, chunks);
    }
    if data_type.is_binary() {
        let values = joined(chunks)?;
        let hexadecimal =
            |row| values.is_valid(row).then(|| array_value_to_string(&values, row)).transpose();
        let texts: Result<LargeStringArray, _> = (0..values.len()).map(hexadecimal).collect();
        let field = field.clone().with_data_type(DataType::LargeUtf8);
        return export(py, &field, &[Arc::new(texts.map_err(invalid)?)]);
    }
    let listed = |chunk: &ArrayRef| Some(chunk.as_any_dictionary_opt()?.values().clone());
    let shared = chunks.first().and_then(listed);
    let shared =
        shared.filter(|first| chunks.iter().all(|chunk| listed(chunk).as_ref() == Some(first)));
    let (codes, cells) = match shared {
        Some(cells) => {
            let codes =
                chunks.iter().map(|chunk| cast(chunk.as_any_dictionary().keys(), &DataType::Int32));
            (codes.collect::<PyResult<Vec<_>>>()?, cells)
        }
        None => {
            let own = if let DataType::Dictionary(_, own) = data_type { own } else { data_type };
            let plain =
                chunks.iter().map(|chunk| cast(chunk, own)).collect::<PyResult<Vec<_>>>()?;
            let coded = cast(
                &joined(&plain)?,
                &DataType::Dictionary(DataType::Int32.into(), own.clone().into()),
            )?;
            let coded = coded.as_dictionary::<Int32Type>();
            (vec![Arc::new(coded.keys().clone()) as ArrayRef], coded.values().clone())
        }
    };
    let cells = if is_plain(cells.data_type()) {
        export_values(py, cells.data_type(), std::slice::from_ref(&cells))?
    } else {
        let texts = cast(&cells, &DataType::LargeUtf8)?;
        (cells.data_type().to_string(), PyList::new(py, texts.as_string::<i64>())?)
            .into_pyobject(py)?
    };
    (export_values(py, &DataType::Int32, &codes)?, cells, field.dict_is_ordered()).into_pyobject(py)
}

/// Whether NumPy has the same layout.
fn is_plain(data_type: &DataType) -> bool {
    use DataType::{Boolean, Date32, Date64, Duration, Timestamp};
    data_type.is_integer()
        || data_type.is_floating()
        || matches!(data_type, Boolean | Date32 | Date64 | Duration(_) | Timestamp(..))
}

fn export_values<'py>(
    py: Python<'py>,
    data_type: &DataType,
    chunks: &[ArrayRef],
) -> PyResult<Bound<'py, PyTuple>> {
    let rows: usize = chunks.iter().map(|chunk| chunk.len()).sum();
    let width = data_type.primitive_width().unwrap_or(1);
    let values = PyByteArray::new_with(py, rows * width, |mut bytes| {
        for chunk in chunks {
            let data = match data_type {
                DataType::Boolean => {
                    cast(chunk, &DataType::UInt8)?.as_primitive::<UInt8Type>().to_data()
                }
                _ => chunk.to_data(),
            };
            let own = &data.buffers()[0][data.offset() * width..][..data.len() * width];
            std::io::Write::write_all(&mut bytes, own)?;
        }
        Ok(())
    })?;
    let missing = chunks.iter().any(|chunk| chunk.null_count() > 0).then(|| {
        let mut missing = Vec::with_capacity(rows);
        for chunk in chunks {
            match chunk.nulls() {
                Some(nulls) => missing.extend(nulls.iter().map(|is_valid| u8::from(!is_valid))),
                None => missing.resize(missing.len() + chunk.len(), 0),
            }
        }
        PyByteArray::new(py, &missing)
    });
    (data_type.to_string(), values, missing).into_pyobject(py)
}
