use fm_core::{Error, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::Dtype;

/// The most values in one row.
pub const MAX_COLUMNS: usize = 65_536;
/// The most values in a table; they take 12 bytes each while a model trains.
pub const MAX_VALUES: usize = 500_000_000;

/// What rows look like in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The header, if there was one.
    pub names: Option<Vec<String>>,
    /// The shape of one item: empty for a vector of scalars, `[n]` for a table.
    pub item_shape: Vec<usize>,
    /// The element type of an NPY file of these rows.
    pub dtype: Dtype,
}

impl Schema {
    /// `dim` columns of `f64` with no header.
    pub fn unnamed(dim: usize) -> Self {
        Self { names: None, item_shape: vec![dim], dtype: Dtype::F64 }
    }

    /// Columns of `f64` with these names.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Self { item_shape: vec![names.len()], names: Some(names), dtype: Dtype::F64 }
    }

    /// The values in one row.
    pub fn dim(&self) -> usize {
        self.item_shape.iter().product()
    }

    /// The name of each column, for plots and messages.
    pub fn labels(&self) -> Vec<String> {
        self.names
            .clone()
            .unwrap_or_else(|| (1..=self.dim()).map(|number| format!("column {number}")).collect())
    }
}

/// One or more rows of finite numbers, in their own units.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    schema: Schema,
    values: Vec<f64>,
}

impl Table {
    /// The table of row-major `values`.
    pub fn new(schema: Schema, values: Vec<f64>) -> Result<Self> {
        let (count, dim) = (values.len(), schema.dim());
        ensure!(
            count > 0 && count.is_multiple_of(dim),
            "{count} values do not make one or more rows of {dim}"
        );
        ensure!(
            schema.names.as_ref().is_none_or(|names| names.len() == dim),
            "the header does not have {dim} names"
        );
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(Error::NonFinite { row: index / dim }),
            None => Ok(Self { schema, values }),
        }
    }

    /// The names, shape and type.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// All values, row-major.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Each row.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.schema.dim())
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.rows().len()
    }
}

pub(crate) fn check_size(rows: usize, columns: usize) -> Result<()> {
    ensure!(columns <= MAX_COLUMNS, "a row has {columns} values, and the limit is {MAX_COLUMNS}");
    ensure!(
        rows.saturating_mul(columns) <= MAX_VALUES,
        "there are more than {MAX_VALUES} values, which is the limit; use fewer rows or columns"
    );
    Ok(())
}
