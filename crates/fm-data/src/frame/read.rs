//! Typed columns as a table.

use std::cell::OnceCell;
use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field};
use fm_kernels::parallel;

use super::Frame;
use super::cells::Cells;
use super::clock::Clock;
use super::convert::{UUID_BYTES, value_type};
use super::metadata::{EXTENSION, JSON, declared_types};
use super::push::Pusher;
use crate::cells::dialect::Dialect;
use crate::error::Reason;
use crate::limits::{MAX_CATEGORIES, check_size};
use crate::profile::builder::{Builder, FirstRows};
use crate::profile::choice::Header;
use crate::profile::collect::{Collector, Heading, TypedColumn};
use crate::profile::infer::Content;
use crate::{DecimalMark, DeclaredType, ReadOptions, Schema, Table};

/// No number or date is spelled with more letters.
const VALUE_LETTERS: usize = 200;

/// The pieces of one column. Text may come as a dictionary, whatever its field says.
pub type Chunks<'a> = Box<dyn Iterator<Item = Result<ArrayRef, String>> + 'a>;

impl Frame {
    pub(crate) fn table(
        &self,
        options: &ReadOptions,
        like: Option<&Schema>,
    ) -> Result<Table, Reason> {
        let chunks = |position| -> Chunks<'_> {
            Box::new(self.batches.iter().map(move |batch| Ok(batch.column(position).clone())))
        };
        self.table_of(self.count(), chunks, options, like)
    }

    /// The same for so many `rows` that are not in memory, but come from `chunks` a column at a time.
    pub(crate) fn table_of<'a>(
        &self,
        rows: usize,
        chunks: impl Fn(usize) -> Chunks<'a> + Sync,
        options: &ReadOptions,
        like: Option<&Schema>,
    ) -> Result<Table, Reason> {
        let fields = self.schema.fields();
        let count = self.width();
        if rows == 0 || count == 0 {
            return Err("there are no rows".into());
        }
        let names = self.names();
        let header = Header { names: names.as_deref(), count };
        let starts = vec![OnceCell::new(); count];
        let cells = |position: usize| {
            let start = || match fields[position].data_type().is_string() {
                true => first_texts(chunks(position)),
                false => Vec::new(),
            };
            starts[position].get_or_init(start).iter().map(|cell| cell.trim_ascii()).collect()
        };
        let first_rows = FirstRows { cells: &cells, dots_may_group: false };
        let builder = Builder::new(header, first_rows, options, like)?;
        check_size(rows, builder.choice.picked.len())?;
        builder.choice.picked.iter().try_for_each(|&position| check_type(&fields[position]))?;

        let declared = declared_types(&self.schema);
        let read = |heading: Heading<'_>| {
            let position = heading.position;
            let column = Source {
                field: &fields[position],
                declared: declared[position].clone(),
                chunks: chunks(position),
            };
            column.read(heading, &builder.dialect, rows, &self.lines)
        };
        let columns = parallel::map(parallel::threads(), builder.headings(), read);
        let mut table = builder.table(columns.into_iter().collect::<Result<_, _>>()?, rows)?;
        table.schema_mut().library.clone_from(&self.library);
        Ok(table)
    }
}

/// An error in them is reported when the column is read.
fn first_texts(chunks: Chunks<'_>) -> Vec<String> {
    let mut texts = Vec::new();
    for chunk in chunks.map_while(Result::ok) {
        let start = chunk.slice(0, chunk.len().min(FirstRows::COUNT - texts.len()));
        let Ok(cells) = Cells::of(&start) else { break };
        texts.extend(cells.texts().map(|text| text.chars().take(VALUE_LETTERS).collect()));
        if texts.len() == FirstRows::COUNT {
            break;
        }
    }
    texts
}

fn check_type(field: &Field) -> Result<(), String> {
    let data_type = value_type(field.data_type());
    let is_json = field.metadata().get(EXTENSION).is_some_and(|name| name == JSON);
    let fault = match data_type {
        _ if is_json || data_type.is_nested() => "is nested: it holds lists or records".into(),
        DataType::Timestamp(_, Some(zone)) if Clock::of(data_type).is_none() => {
            format!("has the time zone '{zone}', which is not known")
        }
        DataType::FixedSizeBinary(UUID_BYTES) => return Ok(()),
        DataType::Null | DataType::Boolean | DataType::Duration(_) => return Ok(()),
        _ if data_type.is_string() || data_type.is_numeric() || Clock::of(data_type).is_some() => {
            return Ok(());
        }
        _ => format!("has the type {data_type}, which is not numbers, dates or text"),
    };
    Err(format!("column '{}' {fault}; convert it, or leave it out with `columns`", field.name()))
}

struct Source<'a> {
    field: &'a Field,
    declared: Option<DeclaredType>,
    chunks: Chunks<'a>,
}

impl Source<'_> {
    fn read(
        mut self,
        heading: Heading<'_>,
        dialect: &Dialect,
        rows: usize,
        lines: &[u32],
    ) -> Result<TypedColumn, String> {
        let data_type = self.field.data_type();
        let content = match data_type {
            _ if self.declared.is_none() => heading.content,
            DataType::Dictionary(..) | DataType::FixedSizeBinary(_) => Content::Words,
            DataType::Duration(_) => Content::Numbers,
            _ if data_type.is_temporal() => Content::Dates,
            _ if data_type.is_string() => Content::Text,
            _ => Content::Unknown,
        };
        let zone =
            if let DataType::Timestamp(_, zone) = data_type { zone.as_deref() } else { None };
        // A decimal comma in the table's text does not apply to its numbers.
        let of_numbers = (!value_type(data_type).is_string())
            .then(|| Dialect { shown_mark: Some(DecimalMark::Point), ..dialect.clone() });
        let heading = Heading { content, zone, ..heading };
        let mut pusher =
            Pusher::new(Collector::new(heading, of_numbers.as_ref().unwrap_or(dialect)), lines);
        let mut categories = Categories::default();
        let damaged = || format!("column '{}' does not have {rows} rows", self.field.name());
        for chunk in self.chunks {
            let chunk = chunk?;
            if pusher.rows + chunk.len() > rows {
                return Err(damaged());
            }
            pusher.collector.reserve(rows);
            pusher.push_all(&Cells::of(&chunk).map_err(|error| error.to_string())?)?;
            if let Some(declared) = &mut self.declared {
                declared.has_nulls |= chunk.logical_null_count() > 0;
            }
            if matches!(data_type, DataType::Dictionary(..)) {
                categories.add(&chunk);
            }
        }
        if pusher.rows < rows {
            return Err(damaged());
        }
        let declared =
            self.declared.map(|own| DeclaredType { categories: categories.listed, ..own });
        Ok(TypedColumn { declared, ..pusher.collector.finish(rows)? })
    }
}

/// The categories that the dictionaries of a column list, in the order in which they appear.
#[derive(Default)]
pub struct Categories {
    pub listed: Vec<String>,
    seen: HashSet<String>,
    latest: Option<ArrayRef>,
}

impl Categories {
    pub fn add(&mut self, chunk: &dyn Array) {
        let Some(values) = chunk.as_any_dictionary_opt().map(|chunk| chunk.values()) else {
            return;
        };
        let is_new =
            self.latest.as_ref().is_none_or(|latest| !latest.to_data().ptr_eq(&values.to_data()));
        // A longer list is one of keys, which is not kept.
        if is_new
            && self.listed.len().max(values.len()) <= MAX_CATEGORIES
            && let Ok(cells) = Cells::of(values)
        {
            let texts = cells.texts().enumerate().filter(|(row, _)| !cells.is_null(*row));
            self.listed
                .extend(texts.map(|(_, text)| text).filter(|text| self.seen.insert(text.clone())));
            self.latest = Some(values.clone());
        }
    }
}
