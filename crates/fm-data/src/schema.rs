use std::collections::BTreeMap;

use fm_core::{Error, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::Dtype;
use crate::columns::abridged;
use crate::condition::unknown_class;

/// What rows look like in a file.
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
    /// The words of the conditions that hold text, by position. A row holds a word's index.
    pub categories: BTreeMap<usize, Vec<String>>,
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

    /// The name of each column, for plots and messages.
    pub fn labels(&self) -> Vec<String> {
        let label = |number| {
            if self.has_label && number == self.dim() {
                "label".into()
            } else {
                format!("column {number}")
            }
        };
        self.names.clone().unwrap_or_else(|| (1..=self.dim()).map(label).collect())
    }

    /// The schema of the conditions alone.
    pub fn of_conditions(&self) -> Self {
        self.of_columns(&self.conditions)
    }

    /// The schema of all but the conditions.
    pub fn of_modelled(&self) -> Self {
        self.of_columns(
            &(0..self.dim())
                .filter(|position| !self.conditions.contains(position))
                .collect::<Vec<_>>(),
        )
    }

    /// The schema of the columns at `positions`.
    pub(crate) fn of_columns(&self, positions: &[usize]) -> Self {
        let places = || positions.iter().enumerate();
        Self {
            names: self
                .names
                .as_ref()
                .map(|names| positions.iter().map(|&position| names[position].clone()).collect()),
            dtype: self.dtype,
            conditions: places()
                .filter(|(_, old)| self.conditions.contains(old))
                .map(|(new, _)| new)
                .collect(),
            categories: places()
                .filter_map(|(new, old)| Some((new, self.categories.get(old)?.clone())))
                .collect(),
            ..Self::unnamed(positions.len())
        }
    }

    /// The position and value of each condition in `given`, a list of names and cells. A column
    /// without a name goes by its number in the samples.
    pub fn parse_conditions(&self, given: &[(String, String)]) -> Result<Vec<(usize, f64)>> {
        let labels = self.labels();
        let names: Vec<String> = self
            .conditions
            .iter()
            .map(|&position| {
                if self.names.is_some() {
                    labels[position].clone()
                } else {
                    labels[position].replace("column ", "")
                }
            })
            .collect();
        let mut parsed: Vec<(usize, f64)> = Vec::new();
        for (name, cell) in given {
            let index = names.iter().position(|known| known == name.trim());
            let index = index.ok_or_else(|| {
                Error::Invalid(format!(
                    "'{name}' is not a condition; the model's are {}",
                    abridged(&names)
                ))
            })?;
            let position = self.conditions[index];
            ensure!(parsed.iter().all(|(other, _)| *other != position), "'{name}' is given twice");
            parsed.push((position, self.parse_cell(position, cell.trim())?));
        }
        Ok(parsed)
    }

    pub(crate) fn parse_cell(&self, position: usize, cell: &str) -> Result<f64> {
        let name = || self.labels().swap_remove(position);
        let Some(words) = self.categories.get(&position) else {
            let value = cell.parse().ok().filter(|value: &f64| value.is_finite());
            return value.ok_or_else(|| {
                Error::Invalid(format!("'{}' takes a number, not '{cell}'", name()))
            });
        };
        let index = words
            .iter()
            .position(|word| word == cell || Some(word.as_str()) == cell.strip_prefix('\''));
        index.map(|index| index as f64).ok_or_else(|| unknown_class(&name(), cell, words))
    }

    /// The text of `value` in the column at `position`.
    pub(crate) fn cell(&self, position: usize, value: f64) -> String {
        self.categories
            .get(&position)
            .and_then(|words| words.get(value as usize).cloned())
            .unwrap_or_else(|| value.to_string())
    }
}
