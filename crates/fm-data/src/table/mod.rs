//! Rows in memory, with the names and types of their columns. Nothing here knows a file format.

mod align;
mod blank;
pub mod declared;
pub mod dtype;
pub mod names;
pub mod schema;
pub mod storage;
pub mod style;
pub mod vocabulary;
pub mod words;

use std::sync::{Arc, OnceLock};

use fm_core::{Error, Result, ensure};
use xxhash_rust::xxh3::Xxh3;

use crate::profile::tally::Tally;
use crate::{Entities, Schema};
use storage::{Column, ColumnView, Storage, Values};

/// One or more rows of numbers, in their own units. Clones share the values.
///
/// A category is stored as the index of its name in [`Schema::categories`], a date as the seconds
/// since 1970, and a missing value as NaN. [`load`](crate::load) reads a table from a file, and
/// [`Table::from_columns`] makes one from columns of any type.
///
/// ```
/// use fm_data::{Schema, Table};
///
/// let table = Table::new(Schema::named(["metres", "kilos"]), vec![1.5, 50.0, 1.9, 90.0])?;
/// assert_eq!(table.count(), 2);
/// assert_eq!(table.column(1).collect::<Vec<_>>(), [50.0, 90.0]);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table {
    schema: Schema,
    count: usize,
    storage: Arc<Storage>,
    /// All values, row-major, if they are stored otherwise and someone has asked for them.
    spread: OnceLock<Arc<[f64]>>,
    /// Spares an array a slow walk down each of its columns.
    block_has_missing: bool,
    remark: Option<String>,
    /// Found together with the column types, or else when they are first needed.
    entities: OnceLock<Arc<Entities>>,
    /// The columns whose values the user has declared public.
    public: Vec<usize>,
    /// `Some` if the columns have names but no types yet. It caches [`Table::profiled`].
    pub(crate) profiled: Option<Arc<OnceLock<Result<Table>>>>,
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.schema == other.schema && self.fingerprint() == other.fingerprint()
    }
}

impl Table {
    /// The table of row-major `values`.
    ///
    /// With column names, it is modelled like a CSV file; see [`Table::profiled`]. Without, it is
    /// modelled like a NumPy array.
    pub fn new(schema: Schema, values: Vec<f64>) -> Result<Self> {
        let count = values.len();
        let width = schema.dim();
        ensure!(
            count > 0 && count.is_multiple_of(width),
            "{count} values do not make one or more rows of {width}"
        );
        ensure!(
            schema.names.as_ref().is_none_or(|names| names.len() == width),
            "the header does not have {width} names"
        );
        if let Some(index) = values.iter().position(|value| value.is_infinite()) {
            return Err(Error::NonFinite { row: index / width });
        }
        let lacks_types = schema.names.is_some()
            && !schema.is_typed()
            && schema.image.is_none()
            && schema.vocabulary.is_none();
        let storage = Storage::of_block(Values::Doubles(values), width);
        let table = Self::stored(schema, count / width, storage);
        Ok(Self { profiled: lacks_types.then(Arc::default), ..table })
    }

    pub(crate) fn stored(schema: Schema, count: usize, storage: Storage) -> Self {
        Self {
            schema,
            count,
            block_has_missing: storage.block_has_missing(),
            storage: Arc::new(storage),
            spread: OnceLock::new(),
            remark: None,
            entities: OnceLock::new(),
            public: Vec::new(),
            profiled: None,
        }
    }

    pub(crate) fn with_remark(self, remark: Option<String>) -> Self {
        Self { remark, ..self }
    }

    /// The same with one more line in its remark.
    pub(crate) fn remarking(self, line: String) -> Self {
        let lines = self.remark.iter().cloned().chain([line]).collect::<Vec<_>>();
        self.with_remark(Some(lines.join("\n")))
    }

    /// The same with a remark on the `code_page` that was guessed for its file, if one was.
    pub(crate) fn read_as(self, code_page: Option<&str>) -> Self {
        match code_page {
            Some(name) => self.remarking(format!(
                "the file is not UTF-8, so it was read as {name}; if its letters come out wrong, pass another `encoding`"
            )),
            None => self,
        }
    }

    pub(crate) fn owned_by(self, entities: Entities, public: Vec<usize>) -> Self {
        Self { entities: Arc::new(entities).into(), public, ..self }
    }

    /// Which rows belong to one person or other private owner. Each image or line of text is its own.
    pub fn entities(&self) -> &Entities {
        self.entities.get_or_init(|| {
            let has_items = self.schema.image.is_some() || self.schema.vocabulary.is_some();
            Arc::new(if has_items {
                Entities::separate(self.count)
            } else {
                Entities::of_identical_rows(self)
            })
        })
    }

    /// The same rows with their numbers and dates declared public, so that a codec keeps their extremes.
    pub fn with_public_numbers(mut self) -> Self {
        let columns = 0..self.schema.dim();
        self.public.extend(columns.filter(|column| !self.schema.categories.contains_key(column)));
        self
    }

    pub(crate) fn is_public(&self, column: usize) -> bool {
        self.public.contains(&column)
    }

    pub(crate) fn schema_mut(&mut self) -> &mut Schema {
        &mut self.schema
    }

    /// Each value of a column of a text file, at least once.
    pub(crate) fn occurring(&self, column: usize) -> impl Iterator<Item = f64> {
        self.storage.columns[column - self.storage.block.width].occurring().iter().copied()
    }

    /// Applies `change` to the values of a column of a text file. Missing values stay.
    pub(crate) fn change_values(&mut self, column: usize, change: impl Fn(f64) -> f64) {
        let storage = Arc::make_mut(&mut self.storage);
        let values = storage.columns[column - storage.block.width].occurring_mut();
        values.iter_mut().filter(|value| !value.is_nan()).for_each(|value| *value = change(*value));
    }

    /// What the user should know about how the rows were read.
    pub fn remark(&self) -> Option<&str> {
        self.remark.as_deref()
    }

    /// The names, shape and types.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.count
    }

    /// One value.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.storage.get(row, column)
    }

    /// The values of one column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        let values = self.view(column);
        (0..self.count).map(move |row| values.get(row))
    }

    pub(crate) fn view(&self, column: usize) -> ColumnView<'_> {
        self.storage.column(column)
    }

    /// Copies row number `row` over `out`.
    pub fn read_row(&self, row: usize, out: &mut [f64]) {
        self.storage.read_row(row, out);
    }

    /// The rows with these numbers, row-major.
    pub fn gather(&self, rows: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
        let mut values = vec![0.0; rows.len() * self.schema.dim()];
        values
            .chunks_exact_mut(self.schema.dim())
            .zip(rows)
            .for_each(|(out, row)| self.read_row(row, out));
        values
    }

    /// All values, row-major. A table from a file is stored more compactly, so this takes memory.
    pub fn values(&self) -> &[f64] {
        if let (Values::Doubles(values), []) =
            (&self.storage.block.values, &self.storage.columns[..])
        {
            return values;
        }
        self.spread.get_or_init(|| self.gather(0..self.count).into())
    }

    /// Each row of [`Table::values`].
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values().chunks_exact(self.schema.dim())
    }

    /// Calls `visit` with each row, in constant memory.
    pub(crate) fn for_each_row(&self, mut visit: impl FnMut(&[f64])) {
        let mut values = vec![0.0; self.schema.dim()];
        for row in 0..self.count {
            self.read_row(row, &mut values);
            visit(&values);
        }
    }

    /// Whether a cell of this column is missing.
    pub fn has_missing(&self, column: usize) -> bool {
        (self.block_has_missing || column >= self.storage.block.width)
            && self.storage.has_missing(column)
    }

    /// Fails at the first missing value in `columns`, with its place and then `remedy`.
    pub fn refuse_missing(
        &self,
        columns: impl IntoIterator<Item = usize>,
        remedy: &str,
    ) -> Result<()> {
        self.refuse_missing_in(0..self.count, columns, remedy)
    }

    /// The same for some `rows`.
    pub fn refuse_missing_in(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        columns: impl IntoIterator<Item = usize>,
        remedy: &str,
    ) -> Result<()> {
        let first_gap = |column| {
            rows.clone().find(|&row| self.get(row, column).is_nan()).map(|row| (row + 1, column))
        };
        let mut columns = columns.into_iter().filter(|&column| self.has_missing(column));
        let Some((row, column)) = columns.find_map(first_gap) else { return Ok(()) };
        let remedy = if self.schema.has_label && column + 1 == self.schema.dim() {
            "pass `labels`"
        } else {
            remedy
        };
        Err(Error::Invalid(format!(
            "row {row} has no value for '{}'; {remedy}",
            self.schema.label(column)
        )))
    }

    /// The schema without any word that only one entity has.
    pub(crate) fn schema_without_rare_categories(&self) -> Result<Schema> {
        let mut schema = self.schema.clone();
        for (&position, words) in &mut schema.categories {
            let mut kept = Vec::new();
            for value in Tally::of_column(self, position).shared().values() {
                let word = words.get_mut(value as usize).ok_or_else(|| {
                    Error::Invalid(format!(
                        "column {} has no category number {value}",
                        position + 1
                    ))
                })?;
                kept.resize(value as usize, String::new());
                kept.push(std::mem::take(word));
            }
            // A type may also list the values of people who were filtered out. An ordered list is a
            // scale that someone wrote, unless `words` still holds a private value.
            let has_private = words.iter().any(|word| !word.is_empty());
            if let Some(declared) = schema.declared.get_mut(&position)
                && (has_private || !declared.is_ordered)
                && !self.is_public(position)
            {
                declared.keep_categories(&kept);
            }
            *words = kept;
        }
        Ok(schema)
    }

    /// Some of its `rows` in the columns at `positions`, none of which is then a condition. The rows keep their
    /// entities.
    pub fn part(&self, rows: &[usize], positions: &[usize]) -> Result<Self> {
        let schema = Schema { conditions: Vec::new(), ..self.schema.of_columns(positions) };
        let cells = rows.iter().flat_map(|&row| positions.iter().map(move |&at| self.get(row, at)));
        let public = (0..positions.len()).filter(|&new| self.is_public(positions[new])).collect();
        let entities = self.entities().among(rows).in_columns(positions);
        Ok(Self {
            profiled: None,
            ..Self::new(schema, cells.collect())?.owned_by(entities, public)
        })
    }

    /// A hash of the values.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = Xxh3::new();
        self.for_each_row(|row| hasher.update(bytemuck::cast_slice(row)));
        hasher.digest()
    }

    /// Makes the columns at these positions, from 0, conditions.
    pub fn conditioned_on(mut self, positions: &[usize]) -> Result<Self> {
        let dim = self.schema.dim();
        ensure!(
            positions.iter().all(|&position| position < dim),
            "a condition must be one of the {dim} columns"
        );
        self.schema.conditions.extend(positions);
        self.schema.conditions.sort_unstable();
        self.schema.conditions.dedup();
        self.profiled = self.profiled.map(|_| Arc::default());
        Ok(self)
    }

    /// Adds the single column of `labels` as the condition `label`, which is always a class.
    pub(crate) fn with_labels(self, labels: &Self) -> Result<Self> {
        let found = labels.count * labels.schema.dim();
        let needed = self.count;
        let position = self.schema.dim();
        ensure!(
            found == needed && labels.schema.dim() == 1,
            "there are {found} labels for {needed} rows; each row needs one"
        );
        ensure!(!self.schema.has_label, "the rows have labels already");
        let remark = self.remark.clone();
        let entities = self.entities.clone();
        let public = self.public.clone();
        let (mut schema, mut storage) = self.into_parts();
        schema.has_label = true;
        schema.names.iter_mut().for_each(|names| names.push("label".into()));
        schema
            .categories
            .extend(labels.schema.categories.get(&0).map(|words| (position, words.clone())));
        storage.columns.push(Column::Plain(labels.column(0).collect()));
        Self { remark, entities, public, ..Self::stored(schema, needed, storage) }
            .conditioned_on(&[position])
    }

    /// The same rows with the names, conditions and word numbers of `schema`. Words that it does not
    /// have are numbered after its own, and labels that were not read are missing values.
    pub(crate) fn conform_to(self, schema: &Schema) -> Result<Self> {
        let found = self.schema.dim();
        let needed = schema.dim();
        let count = self.count;
        let lacks_label = schema.has_label && !self.schema.has_label;
        ensure!(
            found + usize::from(lacks_label) == needed,
            "a row has {found} values, but the model's have {needed}"
        );
        let (own, mut storage) = self.into_parts();
        storage.columns.extend(lacks_label.then(|| Column::Plain(vec![f64::NAN; count])));
        let mut result = Schema { styles: own.styles.clone(), ..schema.clone() };
        for position in (0..needed).filter(|position| {
            [&own, schema].iter().any(|schema| schema.categories.contains_key(position))
        }) {
            let column =
                position.checked_sub(storage.block.width).map(|index| &mut storage.columns[index]);
            let (Some(column), Some(words)) = (column, result.categories.get_mut(&position)) else {
                return Err(Error::Invalid(format!(
                    "'{}' holds categories on one side and numbers on the other",
                    schema.label(position)
                )));
            };
            let mut numbering = words::Numbering::new(words);
            for value in column.occurring_mut().iter_mut().filter(|value| !value.is_nan()) {
                *value = numbering.number(&own.cell(position, *value)) as f64;
            }
        }
        Ok(Self::stored(result, count, storage))
    }

    pub(crate) fn into_parts(self) -> (Schema, Storage) {
        (self.schema, Arc::unwrap_or_clone(self.storage))
    }
}
