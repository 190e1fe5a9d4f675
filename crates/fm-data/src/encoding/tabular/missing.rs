//! Which cells of a row are missing, as a class of its own.

use std::collections::BTreeMap;

use fm_core::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Table;

const MAX_PATTERNS: usize = 16;

/// Columns that go missing together. Samples have only the patterns that the data had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingGroup {
    pub columns: Vec<usize>,
    /// The missing columns of each pattern. The first has none.
    pub patterns: Vec<Vec<usize>>,
    pub counts: Vec<u32>,
}

/// One bit for each row.
type Mask = Vec<u64>;

fn count(mask: impl Iterator<Item = u64>) -> f64 {
    mask.map(|word| f64::from(word.count_ones())).sum()
}

impl MissingGroup {
    /// The groups of `columns`, each of which has both missing values and values.
    pub fn find(table: &Table, columns: impl Iterator<Item = usize>) -> Vec<Self> {
        let rows = table.count();
        let mask_of = |column| {
            let mut mask: Mask = vec![0; rows.div_ceil(64)];
            table
                .column(column)
                .enumerate()
                .for_each(|(row, value)| mask[row / 64] |= u64::from(value.is_nan()) << (row % 64));
            mask
        };
        // One column's missing values lie nearly all within the other's, and more so than by chance.
        let are_tied = |a: &Mask, b: &Mask| {
            let both = count(a.iter().zip(b).map(|(a, b)| a & b));
            let [a, b] = [a, b].map(|mask| count(mask.iter().copied()));
            both >= 0.9 * a.min(b) && (both == a.max(b) || both > 1.1 * a * b / rows as f64)
        };
        // Each group with its different masks, and a column that has each.
        let mut groups: Vec<(Vec<(Mask, usize)>, Self)> = Vec::new();
        for column in columns {
            let mask = mask_of(column);
            let joined = groups
                .iter_mut()
                .filter(|(masks, _)| masks.iter().any(|(other, _)| are_tied(other, &mask)))
                .find_map(|(masks, group)| {
                    match masks.iter().find(|(other, _)| *other == mask) {
                        Some((_, twin)) => group.add_twin(column, *twin),
                        None => {
                            *group = Self::of(table, [&group.columns[..], &[column]].concat())?;
                            masks.push((mask.clone(), column));
                        }
                    }
                    Some(())
                });
            if joined.is_none() {
                groups.extend(
                    Self::of(table, vec![column]).map(|group| (vec![(mask, column)], group)),
                );
            }
        }
        groups.into_iter().map(|(_, group)| group).collect()
    }

    /// Adds a `column` that is missing just where `twin` is, without another pass over the rows.
    fn add_twin(&mut self, column: usize, twin: usize) {
        self.columns.push(column);
        let with_twin = self.patterns.iter_mut().filter(|pattern| pattern.contains(&twin));
        with_twin.for_each(|pattern| pattern.push(column));
    }

    /// `None` if there are too many patterns, or no row has all of the columns.
    fn of(table: &Table, columns: Vec<usize>) -> Option<Self> {
        let mut found = BTreeMap::<Vec<usize>, u32>::new();
        let mut missing = Vec::new();
        for row in 0..table.count() {
            missing.clear();
            missing.extend(columns.iter().filter(|&&column| table.get(row, column).is_nan()));
            match found.get_mut(&missing) {
                Some(count) => *count += 1,
                None => drop(found.insert(missing.clone(), 1)),
            }
            (found.len() <= MAX_PATTERNS).then_some(())?;
        }
        let (patterns, counts): (Vec<_>, _) = found.into_iter().unzip();
        patterns[0].is_empty().then_some(Self { columns, patterns, counts })
    }

    /// The pattern of `row`, if the data had it.
    pub fn pattern_of(&self, row: &[f64]) -> Option<usize> {
        let missing = || self.columns.iter().filter(|&&column| row[column].is_nan());
        self.patterns.iter().position(|pattern| missing().eq(pattern))
    }

    /// A pattern, as often as in the data, that has the cells of `row`; `None` if it has none here.
    pub fn draw_given(&self, row: &[f64], rng: &mut Rng) -> Option<usize> {
        self.columns.iter().find(|&&column| !row[column].is_nan())?;
        let weight = |index: usize| {
            if self.patterns[index].iter().all(|&column| row[column].is_nan()) {
                self.counts[index]
            } else {
                0
            }
        };
        let mut left =
            i64::from(rng.random_range(0..(0..self.counts.len()).map(weight).sum::<u32>()));
        (0..self.counts.len()).find(|&index| {
            left -= i64::from(weight(index));
            left < 0
        })
    }
}
