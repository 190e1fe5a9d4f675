//! Can a classifier tell two sets of rows apart?

use fm_kernels::parallel;

use crate::Binned;

/// The most rows of each set.
const MAX_ROWS: usize = 3000;
const FOLDS: u64 = 4;
const TREES: usize = 60;
const DEPTH: usize = 5;
const RATE: f32 = 0.2;
const MIN_LEAF_ROWS: f32 = 15.0;
/// Shrinks a leaf's value, and the rank of a rare category.
const RIDGE: f32 = 2.0;

/// The sums over some rows of the loss's slope, of its curvature, and of 1.
type Sums = [f32; 3];

fn add(sums: &mut Sums, more: Sums) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

impl Binned {
    /// The cross-validated area under the ROC curve of gradient-boosted trees that tell these rows
    /// from `other`. It is 0.5 if they cannot, and is blind to copies of training rows.
    pub fn detection(&self, other: &Self) -> f64 {
        let counts = [self, other].map(|rows| rows.hashes.len().min(MAX_ROWS));
        let columns = self
            .columns
            .iter()
            .zip(&other.columns)
            .map(|(a, b)| [&a[..counts[0]], &b[..counts[1]]].concat());
        let forest = Forest {
            columns: columns.collect(),
            is_category: &self.is_category,
            positives: counts[0],
        };
        let hashes = [&self.hashes[..counts[0]], &other.hashes[..counts[1]]].concat();
        // Equal rows share a fold, or the trees would score by recognising them.
        let areas = parallel::map(parallel::threads(), 0..FOLDS, |fold| {
            let (mut held, mut train): (Vec<usize>, Vec<usize>) =
                (0..hashes.len()).partition(|&row| hashes[row] % FOLDS == fold);
            let scores = forest.scores(&mut train, &mut held);
            area(held.iter().map(|&row| (scores[row], row < counts[0])).collect())
        });
        let [wins, pairs] = [0, 1].map(|side| areas.iter().map(|area| area[side]).sum::<f64>());
        if pairs > 0.0 { wins / pairs } else { 0.5 }
    }
}

struct Forest<'a> {
    columns: Vec<Vec<u8>>,
    is_category: &'a [bool],
    /// The rows before this one are of the first set.
    positives: usize,
}

impl Forest<'_> {
    /// The logit of every row, after boosting on `train`.
    fn scores(&self, train: &mut [usize], held: &mut [usize]) -> Vec<f32> {
        let mut scores = vec![0.0f32; train.len() + held.len()];
        for _ in 0..TREES {
            let of_row = |(row, score): (usize, &f32)| {
                let chance = 1.0 / (1.0 + (-score).exp());
                [chance - f32::from(row < self.positives), chance * (1.0 - chance), 1.0]
            };
            let terms: Vec<Sums> = scores.iter().enumerate().map(of_row).collect();
            self.grow([train, held], DEPTH, &terms, &mut scores);
        }
        scores
    }

    /// Adds a tree that is fitted to the first of `rows` to the scores of both.
    fn grow(&self, rows: [&mut [usize]; 2], depth: usize, terms: &[Sums], scores: &mut [f32]) {
        let mut total = Sums::default();
        rows[0].iter().for_each(|&row| add(&mut total, terms[row]));
        let cuts = (0..self.columns.len())
            .filter(|_| depth > 0)
            .filter_map(|column| Some((column, self.cut(column, rows[0], total, terms)?)));
        let Some((column, (_, left))) = cuts.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) else {
            return rows
                .iter()
                .flat_map(|rows| rows.iter())
                .for_each(|&row| scores[row] -= RATE * total[0] / (total[1] + RIDGE));
        };
        let goes_right = |&row: &usize| left >> self.columns[column][row] & 1 == 0;
        let [(a, b), (c, d)] = rows.map(|rows| {
            rows.sort_unstable_by_key(goes_right);
            rows.split_at_mut(rows.partition_point(|row| !goes_right(row)))
        });
        self.grow([a, c], depth - 1, terms, scores);
        self.grow([b, d], depth - 1, terms, scores);
    }

    /// The best cut of `rows` on a column: its worth, and one bit for each bin that goes left.
    fn cut(
        &self,
        column: usize,
        rows: &[usize],
        total: Sums,
        terms: &[Sums],
    ) -> Option<(f32, u128)> {
        let mut sums = [Sums::default(); 128];
        rows.iter()
            .for_each(|&row| add(&mut sums[usize::from(self.columns[column][row])], terms[row]));
        let mut bins: Vec<usize> = (0..sums.len()).filter(|&bin| sums[bin][2] > 0.0).collect();
        if self.is_category[column] {
            let lean = |bin: usize| sums[bin][0] / (sums[bin][1] + RIDGE);
            bins.sort_by(|&a, &b| lean(a).total_cmp(&lean(b)));
        }
        let mut left = Sums::default();
        let mut mask = 0u128;
        let mut best = None::<(f32, u128)>;
        for bin in bins {
            add(&mut left, sums[bin]);
            mask |= if self.is_category[column] { 1 << bin } else { u128::MAX >> (127 - bin) };
            let worth = left[0].powi(2) / (left[1] + RIDGE)
                + (total[0] - left[0]).powi(2) / (total[1] - left[1] + RIDGE);
            if left[2].min(total[2] - left[2]) >= MIN_LEAF_ROWS
                && best.is_none_or(|(most, _)| worth > most)
            {
                best = Some((worth, mask));
            }
        }
        best
    }
}

/// Of all pairs of a positive and a negative row: how many the scores rank rightly, and their number.
fn area(mut scored: Vec<(f32, bool)>) -> [f64; 2] {
    scored.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut wins = 0.0;
    let mut negatives = 0.0;
    let mut positives = 0.0;
    for ties in scored.chunk_by(|a, b| a.0 == b.0) {
        let here = ties.iter().filter(|(_, is_positive)| *is_positive).count() as f64;
        wins += here * (negatives + (ties.len() as f64 - here) / 2.0);
        positives += here;
        negatives = negatives + ties.len() as f64 - here;
    }
    [wins, positives * negatives]
}
