//! NumPy's `.npz` files: one array of items, or a table with one vector for each column.

mod write;

use std::io::BufRead;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, LargeStringArray};
use arrow_schema::{DataType, Field, TimeUnit};
use npyz::{DType, NpyFile, TimeUnits, TypeChar};

pub use write::{write_array, write_columns};

use super::archive::{self, Archive};
use super::{Input, Reader, TYPED_OPTIONS, npy, pick};
use crate::error::Reason;
use crate::frame::convert::cast;
use crate::limits::{MAX_HELD_BYTES, MAX_UNPACKED_BYTES, check_size, too_large};
use crate::{Dataset, Frame, ReadOptions, Table};

pub struct Npz;

impl Reader for Npz {
    fn recognises(&self, input: Input<'_>) -> bool {
        input.dataset.has_extension("npz")
    }

    fn options(&self, input: Input<'_>) -> &[&str] {
        let is_table =
            Arrays::open(input.dataset).is_ok_and(|arrays| arrays.are_columns(input.options));
        if is_table { TYPED_OPTIONS } else { &["columns", "conditions", "sheet"] }
    }

    fn read(&self, input @ Input { dataset, options, like }: Input<'_>) -> Result<Table, Reason> {
        if let Some(frame) = self.frame(input)? {
            return frame.table(options, like);
        }
        let mut arrays = Arrays::open(dataset)?;
        let name = pick(&arrays.names, "array", options)?.to_owned();
        npy::read(arrays.member(&name)?)?.table(options, like)
    }

    fn frame(&self, Input { dataset, options, .. }: Input<'_>) -> Result<Option<Frame>, Reason> {
        let mut arrays = Arrays::open(dataset)?;
        if !arrays.are_columns(options) {
            return Ok(None);
        }
        check_size(arrays.shapes[0][0] as usize, arrays.names.len())?;
        let mut columns = Vec::new();
        for name in arrays.names.clone() {
            let array = column(arrays.member(&name)?)
                .map_err(|reason| format!("column '{name}': {reason}"))?;
            columns.push((Field::new(name, array.data_type().clone(), true), array));
        }
        Ok(Some(Frame::of_columns(columns)?))
    }
}

/// The name of the only vector of so many `rows` among several arrays, as `y` is beside `x`.
pub fn labels_among(dataset: &Dataset, rows: usize) -> Option<String> {
    let arrays = dataset.has_extension("npz").then(|| Arrays::open(dataset))?.ok()?;
    let mut fitting = arrays.names.into_iter().zip(arrays.shapes).filter(|(_, shape)| {
        shape.first() == Some(&(rows as u64)) && shape[1..].iter().all(|&side| side == 1)
    });
    fitting.next().filter(|_| fitting.next().is_none()).map(|(name, _)| name)
}

struct Arrays {
    archive: Archive,
    names: Vec<String>,
    shapes: Vec<Vec<u64>>,
}

impl Arrays {
    fn open(dataset: &Dataset) -> Result<Self, Reason> {
        let archive = archive::open(dataset, "an .npz file", MAX_UNPACKED_BYTES)?;
        let mut arrays = Self { archive, names: Vec::new(), shapes: Vec::new() };
        for index in 0..arrays.archive.len() {
            let file = arrays.archive.by_index_raw(index)?.name()?.into_owned();
            let Some(name) = file.strip_suffix(".npy") else { continue };
            let shape = arrays.member(name).map(|array| array.shape().to_vec());
            arrays.shapes.push(shape.map_err(|reason| format!("array '{name}': {reason}"))?);
            arrays.names.push(name.into());
        }
        Ok(arrays)
    }

    fn member(&mut self, name: &str) -> Result<NpyFile<impl BufRead>, Reason> {
        npy::open(self.archive.by_name(&format!("{name}.npy"))?)
    }

    fn are_columns(&self, options: &ReadOptions) -> bool {
        let is_column = |shape: &Vec<u64>| shape.len() == 1 && *shape == self.shapes[0];
        options.sheet.is_none() && self.shapes.len() > 1 && self.shapes.iter().all(is_column)
    }
}

fn column(array: NpyFile<impl BufRead>) -> Result<ArrayRef, Reason> {
    let DType::Plain(kind) = array.dtype() else {
        return Err("it is nested: it holds records".into());
    };
    if array.len().saturating_mul(kind.size_field()) > MAX_HELD_BYTES {
        return Err(too_large(MAX_HELD_BYTES).into());
    }
    if kind.type_char() == TypeChar::UnicodeStr {
        let texts = array.into_vec::<String>()?;
        return Ok(Arc::new(LargeStringArray::from_iter_values(texts)));
    }
    let Some(units) = kind.time_units() else { return npy::column(array) };
    let (unit, factor) = match units {
        TimeUnits::Day => (TimeUnit::Second, 86_400),
        TimeUnits::Hour => (TimeUnit::Second, 3600),
        TimeUnits::Minute => (TimeUnit::Second, 60),
        TimeUnits::Second => (TimeUnit::Second, 1),
        TimeUnits::Millisecond => (TimeUnit::Millisecond, 1),
        TimeUnits::Microsecond => (TimeUnit::Microsecond, 1),
        TimeUnits::Nanosecond => (TimeUnit::Nanosecond, 1),
        other => {
            return Err(
                format!("its unit of time is {other}; convert it to days or seconds").into()
            );
        }
    };
    let ticks = array.into_vec::<i64>()?.into_iter();
    let ticks: Int64Array =
        ticks.map(|ticks| (ticks != i64::MIN).then(|| ticks.saturating_mul(factor))).collect();
    if kind.type_char() == TypeChar::TimeDelta {
        return Ok(cast(&ticks, &DataType::Duration(unit))?);
    }
    let moments = cast(&ticks, &DataType::Timestamp(unit, None))?;
    Ok(if units == TimeUnits::Day { cast(&moments, &DataType::Date32)? } else { moments })
}
