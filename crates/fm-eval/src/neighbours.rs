//! Metrics from nearest neighbours.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fm_core::{Distribution, Error, Result, Rows, ensure};
use fm_kernels::pairwise::{map_rows, min};

const NEIGHBOURS: usize = 5;
/// Distances are screened this many at a time, and most blocks hold no candidate.
const BLOCK: usize = 256;

/// A ball around each reference row that reaches its fifth nearest neighbour.
#[derive(Clone, Debug)]
pub struct Neighbourhoods {
    reference: Rows,
    squared_radii: Vec<f32>,
}

/// How two sets overlap (Kynkäänniemi et al., 2019; Naeem et al., 2020).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overlap {
    /// The share of samples that lie in some ball: are they realistic?
    pub precision: f64,
    /// The share of balls that hold some sample: is anything missed?
    pub coverage: f64,
}

impl Neighbourhoods {
    /// Prepares `reference`, which needs six rows.
    pub fn new(reference: &Rows) -> Result<Self> {
        ensure!(
            reference.count() > NEIGHBOURS,
            "precision and coverage need more than {NEIGHBOURS} reference rows"
        );
        let squared_radii =
            map_rows(reference.values(), reference.values(), reference.dim(), |_, distances| {
                // The row itself is the nearest.
                let mut nearest = [f32::INFINITY; NEIGHBOURS + 1];
                for block in distances.chunks(BLOCK) {
                    for &distance in if min(block) < nearest[NEIGHBOURS] { block } else { &[] } {
                        if distance < nearest[NEIGHBOURS] {
                            nearest[NEIGHBOURS] = distance;
                            nearest.sort_unstable_by(f32::total_cmp);
                        }
                    }
                }
                nearest[NEIGHBOURS]
            });
        Ok(Self { reference: reference.clone(), squared_radii })
    }

    /// The precision and coverage of `samples`.
    pub fn overlap(&self, samples: &Rows) -> Result<Overlap> {
        Error::check_shape("a row", &[self.reference.dim()], &[samples.dim()])?;
        let is_covered: Vec<AtomicBool> =
            self.squared_radii.iter().map(|_| AtomicBool::new(false)).collect();
        let is_inside =
            map_rows(samples.values(), self.reference.values(), samples.dim(), |_, distances| {
                distances
                    .iter_mut()
                    .zip(&self.squared_radii)
                    .for_each(|(distance, radius)| *distance -= radius);
                let mut is_inside = false;
                for (block, flags) in distances
                    .chunks(BLOCK)
                    .zip(is_covered.chunks(BLOCK))
                    .filter(|(block, _)| min(block) <= 0.0)
                {
                    is_inside = true;
                    block
                        .iter()
                        .zip(flags)
                        .filter(|(gap, _)| **gap <= 0.0)
                        .for_each(|(_, flag)| flag.store(true, Relaxed));
                }
                is_inside
            });
        let share = |flags: Vec<bool>| {
            flags.iter().filter(|&&flag| flag).count() as f64 / flags.len() as f64
        };
        Ok(Overlap {
            precision: share(is_inside),
            coverage: share(is_covered.into_iter().map(AtomicBool::into_inner).collect()),
        })
    }

    /// The Kozachenko-Leonenko estimate of the reference's entropy in nats, which is the lowest mean
    /// NLL that a model can reach. It is rough above a few dimensions, and `None` if rows repeat.
    pub fn entropy(&self) -> Option<f64> {
        let count = self.reference.count();
        let dim = self.reference.dim();
        let unit_ball =
            (2 + dim % 2..=dim).step_by(2).map(|d| (2.0 * PI / d as f64).ln()).sum::<f64>()
                + ((1 + dim % 2) as f64).ln();
        let digamma_gap: f64 = (NEIGHBOURS..count).map(|k| (k as f64).recip()).sum();
        let log_radii: f64 =
            self.squared_radii.iter().map(|&squared| 0.5 * f64::from(squared).ln()).sum();
        Some(digamma_gap + unit_ball + dim as f64 * log_radii / count as f64)
            .filter(|entropy| entropy.is_finite())
    }
}

/// The median distance from each of `rows` to its nearest row of `training`. Samples that are much
/// nearer than held-out rows are copies.
pub fn nearness(rows: &Rows, training: &Rows) -> Result<f64> {
    Error::check_shape("a row", &[training.dim()], &[rows.dim()])?;
    let mut nearest =
        map_rows(rows.values(), training.values(), rows.dim(), |_, distances| min(distances));
    Ok(f64::from(*nearest.select_nth_unstable_by(rows.count() / 2, f32::total_cmp).1).sqrt())
}

/// For each of `rows`, the squared distances and the indices of up to `count` nearest `others`.
pub fn nearest_rows(rows: &Rows, others: &Rows, count: usize) -> Result<Vec<Vec<(f32, usize)>>> {
    Error::check_shape("a row", &[others.dim()], &[rows.dim()])?;
    Ok(map_rows(rows.values(), others.values(), rows.dim(), |_, distances| {
        let mut found: Vec<(f32, usize)> = distances.iter().copied().zip(0..).collect();
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        found.truncate(count);
        found
    }))
}

/// The distance from each of `rows` to the nearest of `others`, whose rows belong to `owners`. A row that
/// has an entity in `own` is not compared with that one's rows.
pub fn nearest_distances(
    rows: &Rows,
    own: &[u32],
    others: &Rows,
    owners: &[u32],
) -> Result<Vec<f32>> {
    Error::check_shape("a row", &[others.dim()], &[rows.dim()])?;
    Ok(map_rows(rows.values(), others.values(), rows.dim(), |row, distances| {
        for (distance, owner) in distances.iter_mut().zip(owners) {
            *distance = if own.get(row) == Some(owner) { f32::MAX } else { *distance };
        }
        // Less is a rounding error.
        Some(min(distances))
            .filter(|&square| square >= crate::copies::ROUNDING)
            .map_or(0.0, f32::sqrt)
    }))
}
