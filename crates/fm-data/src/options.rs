//! What the user can say about how a table is read.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use fm_core::Idle;
use serde::{Deserialize, Serialize};

use crate::{ColumnType, DateOrder, DecimalMark, Entity, Schema, Size, Style, Table, Unit};

/// Which columns to read, and how to read what their cells leave open.
///
/// ```
/// use fm_data::{ColumnType, ReadOptions};
///
/// let options = ReadOptions {
///     types: [("zip".into(), ColumnType::Category)].into(),
///     gaps: vec!["-999".into()],
///     ..ReadOptions::default()
/// };
/// ```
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
    /// The worksheet of a workbook, or the array of an `.npz` file, if it has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// The encoding of a text file, such as `windows-1250`. By default it is guessed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// Whether the first row holds names.
    pub header: Option<bool>,
    /// The decimal mark.
    pub decimal: Option<DecimalMark>,
    /// The order of day and month.
    pub dates: Option<DateOrder>,
    /// More spellings of a missing value, such as `-999`.
    pub gaps: Vec<String>,
    /// Reads the file as lines of such tokens, whatever its name.
    pub tokens: Option<Unit>,
    /// The size that picture files are brought to; by default their own, up to 64 pixels.
    pub size: Option<Size>,
    /// How many rows of a built-in set to make; by default [`Builtin::ROWS`](crate::Builtin::ROWS).
    pub builtin_rows: Option<NonZeroUsize>,
    /// For [`load_like`](crate::load_like): how the model's own data was read, which settles what a file leaves open.
    #[serde(skip)]
    pub trained: Option<Box<Self>>,
    /// Whether a blank row is one of missing values and is not skipped, so that results line up with the file.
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
    /// These options, with `earlier` for what they leave open.
    pub fn or(self, earlier: Self) -> Self {
        let or = |own: Vec<String>, earlier| if own.is_empty() { earlier } else { own };
        Self {
            columns: or(self.columns, earlier.columns),
            conditions: or(self.conditions, earlier.conditions),
            types: earlier.types.into_iter().chain(self.types).collect(),
            entity: or(self.entity, earlier.entity),
            labels: self.labels.or(earlier.labels),
            sheet: self.sheet.or(earlier.sheet),
            encoding: self.encoding.or(earlier.encoding),
            header: self.header.or(earlier.header),
            decimal: self.decimal.or(earlier.decimal),
            dates: self.dates.or(earlier.dates),
            gaps: or(self.gaps, earlier.gaps),
            tokens: self.tokens.or(earlier.tokens),
            size: self.size.or(earlier.size),
            builtin_rows: self.builtin_rows.or(earlier.builtin_rows),
            ..self
        }
    }

    /// The names of the options that are set.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let all = [
            ("columns", !self.columns.is_empty()),
            ("conditions", !self.conditions.is_empty()),
            ("types", !self.types.is_empty()),
            ("entity", !self.entity.is_empty()),
            ("labels", self.labels.is_some()),
            ("sheet", self.sheet.is_some()),
            ("encoding", self.encoding.is_some()),
            ("header", self.header.is_some()),
            ("decimal", self.decimal.is_some()),
            ("dates", self.dates.is_some()),
            ("gaps", !self.gaps.is_empty()),
            ("tokens", self.tokens.is_some()),
            ("size", self.size.is_some()),
        ];
        all.into_iter().filter_map(|(name, is_set)| is_set.then_some(name))
    }

    /// Fails if one that is set is `idle`.
    pub fn refuse(&self, idle: &Idle) -> fm_core::Result<()> {
        self.names().try_for_each(|name| match (name, self.header) {
            ("header", Some(false)) => idle.refuse(name, "`header: false`"),
            _ => idle.refuse(name, format_args!("`{name}`")),
        })
    }

    /// The options that turn out to have done nothing for the `table` that was read with them.
    pub fn idle_after(&self, table: &Table) -> Idle {
        let schema = table.schema();
        // A number is a column's position in the input, which the table does not know.
        let is_left_out =
            |name: &&String| name.contains(char::is_alphabetic) && schema.position(name).is_err();
        let has_dates = schema.styles.values().any(|style| style.kind == ColumnType::Date);
        let idle = Idle::default().when(!has_dates, &["dates"], "the table has no dates");
        match self.types.keys().find(is_left_out) {
            Some(name) => idle.when(true, &["types"], format!("`columns` leaves out '{name}'")),
            None => idle,
        }
    }

    pub(crate) fn all_gaps(&self) -> impl Iterator<Item = &String> {
        self.gaps.iter().chain(self.trained.iter().flat_map(|trained| &trained.gaps))
    }
}
