use std::path::Path;

use fm_core::named_variants;
use serde::{Deserialize, Serialize};

use crate::{Builtin, Error, Result, Table, npy, text};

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
}

/// Loads a built-in set by its name, an `.npy` array, or a delimited text file.
pub fn load(source: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
    let path = source.as_ref();
    let builtin = path.to_str().and_then(|name| name.parse::<Builtin>().ok());
    let table = if let Some(builtin) = builtin {
        crate::columns::keep(builtin.table(Builtin::ROWS, 0), &options.columns)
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
