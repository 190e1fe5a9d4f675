//! Rows on their way in or out. Frames cross through Arrow's C stream interface, without a copy.

use std::ffi::CStr;
use std::path::PathBuf;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchOptions, RecordBatchReader};
use arrow_schema::{Field, Schema};
use fm_data::{Format, Frame};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyCapsule, PyTuple};

use crate::columns::{self, Column};

const STREAM: &CStr = c"arrow_array_stream";
/// Where pandas keeps the dtypes of a table.
const PANDAS: &str = "pandas";

#[pyclass(frozen, from_py_object, module = "flowfm._native")]
#[derive(Clone)]
pub struct Dataset(pub fm_data::Dataset);

pub fn invalid(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// All rows of the stream in `capsule`.
pub fn read_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<Frame> {
    let stream = capsule.pointer_checked(Some(STREAM))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: a capsule of this name holds such a stream, which its reader may move out.
    #[allow(unsafe_code)]
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr()) }.map_err(invalid)?;
    let schema = reader.schema();
    let batches = capsule.py().detach(|| reader.collect::<Result<_, _>>()).map_err(invalid)?;
    Frame::new(schema, batches).map_err(invalid)
}

impl Dataset {
    fn of_frame(frame: Frame, library: Option<&str>) -> Self {
        Self(if let Some(name) = library { frame.of_library(name) } else { frame }.into())
    }

    fn frame(&self) -> PyResult<&Frame> {
        self.0.frame().ok_or_else(|| invalid("the rows are not a table"))
    }
}

#[pymethods]
impl Dataset {
    #[staticmethod]
    fn from_path(path: PathBuf) -> Self {
        Self(path.into())
    }

    /// The contents of a file with this extension, in `parts`.
    #[staticmethod]
    fn from_bytes(py: Python<'_>, extension: &str, parts: Vec<PyBuffer<u8>>) -> PyResult<Self> {
        let format: Format = extension.parse().map_err(invalid)?;
        let mut bytes = vec![0; parts.iter().map(|part| part.item_count()).sum()];
        let mut start = 0;
        for part in parts {
            part.copy_to_slice(py, &mut bytes[start..start + part.item_count()])?;
            start += part.item_count();
        }
        Ok(Self(fm_data::Dataset::from_bytes(format, bytes)))
    }

    #[staticmethod]
    fn from_stream(capsule: &Bound<'_, PyCapsule>, library: Option<&str>) -> PyResult<Self> {
        Ok(Self::of_frame(read_stream(capsule)?, library))
    }

    #[staticmethod]
    fn from_columns(
        columns: Vec<(String, Column<'_>)>,
        pandas: Option<String>,
        library: &str,
    ) -> PyResult<Self> {
        let mut fields = Vec::new();
        let mut arrays = Vec::new();
        for (name, column) in columns {
            let array =
                column.array().map_err(|error| invalid(format!("column '{name}': {error}")))?;
            let field = Field::new(name, array.data_type().clone(), true);
            fields.push(field.with_dict_is_ordered(column.is_ordered()));
            arrays.push(array);
        }
        let metadata = pandas.map(|json| (PANDAS.to_owned(), json));
        let schema =
            Schema::new_with_metadata(fields, std::collections::BTreeMap::from_iter(metadata));
        let rows = RecordBatchOptions::new()
            .with_row_count(Some(arrays.first().map_or(0, |array| array.len())));
        let batch =
            RecordBatch::try_new_with_options(schema.into(), arrays, &rows).map_err(invalid)?;
        Ok(Self::of_frame(batch.into(), Some(library)))
    }

    fn with_labels(&self, labels: Self) -> Self {
        Self(self.0.clone().with_labels(labels.0))
    }

    /// `None` for a frame.
    fn to_bytes<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyByteArray>> {
        self.0.bytes().map(|bytes| PyByteArray::new(py, bytes))
    }

    fn names(&self) -> PyResult<Vec<String>> {
        Ok(self.frame()?.schema().fields().iter().map(|field| field.name().clone()).collect())
    }

    /// The dtypes that pandas gave the columns, as JSON.
    fn pandas(&self) -> PyResult<Option<String>> {
        Ok(self.frame()?.schema().metadata().get(PANDAS).cloned())
    }

    fn column<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyTuple>> {
        let frame = self.frame()?;
        let field = frame
            .schema()
            .fields()
            .get(position)
            .ok_or_else(|| invalid("there is no such column"))?;
        let chunks = frame.batches().iter().map(|batch| batch.column(position).clone());
        columns::export(py, field, &chunks.collect::<Vec<_>>())
    }

    /// The protocol lets a producer keep its own schema.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let frame = self.frame()?;
        let batches: Vec<_> = frame.batches().iter().cloned().map(Ok).collect();
        let reader = RecordBatchIterator::new(batches, frame.schema().clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
    }
}
