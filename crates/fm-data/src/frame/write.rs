//! Rows as typed columns.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{
    Array, ArrayRef, Float64Array, Int64Array, LargeStringArray, RecordBatch, StringArray,
    UInt32Array, new_null_array,
};
use arrow_schema::{ArrowError, DataType, Field, SchemaRef, TimeUnit};
use arrow_select::take::take;
use fm_kernels::parallel;

use super::cells::Cells;
use super::clock::Clock;
use super::convert::{cast, categorical, from_numbers, from_texts, holds_numbers, value_type};
use super::metadata;
use crate::cells::date::DateFormatter;
use crate::table::words::canonical;
use crate::{ColumnType, DeclaredType, Dtype, Schema, Style};

/// About the multiply-adds that take as long as one cell.
const CELL_WORK: usize = 50;
/// The cells that are converted at a time, which then stay in the cache.
const BATCH_CELLS: usize = 1 << 18;

/// Turns the rows of one output into record batches of one schema.
pub struct Framer<'a> {
    schema: &'a Schema,
    columns: Vec<ColumnWriter<'a>>,
    pub arrow_schema: SchemaRef,
    written: u64,
}

impl<'a> Framer<'a> {
    pub fn new(schema: &'a Schema, rows: usize) -> Self {
        let first = if schema.vocabulary.is_some() { schema.item_shape[0] } else { 0 };
        let column = |at| ColumnWriter::new(schema, at, schema.declared.get(&at), rows);
        let columns: Vec<_> = (first..schema.dim()).map(column).collect();
        let text = schema.vocabulary.is_some().then(|| Field::new("text", DataType::Utf8, true));
        let fields = columns.iter().map(|column| column.field(&schema.label(column.position)));
        let arrow_schema = metadata::schema(text.into_iter().chain(fields).collect()).into();
        Self { schema, columns, arrow_schema, written: 0 }
    }

    /// The next rows, from their row-major `values`.
    pub fn batch(&mut self, values: &[f64]) -> Result<RecordBatch, ArrowError> {
        let rows = values.chunks_exact(self.schema.dim());
        let lines = self.schema.vocabulary.as_ref().map(|vocabulary| {
            let lines = rows.clone().map(|row| vocabulary.line(&row[..self.schema.item_shape[0]]));
            Ok(Arc::new(StringArray::from_iter_values(lines)) as ArrayRef)
        });
        let arrays =
            parallel::map(parallel::shares(CELL_WORK * values.len()), &self.columns, |column| {
                let values: Vec<f64> = rows.clone().map(|row| row[column.position]).collect();
                column.array(&values, self.written)
            });
        self.written += rows.len() as u64;
        let arrays = lines.into_iter().chain(arrays).collect::<Result<_, _>>()?;
        RecordBatch::try_new(self.arrow_schema.clone(), arrays)
    }

    /// All rows, which arrive as row-major `chunks`.
    pub fn batches<E: From<io::Error>>(
        mut self,
        chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
    ) -> impl Iterator<Item = Result<RecordBatch, E>> {
        let dim = self.schema.dim();
        let size = dim * (BATCH_CELLS / dim).max(1024);
        chunks.flat_map(move |chunk| match chunk {
            Ok(values) => values
                .chunks(size)
                .map(|rows| Ok(self.batch(rows).map_err(io::Error::other)?))
                .collect(),
            Err(error) => vec![Err(error)],
        })
    }
}

/// Gives one column its declared type, or the nearest one that holds its values.
pub struct ColumnWriter<'a> {
    schema: &'a Schema,
    position: usize,
    declared: Option<&'a DeclaredType>,
    data_type: DataType,
    way: Way,
}

enum Way {
    /// The cell of each category, and then that of a missing value.
    Listed(ArrayRef),
    Numbers,
    Moments(Box<DateFormatter>, Clock),
    /// Each cell is spelled, and then converted.
    Spelled,
    Nulls,
}

impl<'a> ColumnWriter<'a> {
    /// For so many `rows` of the column at `position`.
    pub fn new(
        schema: &'a Schema,
        position: usize,
        declared: Option<&'a DeclaredType>,
        rows: usize,
    ) -> Self {
        let mut writer =
            Self { schema, position, declared, data_type: DataType::Utf8, way: Way::Spelled };
        let wanted = declared.map(|declared| value_type(&declared.data_type).clone());
        let style = schema.styles.get(&position);
        let dates = style.and_then(DateFormatter::new);
        let kind = schema.kind(position);
        if wanted == Some(DataType::Null) {
            (writer.data_type, writer.way) = (DataType::Null, Way::Nulls);
        } else if let Some(words) = schema.categories.get(&position) {
            let cells = writer.listed(words, wanted);
            (writer.data_type, writer.way) = (cells.data_type().clone(), Way::Listed(cells));
        } else if kind.is_placeholder() {
            writer.data_type = writer.type_of_keys(wanted, rows);
        } else {
            let natural =
                || dates.as_ref().map_or_else(|| number_type(schema, position), date_type);
            writer.data_type = wanted.unwrap_or_else(natural);
            let is_exact = style.and_then(Style::origin).is_none();
            writer.way = match (dates, Clock::of(&writer.data_type)) {
                (Some(dates), Some(clock)) => Way::Moments(dates.into(), clock),
                (None, _) if is_exact && holds_numbers(&writer.data_type) => Way::Numbers,
                _ => Way::Spelled,
            };
        }
        writer
    }

    /// What a column of text has for a missing value, if that is no null.
    fn gap(&self) -> Option<&str> {
        let declared = self.declared.filter(|own| value_type(&own.data_type).is_string())?;
        let gap = self.schema.styles.get(&self.position).map_or("", |style| &style.gap);
        let is_listed = declared.categories.iter().any(|category| category == gap);
        let is_plain = declared.data_type.is_string() && (!gap.is_empty() || !declared.has_nulls);
        (is_listed || is_plain).then_some(gap)
    }

    /// The same for a column of numbers, such as -999.
    fn gap_number(&self) -> Option<f64> {
        let own = self.declared.filter(|own| !own.has_nulls)?;
        let gap = self.schema.styles.get(&self.position)?.gap.parse().ok();
        gap.filter(|gap: &f64| gap.is_finite()).or(own.data_type.is_floating().then_some(f64::NAN))
    }

    fn listed(&self, words: &[String], wanted: Option<DataType>) -> ArrayRef {
        let categories = self.declared.map_or(&[][..], |declared| &declared.categories);
        let spellings: HashMap<String, &str> =
            categories.iter().map(|category| (canonical(category), category.as_str())).collect();
        let cell = |word: &'_ String| {
            (!word.is_empty()).then(|| spellings.get(word).copied().unwrap_or(word).to_owned())
        };
        let texts: LargeStringArray =
            words.iter().map(cell).chain([self.gap().map(Into::into)]).collect();
        let is_truth =
            |word: &str| ["true", "false"].iter().any(|own| own.eq_ignore_ascii_case(word));
        let natural = || texts.iter().flatten().all(is_truth).then_some(DataType::Boolean);
        let cells = wanted.or_else(natural).and_then(|to| from_texts(&texts, &to).ok());
        let cells = cells.unwrap_or_else(|| Arc::new(StringArray::from_iter(&texts)));
        match self.declared.map(|declared| &declared.data_type) {
            Some(to @ DataType::Dictionary(..)) => {
                categorical(&cells, categories, to).unwrap_or(cells)
            }
            _ => cells,
        }
    }

    /// The first type that holds the placeholders of all `rows`. Some kinds grow with the row.
    fn type_of_keys(&self, wanted: Option<DataType>, rows: usize) -> DataType {
        let mut formatter = self.schema.formatter(self.position);
        let ends =
            [0, rows.saturating_sub(1)].map(|row| formatter.cell(0.0, row as u64).to_owned());
        let holds = |to: &DataType| {
            let keys = from_texts(&LargeStringArray::from_iter_values(&ends), to);
            keys.and_then(|keys| Cells::of(&keys)).is_ok_and(|keys| keys.texts().eq(ends.clone()))
        };
        let style = self.schema.styles.get(&self.position);
        let grows =
            style.and_then(|style| style.placeholder.as_ref()).is_none_or(|own| own.grows());
        let wanted =
            wanted.filter(|to| grows || !to.is_integer() || to.primitive_width() == Some(8));
        wanted.into_iter().chain([DataType::Int64]).find(holds).unwrap_or(DataType::Utf8)
    }

    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    pub fn field(&self, name: &str) -> Field {
        let example = match &self.way {
            Way::Listed(cells) => cells.clone(),
            _ => new_null_array(&self.data_type, 0),
        };
        metadata::field(name, &example, self.declared)
    }

    /// The cells of `values`, the first of which is in row number `first`.
    pub fn array(&self, values: &[f64], first: u64) -> Result<ArrayRef, ArrowError> {
        let filled = values.iter().map(|&value| (!value.is_nan()).then_some(value));
        match &self.way {
            Way::Nulls => Ok(new_null_array(&self.data_type, values.len())),
            Way::Listed(cells) => {
                let gap = cells.len() as u32 - 1;
                let indices =
                    filled.map(|value| value.map_or(gap, |value| (value as u32).min(gap)));
                take(cells, &UInt32Array::from_iter_values(indices), None)
            }
            Way::Numbers => {
                let numbers = match self.gap_number() {
                    Some(gap) => {
                        Float64Array::from_iter_values(filled.map(|value| value.unwrap_or(gap)))
                    }
                    None if values.iter().any(|value| value.is_nan()) => filled.collect(),
                    None => values.to_vec().into(),
                };
                from_numbers(numbers, &self.data_type)
            }
            Way::Moments(dates, clock) => {
                let ticks = |seconds| {
                    let (local, offset) = dates.local_micros(seconds);
                    clock.ticks(local, offset)
                };
                let ticks: Int64Array = filled.map(|value| value.map(ticks)).collect();
                match self.data_type.primitive_width() {
                    Some(4) => cast(&cast(&ticks, &DataType::Int32)?, &self.data_type),
                    _ => cast(&ticks, &self.data_type),
                }
            }
            Way::Spelled => {
                let mut formatter = self.schema.formatter(self.position);
                let mut texts = LargeStringBuilder::new();
                for (value, row) in filled.zip(first..) {
                    texts.append_option(
                        value.map(|value| formatter.cell(value, row)).or(self.gap()),
                    );
                }
                from_texts(&texts.finish(), &self.data_type)
            }
        }
    }
}

fn number_type(schema: &Schema, position: usize) -> DataType {
    match schema.styles.get(&position) {
        Some(style) if style.origin.is_some() => DataType::Decimal128(38, 0),
        Some(style) if style.kind == ColumnType::Integer => DataType::Int64,
        _ if schema.has_label && position + 1 == schema.dim() => DataType::Int64,
        _ => match schema.dtype {
            Dtype::Bool | Dtype::U8 => DataType::UInt8,
            Dtype::U16 => DataType::UInt16,
            Dtype::U32 => DataType::UInt32,
            Dtype::U64 => DataType::UInt64,
            Dtype::I8 => DataType::Int8,
            Dtype::I16 => DataType::Int16,
            Dtype::I32 => DataType::Int32,
            Dtype::I64 => DataType::Int64,
            Dtype::F16 | Dtype::F32 => DataType::Float32,
            Dtype::F64 => DataType::Float64,
        },
    }
}

fn date_type(dates: &DateFormatter) -> DataType {
    match (dates.shows_day(), dates.shows_time()) {
        (_, false) => DataType::Date32,
        (false, true) => DataType::Time64(TimeUnit::Microsecond),
        (true, true) => {
            DataType::Timestamp(TimeUnit::Microsecond, dates.zone_name().map(Into::into))
        }
    }
}
