//! NumPy's `.npy` files, with one item per index of the first axis.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use npyz::{AutoSerialize, DType, NpyFile, Order, WriterBuilder};

use crate::dtype::{Element, with_element};
use crate::error::Reason;
use crate::table::check_size;
use crate::{Dtype, ReadOptions, Schema, Table, columns};

pub fn read(path: &Path, options: &ReadOptions, like: Option<&Schema>) -> Result<Table, Reason> {
    let file = File::open(path)?;
    let file_bytes = file.metadata()?.len();
    let array = NpyFile::new(BufReader::new(file))
        .map_err(|error| format!("this is not an NPY array of numbers ({error})"))?;
    let shape: Vec<usize> = array.shape().iter().map(|&side| side as usize).collect();
    let Some((&rows, item_shape)) = shape.split_first().filter(|_| !shape.contains(&0)) else {
        return Err(format!("an array of shape {shape:?} has no rows").into());
    };
    check_size(rows, item_shape.iter().fold(1, |count, &side| side.saturating_mul(count)))?;
    let dtype = dtype_of(&array.dtype())?;
    if array.len() * with_element!(dtype, T => size_of::<T>()) as u64 > file_bytes {
        return Err(
            format!("the file is cut short: it is too small for its shape {shape:?}").into()
        );
    }
    let order = array.order();
    let mut values = with_element!(dtype, T => array.data::<T>()?.map(|value| value.map(Element::to_f64)).collect::<io::Result<Vec<_>>>())
        .map_err(|error| format!("the file is cut short or damaged ({error})"))?;
    if order == Order::Fortran {
        values = to_row_major(&values, &shape);
    }
    columns::keep(
        Schema { item_shape: item_shape.to_vec(), dtype, ..Schema::unnamed(0) },
        values,
        options,
        like,
    )
}

fn dtype_of(found: &DType) -> Result<Dtype, Reason> {
    let kind = |dtype: &DType| match dtype {
        DType::Plain(name) => Some((name.type_char(), name.size_field())),
        _ => None,
    };
    let known = Dtype::ALL
        .iter()
        .find(|&&dtype| kind(&with_element!(dtype, T => T::default_dtype())) == kind(found));
    known.copied().ok_or_else(|| {
        format!(
            "the element type {} is not a real number; convert it with astype(float)",
            found.descr()
        )
        .into()
    })
}

fn to_row_major(column_major: &[f64], shape: &[usize]) -> Vec<f64> {
    // The position in the file of each element of the first item, then of each item.
    let (mut offsets, mut stride) = (vec![0], shape[0]);
    for &side in &shape[1..] {
        offsets = offsets
            .iter()
            .flat_map(|offset| (0..side).map(move |index| offset + index * stride))
            .collect();
        stride *= side;
    }
    (0..shape[0])
        .flat_map(|row| offsets.iter().map(move |offset| column_major[row + offset]))
        .collect()
}

pub fn write<E: From<io::Error>>(
    out: impl Write,
    schema: &Schema,
    rows: usize,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    let is_numeric = |position| schema.kind(position).is_numeric();
    if let Some(position) = schema.modelled().find(|&position| !is_numeric(position)) {
        let (name, kind) = (schema.label(position), schema.kind(position));
        return Err(io::Error::other(format!(
            "an array holds only numbers, and '{name}' has the type {kind}; write a .csv file"
        ))
        .into());
    }
    let shape: Vec<u64> =
        [rows].iter().chain(&schema.item_shape).map(|&side| side as u64).collect();
    with_element!(schema.dtype, T => {
        let mut writer = npyz::WriteOptions::<T>::new().default_dtype().shape(&shape).writer(out).begin_nd()?;
        for chunk in chunks {
            let chunk = chunk?;
            let items = chunk.chunks_exact(schema.dim()).flat_map(|row| &row[..row.len() - usize::from(schema.has_label)]);
            writer.extend(items.copied().map(<T as Element>::from_f64))?;
        }
        Ok(writer.finish()?)
    })
}
