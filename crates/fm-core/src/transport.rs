//! Optimal transport between sets of row-major points, under the squared distance.
//!
//! # Errors
//! Every function refuses an empty or oversized set. [`Error::NonFinite`] names the first row that
//! holds a NaN or an infinity.

pub use fm_kernels::transport::{Assignment, MAX_GAP, Plan};

use crate::{Error, Result, ensure};

/// The most points in a set; their costs take a gigabyte.
pub const MAX_POINTS: usize = 16_384;

/// Larger values count as infinite, since the sum of their squares could be.
const MAX_MAGNITUDE: f64 = 1e140;

fn count(points: &[f64], dim: usize) -> Result<usize> {
    let values = points.len();
    ensure!(
        values > 0 && values.is_multiple_of(dim),
        "{values} values do not make one or more rows of {dim}"
    );
    ensure!(
        values / dim <= MAX_POINTS,
        "{} points are more than the {MAX_POINTS} that can be matched at once",
        values / dim
    );
    // Without an early exit, the loop is vectorised.
    let is_usable =
        |row: &[f64]| row.iter().fold(true, |all, value| all & (value.abs() <= MAX_MAGNITUDE));
    let unusable = points.chunks_exact(dim).position(|row| !is_usable(row));
    unusable.map_or(Ok(values / dim), |row| Err(Error::NonFinite { row }))
}

/// The permutation with the least total squared distance, certified to within [`MAX_GAP`].
pub fn assign(a: &[f64], b: &[f64], dim: usize) -> Result<Assignment> {
    Error::check_shape("the second set", &[count(a, dim)?, dim], &[count(b, dim)?, dim])?;
    Ok(fm_kernels::transport::assign(a, b, dim))
}

/// The same under any `cost` of two points, which must be finite and not below 0.
pub fn assign_by(
    a: &[f64],
    b: &[f64],
    dim: usize,
    cost: impl Fn(&[f64], &[f64]) -> f64,
) -> Result<Assignment> {
    Error::check_shape("the second set", &[count(a, dim)?, dim], &[count(b, dim)?, dim])?;
    let costs: Vec<f64> = a
        .chunks_exact(dim)
        .flat_map(|a| b.chunks_exact(dim).map(|b| cost(a, b)).collect::<Vec<_>>())
        .collect();
    ensure!(
        costs.iter().all(|cost| (0.0..MAX_MAGNITUDE).contains(cost)),
        "a cost must be finite and not below 0"
    );
    Ok(fm_kernels::transport::assign_costs(&costs))
}

/// The squared 2-Wasserstein distance. Sets of different sizes are repeated up to their least common
/// multiple, which must be within [`MAX_POINTS`].
pub fn wasserstein_squared(a: &[f64], b: &[f64], dim: usize) -> Result<f64> {
    let rows = count(a, dim)?;
    let others = count(b, dim)?;
    let common = (rows..=MAX_POINTS).step_by(rows).find(|common| common.is_multiple_of(others));
    let common = common.ok_or_else(|| Error::Invalid(format!("sets of {rows} and {others} points have no common size up to {MAX_POINTS}; make them equal")))?;
    Ok(assign(&a.repeat(common / rows), &b.repeat(common / others), dim)?.cost)
}

/// The plan that minimises its cost plus `regularization` times its negative entropy. Iteration ends
/// when at most `tolerance` of the mass is misplaced; [`Plan::converged`] says whether it did.
pub fn sinkhorn(
    a: &[f64],
    b: &[f64],
    dim: usize,
    regularization: f64,
    tolerance: f64,
    iterations: usize,
) -> Result<Plan> {
    let entries = count(a, dim)? * count(b, dim)?;
    ensure!(entries <= 1 << 26, "Sinkhorn takes at most 8192 by 8192 points");
    ensure!(
        regularization > 0.0 && regularization.is_finite(),
        "Sinkhorn needs a positive regularisation, not {regularization}"
    );
    Ok(fm_kernels::transport::sinkhorn([a, b], dim, regularization, tolerance, iterations))
}
