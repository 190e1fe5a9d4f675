use std::collections::BTreeMap;

use fm_core::{Error, ImageShape, Result, ensure};
use serde::{Deserialize, Serialize};

use super::names::{Names, abridged};
use super::words::Numbering;
use crate::cells::formatter::CellFormatter;
use crate::{ColumnType, DeclaredType, Dtype, Style, Vocabulary, cells};

/// The names, shape and types of a table's columns.
///
/// ```
/// let schema = fm_data::Schema::named(["age", "city"]);
/// assert_eq!(schema.dim(), 2);
/// assert_eq!(schema.position("City")?, 1);
/// # Ok::<(), fm_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The header, if there was one.
    pub names: Option<Vec<String>>,
    /// The shape of one item: empty for a vector of scalars, `[n]` for a table.
    pub item_shape: Vec<usize>,
    /// The element type of an NPY file of these rows.
    pub dtype: Dtype,
    /// Whether each item is followed by a label from another file. An NPY file leaves it out.
    pub has_label: bool,
    /// The rising positions, from 0, of the columns that a model is given.
    pub conditions: Vec<usize>,
    /// The words of each category, by position. A row holds a word's index. A model's schema has
    /// an empty string, or nothing, for a word that only one entity had.
    pub categories: BTreeMap<usize, Vec<String>>,
    /// The type and spelling of each column, by position. An array has none.
    #[serde(default)]
    pub styles: BTreeMap<usize, Style>,
    /// The type that each column had in a typed file or a frame, by position.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub declared: BTreeMap<usize, DeclaredType>,
    /// The data frame library that the rows came from, such as `pandas`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// How an item is an image, if it is one.
    #[serde(default)]
    pub image: Option<ImageShape>,
    /// The values that are black and white in the data's 16-bit pictures, if not 0 and 65535.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deep_range: Option<[u16; 2]>,
    /// The tokens, if an item is a line of text.
    #[serde(default)]
    pub vocabulary: Option<Vocabulary>,
}

impl Schema {
    /// `dim` columns of `f64` with no header.
    pub fn unnamed(dim: usize) -> Self {
        Self {
            names: None,
            item_shape: vec![dim],
            dtype: Dtype::F64,
            has_label: false,
            conditions: Vec::new(),
            categories: BTreeMap::new(),
            styles: BTreeMap::new(),
            declared: BTreeMap::new(),
            library: None,
            image: None,
            deep_range: None,
            vocabulary: None,
        }
    }

    /// Columns of `f64` with these names.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Self { item_shape: vec![names.len()], names: Some(names), ..Self::unnamed(0) }
    }

    /// The values in one row.
    pub fn dim(&self) -> usize {
        self.item_shape.iter().product::<usize>() + usize::from(self.has_label)
    }

    /// The name of a column, for plots and messages.
    pub fn label(&self, position: usize) -> String {
        match self.names.as_ref().map(|names| &names[position]) {
            Some(name) if !name.is_empty() => name.clone(),
            _ if self.has_label && position + 1 == self.dim() => "label".into(),
            _ => format!("column {}", position + 1),
        }
    }

    /// The name of each column.
    pub fn labels(&self) -> Vec<String> {
        (0..self.dim()).map(|position| self.label(position)).collect()
    }

    /// What a column holds.
    pub fn kind(&self, position: usize) -> ColumnType {
        match self.styles.get(&position) {
            Some(style) => style.kind,
            None if self.categories.contains_key(&position) => ColumnType::Category,
            None => ColumnType::Number,
        }
    }

    /// The positions of all columns but the conditions.
    pub fn modelled(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.dim()).filter(|position| !self.conditions.contains(position))
    }

    /// The same for the samples of `seed`, whose placeholders differ from those of other seeds.
    pub fn for_seed(mut self, seed: u64) -> Self {
        for placeholder in self.styles.values_mut().filter_map(|style| style.placeholder.as_mut()) {
            placeholder.seed = seed;
        }
        self
    }

    /// The schema of the conditions alone.
    pub fn of_conditions(&self) -> Self {
        self.of_columns(&self.conditions)
    }

    /// The schema of all but the conditions.
    pub fn of_modelled(&self) -> Self {
        if self.image.is_some() {
            return Self {
                item_shape: self.item_shape.clone(),
                dtype: self.dtype,
                image: self.image,
                ..Self::unnamed(0)
            };
        }
        self.of_columns(&self.modelled().collect::<Vec<_>>())
    }

    /// The schema of the columns at `positions`.
    pub fn of_columns(&self, positions: &[usize]) -> Self {
        fn picked<T: Clone>(all: &BTreeMap<usize, T>, positions: &[usize]) -> BTreeMap<usize, T> {
            positions
                .iter()
                .enumerate()
                .filter_map(|(new, old)| Some((new, all.get(old)?.clone())))
                .collect()
        }
        Self {
            names: self
                .names
                .as_ref()
                .map(|names| positions.iter().map(|&position| names[position].clone()).collect()),
            dtype: self.dtype,
            conditions: (0..positions.len())
                .filter(|&new| self.conditions.contains(&positions[new]))
                .collect(),
            categories: picked(&self.categories, positions),
            styles: picked(&self.styles, positions),
            declared: picked(&self.declared, positions),
            ..Self::unnamed(positions.len())
        }
    }

    /// The position of the column called `name`. Any column also goes by its number, from 1.
    pub fn position(&self, name: &str) -> Result<usize> {
        Ok(self.positions([name])?[0])
    }

    /// The [`Schema::position`] of each of `names`.
    pub fn positions(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<usize>> {
        let labels = self.labels();
        let known = Names::new(&labels);
        let find = |name: &str| {
            let number = name.trim().parse::<usize>().ok();
            let by_number = number
                .filter(|number| (1..=labels.len()).contains(number))
                .map(|number| number - 1);
            known.find(name).first().copied().or(by_number).ok_or_else(|| {
                Error::Invalid(format!(
                    "there is no column '{name}'; the model's are {}",
                    abridged(&labels)
                ))
            })
        };
        names.into_iter().map(|name| find(name.as_ref())).collect()
    }

    /// The position and value of each of `given`, a list of names and cells.
    pub fn parse_given(&self, given: &[(String, String)]) -> Result<Vec<(usize, f64)>> {
        let mut parsed: Vec<(usize, f64)> = Vec::new();
        let positions = self.positions(given.iter().map(|(name, _)| name))?;
        for ((name, cell), position) in given.iter().zip(positions) {
            ensure!(parsed.iter().all(|(other, _)| *other != position), "'{name}' is given twice");
            parsed.push((position, self.parse_cell(position, cell.trim())?));
        }
        Ok(parsed)
    }

    pub(crate) fn parse_cell(&self, position: usize, cell: &str) -> Result<f64> {
        let name = self.label(position);
        let kind = self.kind(position);
        ensure!(!kind.is_placeholder(), "'{name}' is not modelled, since its type is {kind}");
        let Some(words) = self.categories.get(&position) else {
            let wanted =
                if kind == ColumnType::Date { "a date" } else { "a number such as 2500 or 2.5" };
            return cells::parse_value(cell, self.styles.get(&position))
                .ok_or_else(|| Error::Invalid(format!("'{name}' takes {wanted}, not '{cell}'")));
        };
        let index = Numbering::new(&mut words.clone()).find(cell);
        index.map(|index| index as f64).ok_or_else(|| unknown_value(&name, cell, words))
    }

    /// The value of the category that says yes, if the column at `position` has just yes and no.
    pub(crate) fn yes(&self, position: usize) -> Option<f64> {
        let words = self.categories.get(&position).filter(|words| words.len() == 2)?;
        let is_yes =
            |word: &String| ["true", "t", "yes", "y", "1"].contains(&&*word.to_lowercase());
        words.iter().position(is_yes).map(|index| index as f64)
    }

    /// The text of `value` in the column at `position`, for a plot or a message.
    pub fn cell(&self, position: usize, value: f64) -> String {
        match self.categories.get(&position) {
            Some(words) if !value.is_nan() => {
                words.get(value as usize).cloned().unwrap_or_default()
            }
            _ => CellFormatter::new(self.styles.get(&position)).cell(value, 0).into(),
        }
    }

    /// The name of each value that the column at `position` can have, if it holds categories or tokens.
    pub fn value_names(&self, position: usize) -> Option<Vec<String>> {
        match &self.vocabulary {
            Some(vocabulary) if position < self.item_shape[0] => {
                let ends = ["(end)", "(padding)"].map(String::from);
                Some(vocabulary.tokens.iter().cloned().chain(ends).collect())
            }
            _ => self.categories.get(&position).cloned(),
        }
    }

    /// Whether the rows are records with typed columns, and not the items of an array.
    pub fn is_typed(&self) -> bool {
        !self.styles.is_empty()
    }

    /// Whether the rows are the items of an array, and neither records nor lines of text.
    pub fn is_array(&self) -> bool {
        !self.is_typed() && self.vocabulary.is_none()
    }

    /// What writes the cells of the column at `position` for a spreadsheet.
    pub(crate) fn formatter(&self, position: usize) -> CellFormatter<'_> {
        let mut formatter = CellFormatter::new(self.styles.get(&position));
        if let Some(categories) = self.categories.get(&position) {
            formatter = formatter.with_categories(categories);
        }
        formatter.with_single_precision(matches!(self.dtype, Dtype::F16 | Dtype::F32))
    }
}

pub(crate) fn unknown_value(name: &str, value: &str, known: &[String]) -> Error {
    let known: Vec<String> =
        known.iter().filter(|word| !word.is_empty()).map(|word| format!("'{word}'")).collect();
    let known = if known.is_empty() { "no value".into() } else { abridged(&known) };
    Error::Invalid(format!("the model never learnt '{value}' for '{name}'; it knows {known}"))
}
