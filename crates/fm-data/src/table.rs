use fm_core::{Error, Result, ensure};

use crate::Schema;

/// The most values in one row.
pub const MAX_COLUMNS: usize = 65_536;
/// The most values in a table; they take 12 bytes each while a model trains.
pub const MAX_VALUES: usize = 500_000_000;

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

    /// Makes the columns at these positions, from 0, conditions.
    pub fn conditioned_on(mut self, positions: &[usize]) -> Result<Self> {
        ensure!(
            positions.iter().all(|&position| position < self.schema.dim()),
            "a condition must be one of the {} columns",
            self.schema.dim()
        );
        self.schema.conditions.extend(positions);
        self.schema.conditions.sort_unstable();
        self.schema.conditions.dedup();
        Ok(self)
    }

    /// Adds the single column of `labels` as the condition `label`, which is always a class.
    pub fn with_labels(self, labels: &Self) -> Result<Self> {
        let (found, needed) = (labels.values.len(), self.count());
        ensure!(
            found == needed && labels.schema.dim() == 1,
            "there are {found} labels for {needed} rows; each row needs one"
        );
        ensure!(!self.schema.has_label, "the rows have labels already");
        let (mut schema, position) =
            (Schema { has_label: true, ..self.schema.clone() }, self.schema.dim());
        schema.names.iter_mut().for_each(|names| names.push("label".into()));
        schema
            .categories
            .extend(labels.schema.categories.get(&0).map(|words| (position, words.clone())));
        let values =
            self.rows().zip(&labels.values).flat_map(|(row, label)| row.iter().chain([label]));
        Self::new(schema, values.copied().collect())?.conditioned_on(&[position])
    }

    /// The same rows under `schema`, with its numbers for the words of each category.
    pub(crate) fn conform_to(mut self, schema: &Schema) -> Result<Self> {
        let (found, needed) = (self.schema.dim(), schema.dim());
        let hint = if schema.has_label && !self.schema.has_label {
            ", with their label; pass --labels"
        } else {
            ""
        };
        ensure!(found == needed, "a row has {found} values, but the model's have {needed}{hint}");
        let worded = |position: &&usize| {
            [&self.schema, schema].iter().any(|schema| schema.categories.contains_key(position))
        };
        for &position in schema.conditions.iter().filter(worded) {
            for value in self.values[position..].iter_mut().step_by(needed) {
                *value = schema.parse_cell(position, &self.schema.cell(position, *value))?;
            }
        }
        Self::new(schema.clone(), self.values)
    }

    pub(crate) fn into_parts(self) -> (Schema, Vec<f64>) {
        (self.schema, self.values)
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
