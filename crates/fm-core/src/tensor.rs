//! Moving between tensors of any rank, flat `[rows, n]` tensors and host memory.

use burn::tensor::{DType, Device, Element, Tensor, TensorData};
use fm_kernels::Fault;

pub use fm_kernels::{one_hot, reshape};

use crate::{Error, Result};

/// One row per item: `[rows, ...]` to `[rows, n]`.
pub fn flatten<const D: usize>(items: Tensor<D>) -> Tensor<2> {
    let dims = items.dims();
    reshape(items, [dims[0], dims[1..].iter().product()])
}

/// Row-major `values` as a `[rows, cols]` tensor.
pub fn from_rows(values: Vec<f32>, cols: usize, device: &Device) -> Tensor<2> {
    let rows = values.len() / cols;
    Tensor::from_data(TensorData::new(values, [rows, cols]), device)
}

/// The values of `tensor` in row-major order. On a GPU this waits for them.
pub fn to_vec<E: Element, const D: usize>(tensor: Tensor<D>) -> Result<Vec<E>> {
    if let Some(values) = fm_kernels::host_values(&tensor) {
        return Ok(values.iter().map(|&value| E::from_elem(value)).collect());
    }
    let data = fm_kernels::read(tensor).map_err(|fault| match fault {
        Fault::OutOfMemory => Error::DeviceMemory,
        Fault::Other(reason) => Error::Device(reason),
    })?;
    data.try_into_vec_as().map_err(|error| Error::Device(error.to_string()))
}

/// Row-major `values` as a `[rows, cols]` tensor with the device and float type of `like`.
pub fn from_rows_like(values: Vec<f64>, cols: usize, like: &Tensor<2>) -> Tensor<2> {
    let rows = values.len() / cols;
    // Burn's own conversion is several times slower.
    let data = match like.dtype() {
        DType::F32 => {
            TensorData::new(values.iter().map(|&value| value as f32).collect(), [rows, cols])
        }
        _ => TensorData::new(values, [rows, cols]),
    };
    Tensor::from_data(data, (&like.device().without_autodiff(), like.dtype()))
}

/// Some `columns` of row-major `values` whose rows have `width` of them.
pub fn columns_of(values: &[f32], width: usize, columns: std::ops::Range<usize>) -> Vec<f32> {
    values.chunks_exact(width).flat_map(|row| &row[columns.clone()]).copied().collect()
}

/// The squared distance over the values that `a` and `b` both have, summed in `f64`.
pub fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum()
}
