//! Which columns of a training row the network is shown.

use fm_core::Rng;
use fm_kernels::Blocks;
use rand::RngExt;

/// The patterns that users ask for: they fix a column or two, fill one or two, or fill a run of
/// neighbouring ones. Any other pattern comes up too.
#[derive(Clone, Debug)]
pub struct Masks {
    /// The share of the rows that show any.
    pub shown: f64,
    /// The size of each number or group, and the rank of its column.
    parts: Vec<(usize, usize)>,
    columns: usize,
}

impl Masks {
    pub fn new(blocks: &Blocks, shown: f64) -> Self {
        let sizes = std::iter::repeat_n(1, blocks.plain).chain(blocks.groups.iter().copied());
        let parts: Vec<_> = sizes.zip(0..).collect();
        Self { shown, columns: parts.len(), parts }
    }

    /// `columns` has the column of each value of a state.
    pub fn with_columns(mut self, columns: &[usize]) -> Self {
        let mut sorted = columns.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let mut start = 0;
        for (size, rank) in &mut self.parts {
            *rank = sorted.partition_point(|&column| column < columns[start]);
            start += *size;
        }
        Self { columns: sorted.len(), ..self }
    }

    /// 1 for each value that the network must draw, and 0 for each that it is shown.
    pub fn open(&self, rows: usize, rng: &mut Rng) -> Vec<f32> {
        let width = self.parts.iter().map(|(size, _)| size).sum();
        let mut open = vec![1.0; rows * width];
        let few = 1.5 / self.parts.len().max(3) as f32;
        for mut row in open.chunks_exact_mut(width) {
            if !rng.random_bool(self.shown) {
                continue;
            }
            let mut column = || rng.random_range(0..self.columns as u64) as usize;
            let [a, b] = [column(), column()];
            // The columns that are hidden for sure, and the chance of each other part to be shown.
            let (hidden, chance) = match rng.random_range(0..20u32) {
                ..5 => (0..0, few),
                5..10 => (a..a + 1, 1.0 - few / 3.0),
                10..12 => (a..self.columns, 1.0),
                12 => (a.min(b)..a.max(b) + 1, 1.0),
                _ => (0..0, rng.random()),
            };
            for (size, rank) in &self.parts {
                let part = row.split_off_mut(..*size).unwrap_or_default();
                if rng.random::<f32>() < chance && !hidden.contains(rank) {
                    part.fill(0.0);
                }
            }
        }
        open
    }
}
