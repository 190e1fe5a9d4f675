//! Loading a table from a file of any format.

use fm_core::Idle;
use strum::VariantArray;

use super::{Input, npz};
use crate::error::Reason;
use crate::table::names::Names;
use crate::{Builtin, Dataset, Error, ReadOptions, Result, Schema, Table};

/// The options that only some formats have a use for, and why the others have none.
const FORMAT_OPTIONS: [(&[&str], &str); 6] = [
    (
        &["columns", "conditions"],
        "pictures and lines of text have no columns; `labels` gives them classes",
    ),
    (&["types", "entity", "decimal", "dates", "gaps"], "it is only for tables"),
    (&["header"], "it is only for tables in text files and workbooks"),
    (&["sheet"], "it is only for workbooks and .npz files"),
    (&["tokens", "encoding"], "it is only for text files"),
    (&["size"], "it is only for picture files"),
];

impl ReadOptions {
    /// The options that do nothing when `dataset` is read with these, alone or `like` a model's data.
    pub fn idle(&self, dataset: impl Into<Dataset>, like: Option<&Schema>) -> Idle {
        let dataset = &dataset.into();
        // A file that cannot be opened is reported when it is read.
        if dataset.is_absent() {
            return Idle::default();
        }
        let input = Input { dataset, options: self, like };
        let used = input.reader().options(input);
        let has_no_label = like.is_some_and(|like| !like.has_label);
        let mut idle = Idle::default().when(has_no_label, &["labels"], "the model has no label");
        for (names, reason) in FORMAT_OPTIONS {
            for name in names {
                idle = idle.when(!used.contains(name), &[name], reason);
            }
        }
        // A label is a condition in every format.
        if self.conditions == ["label"] { idle.except("conditions") } else { idle }
    }
}

/// Loads a built-in set by its name, a file of any format that is read, a folder of pictures, or a
/// [`Frame`](crate::Frame).
///
/// ```
/// let table = fm_data::load("moons", &fm_data::ReadOptions::default())?;
/// assert_eq!(table.schema().labels(), ["x", "y"]);
/// # Ok::<(), fm_data::Error>(())
/// ```
pub fn load(dataset: impl Into<Dataset>, options: &ReadOptions) -> Result<Table> {
    let dataset = &dataset.into().buffered()?;
    let table =
        read(dataset, options, None).map_err(|reason| Error::in_file(dataset.name(), reason))?;
    labelled(table, dataset, options)
}

/// Loads rows that must have the columns of `schema`, with its types, conditions and categories.
///
/// If both have names, columns are matched by name and any others are ignored. Otherwise the file
/// has just those columns. `options.columns` names others to stand for them, in the model's order.
pub fn load_like(
    dataset: impl Into<Dataset>,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Table> {
    let dataset = &dataset.into().buffered()?;
    conformed(read(dataset, options, Some(schema)), dataset, schema, options)
}

/// Loads the cells that samples are given: the conditions of `schema`, and those of its other columns
/// that the file's header names. A file with conditions and all other columns holds real rows, and gives
/// only its conditions.
pub fn load_given(
    dataset: impl Into<Dataset>,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Table> {
    let dataset = &dataset.into().buffered()?;
    let named = &ReadOptions { header: Some(true), ..options.clone() };
    let path = dataset.name();
    let input = Input { dataset, options: named, like: None };
    let header =
        input.reader().column_names(input).map_err(|reason| Error::in_file(path, reason))?;
    if schema.conditions.is_empty() {
        let no_names =
            || Error::in_file(path, "only a table's header can say which columns are given");
        let names = header.ok_or_else(no_names)?;
        let positions = schema.positions(&names).map_err(|error| Error::in_file(path, error))?;
        let columns = Schema { names: Some(names), ..schema.of_columns(&positions) };
        return load_like(dataset, &columns, named);
    }
    let mut positions = schema.conditions.clone();
    if let (Some(names), Some(header)) = (&schema.names, header) {
        let header = Names::new(&header);
        let drawn = schema.modelled().filter(|&position| !schema.kind(position).is_placeholder());
        let (given, open): (Vec<usize>, Vec<usize>) =
            drawn.partition(|&position| !header.find(&names[position]).is_empty());
        positions.extend(given.into_iter().filter(|_| !open.is_empty()));
    }
    load_like(dataset, &schema.of_columns(&positions), options)
}

pub(crate) fn conformed(
    table: Result<Table, Reason>,
    dataset: &Dataset,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Table> {
    let path = dataset.name();
    let table = labelled(table.map_err(|reason| Error::in_file(path, reason))?, dataset, options)?;
    table.conform_to(schema).map_err(|error| Error::in_file(path, error))
}

fn labelled(table: Table, dataset: &Dataset, options: &ReadOptions) -> Result<Table> {
    let labels = dataset.labels.as_deref().cloned().or(options.labels.as_ref().map(Into::into));
    let Some(dataset) = labels.map(Dataset::buffered).transpose()? else { return Ok(table) };
    let sheet = npz::labels_among(&dataset, table.count());
    let options = ReadOptions { conditions: vec!["1".into()], sheet, ..ReadOptions::default() };
    let read_labels = |header| load(&dataset, &ReadOptions { header, ..options.clone() });
    // Only the count tells a header from a first label in words.
    let labels = read_labels(Some(false))
        .ok()
        .filter(|labels| labels.count() == table.count())
        .map_or_else(|| read_labels(Some(true)), Ok)?;
    table.with_labels(&labels).map_err(|error| Error::in_file(dataset.name(), error))
}

fn read(dataset: &Dataset, options: &ReadOptions, like: Option<&Schema>) -> Result<Table, Reason> {
    if dataset.is_absent() && dataset.name().extension().is_none() {
        let names: Vec<String> = Builtin::VARIANTS.iter().map(Builtin::to_string).collect();
        return Err(
            format!("this is neither a file nor a built-in set ({})", names.join(", ")).into()
        );
    }
    if like.is_none() {
        // A saved run may have these without a use for them, and must still find its data.
        let idle = options.idle(dataset, None).except("header").except("decimal").except("dates");
        options.refuse(&idle)?;
    }
    let input = Input { dataset, options, like };
    input.reader().read(input)
}
