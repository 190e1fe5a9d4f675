//! Which rows belong to one person, or to another private owner.

use std::collections::HashMap;

use fm_kernels::parallel;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::Table;

/// Identical rows are one entity if chance would give fewer such rows than this.
const MAX_CHANCE: f64 = 0.01;
/// The distinct rows that say how common each value is, and the most cells in them.
const COUNTED_ROWS: usize = 20_000;
const COUNTED_CELLS: usize = 2_000_000;
/// The rows that a thread hashes at a time.
const CHUNK: usize = 4096;

/// What owns the rows of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entity {
    /// Rows that agree in these columns, from 0, belong together. With none, identical rows do.
    pub columns: Vec<usize>,
    /// The number of entities.
    pub count: usize,
}

/// The entity of each row.
#[derive(Clone, Debug)]
pub struct Entities {
    entity: Entity,
    /// Numbered in the order of their first rows. Empty if each row is its own.
    of_row: Vec<u32>,
    pub(super) attributes: Vec<usize>,
}

impl Entities {
    /// Each of so many `rows` by itself.
    pub fn separate(rows: usize) -> Self {
        let entity = Entity { columns: Vec::new(), count: rows };
        Self { entity, of_row: Vec::new(), attributes: Vec::new() }
    }

    /// Rows that agree in `columns`. A row that has none of them stands alone.
    pub(super) fn by_columns(table: &Table, columns: Vec<usize>) -> Self {
        let mut first = first_equal(table, &columns);
        for (row, first) in first.iter_mut().enumerate() {
            if columns.iter().all(|&column| table.get(row, column).is_nan()) {
                *first = row as u32;
            }
        }
        Self::numbered(first, columns)
    }

    /// Identical rows, unless their values are so common that different people would share them.
    pub(crate) fn of_identical_rows(table: &Table) -> Self {
        let schema = table.schema();
        let columns: Vec<usize> =
            (0..schema.dim()).filter(|&column| !schema.kind(column).is_placeholder()).collect();
        let mut first = first_equal(table, &columns);
        let distinct: Vec<usize> =
            (0..first.len()).filter(|&row| first[row] as usize == row).collect();
        if distinct.len() == first.len() {
            return Self::separate(first.len());
        }
        let most = COUNTED_ROWS.min(COUNTED_CELLS / schema.dim());
        let counted: Vec<usize> =
            distinct.iter().copied().step_by(distinct.len().div_ceil(most)).collect();
        let counts = parallel::map(parallel::threads(), &columns, |&column| {
            let mut counts = HashMap::<u64, u32>::new();
            for &row in &counted {
                *counts.entry(bits(table.get(row, column))).or_default() += 1;
            }
            counts
        });
        let is_telling = |row: usize| {
            let shares = columns.iter().zip(&counts).map(|(&column, counts)| {
                let count = counts.get(&bits(table.get(row, column))).copied().unwrap_or(1);
                f64::from(count) / counted.len() as f64
            });
            table.count() as f64 * shares.product::<f64>() < MAX_CHANCE
        };
        let mut verdicts = vec![None; first.len()];
        for (row, first) in
            first.iter_mut().enumerate().filter(|(row, first)| **first as usize != *row)
        {
            if !*verdicts[*first as usize].get_or_insert_with(|| is_telling(row)) {
                *first = row as u32;
            }
        }
        Self::numbered(first, Vec::new())
    }

    /// From the `first` row of each row's entity.
    fn numbered(mut first: Vec<u32>, columns: Vec<usize>) -> Self {
        let mut count = 0;
        for row in 0..first.len() {
            if first[row] as usize == row {
                first[row] = count as u32;
                count += 1;
            } else {
                first[row] = first[first[row] as usize];
            }
        }
        let of_row = if count < first.len() { first } else { Vec::new() };
        Self { entity: Entity { columns, count }, of_row, attributes: Vec::new() }
    }

    /// What tells them apart, and how many there are.
    pub fn entity(&self) -> &Entity {
        &self.entity
    }

    /// The number of the entity of `row`. Entities are numbered in the order of their first rows.
    #[inline]
    pub fn of(&self, row: usize) -> u32 {
        self.of_row.get(row).copied().unwrap_or(row as u32)
    }

    /// Whether each row is an entity of its own.
    pub fn are_rows(&self) -> bool {
        self.of_row.is_empty()
    }

    /// The columns that have one value for each entity, such as a date of birth.
    pub fn attributes(&self) -> &[usize] {
        &self.attributes
    }

    /// For each of so many `rows`, whether it is the first of its entity.
    pub(crate) fn firsts(&self, rows: usize) -> Vec<bool> {
        let mut seen = 0;
        let is_first = |row| {
            let is_first = self.of(row) == seen;
            seen += u32::from(is_first);
            is_first
        };
        (0..rows).map(is_first).collect()
    }
}

/// The same for equal values, and for all gaps.
pub(super) fn bits(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

/// For each row, the first one that agrees with it in `columns`.
fn first_equal(table: &Table, columns: &[usize]) -> Vec<u32> {
    let starts = (0..table.count()).step_by(CHUNK);
    let hashed = parallel::map(parallel::threads(), starts, |start| {
        let mut cells = vec![0; columns.len()];
        let hash = |row: usize| {
            for (cell, &column) in cells.iter_mut().zip(columns) {
                *cell = bits(table.get(row, column));
            }
            (xxh3_64(bytemuck::cast_slice(&cells)), row as u32)
        };
        (start..table.count().min(start + CHUNK)).map(hash).collect::<Vec<_>>()
    });
    let mut hashed = hashed.concat();
    hashed.sort_unstable();
    let mut first = vec![0; hashed.len()];
    for run in hashed.chunk_by(|a, b| a.0 == b.0) {
        run.iter().for_each(|&(_, row)| first[row as usize] = run[0].1);
    }
    first
}
