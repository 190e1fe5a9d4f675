use burn::tensor::Device;
use fm_kernels::transport::PricedPoints;
use rand::RngExt;

use crate::{
    Batch, Coupling, Distribution, Independent, Key, Pairs, Result, Rng, Rows, Share, ensure,
};

/// Fitting takes time quadratic in the rows of a part, so larger classes are cut into parts.
const MAX_PART_ROWS: usize = 16_384;
/// Fitting takes this many source draws, but within this range for each row.
const DRAWS: usize = 500_000;
const MIN_DRAWS_PER_ROW: usize = 60;
const MAX_DRAWS_PER_ROW: usize = 1000;

/// Optimal transport from the source to the whole data set (Mousavi-Hosseini et al., 2025).
///
/// Each row has a potential, and a source point goes to the row with the least squared distance
/// plus potential. They are fitted once, by stochastic ascent on the dual, so that all rows are
/// taken about equally often. Every class has potentials of its own.
pub struct Semidiscrete<S> {
    pairs: Independent<S, Rows>,
    parts: Vec<Part>,
    part_of_row: Vec<usize>,
}

struct Part {
    rows: Vec<usize>,
    points: PricedPoints,
    frame: Frame,
}

/// Moves both sets to the origin and to unit size, which leaves the optimal map as it is.
struct Frame {
    mean: Vec<f32>,
    scale: f32,
}

impl Frame {
    fn of(points: &[f32], dim: usize) -> Self {
        let count = (points.len() / dim) as f64;
        let mean = (0..dim).map(|axis| {
            (points[axis..].iter().step_by(dim).map(|&value| f64::from(value)).sum::<f64>() / count)
                as f32
        });
        let unscaled = Self { mean: mean.collect(), scale: 1.0 };
        let spread =
            unscaled.apply(points).iter().map(|&value| f64::from(value).powi(2)).sum::<f64>()
                / count;
        Self { scale: (spread.sqrt() as f32).max(f32::MIN_POSITIVE), ..unscaled }
    }

    fn apply(&self, points: &[f32]) -> Vec<f32> {
        points
            .iter()
            .zip(self.mean.iter().cycle())
            .map(|(value, mean)| (value - mean) / self.scale)
            .collect()
    }
}

impl<S: Distribution> Semidiscrete<S> {
    /// Fits the potentials, in a few seconds per 16,384 rows. They depend on `seed` alone.
    ///
    /// # Errors
    /// A continuous condition has no set of rows to transport to.
    pub fn fit(pairs: Independent<S, Rows>, seed: u64) -> Result<Self> {
        ensure!(
            pairs.conditioning.values == 0,
            "semidiscrete OT cannot respect a continuous condition; use minibatch OT"
        );
        let mut parts = Vec::new();
        let mut part_of_row = vec![0; pairs.data.count()];
        let mut rng = Key::new(seed).purpose("potentials").rng();
        for class in pairs.conditioning.groups(pairs.data.values(), pairs.source.dim()) {
            let count = class.len().div_ceil(MAX_PART_ROWS);
            for first in 0..count {
                let rows: Vec<usize> = class[first..].iter().step_by(count).copied().collect();
                rows.iter().for_each(|&row| part_of_row[row] = parts.len());
                parts.push(Part::fit(rows, &pairs, &mut rng));
            }
        }
        Ok(Self { pairs, parts, part_of_row })
    }
}

impl Part {
    fn fit<S: Distribution>(rows: Vec<usize>, pairs: &Independent<S, Rows>, rng: &mut Rng) -> Self {
        let dim = pairs.source.dim();
        let count = rows.len();
        let values: Vec<f32> =
            rows.iter().flat_map(|&row| &pairs.data.row(row)[..dim]).copied().collect();
        let mut points = PricedPoints::new(&Frame::of(&values, dim).apply(&values), dim);
        let frame = Frame::of(&pairs.source.draw(1024, rng), dim);
        // As in an auction, large raises settle the coarse balance and ever smaller ones the fine.
        let batch = count.div_ceil(16).min(256);
        let draws = DRAWS.clamp(MIN_DRAWS_PER_ROW * count, MAX_DRAWS_PER_ROW * count);
        let first = 0.2 / (dim as f64).sqrt();
        let fall = (10.0 * (count as f64).powf(2.0 / dim as f64)).clamp(100.0, 500_000.0);
        for done in (0..draws).step_by(batch) {
            let raise = first * fall.powf(-(done as f64) / draws as f64);
            for chosen in points.choose(&frame.apply(&pairs.source.draw(batch, rng))) {
                points.raise(chosen, raise as f32);
            }
            points.recentre();
        }
        Self { rows, points, frame }
    }
}

impl<S: Distribution> Coupling for Semidiscrete<S> {
    fn draw(&self, batch: Batch, device: &Device) -> Result<Pairs> {
        ensure!(batch.rows > 0, "a batch needs at least one row");
        let mut rng = batch.rng();
        let Independent { source, data, .. } = &self.pairs;
        let mut counts = vec![0; self.parts.len()];
        (0..batch.rows)
            .for_each(|_| counts[self.part_of_row[rng.random_range(0..data.count())]] += 1);
        let mut sources = Vec::new();
        let mut rows = Vec::new();
        for (part, count) in self.parts.iter().zip(counts) {
            let points = source.draw(count, &mut rng);
            rows.extend(
                part.points
                    .choose(&part.frame.apply(&points))
                    .into_iter()
                    .flat_map(|chosen| data.row(part.rows[chosen])),
            );
            sources.extend(points);
        }
        Pairs::from_host(sources, rows, source.dim(), device)
    }

    fn draw_share(&self, batch: Batch, share: Share, device: &Device) -> Result<Pairs> {
        batch.drawn_apart(self, share, device)
    }
}
