use std::sync::Arc;

use burn::tensor::Device;
use rand::RngExt;

use super::ahead::Ahead;
use crate::tensor::squared_distance;
use crate::transport::{self, MAX_POINTS};
use crate::{
    Batch, Conditioning, Coupling, Distribution, Error, Independent, Key, Manifold, Pairs, Result,
    Rng, Share, ensure,
};

/// Under a continuous condition, this share of a pool's source rows stays a candidate for a data row.
const CANDIDATE_SHARE: f64 = 0.01;
const CALIBRATION_PAIRS: usize = 8192;
/// Sinkhorn may leave this share of the source's mass misplaced.
const SINKHORN_TOLERANCE: f64 = 0.01;
const SINKHORN_ITERATIONS: usize = 5000;

/// How the source rows of a pool are given to its data rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Matching {
    /// The permutation with the least total squared distance (Tong et al., 2023).
    Optimal,
    /// A draw from the entropic plan with this regularisation. With a Brownian bridge of noise `s`
    /// and `2 s^2` here, the flow is the Schrödinger bridge's.
    Sinkhorn(f64),
}

/// Source rows, and the data rows with their conditions.
type Pool = Result<Arc<[Vec<f32>; 2]>>;

/// Minibatch optimal transport, which straightens the learned flow.
///
/// Only source rows move, so conditions stay with their data. Rows are matched within each class,
/// and a continuous condition joins the cost, so that every condition still sees the whole source
/// (Cheng and Schwing, 2025). Later pools are matched while the network trains.
///
/// ```
/// use fm_core::tensor::to_vec;
/// use fm_core::{Batch, Coupling, Independent, Key, Matched, Matching, Rows};
///
/// let random = Independent::from_noise(Rows::new(vec![-1.0, 1.0], 1)?);
/// let coupling = Matched::new(random, Matching::Optimal, 64)?;
/// let batch = Batch { key: Key::new(0), index: 0, rows: 64 };
/// let pairs = coupling.draw(batch, &burn::tensor::Device::flex())?;
/// // Low noise goes to -1, and high noise to 1.
/// let agreement: Vec<f32> = to_vec((pairs.source * pairs.data).mean())?;
/// assert!(agreement[0] > 0.5);
/// # Ok::<(), fm_core::Error>(())
/// ```
pub struct Matched {
    /// By the key and the rows of a pool.
    pools: Ahead<(Key, usize), Pool>,
    pool: usize,
    dim: usize,
}

impl Matched {
    /// Rearranges `pool` of the `independent` pairs at a time. That is rounded to whole batches.
    pub fn new<S: Distribution + 'static, D: Distribution + 'static>(
        independent: Independent<S, D>,
        matching: Matching,
        pool: usize,
    ) -> Result<Self> {
        Self::respecting(independent.conditioning, independent, matching, None, pool)
    }

    /// Exact transport under the squared geodesic distance of `manifold`.
    pub fn geodesic<S: Distribution + 'static, D: Distribution + 'static>(
        independent: Independent<S, D>,
        manifold: Arc<dyn Manifold>,
        pool: usize,
    ) -> Result<Self> {
        Error::check_shape("a source row", &[manifold.dim()], &[independent.source.dim()])?;
        Self::respecting(
            independent.conditioning,
            independent,
            Matching::Optimal,
            Some(manifold),
            pool,
        )
    }

    /// Matches as if there were no conditions. Each then sees a skewed source in training and the
    /// whole one in sampling, which spoils the samples. It is here to show that.
    pub fn ignoring_conditions<S: Distribution + 'static, D: Distribution + 'static>(
        independent: Independent<S, D>,
        matching: Matching,
        pool: usize,
    ) -> Result<Self> {
        Self::respecting(Conditioning::default(), independent, matching, None, pool)
    }

    fn respecting<S: Distribution + 'static, D: Distribution + 'static>(
        conditioning: Conditioning,
        pairs: Independent<S, D>,
        matching: Matching,
        manifold: Option<Arc<dyn Manifold>>,
        pool: usize,
    ) -> Result<Self> {
        ensure!(pool <= MAX_POINTS, "a pool of {pool} rows is over the limit of {MAX_POINTS}");
        let mut matcher = Matcher {
            matching,
            manifold,
            conditioning,
            dim: pairs.source.dim(),
            width: pairs.data.dim(),
            weight: 0.0,
        };
        if conditioning.values > 0 {
            matcher.calibrate(
                pairs
                    .draw_rows(CALIBRATION_PAIRS, &mut Key::new(0).purpose("calibration").rng())?,
            );
        }
        let dim = matcher.dim;
        let pools = Ahead::new(move |(key, rows): (Key, usize), index| {
            let mut rng = key.index(index).rng();
            let [source, data] = pairs.draw_rows(rows, &mut rng)?;
            Ok(Arc::new([matcher.rearranged(&source, &data, &mut rng)?, data]))
        });
        Ok(Self { pools, pool, dim })
    }
}

impl Coupling for Matched {
    fn draw(&self, Batch { key, index, rows }: Batch, device: &Device) -> Result<Pairs> {
        let batches = (self.pool / rows.max(1)).max(1);
        let pool = self.pools.get((key, batches * rows), index / batches as u64)?;
        let part = |values: &Vec<f32>| {
            values
                .chunks_exact(values.len() / batches)
                .nth(index as usize % batches)
                .unwrap_or_default()
                .to_vec()
        };
        Pairs::from_host(part(&pool[0]), part(&pool[1]), self.dim, device)
    }

    fn draw_share(&self, batch: Batch, share: Share, device: &Device) -> Result<Pairs> {
        batch.drawn_apart(self, share, device)
    }
}

struct Matcher {
    matching: Matching,
    manifold: Option<Arc<dyn Manifold>>,
    conditioning: Conditioning,
    dim: usize,
    /// The values in a data row with its condition.
    width: usize,
    /// The factor on the squared distance between continuous conditions.
    weight: f64,
}

impl Matcher {
    /// Sets the weight so that only a fixed share of other pairings beats a row's own.
    fn calibrate(&mut self, [source, data]: [Vec<f32>; 2]) {
        let rows: Vec<&[f32]> = data.chunks_exact(self.width).collect();
        let first_value = self.width - self.conditioning.values;
        let break_even = source.chunks_exact(self.dim).zip(rows.array_windows()).map(
            |(source, [own, other])| {
                (squared_distance(source, own) - squared_distance(source, other))
                    / squared_distance(&own[first_value..], &other[first_value..])
            },
        );
        let mut weights: Vec<f64> = break_even.filter(|weight| weight.is_finite()).collect();
        weights.sort_unstable_by(|a, b| b.total_cmp(a));
        self.weight = weights
            .get((CANDIDATE_SHARE * weights.len() as f64) as usize)
            .map_or(0.0, |weight| weight.max(0.0));
    }

    /// The source row for each row of `data`.
    fn rearranged(&self, source: &[f32], data: &[f32], rng: &mut Rng) -> Result<Vec<f32>> {
        let dim = self.dim;
        let width = self.width;
        let values = self.conditioning.values;
        for (all, width) in [(source, dim), (data, width)] {
            all.iter()
                .position(|value| !value.is_finite())
                .map_or(Ok(()), |index| Err(Error::NonFinite { row: index / width }))?;
        }
        let mut result = vec![0.0; source.len()];
        for group in self.conditioning.groups(data, width - self.conditioning.width()) {
            // A source row carries the condition of the data row that it was drawn with.
            let points = |all: &[f32], stride: usize| -> Vec<f64> {
                let mut points = Vec::with_capacity(group.len() * (dim + values));
                for &row in &group {
                    points.extend(all[row * stride..][..dim].iter().map(|&value| f64::from(value)));
                    points.extend(
                        data[(row + 1) * width - values..][..values]
                            .iter()
                            .map(|&value| self.weight.sqrt() * f64::from(value)),
                    );
                }
                points
            };
            let chosen =
                self.choose(&points(data, width), &points(source, dim), dim + values, rng)?;
            for (&row, member) in group.iter().zip(chosen) {
                result[row * dim..][..dim].copy_from_slice(&source[group[member] * dim..][..dim]);
            }
        }
        Ok(result)
    }

    fn choose(
        &self,
        data: &[f64],
        source: &[f64],
        dim: usize,
        rng: &mut Rng,
    ) -> Result<Vec<usize>> {
        let Matching::Sinkhorn(regularization) = self.matching else {
            // The auction ends sooner when the smoother set does the bidding.
            let mut chosen = vec![0; data.len() / dim];
            let assignment = match &self.manifold {
                None => transport::assign(source, data, dim),
                Some(manifold) => transport::assign_by(source, data, dim, |a, b| {
                    let of_conditions: f64 =
                        a.iter().zip(b).skip(self.dim).map(|(a, b)| (a - b).powi(2)).sum();
                    manifold.distance(&a[..self.dim], &b[..self.dim]).powi(2) + of_conditions
                }),
            };
            assignment?
                .targets
                .into_iter()
                .enumerate()
                .for_each(|(member, row)| chosen[row] = member);
            return Ok(chosen);
        };
        let plan = transport::sinkhorn(
            data,
            source,
            dim,
            regularization,
            SINKHORN_TOLERANCE,
            SINKHORN_ITERATIONS,
        )?;
        ensure!(
            plan.converged,
            "Sinkhorn did not converge at the regularisation {regularization}; raise it with more bridge noise, or use exact OT"
        );
        let count = source.len() / dim;
        let draw = |masses: &[f64]| {
            let mut left = rng.random::<f64>() / count as f64;
            let is_reached = |mass: &f64| {
                left -= mass;
                left < 0.0
            };
            masses.iter().position(is_reached).unwrap_or(count - 1)
        };
        Ok(plan.masses.chunks_exact(count).map(draw).collect())
    }
}
