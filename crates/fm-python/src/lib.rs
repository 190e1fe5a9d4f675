//! `flowfm._native`: the calls behind the Python package. It holds no rules of its own.

mod columns;
mod dataset;
mod error;
mod generator;
mod options;
mod study;
mod training;
mod worker;

use std::ffi::OsString;

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::worker::Call;

/// Runs the `fm` command with the interpreter's arguments, and gives its exit code.
#[pyfunction]
fn main(py: Python<'_>) -> PyResult<u8> {
    let arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    Ok(py.detach(|| fm_cli::main(["fm".into()].into_iter().chain(arguments.into_iter().skip(1)))))
}

/// The GPU adapters, as JSON.
#[pyfunction]
fn adapters(call: Call<'_>) -> PyResult<String> {
    call.run(|_| Ok(serde_json::json!(fm_model::Adapter::all()).to_string()))
}

/// For each row of `data`, the row of `source` that is paired with it, as 64-bit integers.
#[pyfunction]
fn optimal_transport<'py>(
    call: Call<'py>,
    source: PyBuffer<f64>,
    data: PyBuffer<f64>,
    dim: usize,
) -> PyResult<Bound<'py, PyByteArray>> {
    let py = call.py();
    let source = source.to_vec(py)?;
    let data = data.to_vec(py)?;
    let matched = call.run(move |_| Ok(fm_core::transport::assign(&data, &source, dim)?))?;
    let bytes = matched.targets.iter().flat_map(|&row| (row as i64).to_ne_bytes());
    Ok(PyByteArray::new(py, &bytes.collect::<Vec<_>>()))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::{
        adapters, dataset::Dataset, generator::Generator, main, optimal_transport,
        study::compare_solvers, study::compare_training, study::evaluate, training::fit,
        training::reflow,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
