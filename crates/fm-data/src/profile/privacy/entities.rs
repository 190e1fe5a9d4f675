//! Which rows belong to one person, or to another private owner.

use std::collections::HashMap;

use fm_kernels::parallel;
use serde::{Deserialize, Serialize};

use crate::Table;
use crate::profile::tally::mixed;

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
    attributes: Vec<usize>,
}

impl Entities {
    /// Each of so many `rows` by itself.
    pub fn separate(rows: usize) -> Self {
        let entity = Entity { columns: Vec::new(), count: rows };
        Self { entity, of_row: Vec::new(), attributes: Vec::new() }
    }

    /// Rows that agree in `columns`, which fix the `attributes`.
    pub(super) fn by_columns(table: &Table, columns: Vec<usize>, attributes: Vec<usize>) -> Self {
        let mut first = first_equal(table, &columns);
        let is_blank = |row: &usize| columns.iter().all(|&column| table.get(*row, column).is_nan());
        let (blank, keyed): (Vec<usize>, Vec<usize>) = (0..first.len()).partition(is_blank);
        if !blank.is_empty() {
            // A row without a key goes by its details, if those tell the other rows' entities apart.
            let mut details = attributes.clone();
            details.retain(|&column| {
                !columns.contains(&column) && !table.schema().kind(column).is_placeholder()
            });
            let alike = first_equal(table, &details);
            let owners: HashMap<u32, u32> =
                keyed.iter().map(|&row| (alike[row], first[row])).collect();
            let keys = keyed.iter().filter(|&&row| first[row] as usize == row).count();
            let do_tell = !details.is_empty() && 2 * owners.len() > keys;
            for row in blank {
                first[row] = if do_tell {
                    *owners.get(&alike[row]).unwrap_or(&alike[row])
                } else {
                    row as u32
                };
            }
        }
        Self { attributes, ..Self::numbered(first, columns) }
    }

    /// From one row of each row's entity, which is the same for all its rows.
    pub(super) fn numbered(mut of_row: Vec<u32>, columns: Vec<usize>) -> Self {
        let mut numbers = vec![None; of_row.len()];
        let mut count = 0;
        for entity in &mut of_row {
            *entity = *numbers[*entity as usize].get_or_insert_with(|| {
                count += 1;
                count as u32 - 1
            });
        }
        if count == of_row.len() {
            of_row = Vec::new();
        }
        Self { entity: Entity { columns, count }, of_row, attributes: Vec::new() }
    }

    /// Those of some `rows`.
    pub(crate) fn among(&self, rows: &[usize]) -> Self {
        let mut firsts = HashMap::new();
        let first = |(index, &row): (u32, &usize)| *firsts.entry(self.of(row)).or_insert(index);
        let of_row = (0..).zip(rows).map(first).collect();
        Self { attributes: self.attributes.clone(), ..Self::numbered(of_row, Vec::new()) }
    }

    /// The same in a table of just the columns at `positions`.
    pub(crate) fn in_columns(self, positions: &[usize]) -> Self {
        let is_attribute = |&new: &usize| self.attributes.contains(&positions[new]);
        Self { attributes: (0..positions.len()).filter(is_attribute).collect(), ..self }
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

/// The same for equal values, and for all missing values.
pub(super) fn bits(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

/// For each row, the first one that agrees with it in `columns`.
pub(super) fn first_equal(table: &Table, columns: &[usize]) -> Vec<u32> {
    let starts = (0..table.count()).step_by(CHUNK);
    let hashed = parallel::map(parallel::threads(), starts, |start| {
        let rows = start..table.count().min(start + CHUNK);
        let mut hashed: Vec<(u64, u32)> = rows.map(|row| (0, row as u32)).collect();
        for &column in columns {
            let values = table.view(column);
            for (hash, row) in &mut hashed {
                *hash = mixed(
                    hash.rotate_left(32) ^ mixed(bits(values.get(*row as usize))).wrapping_add(1),
                );
            }
        }
        hashed
    });
    let mut hashed = hashed.concat();
    let middle = hashed.len() / 2;
    hashed.select_nth_unstable(middle);
    let halves: [_; 2] = hashed.split_at_mut(middle).into();
    parallel::map(parallel::threads(), halves, <[_]>::sort_unstable);
    let mut first = vec![0; hashed.len()];
    for run in hashed.chunk_by(|a, b| a.0 == b.0) {
        run.iter().for_each(|&(_, row)| first[row as usize] = run[0].1);
    }
    first
}
