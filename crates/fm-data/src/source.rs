use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use fm_core::named_variants;
use serde::{Deserialize, Serialize};

use crate::error::Reason;
use crate::{Builtin, Error, Result, Schema, Table, columns, npy, text};

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

named_variants!(DecimalMark, "decimal mark", { Point => "point", Comma => "comma" });

/// Which columns to read, and what a text file may leave open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadOptions {
    /// Names, numbers from 1, or ranges such as `2-5`. Empty means all.
    pub columns: Vec<String>,
    /// The columns that are conditions, named likewise. They are always read, and may hold text.
    pub conditions: Vec<String>,
    /// A file with one class per row, which becomes the condition `label`.
    pub labels: Option<PathBuf>,
    /// Whether the first row holds names.
    pub header: Option<bool>,
    /// The decimal mark.
    pub decimal: Option<DecimalMark>,
    /// How many rows of a built-in set to make; by default [`Builtin::ROWS`].
    pub builtin_rows: Option<NonZeroUsize>,
}

/// Loads a built-in set by its name, an `.npy` array, or a delimited text file.
pub fn load(source: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
    let path = source.as_ref();
    let table = read(path, options).map_err(|reason| refusal(path, reason))?;
    let Some(path) = &options.labels else { return Ok(table) };
    let read_labels = |header| {
        load(path, &ReadOptions { conditions: vec!["1".into()], header, ..ReadOptions::default() })
    };
    // Only the count tells a header from a first label in words.
    let labels = read_labels(Some(false))
        .ok()
        .filter(|labels| labels.count() == table.count())
        .map_or_else(|| read_labels(None), Ok)?;
    table.with_labels(&labels).map_err(|error| refusal(path, error))
}

fn read(path: &Path, options: &ReadOptions) -> Result<Table, Reason> {
    if let Some(builtin) = path.to_str().and_then(|name| name.parse::<Builtin>().ok()) {
        let (schema, values) =
            builtin.table(options.builtin_rows.map_or(Builtin::ROWS, usize::from), 0).into_parts();
        columns::keep(schema, values, options)
    } else if path.extension().is_none() && !path.exists() {
        let names: Vec<String> = Builtin::ALL.iter().map(Builtin::to_string).collect();
        Err(format!("this is neither a file nor a built-in set ({})", names.join(", ")).into())
    } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        npy::read(path, options)
    } else {
        text::read(path, options)
    }
}

fn refusal(path: &Path, reason: impl ToString) -> Error {
    Error::File { path: path.into(), reason: reason.to_string() }
}

/// Loads rows that must have the columns of `schema`, with its conditions and categories.
///
/// If both have names, columns are matched by name and any others are ignored. Otherwise the file
/// has just those columns, or `options` picks them.
pub fn load_like(
    source: impl AsRef<Path>,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Table> {
    let path = source.as_ref();
    let own = 0..schema.dim() - usize::from(schema.has_label);
    let conditions = || schema.conditions.iter().filter(|position| own.contains(position));
    let with = |columns: Vec<String>, conditions: Vec<String>| {
        load(path, &ReadOptions { columns, conditions, ..options.clone() })
    };
    let in_order =
        || with(Vec::new(), conditions().map(|position| (position + 1).to_string()).collect());
    let is_distinct =
        |names: &&Vec<String>| names.iter().collect::<BTreeSet<_>>().len() == names.len();
    let by_name = |names: &Vec<String>| {
        with(
            names[own.clone()].into(),
            conditions().map(|&position| names[position].clone()).collect(),
        )
    };
    let table = match schema.names.as_ref().filter(is_distinct).map(by_name) {
        Some(Ok(table)) if table.schema().names.is_some() => table,
        Some(Err(error)) => {
            in_order().ok().filter(|table| table.schema().names.is_none()).ok_or(error)?
        }
        _ if options.columns.is_empty() => in_order()?,
        _ => in_order()
            .ok()
            .filter(|table| table.schema().dim() == schema.dim())
            .map_or_else(|| load(path, options), Ok)?,
    };
    table.conform_to(schema).map_err(|error| refusal(path, error))
}
