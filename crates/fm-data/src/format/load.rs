//! Loading a table from a file of any format.

use std::path::Path;

use fm_core::Idle;
use strum::VariantArray;

use super::Input;
use crate::error::Reason;
use crate::table::names::Names;
use crate::{Builtin, Error, ReadOptions, Result, Schema, Table};

/// The options that only some formats have a use for, and why the others have none.
const FORMAT_OPTIONS: [(&[&str], &str); 4] = [
    (
        &["columns", "conditions"],
        "pictures and lines of text have no columns; `labels` gives them classes",
    ),
    (&["types", "entity", "header", "decimal", "dates"], "it is only for tables in text files"),
    (&["tokens", "gaps"], "it is only for text files"),
    (&["size"], "it is only for picture files"),
];

impl ReadOptions {
    /// The options that do nothing when `path` is read with these, alone or `like` a model's data.
    pub fn idle(&self, path: &Path, like: Option<&Schema>) -> Idle {
        // A file that cannot be opened is reported when it is read.
        if Builtin::named(path).is_none() && !path.exists() {
            return Idle::default();
        }
        let used = Input { path, options: self, like }.reader().options();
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

/// Loads a built-in set by its name, an `.npy` or IDX array, a folder of pictures, or delimited text.
///
/// ```
/// let table = fm_data::load("moons", &fm_data::ReadOptions::default())?;
/// assert_eq!(table.schema().labels(), ["x", "y"]);
/// # Ok::<(), fm_data::Error>(())
/// ```
pub fn load(source: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
    let path = source.as_ref();
    labelled(read(path, options, None).map_err(|reason| Error::in_file(path, reason))?, options)
}

/// Loads rows that must have the columns of `schema`, with its types, conditions and categories.
///
/// If both have names, columns are matched by name and any others are ignored. Otherwise the file
/// has just those columns. `options.columns` names others to stand for them, in the model's order.
pub fn load_like(
    source: impl AsRef<Path>,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Table> {
    let path = source.as_ref();
    conformed(read(path, options, Some(schema)), path, schema, options)
}

/// Loads the cells that samples are given: the conditions of `schema`, and those of its other columns
/// that the file's header names. A file with conditions and all other columns holds real rows, and gives
/// only its conditions.
pub fn load_given(
    source: impl AsRef<Path>,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Table> {
    let path = source.as_ref();
    let named = &ReadOptions { header: Some(true), ..options.clone() };
    let reader = Input { path, options: named, like: None }.reader();
    let header = reader.column_names(path).map_err(|reason| Error::in_file(path, reason))?;
    if schema.conditions.is_empty() {
        let no_names =
            || Error::in_file(path, "only a table's header can say which columns are given");
        let names = header.ok_or_else(no_names)?;
        let positions = schema.positions(&names).map_err(|error| Error::in_file(path, error))?;
        let columns = Schema { names: Some(names), ..schema.of_columns(&positions) };
        return load_like(path, &columns, named);
    }
    let mut positions = schema.conditions.clone();
    if let (Some(names), Some(header)) = (&schema.names, header) {
        let header = Names::new(&header);
        let drawn = schema.modelled().filter(|&position| !schema.kind(position).is_placeholder());
        let (given, open): (Vec<usize>, Vec<usize>) =
            drawn.partition(|&position| !header.find(&names[position]).is_empty());
        positions.extend(given.into_iter().filter(|_| !open.is_empty()));
    }
    load_like(path, &schema.of_columns(&positions), options)
}

pub(crate) fn conformed(
    table: Result<Table, Reason>,
    path: &Path,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Table> {
    let table = labelled(table.map_err(|reason| Error::in_file(path, reason))?, options)?;
    table.conform_to(schema).map_err(|error| Error::in_file(path, error))
}

fn labelled(table: Table, options: &ReadOptions) -> Result<Table> {
    let Some(path) = &options.labels else { return Ok(table) };
    let read_labels = |header| {
        load(path, &ReadOptions { conditions: vec!["1".into()], header, ..ReadOptions::default() })
    };
    // Only the count tells a header from a first label in words.
    let labels = read_labels(Some(false))
        .ok()
        .filter(|labels| labels.count() == table.count())
        .map_or_else(|| read_labels(Some(true)), Ok)?;
    table.with_labels(&labels).map_err(|error| Error::in_file(path, error))
}

fn read(path: &Path, options: &ReadOptions, like: Option<&Schema>) -> Result<Table, Reason> {
    if Builtin::named(path).is_none() && path.extension().is_none() && !path.exists() {
        let names: Vec<String> = Builtin::VARIANTS.iter().map(Builtin::to_string).collect();
        return Err(
            format!("this is neither a file nor a built-in set ({})", names.join(", ")).into()
        );
    }
    if like.is_none() {
        // A saved run may have these without a use for them, and must still find its data.
        let idle = options.idle(path, None).except("header").except("decimal").except("dates");
        options.refuse(&idle)?;
    }
    let input = Input { path, options, like };
    input.reader().read(input)
}
