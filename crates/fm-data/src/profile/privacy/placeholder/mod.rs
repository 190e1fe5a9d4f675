//! The cells that samples have in place of keys and personal details.
//!
//! Each kind numbers the cells that it can spell. A run keeps only which large blocks of those numbers
//! hold no real cell, so a new cell is never a real one, and the run says next to nothing about which are.

mod free;
mod keys;
mod people;
mod phones;

use std::fmt::Write;

use serde::{Deserialize, Serialize};

pub use keys::may_have_pattern;

use keys::Keys;
use people::People;
use phones::Phones;

/// So many cells show what a column holds.
const SHOWN: usize = 500;

/// How a column's new cells are made. Without any of its kinds, they are `synthetic-1` and so on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placeholder {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    keys: Option<Keys>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    people: Option<People>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    phones: Option<Phones>,
    #[serde(skip)]
    pub(crate) seed: u64,
}

/// The share of the first `cells` that pass `test`.
fn share<'a>(cells: impl Iterator<Item = &'a str> + Clone, test: impl Fn(&str) -> bool) -> f64 {
    let shown = cells.take(SHOWN);
    shown.clone().filter(|cell| test(cell)).count() as f64 / shown.count().max(1) as f64
}

impl Placeholder {
    /// For the column called `name`, which has these real `cells`.
    pub(crate) fn like<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        if let Some(phones) = Phones::avoiding(name, cells.clone()) {
            return Self { phones: Some(phones), ..Self::default() };
        }
        match Keys::avoiding(cells.clone()) {
            None => Self { people: People::avoiding(name, cells), ..Self::default() },
            keys => Self { keys, ..Self::default() },
        }
    }

    /// For a column of whole numbers, which are `origin` plus each of `values`.
    pub(crate) fn like_numbers(name: &str, values: &[f64], origin: i128) -> Self {
        let mut lines = String::new();
        for &value in values {
            writeln!(lines, "{}", origin.saturating_add(value as i128))
                .expect("a string takes any text");
        }
        Self::like(name, lines.lines())
    }

    /// What samples get, in a few words.
    pub fn describe(&self) -> &'static str {
        match self {
            Self { people: Some(people), .. } => people.describe(),
            Self { phones: Some(_), .. } => "invented telephone numbers",
            Self { keys: Some(_), .. } => "new keys of the same pattern",
            _ => "placeholders",
        }
    }

    /// Whether later rows get greater cells.
    pub(crate) fn grows(&self) -> bool {
        self.phones.is_none()
    }

    /// Appends the cell of row number `row`, from 0.
    pub(crate) fn write(&self, row: u64, text: &mut String) {
        match *self {
            Self { keys: Some(ref keys), seed, .. } => return keys.write(row, seed, text),
            Self { people: Some(ref people), seed, .. } => return people.write(row, seed, text),
            Self { phones: Some(ref phones), seed, .. } => return phones.write(row, seed, text),
            Self { seed: 0, .. } => write!(text, "synthetic-{}", row + 1),
            Self { seed, .. } => write!(text, "synthetic-{seed}-{}", row + 1),
        }
        .expect("a string takes any text");
    }
}
