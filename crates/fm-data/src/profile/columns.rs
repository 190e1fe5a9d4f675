//! Tables that a program builds in memory.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray};
use fm_core::{Error, Idle, Result, ensure};
use fm_kernels::parallel;

use super::builder::{Builder, FirstRows};
use super::choice::Header;
use super::collect::{Collector, Heading, TypedColumn};
use super::infer::Content;
use crate::cells::dialect::Dialect;
use crate::frame::cells::Cells;
use crate::frame::gathered::untyped;
use crate::frame::push::Pusher;
use crate::table::storage;
use crate::{ColumnType, Frame, ReadOptions, Schema, Style, Table};

/// The cells of one column; see [`Table::from_columns`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// A NaN is a missing value.
    Numbers(Vec<f64>),
    /// Whole numbers, exact to the last digit.
    Integers(Vec<Option<i64>>),
    /// Truth values.
    Booleans(Vec<Option<bool>>),
    /// Cells as a CSV file would have them: categories, dates, keys or amounts such as `$4.50`. An
    /// empty one is a missing value.
    Text(Vec<String>),
}

impl Column {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Integers(cells) => cells.len(),
            Self::Booleans(cells) => cells.len(),
            Self::Text(cells) => cells.len(),
        }
    }

    fn array(&self) -> ArrayRef {
        match self {
            Self::Numbers(cells) => Arc::new(Float64Array::from(cells.clone())),
            Self::Integers(cells) => Arc::new(Int64Array::from(cells.clone())),
            Self::Booleans(cells) => Arc::new(BooleanArray::from(cells.clone())),
            Self::Text(cells) => Arc::new(LargeStringArray::from_iter_values(cells)),
        }
    }

    fn typed(&self, heading: Heading<'_>, dialect: &Dialect) -> Result<TypedColumn> {
        let mut pusher = Pusher::new(Collector::new(heading, dialect), &[]);
        pusher.push_all(&Cells::of(&self.array()).map_err(invalid)?).map_err(invalid)?;
        pusher.collector.finish(self.len()).map_err(invalid)
    }
}

impl Table {
    /// The table of these named columns. Its types and entities are inferred just as for a file, so
    /// it gets the same model as a CSV file with the same cells.
    ///
    /// ```
    /// use fm_data::{Column, ColumnType, ReadOptions, Table};
    ///
    /// let text = |cells: [&str; 4]| Column::Text(cells.map(String::from).into());
    /// let columns = [
    ///     ("age", Column::Numbers(vec![34.0, 51.0, f64::NAN, 28.0])),
    ///     ("city", text(["Lyon", "Oslo", "Lyon", "Oslo"])),
    ///     ("joined", text(["2021-03-01", "2019-11-20", "", "2024-01-31"])),
    /// ];
    /// let table = Table::from_columns(&columns, &ReadOptions::default())?;
    /// let types = [0, 1, 2].map(|column| table.schema().kind(column));
    /// assert_eq!(types, [ColumnType::Integer, ColumnType::Category, ColumnType::Date]);
    /// # Ok::<(), fm_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the columns differ in length, a cell does not fit its column, or an option is only for files.
    pub fn from_columns(
        columns: &[(impl AsRef<str>, Column)],
        options: &ReadOptions,
    ) -> Result<Self> {
        let table = build(columns, options, None)?;
        options.refuse(&options.idle_after(&table))?;
        Ok(table)
    }

    /// The same for rows that a model of `schema` is to fill or score, as
    /// [`load_like`](crate::load_like) reads them from a file.
    pub fn from_columns_like(
        columns: &[(impl AsRef<str>, Column)],
        schema: &Schema,
        options: &ReadOptions,
    ) -> Result<Self> {
        build(columns, options, Some(schema))?.conform_to(schema)
    }

    /// The columns with their names. Numbers stay numbers. Categories, dates and placeholders are text.
    pub fn to_columns(&self) -> Vec<(String, Column)> {
        let named = |position| (self.schema().label(position), self.to_column(position));
        (0..self.schema().dim()).map(named).collect()
    }

    fn to_column(&self, position: usize) -> Column {
        let schema = self.schema();
        let values = self.column(position);
        let has_origin = schema.styles.get(&position).and_then(Style::origin).unwrap_or(0) != 0;
        if schema.kind(position).is_numeric() && !has_origin {
            return Column::Numbers(values.collect());
        }
        let mut formatter = schema.formatter(position);
        let cell = |(value, row): (f64, u64)| match schema.categories.get(&position) {
            _ if value.is_nan() => String::new(),
            Some(_) => schema.cell(position, value),
            None => formatter.cell(value, row).into(),
        };
        Column::Text(values.zip(0..).map(cell).collect())
    }

    /// The table as it is modelled: with the types of its columns and the entities of its rows.
    ///
    /// Only a table that [`Table::new`] made with column names still lacks those. They are inferred as
    /// for a file, except that numbers stay numbers and categories keep their indices.
    pub fn profiled(&self) -> Result<&Self> {
        let Some(cache) = &self.profiled else { return Ok(self) };
        cache.get_or_init(|| self.infer_types()).as_ref().map_err(Clone::clone)
    }

    fn infer_types(&self) -> Result<Self> {
        let schema = self.schema();
        let header = Header { names: schema.names.as_deref(), count: schema.dim() };
        let first_rows = FirstRows { cells: &|_| Vec::new(), dots_may_group: false };
        let mut builder =
            Builder::new(header, first_rows, &ReadOptions::default(), None).map_err(invalid)?;
        builder.choice.conditions.clone_from(&schema.conditions);
        let typed = |heading: Heading<'_>| {
            let position = heading.position;
            let categories = schema.categories.get(&position);
            let content = if categories.is_some() { Content::Words } else { Content::Numbers };
            let heading = Heading { content, ..heading };
            let mut column = self.to_column(position).typed(heading, &builder.dialect)?;
            if matches!(column.style.kind, ColumnType::Category | ColumnType::Boolean) {
                column.values = storage::Column::Plain(self.column(position).collect());
                column.categories = categories.cloned();
            }
            Ok(column)
        };
        let columns = parallel::map(parallel::threads(), builder.headings(), typed);
        let mut table = builder.table(columns.into_iter().collect::<Result<_>>()?, self.count())?;
        table.schema_mut().dtype = schema.dtype;
        Ok(table)
    }
}

fn build(
    columns: &[(impl AsRef<str>, Column)],
    options: &ReadOptions,
    like: Option<&Schema>,
) -> Result<Table> {
    let of_files = ["labels", "sheet", "encoding", "header", "tokens", "size"];
    options.refuse(&Idle::default().when(true, &of_files, "it is only for files"))?;
    let rows = columns.first().map_or(0, |(_, column)| column.len());
    ensure!(rows > 0, "the table has no rows");
    for (name, column) in columns {
        let [name, first] = [name, &columns[0].0].map(AsRef::as_ref);
        let found = column.len();
        ensure!(found == rows, "'{name}' has {found} rows, but '{first}' has {rows}");
    }
    let arrays = columns.iter().map(|(name, column)| untyped(name.as_ref(), column.array()));
    Frame::of_columns(arrays.collect()).map_err(invalid)?.table(options, like).map_err(invalid)
}

fn invalid(reason: impl ToString) -> Error {
    Error::Invalid(reason.to_string())
}
