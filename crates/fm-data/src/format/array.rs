//! An array of any origin, and the table of its chosen columns.

use fm_core::ImageShape;

use crate::error::Reason;
use crate::limits::{check_memory, check_size};
use crate::profile::choice::{Choice, Header};
use crate::table::storage::{Storage, Values};
use crate::{Dtype, ReadOptions, Schema, Table};

/// Pixels lie in this range, be they bytes, shares or standardised.
const PIXEL_RANGE: std::ops::RangeInclusive<f64> = -4.0..=255.0;

pub struct Array {
    pub schema: Schema,
    pub values: Values,
}

impl Array {
    /// The values in an array of `shape`, if it has any and is within the limits.
    pub fn check(shape: &[usize], dtype: Dtype) -> Result<usize, Reason> {
        let Some((&rows, item_shape)) = shape.split_first().filter(|_| !shape.contains(&0)) else {
            return Err(format!("an array of shape {shape:?} has no rows").into());
        };
        let columns = item_shape.iter().fold(1, |count, &side| side.saturating_mul(count));
        check_size(rows, columns)?;
        check_memory("the array", (rows * columns * dtype.size()) as f64, "use fewer rows")?;
        Ok(rows * columns)
    }

    pub fn new(shape: &[usize], dtype: Dtype, values: Values) -> Self {
        // Series of several measurements have the shape of grey images, but seldom their range.
        let are_pixels = |_: &ImageShape| {
            shape.len() == 4
                || values
                    .position(|value| !PIXEL_RANGE.contains(&value) && !value.is_nan())
                    .is_none()
        };
        let image = ImageShape::of(&shape[1..]).filter(are_pixels);
        Self {
            schema: Schema { item_shape: shape[1..].into(), dtype, image, ..Schema::unnamed(0) },
            values,
        }
    }

    /// Only rows that are read `like` a model's may have missing values.
    pub fn table(self, options: &ReadOptions, like: Option<&Schema>) -> Result<Table, Reason> {
        let Self { mut schema, mut values } = self;
        let trained = like.and_then(|like| like.image);
        let width = schema.dim();
        let rows = values.len() / schema.dim();
        let Choice { picked, conditions, .. } =
            Header { names: schema.names.as_deref(), count: width }.choose(options, like)?;
        if let Some((own, wanted)) = schema
            .image
            .zip(trained)
            .filter(|(own, wanted)| own != wanted && own.channels.max(wanted.channels) > 1)
        {
            return Err(format!(
                "the images have the layout {own:?}, but the model's have {wanted:?}"
            )
            .into());
        }
        if like
            .iter()
            .flat_map(|like| like.styles.values())
            .any(|style| style.origin().unwrap_or(0) != 0)
        {
            return Err(
                "the model has whole numbers too large for an array of floats; give a .csv file"
                    .into(),
            );
        }
        if !picked.iter().copied().eq(0..width) {
            values = values.picked(
                (0..rows).flat_map(|row| picked.iter().map(move |column| row * width + column)),
            );
            schema = schema.of_columns(&picked);
        }
        if let Some(index) =
            values.position(|value| value.is_infinite() || value.is_nan() && like.is_none())
        {
            let row = index / picked.len() + 1;
            let column = picked[index % picked.len()] + 1;
            return Err(format!(
                "row {row}, column {column} (counting from 1) is {}; remove that row or fill it in",
                values.get(index)
            )
            .into());
        }
        schema.image = schema.image.filter(|_| conditions.is_empty());
        let storage = Storage::of_block(values, picked.len());
        Ok(Table::stored(schema, rows, storage).conditioned_on(&conditions)?)
    }
}
