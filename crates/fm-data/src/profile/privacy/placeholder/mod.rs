//! The cells that samples have in place of keys and personal details.
//!
//! Each kind numbers the cells that it can spell. A run keeps only which large blocks of those numbers
//! hold no real cell, so a new cell is never a real one, and the run says next to nothing about which are.

mod free;
mod keys;
mod people;
mod phones;

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use keys::may_have_pattern;

use super::key_value;
use keys::Keys;
use people::People;
use phones::Phones;

/// So many cells show what a column holds.
const SHOWN: usize = 500;
/// New cells start as at least so many real ones do.
const MIN_SHARING: usize = 10;

/// It describes the rows that were read. A run does not keep it, so it takes no part in comparisons.
#[derive(Clone, Default)]
struct Unsaved<T>(T);

impl<T> PartialEq for Unsaved<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> std::fmt::Debug for Unsaved<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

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
    /// A hash of each cell that was read.
    #[serde(skip)]
    cells: Unsaved<Arc<[u64]>>,
}

/// One of `options`, each as often as its count says if `luck` is random.
fn chosen<T>(options: &[(T, u64)], luck: u64) -> Option<&T> {
    let mut left = luck.checked_rem(options.iter().map(|option| option.1).sum())?;
    let found =
        options.iter().find(|option| left.checked_sub(option.1).map(|rest| left = rest).is_none());
    found.map(|option| &option.0)
}

/// The share of the first `cells` that pass `test`.
fn share<'a>(cells: impl Iterator<Item = &'a str> + Clone, test: impl Fn(&str) -> bool) -> f64 {
    let shown = cells.take(SHOWN);
    shown.clone().filter(|cell| test(cell)).count() as f64 / shown.count().max(1) as f64
}

impl Placeholder {
    /// For the column called `name`, which has these real `cells`.
    pub(crate) fn like<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let phones = Phones::avoiding(name, cells.clone());
        let keys = phones.is_none().then(|| Keys::avoiding(cells.clone())).flatten();
        let people =
            (phones.is_none() && keys.is_none()).then(|| People::avoiding(name, cells.clone()));
        let cells = Unsaved(cells.map(|cell| key_value(cell).to_bits()).collect());
        Self { keys, people: people.flatten(), phones, seed: 0, cells }
    }

    /// The share of the cells that this was made from which `real` was made from too, and the share that
    /// invented cells could have by chance. Both are 0 for what a run has saved.
    pub fn overlap(&self, real: &Self) -> [f64; 2] {
        let taken: HashSet<&u64> = real.cells.0.iter().collect();
        let copied = self.cells.0.iter().filter(|cell| taken.contains(cell)).count();
        let chance = match real {
            Self { keys: Some(keys), .. } => keys.density.0,
            Self { people: Some(people), .. } => people.coincidence(),
            _ => 0.0,
        };
        [copied as f64 / self.cells.0.len().max(1) as f64, chance]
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
        self.phones.is_none() && self.keys.as_ref().is_none_or(Keys::grows)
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
