use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use strum::{Display, EnumString, VariantArray};

use crate::array::Array;
use crate::columns::Names;
use crate::error::Reason;
use crate::{
    Builtin, ColumnType, Entity, Error, Result, Schema, Size, Style, Table, Unit, idx, npy,
    pictures, sequence, text,
};

/// What stands between a number's whole part and its fraction.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// Which part comes first in a date such as `01/02/2024`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumString,
    VariantArray,
    SerializeDisplay,
    DeserializeFromStr,
)]
#[strum(serialize_all = "kebab-case")]
#[strum(parse_err_ty = fm_core::Error, parse_err_fn = fm_core::text::unknown_variant::<Self>)]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
    /// Only for years of two digits: `24/01/02` is the second of January.
    YearFirst,
}

/// Which columns to read, and what a text file may leave open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// Names, numbers from 1, or ranges such as `2-5`. Empty means all.
    pub columns: Vec<String>,
    /// The columns that are conditions, named likewise. They are always read.
    pub conditions: Vec<String>,
    /// Types that replace the inferred ones, for columns named likewise. The values of a column that
    /// is called a category here are public.
    pub types: BTreeMap<String, ColumnType>,
    /// The columns that say which person a row belongs to, named likewise, or `none`. They are always
    /// read. Empty means that they are sought.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entity: Vec<String>,
    /// A file with one class per row, which becomes the condition `label`.
    pub labels: Option<PathBuf>,
    /// Whether the first row holds names.
    pub header: Option<bool>,
    /// The decimal mark.
    pub decimal: Option<DecimalMark>,
    /// The order of day and month.
    pub dates: Option<DateOrder>,
    /// More spellings of a gap, such as `-999`.
    pub gaps: Vec<String>,
    /// Reads the file as lines of such tokens, whatever its name.
    pub tokens: Option<Unit>,
    /// The size that picture files are brought to; by default their own, up to 64 pixels.
    pub size: Option<Size>,
    /// How many rows of a built-in set to make; by default [`Builtin::ROWS`].
    pub builtin_rows: Option<NonZeroUsize>,
    /// For [`load_like`]: how the model's own data was read, which settles what a file leaves open.
    #[serde(skip)]
    pub trained: Option<Box<Self>>,
    /// Whether a blank row is one of gaps and is not skipped, so that results line up with the file.
    #[serde(skip)]
    pub keeps_blank_rows: bool,
    /// For reading a model's own data again: what was inferred the first time.
    #[serde(skip)]
    pub settled: Option<Settled>,
}

/// What was inferred from a file, and holds for its model whatever a later version would infer.
#[derive(Clone, Debug, PartialEq)]
pub struct Settled {
    pub(crate) styles: BTreeMap<usize, Style>,
    pub(crate) deep_range: Option<[u16; 2]>,
    pub(crate) entity: Vec<usize>,
}

impl Settled {
    /// For a model with this `schema` and, if it has one, this `entity`.
    pub fn new(schema: &Schema, entity: Option<&Entity>) -> Self {
        Self {
            styles: schema.styles.clone(),
            deep_range: schema.deep_range,
            entity: entity.map(|entity| entity.columns.clone()).unwrap_or_default(),
        }
    }
}

impl ReadOptions {
    pub(crate) fn all_gaps(&self) -> impl Iterator<Item = &String> {
        self.gaps.iter().chain(self.trained.iter().flat_map(|trained| &trained.gaps))
    }
}

/// Where rows come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A built-in set, by its name.
    Builtin(Builtin),
    /// An `.npy` file.
    Array,
    /// An IDX file.
    Idx,
    /// A PNG or JPEG file, or a folder of them.
    Pictures,
    /// Delimited text.
    Text,
}

impl Source {
    /// What `path` stands for.
    pub fn of(path: &Path) -> Self {
        match path.to_string_lossy().parse() {
            Ok(builtin) => Self::Builtin(builtin),
            _ if path
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) =>
            {
                Self::Array
            }
            _ if path.is_dir() || pictures::is_picture(path) => Self::Pictures,
            _ if idx::is_idx(path) => Self::Idx,
            _ => Self::Text,
        }
    }
}

/// Loads a built-in set by its name, an `.npy` or IDX array, a folder of pictures, or delimited text.
pub fn load(source: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
    let path = source.as_ref();
    labelled(read(path, options, None).map_err(|reason| refusal(path, reason))?, options)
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
    let (path, named) = (source.as_ref(), &ReadOptions { header: Some(true), ..options.clone() });
    let header = || {
        let names = || Ok(text::Records::open(File::open(path)?, named.header, None)?.layout.names);
        names().map(Option::unwrap_or_default).map_err(|reason: Reason| refusal(path, reason))
    };
    if schema.conditions.is_empty() {
        let names = header()?;
        let positions = schema.positions(&names).map_err(|error| refusal(path, error))?;
        return load_like(
            path,
            &Schema { names: Some(names), ..schema.of_columns(&positions) },
            named,
        );
    }
    let mut positions = schema.conditions.clone();
    if let (Some(names), Source::Text) = (&schema.names, Source::of(path)) {
        let header = Names::new(&header()?);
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
    let table = labelled(table.map_err(|reason| refusal(path, reason))?, options)?;
    table.conform_to(schema).map_err(|error| refusal(path, error))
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
    table.with_labels(&labels).map_err(|error| refusal(path, error))
}

fn read(path: &Path, options: &ReadOptions, like: Option<&Schema>) -> Result<Table, Reason> {
    let source = Source::of(path);
    if like.is_none() {
        options.refuse_idle(path)?;
    }
    match source {
        Source::Builtin(builtin) => {
            let (schema, storage) = builtin
                .table(options.builtin_rows.map_or(Builtin::ROWS, usize::from), 0)
                .into_parts();
            Array { schema, values: storage.block.values }.table(options, like)
        }
        Source::Array => npy::read(path)?.table(options, like),
        Source::Idx => idx::read(path)?.table(options, like),
        Source::Pictures => pictures::read(path, options, like),
        Source::Text if path.extension().is_none() && !path.exists() => {
            let names: Vec<String> = Builtin::VARIANTS.iter().map(Builtin::to_string).collect();
            Err(format!("this is neither a file nor a built-in set ({})", names.join(", ")).into())
        }
        Source::Text if is_lines(path, options, like)? => {
            sequence::read(File::open(path)?, options, like)
        }
        Source::Text => {
            let file = File::open(path)?;
            text::Document::open(file.metadata()?.len(), file, options, like)?.table()
        }
    }
}

/// A `.txt` file is lines of text, unless it looks like a table or an option says that it is one.
pub(crate) fn is_lines(
    path: &Path,
    options: &ReadOptions,
    like: Option<&Schema>,
) -> std::io::Result<bool> {
    if like.is_some() || options.tokens.is_some() {
        return Ok(like.is_none_or(|like| like.vocabulary.is_some()));
    }
    let is_table = !options.columns.is_empty()
        || !options.conditions.is_empty()
        || !options.types.is_empty()
        || !options.entity.is_empty()
        || options.header.is_some()
        || options.decimal.is_some();
    if is_table || !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt"))
    {
        return Ok(false);
    }
    let mut head = Vec::new();
    File::open(path)?.take(1 << 16).read_to_end(&mut head)?;
    Ok(!sequence::looks_like_table(&head))
}

pub(crate) fn refusal(path: &Path, reason: impl ToString) -> Error {
    Error::File { path: path.into(), reason: reason.to_string() }
}
