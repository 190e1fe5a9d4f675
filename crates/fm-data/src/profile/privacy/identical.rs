//! Identical rows: one person entered twice, or two people with the same few answers?

use std::collections::HashMap;

use fm_kernels::parallel;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::entities::{Entities, bits, first_equal};
use crate::Table;

/// Identical rows are one entity if chance would give fewer such rows than this.
const MAX_CHANCE: f64 = 0.01;
/// The distinct rows that say how common each value is, and the most cells in them.
const COUNTED_ROWS: usize = 20_000;
const COUNTED_CELLS: usize = 2_000_000;

/// A column, and how many of the counted rows have each of its values.
struct Counts {
    column: usize,
    of_value: HashMap<u64, u32>,
}

impl Entities {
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
        let counts = parallel::map(parallel::threads(), columns, |column| {
            let mut of_value = HashMap::new();
            for &row in &counted {
                *of_value.entry(bits(table.get(row, column))).or_default() += 1;
            }
            Counts { column, of_value }
        });
        if fill_a_grid(table, &counted, &counts) {
            return Self::separate(first.len());
        }
        let is_telling = |row: usize| {
            let shares = counts.iter().map(|Counts { column, of_value }| {
                let count = of_value.get(&bits(table.get(row, *column))).copied().unwrap_or(1);
                f64::from(count) / counted.len() as f64
            });
            table.count() as f64 * shares.product::<f64>() < MAX_CHANCE
        };
        let mut verdicts = vec![None; first.len()];
        for (row, first) in first.iter_mut().enumerate() {
            let is_repeat = *first as usize != row;
            if is_repeat && !*verdicts[*first as usize].get_or_insert_with(|| is_telling(row)) {
                *first = row as u32;
            }
        }
        Self::numbered(first, Vec::new())
    }
}

/// Whether the distinct `rows` are many of the combinations of a few columns, from which the others
/// follow as a total does from a price and a quantity. Repeats are then to be expected.
fn fill_a_grid(table: &Table, rows: &[usize], counts: &[Counts]) -> bool {
    let hash = |row: usize, column: usize| {
        xxh3_64_with_seed(&bits(table.get(row, column)).to_le_bytes(), column as u64)
    };
    let of_row = |&row: &usize| counts.iter().fold(0, |all, one| all ^ hash(row, one.column));
    let mut hashes: Vec<u64> = rows.iter().map(of_row).collect();
    let mut finest_first: Vec<&Counts> = counts.iter().collect();
    finest_first.sort_by_key(|counts| std::cmp::Reverse(counts.of_value.len()));
    // The numbers of values of the columns that are needed to tell the rows apart.
    let mut sides = Vec::new();
    for Counts { column, of_value } in finest_first {
        let without: Vec<u64> =
            hashes.iter().zip(rows).map(|(all, &row)| all ^ hash(row, *column)).collect();
        let mut sorted = without.clone();
        sorted.sort_unstable();
        if sorted.array_windows().any(|[a, b]| a == b) {
            sides.push(of_value.len() as f64);
        } else {
            hashes = without;
        }
    }
    let count = rows.len() as f64;
    // Unrelated rows that filled 20 / count of a grid would collide, but for one time in 20,000.
    let least_share = (20.0 / count).max(0.1);
    sides.first().is_some_and(|&longest| count >= 1.5 * longest)
        && count / sides.iter().product::<f64>() >= least_share
}
