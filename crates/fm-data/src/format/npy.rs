//! NumPy's `.npy` files, with one item per index of the first axis.

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, PrimitiveArray, types};
use npyz::{AutoSerialize, DType, NpyFile, Order, WriterBuilder};
use strum::VariantArray;

use super::array::Array;
use super::{Input, Reader};
use crate::error::Reason;
use crate::table::dtype::{Element, with_element};
use crate::table::storage::Values;
use crate::{Dtype, Schema, Table};

const MAX_HEADER_BYTES: usize = 1 << 16;
/// Records nest four brackets deep, and numbers two.
const MAX_NESTING: usize = 4;

pub struct Npy;

impl Reader for Npy {
    fn recognises(&self, input: Input<'_>) -> bool {
        input.dataset.has_extension("npy")
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        &["columns", "conditions"]
    }

    fn read(&self, Input { dataset, options, like }: Input<'_>) -> Result<Table, Reason> {
        read(open(dataset.open()?)?)?.table(options, like)
    }
}

/// Reads the header.
pub fn open(mut file: impl Read) -> Result<NpyFile<impl BufRead>, Reason> {
    let mut start = Vec::new();
    file.by_ref().take(MAX_HEADER_BYTES as u64).read_to_end(&mut start)?;
    check_header(&start)?;
    let file = BufReader::with_capacity(MAX_HEADER_BYTES, Cursor::new(start).chain(file));
    Ok(NpyFile::new(file)
        .map_err(|error| format!("this is not an NPY array of numbers ({error})"))?)
}

/// A vector of numbers, with its own type.
pub fn column(array: NpyFile<impl BufRead>) -> Result<ArrayRef, Reason> {
    macro_rules! by_dtype {
        ($($dtype:ident $arrow:ident),+) => {
            match dtype_of(&array.dtype())? {
                Dtype::Bool => Arc::new(BooleanArray::from(array.into_vec::<bool>()?)),
                $(Dtype::$dtype => Arc::new(PrimitiveArray::<types::$arrow>::new(array.into_vec()?.into(), None)),)+
            }
        };
    }
    Ok(by_dtype!(
        U8 UInt8Type, U16 UInt16Type, U32 UInt32Type, U64 UInt64Type, I8 Int8Type, I16 Int16Type,
        I32 Int32Type, I64 Int64Type, F16 Float16Type, F32 Float32Type, F64 Float64Type
    ))
}

pub fn read(array: NpyFile<impl BufRead>) -> Result<Array, Reason> {
    let shape: Vec<usize> = array.shape().iter().map(|&side| side as usize).collect();
    let dtype = dtype_of(&array.dtype())?;
    Array::check(&shape, dtype)?;
    let order = array.order();
    let values = with_element!(dtype, T => Values::collect(dtype, array.data::<T>()?.map(|value| value.map(Element::to_f64))))
        .map_err(|error| format!("the file is cut short or damaged ({error})"))?;
    Ok(Array::new(
        &shape,
        dtype,
        if order == Order::Fortran { to_row_major(&values, &shape) } else { values },
    ))
}

/// The library allocates whatever length a header claims, and takes exponential time in its brackets.
fn check_header(start: &[u8]) -> Result<(), Reason> {
    let header = match start.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, ref rest @ ..]) => rest.get(..u16::from_le_bytes([a, b]).into()),
        Some(&[_, _, a, b, c, d, ref rest @ ..]) => {
            rest.get(..u32::from_le_bytes([a, b, c, d]) as usize)
        }
        _ => return Ok(()),
    };
    let mut depths = header
        .ok_or("the file is cut short, or its header is over 64 KiB")?
        .iter()
        .scan(0, |depth: &mut usize, byte| {
            *depth = (*depth + usize::from(b"([{".contains(byte)))
                .saturating_sub(b")]}".contains(byte).into());
            Some(*depth)
        });
    if depths.any(|depth| depth > MAX_NESTING) {
        return Err("this is not an NPY array of numbers (its header nests too deeply)".into());
    }
    Ok(())
}

fn dtype_of(found: &DType) -> Result<Dtype, Reason> {
    let kind = |dtype: &DType| match dtype {
        DType::Plain(name) => Some((name.type_char(), name.size_field())),
        _ => None,
    };
    let known = Dtype::VARIANTS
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

fn to_row_major(column_major: &Values, shape: &[usize]) -> Values {
    // The position in the file of each element of the first item, then of each item.
    let mut offsets = vec![0];
    let mut stride = shape[0];
    for &side in &shape[1..] {
        offsets = offsets
            .iter()
            .flat_map(|offset| (0..side).map(move |index| offset + index * stride))
            .collect();
        stride *= side;
    }
    column_major
        .picked((0..shape[0]).flat_map(|row| offsets.iter().map(move |offset| row + offset)))
}

pub fn write<E: From<io::Error>>(
    out: impl Write,
    schema: &Schema,
    rows: usize,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    let is_numeric = |position| schema.kind(position).is_numeric();
    if let Some(position) = schema.modelled().find(|&position| !is_numeric(position)) {
        let name = schema.label(position);
        let kind = schema.kind(position);
        return Err(io::Error::other(format!(
            "an array holds only numbers, and '{name}' has the type {kind}; write a .csv file"
        ))
        .into());
    }
    let origin = |position| Some(schema.styles.get(&position)?.origin()? as f64);
    let origins: Vec<f64> =
        (0..schema.dim()).map(|position| origin(position).unwrap_or(-0.0)).collect();
    let shape: Vec<u64> =
        [rows].iter().chain(&schema.item_shape).map(|&side| side as u64).collect();
    with_element!(schema.dtype, T => {
        let mut writer = npyz::WriteOptions::<T>::new().default_dtype().shape(&shape).writer(out).begin_nd()?;
        for chunk in chunks {
            let chunk = chunk?;
            let items = chunk.chunks_exact(schema.dim()).flat_map(|row| row[..row.len() - usize::from(schema.has_label)].iter().zip(&origins));
            writer.extend(items.map(|(value, origin)| <T as Element>::from_f64(value + origin)))?;
        }
        Ok(writer.finish()?)
    })
}
