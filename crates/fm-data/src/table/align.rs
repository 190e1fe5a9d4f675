//! Matches a table from anywhere to a model's columns and categories, by name.

use std::collections::BTreeMap;

use fm_core::{Error, Result, ensure};

use super::names::{Names, abridged};
use super::words::Numbering;
use crate::{Schema, Table};

impl Table {
    /// The same rows with the column order and the category numbers of `schema`. Categories that it
    /// lacks are numbered after its own. Columns go by their order only if either side has no names.
    ///
    /// # Errors
    /// If a column is missing or of another kind, or images or tokens are coded in another way.
    pub fn aligned_to(&self, schema: &Schema) -> Result<Self> {
        let own = self.schema();
        let columns = own.columns_for(schema)?;
        let mut renumbered = Vec::new();
        for (position, &column) in columns.iter().enumerate() {
            self.check_kind(column, schema, position)?;
            if let Some(words) = schema.categories.get(&position)
                && !own.categories.get(&column).is_some_and(|own| is_numbered_like(own, words))
            {
                renumbered.push(position);
            }
        }
        let is_dropped = |&position: &usize| {
            schema.kind(position).is_placeholder() && !own.kind(columns[position]).is_placeholder()
        };
        let dropped: Vec<usize> = (0..columns.len()).filter(is_dropped).collect();
        if renumbered.is_empty() && dropped.is_empty() && columns.is_sorted() {
            return Ok(self.clone());
        }
        let mut aligned = schema.clone();
        let mut values: Vec<f64> = (0..self.count())
            .flat_map(|row| columns.iter().map(move |&column| self.get(row, column)))
            .collect();
        for position in dropped {
            filled_cells(&mut values, position, columns.len()).for_each(|value| *value = 0.0);
        }
        for (position, words) in &mut aligned.categories {
            let column = columns[*position];
            if !renumbered.contains(position) {
                words.clone_from(&own.categories[&column]);
                continue;
            }
            let known = words.len();
            let mut numbering = Numbering::new(words);
            for value in filled_cells(&mut values, *position, columns.len()) {
                *value = numbering.number(&own.cell(column, *value)) as f64;
            }
            // Digits can spell a category, but they must not be taken for its number.
            ensure!(
                own.categories.contains_key(&column) || words.len() == known,
                "'{}' holds numbers, but the model has categories there",
                schema.label(*position)
            );
        }
        Self::new(aligned, values)
    }

    /// The same table with `values` in the `cells` at these rows and columns of `schema`, to which it
    /// can be [aligned](Table::aligned_to). It keeps its own column order and category numbers.
    pub fn with_cells(
        &self,
        schema: &Schema,
        cells: &[(usize, usize)],
        values: Vec<f64>,
    ) -> Result<Self> {
        let mut own = self.schema().clone();
        let columns = own.columns_for(schema)?;
        for &column in schema.categories.keys().map(|&position| &columns[position]) {
            // A column without a value has shown no type.
            if !own.categories.contains_key(&column) && self.column(column).all(f64::is_nan) {
                own.categories.insert(column, Vec::new());
                own.styles.remove(&column);
            }
        }
        let mut numberings: BTreeMap<usize, Numbering<'_>> = own
            .categories
            .iter_mut()
            .map(|(&column, words)| (column, Numbering::new(words)))
            .collect();
        let mut all = self.gather(0..self.count());
        for (&(row, position), value) in cells.iter().zip(values) {
            let column = columns[position];
            let word = || schema.cell(position, value);
            all[row * columns.len() + column] = match numberings.get_mut(&column) {
                _ if value.is_nan() || !schema.categories.contains_key(&position) => value,
                Some(numbering) => numbering.number(&word()) as f64,
                None => word().parse().map_err(|_| {
                    let name = schema.label(position);
                    Error::Invalid(format!(
                        "'{name}' holds numbers, so it cannot take '{}'",
                        word()
                    ))
                })?,
            };
        }
        Self::new(own, all)
    }

    /// Refuses a column whose values cannot stand for those at `position` of `schema`.
    fn check_kind(&self, column: usize, schema: &Schema, position: usize) -> Result<()> {
        let found = self.schema().kind(column);
        let needed = schema.kind(position);
        let has_words = self.schema().categories.contains_key(&column);
        let is_wrong =
            found.is_placeholder() || has_words && !schema.categories.contains_key(&position);
        ensure!(
            !is_wrong || needed.is_placeholder() || self.column(column).all(f64::is_nan),
            "'{}' has the type {found}, but the model's has {needed}",
            schema.label(position)
        );
        Ok(())
    }
}

/// The cells of one `column` of the row-major `values` that are no missing values.
fn filled_cells(values: &mut [f64], column: usize, width: usize) -> impl Iterator<Item = &mut f64> {
    values[column..].iter_mut().step_by(width).filter(|value| !value.is_nan())
}

/// A model's `words` leave the rare ones empty.
fn is_numbered_like(own: &[String], words: &[String]) -> bool {
    own.len() >= words.len()
        && words.iter().zip(own).all(|(word, own)| word.is_empty() || word == own)
}

impl Schema {
    /// The position here of each column of `model`.
    fn columns_for(&self, model: &Self) -> Result<Vec<usize>> {
        Error::check_shape("a row", &[model.dim()], &[self.dim()])?;
        if let Some((found, needed)) = self.image.zip(model.image) {
            ensure!(
                found == needed || found.channels.max(needed.channels) == 1,
                "the images have the layout {found:?}, but the model's have {needed:?}"
            );
        }
        ensure!(
            self.vocabulary.is_none() || self.vocabulary == model.vocabulary,
            "the lines have other tokens than the model's; read them with `load_like`"
        );
        let (Some(names), Some(wanted)) = (&self.names, &model.names) else {
            return Ok((0..model.dim()).collect());
        };
        if names == wanted {
            return Ok((0..model.dim()).collect());
        }
        let known = Names::new(names);
        let mut is_taken = vec![false; names.len()];
        let find = |name: &String| match known.find(name) {
            &[column] if !std::mem::replace(&mut is_taken[column], true) => Ok(column),
            _ => Err(Error::Invalid(format!(
                "the model needs one column '{name}', and the table has {}",
                abridged(names)
            ))),
        };
        wanted.iter().map(find).collect()
    }
}
