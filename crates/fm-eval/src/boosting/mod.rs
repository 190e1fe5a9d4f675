//! Gradient-boosted trees on histograms, as XGBoost grows them (Chen and Guestrin, 2016).

mod bins;
mod forest;

use fm_kernels::parallel;

pub use forest::{Forest, Steps};

use bins::{BINS, Bins, MISSING};
use forest::Node;

/// The rows whose histogram one thread makes at a time. A fixed size keeps the sums the same on any threads.
const CHUNK: usize = 4096;
/// It shrinks each leaf's value.
const RIDGE: f32 = 1.0;

/// Rows to learn from or to predict for. A NaN is a missing value.
#[derive(Clone, Copy, Debug)]
pub struct Features<'a> {
    /// Row-major.
    pub values: &'a [f32],
    /// For each column, whether its values are classes without an order.
    pub is_category: &'a [bool],
}

impl<'a> Features<'a> {
    /// Each row.
    pub fn rows(self) -> std::slice::ChunksExact<'a, f32> {
        self.values.chunks_exact(self.is_category.len())
    }
}

/// How trees are grown.
#[derive(Clone, Copy, Debug)]
pub struct Boosting {
    /// The most cuts on the way to a leaf.
    pub depth: usize,
    /// The share of its best value that a leaf gets.
    pub rate: f32,
    /// The least curvature of the loss in a leaf: a quarter for each row of an even class.
    pub min_weight: f32,
    /// Whether the targets are 0 and 1, and a prediction is their logit. Otherwise errors are squared.
    pub is_logistic: bool,
}

impl Default for Boosting {
    /// XGBoost's defaults for a classifier.
    fn default() -> Self {
        Self { depth: 6, rate: 0.3, min_weight: 1.0, is_logistic: true }
    }
}

/// The sums over some rows of the loss's slope and of its curvature.
type Sums = [f32; 2];

fn plus(a: Sums, b: Sums) -> Sums {
    [a[0] + b[0], a[1] + b[1]]
}

fn minus(a: Sums, b: Sums) -> Sums {
    [a[0] - b[0], a[1] - b[1]]
}

fn worth([slope, curvature]: Sums) -> f32 {
    slope * slope / (curvature + RIDGE)
}

struct Cut {
    gain: f32,
    column: usize,
    bin: u8,
    takes_missing: bool,
    left: Sums,
}

/// A forest that grows by one tree at a time.
///
/// ```
/// use fm_eval::{Booster, Boosting, Features};
///
/// let values: Vec<f32> = (0..100).map(|row| row as f32).collect();
/// let targets = values.iter().map(|&value| f32::from(value >= 50.0)).collect();
/// let features = Features { values: &values, is_category: &[false] };
/// let mut booster = Booster::new(features, features, targets, Boosting::default());
/// (0..10).for_each(|_| booster.grow());
/// assert!(booster.forest.predict(&[80.0]) > 2.0 && booster.forest.predict(&[20.0]) < -2.0);
/// ```
pub struct Booster {
    /// The trees so far.
    pub forest: Forest,
    /// How much of the loss the cuts on each column have explained.
    pub gains: Vec<f64>,
    boosting: Boosting,
    bins: Bins,
    targets: Vec<f32>,
    predictions: Vec<f32>,
    terms: Vec<Sums>,
}

impl Booster {
    /// Trees cut only at values that occur in `cuts`, so they hold no others.
    pub fn new(
        features: Features<'_>,
        cuts: Features<'_>,
        targets: Vec<f32>,
        boosting: Boosting,
    ) -> Self {
        let mean = (targets.iter().map(|&target| f64::from(target)).sum::<f64>()
            / targets.len() as f64) as f32;
        let start =
            if boosting.is_logistic { (mean / (1.0 - mean)).ln().clamp(-10.0, 10.0) } else { mean };
        Self {
            forest: Forest::constant(start),
            gains: vec![0.0; features.is_category.len()],
            bins: Bins::new(features, cuts),
            predictions: vec![start; targets.len()],
            terms: Vec::new(),
            boosting,
            targets,
        }
    }

    /// Adds a tree.
    pub fn grow(&mut self) {
        let term = |(&prediction, &target): (&f32, &f32)| {
            if !self.boosting.is_logistic {
                return [prediction - target, 1.0];
            }
            let chance = 1.0 / (1.0 + (-prediction).exp());
            [chance - target, chance * (1.0 - chance)]
        };
        self.terms = self.predictions.iter().zip(&self.targets).map(term).collect();
        let mut rows: Vec<u32> = (0..self.targets.len() as u32).collect();
        let histogram = self.histogram(&rows);
        let total = histogram[0].iter().copied().fold([0.0; 2], plus);
        let root = self.forest.add_tree();
        self.split(root, &mut rows, total, Some(histogram), self.boosting.depth);
    }

    fn histogram(&self, rows: &[u32]) -> Vec<[Sums; BINS]> {
        let columns = self.gains.len();
        let of_chunk = |rows: &[u32]| {
            let mut histogram = vec![[[0.0; 2]; BINS]; columns];
            for &row in rows {
                let term = self.terms[row as usize];
                for (sums, &bin) in histogram.iter_mut().zip(self.bins.row(row as usize)) {
                    sums[usize::from(bin)] = plus(sums[usize::from(bin)], term);
                }
            }
            histogram
        };
        let mut parts = parallel::map(
            parallel::shares(30 * columns * rows.len()),
            rows.chunks(CHUNK),
            of_chunk,
        )
        .into_iter();
        let mut whole = parts.next().unwrap_or_else(|| of_chunk(&[]));
        for part in parts {
            whole
                .as_flattened_mut()
                .iter_mut()
                .zip(part.as_flattened())
                .for_each(|(sums, more)| *sums = plus(*sums, *more));
        }
        whole
    }

    /// Makes `node` a cut of these `rows`, or else their leaf.
    fn split(
        &mut self,
        node: usize,
        rows: &mut [u32],
        total: Sums,
        histogram: Option<Vec<[Sums; BINS]>>,
        depth: usize,
    ) {
        let Some((cut, mut histogram)) =
            histogram.and_then(|histogram| Some((self.best_cut(&histogram, total)?, histogram)))
        else {
            let value = -self.boosting.rate * total[0] / (total[1] + RIDGE);
            rows.iter().for_each(|&row| self.predictions[row as usize] += value);
            return self.forest.set(node, Node::leaf(value));
        };
        self.gains[cut.column] += f64::from(cut.gain);
        let children = self.forest.add_pair();
        self.forest.set(node, self.bins.node(cut.column, cut.bin, cut.takes_missing, children));
        let count = self.bins.partition(rows, cut.column, cut.bin, cut.takes_missing);
        let (left, right) = rows.split_at_mut(count);
        let mut histograms = [None, None];
        if depth > 1 {
            // The larger part has what the smaller one leaves.
            let smaller = self.histogram(if left.len() < right.len() { left } else { right });
            histogram
                .as_flattened_mut()
                .iter_mut()
                .zip(smaller.as_flattened())
                .for_each(|(sums, less)| *sums = minus(*sums, *less));
            histograms =
                if left.len() < right.len() { [smaller, histogram] } else { [histogram, smaller] }
                    .map(Some);
        }
        let [first, second] = histograms;
        self.split(children, left, cut.left, first, depth - 1);
        self.split(children + 1, right, minus(total, cut.left), second, depth - 1);
    }

    fn best_cut(&self, histogram: &[[Sums; BINS]], total: Sums) -> Option<Cut> {
        let least = self.boosting.min_weight;
        let unsplit = worth(total);
        let mut best = None::<Cut>;
        let mut most = 1e-6;
        for (column, sums) in histogram.iter().enumerate().filter(|_| total[1] >= 2.0 * least) {
            let missing = sums[usize::from(MISSING)];
            let mut below = [0.0; 2];
            for (bin, &own) in (0..).zip(&sums[..self.bins.count(column)]) {
                below = if self.bins.is_category(column) { own } else { plus(below, own) };
                for takes_missing in
                    [false, true].into_iter().take(if missing[1] > 1e-3 { 2 } else { 1 })
                {
                    let left = if takes_missing { plus(below, missing) } else { below };
                    let right = minus(total, left);
                    if left[1].min(right[1]) >= least && worth(left) + worth(right) - unsplit > most
                    {
                        most = worth(left) + worth(right) - unsplit;
                        best = Some(Cut { gain: most, column, bin, takes_missing, left });
                    }
                }
            }
        }
        best
    }
}
