use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::Path;

use fm_core::named_variants;
use serde::{Deserialize, Serialize};

use crate::{Builtin, Error, Result, Schema, Table, npy, text};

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
    let builtin = path.to_str().and_then(|name| name.parse::<Builtin>().ok());
    let table = if let Some(builtin) = builtin {
        crate::columns::keep(
            builtin.table(options.builtin_rows.map_or(Builtin::ROWS, usize::from), 0),
            &options.columns,
        )
    } else if path.extension().is_none() && !path.exists() {
        let names: Vec<String> = Builtin::ALL.iter().map(Builtin::to_string).collect();
        Err(format!("this is neither a file nor a built-in set ({})", names.join(", ")).into())
    } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
        npy::read(path, &options.columns)
    } else {
        text::read(path, options)
    };
    table.map_err(|reason| Error::File { path: path.into(), reason: reason.to_string() })
}

/// Loads rows that must have the columns of `schema`. If both have names, they are matched by name
/// and any other columns are ignored. Otherwise `options` picks them, unless the file has just those.
pub fn load_like(
    source: impl AsRef<Path>,
    schema: &Schema,
    options: &ReadOptions,
) -> Result<Table> {
    let path = source.as_ref();
    let with = |columns: &[String]| {
        load(path, &ReadOptions { columns: columns.into(), ..options.clone() })
    };
    let is_distinct =
        |names: &&Vec<String>| names.iter().collect::<BTreeSet<_>>().len() == names.len();
    let names = schema.names.as_ref().filter(is_distinct);
    let table = match (names.map(|names| with(names)), options.columns.as_slice()) {
        (Some(Ok(table)), _) if table.schema().names.is_some() => table,
        (Some(Err(error)), _) => {
            with(&[]).ok().filter(|table| table.schema().names.is_none()).ok_or(error)?
        }
        (_, []) => with(&[])?,
        (_, picked) => with(&[])
            .ok()
            .filter(|table| table.schema().dim() == schema.dim())
            .map_or_else(|| with(picked), Ok)?,
    };
    let (found, needed) = (table.schema().dim(), schema.dim());
    if found != needed {
        return Err(Error::File {
            path: path.into(),
            reason: format!("a row has {found} values, but the model's have {needed}"),
        });
    }
    Ok(table)
}
