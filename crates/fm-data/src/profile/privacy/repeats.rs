//! Which columns repeat together, as a person's details do over that person's rows.
//!
//! Two rows that agree in some columns are compared in the others, and so are two that do not.

use fm_core::Key;
use fm_kernels::parallel;

use super::entities::{Entities, bits};
use crate::Table;

/// The rows that are compared, and the most cells in them.
const ROWS: usize = 30_000;
const CELLS: usize = 1_000_000;
/// The most pairs of rows in one comparison, and from one group.
const PAIRS: usize = 1000;
const GROUP_PAIRS: usize = 8;
/// A column is fixed by others if it agrees in this share of the pairs where chance would differ.
const FIXED: f64 = 0.93;

/// Fewer groups than this are as likely to be kinds as entities.
pub const MIN_GROUPS: usize = 10;

/// Two rows of the sample.
type Pair = [u32; 2];

/// Some rows in random order, with each value replaced by its rank.
pub struct Sample {
    /// By column; 0 is a missing value. Columns that are not searched are empty.
    ranks: Vec<Vec<u32>>,
    /// The distinct values of each column.
    distinct: Vec<usize>,
    /// The columns that are searched.
    pub columns: Vec<usize>,
}

/// The groups of rows that agree in some columns.
pub struct Groups {
    pub count: usize,
    /// How many have more than one row.
    pub repeated: usize,
    /// Rows of one group.
    fellows: Vec<Pair>,
    /// Rows of different groups.
    strangers: Vec<Pair>,
}

impl Sample {
    /// The `columns` of some rows of `table`, and only one of each of the `identical` ones.
    pub fn new(table: &Table, columns: Vec<usize>, identical: &Entities) -> Self {
        let is_first = identical.firsts(table.count());
        let count = table.count().min(ROWS).min(CELLS / columns.len().max(1));
        let mut rng = Key::new(0).purpose("repeats").rng();
        let drawn = rand::seq::index::sample(&mut rng, table.count(), count);
        let rows: Vec<usize> = drawn.into_iter().filter(|&row| is_first[row]).collect();
        let ranked = parallel::map(parallel::threads(), &columns, |&column| {
            ranks_of(rows.iter().map(|&row| table.get(row, column)).collect())
        });
        let mut ranks = vec![Vec::new(); table.schema().dim()];
        let mut distinct = vec![0; ranks.len()];
        for (&column, ranked) in columns.iter().zip(ranked) {
            distinct[column] = ranked.iter().copied().max().unwrap_or(0) as usize;
            ranks[column] = ranked;
        }
        Self { ranks, distinct, columns }
    }

    pub fn distinct(&self, column: usize) -> usize {
        self.distinct[column]
    }

    fn agree(&self, column: usize, [a, b]: Pair) -> bool {
        self.ranks[column][a as usize] == self.ranks[column][b as usize]
    }

    /// The groups of the rows that agree in `columns` and have a value in the first.
    pub fn groups(&self, columns: &[usize]) -> Groups {
        let key = |row: usize| {
            let ranks = columns.iter().map(|&column| u64::from(self.ranks[column][row]));
            ranks.fold(0, |key: u64, rank| {
                (key ^ rank).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
            })
        };
        let filled = self.ranks[columns[0]].iter().zip(0u32..).filter(|(rank, _)| **rank > 0);
        let mut keyed: Vec<(u64, u32)> = filled.map(|(_, row)| (key(row as usize), row)).collect();
        keyed.sort_unstable();
        // The order of their hashes is as good as random.
        let groups: Vec<_> = keyed.chunk_by(|a, b| a.0 == b.0).collect();
        let repeated: Vec<_> = groups.iter().filter(|group| group.len() > 1).collect();
        let fellows = (0..GROUP_PAIRS).flat_map(|at| {
            repeated.iter().filter_map(move |group| Some([group.get(at + 1)?.1, group[at].1]))
        });
        let compared =
            if repeated.len() < MIN_GROUPS { groups.iter().collect() } else { repeated.clone() };
        let strangers = (1..compared.len()).flat_map(|shift| {
            compared.iter().zip(&compared[shift..]).map(|(a, b)| [a[0].1, b[0].1])
        });
        Groups {
            count: groups.len(),
            repeated: repeated.len(),
            fellows: fellows.take(PAIRS).collect(),
            strangers: strangers.take(PAIRS).collect(),
        }
    }

    fn agreement(&self, column: usize, pairs: &[Pair]) -> f64 {
        pairs.iter().filter(|&&pair| self.agree(column, pair)).count() as f64 / pairs.len() as f64
    }

    /// How far `groups` fix `column`, from 0 for chance to 1. It is 0 if the pairs are too few to tell.
    pub fn fixedness(&self, groups: &Groups, column: usize) -> f64 {
        let within = self.agreement(column, &groups.fellows);
        let chance = self.agreement(column, &groups.strangers);
        let inverse = |pairs: &[Pair]| (pairs.len() as f64).recip();
        let pooled = within.midpoint(chance);
        let variance =
            pooled * (1.0 - pooled) * (inverse(&groups.fellows) + inverse(&groups.strangers));
        if within - chance > 3.0 * variance.sqrt() {
            (within - chance) / (1.0 - chance)
        } else {
            0.0
        }
    }

    /// The columns besides `own` that `groups` fix.
    pub fn fixed(&self, groups: &Groups, own: &[usize]) -> Vec<usize> {
        let others = self.columns.iter().copied().filter(|column| !own.contains(column));
        others.filter(|&column| self.fixedness(groups, column) >= FIXED).collect()
    }

    /// Whether rows that agree in all other `columns` also agree in `column`.
    pub fn follows(&self, column: usize, columns: &[usize]) -> bool {
        let others: Vec<usize> = columns.iter().copied().filter(|&other| other != column).collect();
        self.fixedness(&self.groups(&others), column) >= FIXED
    }

    /// The chance that two of `groups` agree in all of `columns`, and how many of those columns say
    /// something that the finer ones do not.
    pub fn coincidence(&self, groups: &Groups, columns: &[usize]) -> (f64, usize) {
        let mut columns = columns.to_vec();
        columns.sort_by_key(|&column| std::cmp::Reverse(self.distinct[column]));
        let mut agreeing = groups.strangers.clone();
        let mut telling = 0;
        for column in columns {
            let before = agreeing.len();
            agreeing.retain(|&pair| self.agree(column, pair));
            telling += usize::from(5 * agreeing.len() <= 4 * before);
        }
        (agreeing.len() as f64 / groups.strangers.len() as f64, telling)
    }

    /// Whether one column mostly rises or falls with the other, as a tax does with a price.
    pub fn move_together(&self, groups: &Groups, columns: [usize; 2]) -> bool {
        let concord = |&[a, b]: &Pair| {
            let rise = |column: usize| {
                self.ranks[column][a as usize].cmp(&self.ranks[column][b as usize]) as i32
            };
            rise(columns[0]) * rise(columns[1])
        };
        let signs = groups.strangers.iter().map(concord);
        3 * signs.clone().sum::<i32>().abs() > signs.map(i32::abs).sum::<i32>()
    }
}

/// Each value's rank among the distinct ones, from 1, and 0 for a missing value.
fn ranks_of(values: Vec<f64>) -> Vec<u32> {
    let mut order: Vec<(f64, usize)> =
        values.iter().copied().zip(0..).filter(|(value, _)| !value.is_nan()).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = vec![0; values.len()];
    for (run, rank) in order.chunk_by(|a, b| bits(a.0) == bits(b.0)).zip(1..) {
        run.iter().for_each(|&(_, row)| ranks[row] = rank);
    }
    ranks
}
