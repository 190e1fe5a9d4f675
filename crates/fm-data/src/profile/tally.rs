//! The distinct values of a column, and how many rows and entities have each.

use super::privacy::personal::holds_key;
use super::rounding::Rounding;
use crate::{ColumnType, Entities, Table};

/// The start of the year 9999, in seconds. Such dates mean "no end", and are nobody's own.
pub const NEVER: f64 = 253_370_764_800.0;

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub value: f64,
    pub rows: u32,
    /// The entities that have it.
    pub owners: u32,
}

impl Entry {
    /// Whether it may be kept exactly.
    pub fn is_shared(&self) -> bool {
        self.owners > 1
    }
}

pub struct Tally {
    /// In rising order.
    pub entries: Vec<Entry>,
    /// The sums over the entries.
    pub rows: usize,
    pub owners: usize,
    /// Whether even a number that one row has may be kept exactly.
    pub is_public: bool,
}

/// A quick hash of `bits`.
#[inline]
pub fn mixed(bits: u64) -> u64 {
    let fold = |bits: u64| {
        let product = u128::from(bits) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    fold(fold(bits))
}

/// This map is its own inverse and gives integers in the floats' order, which sort faster.
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

fn key(value: f64) -> i64 {
    flip((value + 0.0).to_bits().cast_signed())
}

fn entry(key: i64, rows: usize, owners: usize) -> Entry {
    Entry {
        value: f64::from_bits(flip(key).cast_unsigned()),
        rows: rows as u32,
        owners: owners as u32,
    }
}

impl Tally {
    /// Each value has an owner of its own. Missing values are left out.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut keys: Vec<i64> = values.filter(|value| !value.is_nan()).map(key).collect();
        keys.sort_unstable();
        Self::new(keys.chunk_by(i64::eq).map(|run| entry(run[0], run.len(), run.len())).collect())
    }

    /// Of one value for each row of a table with these `entities`.
    pub fn owned(values: impl Iterator<Item = f64>, entities: &Entities) -> Self {
        if entities.are_rows() {
            return Self::of(values);
        }
        let filled = values.enumerate().filter(|(_, value)| !value.is_nan());
        let mut keys: Vec<(i64, u32)> =
            filled.map(|(row, value)| (key(value), entities.of(row))).collect();
        keys.sort_unstable();
        let of_run =
            |run: &[(i64, u32)]| entry(run[0].0, run.len(), run.chunk_by(|a, b| a == b).count());
        Self::new(keys.chunk_by(|a, b| a.0 == b.0).map(of_run).collect())
    }

    /// Of a column. In one that is public, each row counts. In others, a word such as an e-mail
    /// address has one owner, whatever rows it is in.
    pub fn of_column(table: &Table, column: usize) -> Self {
        match table.schema().kind(column) {
            _ if table.is_public(column) => {
                Self { is_public: true, ..Self::of(table.column(column)) }
            }
            ColumnType::Date => {
                Self::owned(table.column(column), table.entities()).shared_from(NEVER)
            }
            _ => {
                let mut tally = Self::owned(table.column(column), table.entities());
                let words = table
                    .schema()
                    .categories
                    .get(&column)
                    .filter(|_| table.schema().styles.contains_key(&column));
                let word = |entry: &Entry| words?.get(entry.value as usize);
                for entry in tally.entries.iter_mut().filter(|entry| entry.is_shared()) {
                    if word(entry).is_some_and(|word| holds_key(word)) {
                        entry.owners = 1;
                    }
                }
                Self::new(tally.entries)
            }
        }
    }

    pub fn new(entries: Vec<Entry>) -> Self {
        Self {
            rows: entries.iter().map(|entry| entry.rows as usize).sum(),
            owners: entries.iter().map(|entry| entry.owners as usize).sum(),
            entries,
            is_public: false,
        }
    }

    /// The same, with all values from `least` on counted as shared.
    pub fn shared_from(mut self, least: f64) -> Self {
        for entry in self.entries.iter_mut().rev().take_while(|entry| entry.value >= least) {
            entry.owners = entry.owners.max(2);
        }
        Self::new(self.entries)
    }

    /// Without the values that only one entity has.
    pub fn shared(mut self) -> Self {
        self.entries.retain(Entry::is_shared);
        Self::new(self.entries)
    }

    pub fn values(&self) -> impl Iterator<Item = f64> + Clone {
        self.entries.iter().map(|entry| entry.value)
    }

    /// Those of the rows' values, once they have gone through `map`.
    pub fn mean_and_deviation(&self, map: impl Fn(f64) -> f64) -> [f64; 2] {
        let mean_of = |of: &dyn Fn(f64) -> f64| {
            let part =
                |entry: &Entry| of(map(entry.value)) * f64::from(entry.rows) / self.rows as f64;
            self.entries.iter().map(part).sum::<f64>()
        };
        let mean = mean_of(&|value| value);
        [mean, mean_of(&|value| (value - mean).powi(2)).sqrt()]
    }

    /// Whether the numbers are a few that recur, such as a rating, and so best taken as classes.
    pub fn is_few(&self) -> bool {
        self.entries.len() <= (self.owners / 4).clamp(2, 20)
    }

    /// Whether the values look like a smooth density that was rounded to `grid`. Two entities then
    /// share a value about as often as they are one step apart.
    pub fn is_smooth(&self, grid: Rounding) -> bool {
        let owners = |entry: &Entry| f64::from(entry.owners);
        let ties: f64 =
            self.entries.iter().map(|entry| owners(entry) * (owners(entry) - 1.0)).sum();
        let adjacent =
            self.entries.array_windows().filter(|[a, b]| b.value - a.value < 1.5 * grid.step());
        let neighbours: f64 = adjacent.map(|[a, b]| owners(a) * owners(b)).sum();
        ties <= 1.15 * neighbours + 6.0 * neighbours.sqrt() + 0.02 * self.owners as f64 + 4.0
    }
}
