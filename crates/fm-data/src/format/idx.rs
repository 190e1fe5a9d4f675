//! The IDX files of MNIST and its kin, gzipped or not.

use std::io::Read;

use super::array::Array;
use super::{Input, Reader};
use crate::error::Reason;
use crate::table::storage::Values;
use crate::{Dataset, Dtype, Table};

/// The element type that each code in a header stands for.
const TYPES: [(u8, Dtype); 6] = [
    (8, Dtype::U8),
    (9, Dtype::I8),
    (11, Dtype::I16),
    (12, Dtype::I32),
    (13, Dtype::F32),
    (14, Dtype::F64),
];

/// The element type and the number of axes.
fn header(input: &mut impl Read) -> Option<(Dtype, usize)> {
    let mut magic = [0; 4];
    input.read_exact(&mut magic).ok()?;
    let [0, 0, code, axes @ 1..=255] = magic else { return None };
    Some((TYPES.iter().find(|known| known.0 == code)?.1, axes.into()))
}

pub struct Idx;

impl Reader for Idx {
    /// These files have no usual extension, so their first bytes tell.
    fn recognises(&self, input: Input<'_>) -> bool {
        header(&mut input.dataset.start(4).as_slice()).is_some()
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        &["columns", "conditions"]
    }

    fn read(&self, Input { dataset, options, like }: Input<'_>) -> Result<Table, Reason> {
        read(dataset)?.table(options, like)
    }
}

fn read(dataset: &Dataset) -> Result<Array, Reason> {
    let mut input = dataset.open()?;
    let cut_short = |error| format!("the file is cut short or damaged ({error})");
    let (dtype, axes) = header(&mut input).ok_or("this is not an IDX file")?;
    let mut sides = vec![0; 4 * axes];
    input.read_exact(&mut sides).map_err(cut_short)?;
    let shape: Vec<usize> =
        sides.as_chunks().0.iter().map(|&side| u32::from_be_bytes(side) as usize).collect();
    let needed = Array::check(&shape, dtype)? * dtype.size();
    let mut bytes = Vec::new();
    // One more byte makes gzip check its sum, and shows a file that is too long.
    input.take(needed as u64 + 1).read_to_end(&mut bytes).map_err(cut_short)?;
    if bytes.len() != needed {
        return Err(format!(
            "the file is cut short or damaged: its size does not fit its shape {shape:?}"
        )
        .into());
    }
    let values = match dtype {
        Dtype::U8 => Values::Bytes(bytes),
        Dtype::I8 => {
            Values::Singles(bytes.into_iter().map(|byte| byte.cast_signed().into()).collect())
        }
        Dtype::I16 => Values::Singles(
            bytes.as_chunks().0.iter().map(|&value| i16::from_be_bytes(value).into()).collect(),
        ),
        Dtype::I32 => Values::Doubles(
            bytes.as_chunks().0.iter().map(|&value| i32::from_be_bytes(value).into()).collect(),
        ),
        Dtype::F32 => Values::Singles(
            bytes.as_chunks().0.iter().map(|&value| f32::from_be_bytes(value)).collect(),
        ),
        _ => Values::Doubles(
            bytes.as_chunks().0.iter().map(|&value| f64::from_be_bytes(value)).collect(),
        ),
    };
    Ok(Array::new(&shape, dtype, values))
}
