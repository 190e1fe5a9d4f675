use fm_core::{Distribution, Error, Result, Rows, ensure};
use fm_kernels::pairwise::{gaussian_sum, map_rows};

/// The squared maximum mean discrepancy from a reference set (Gretton et al., 2012).
///
/// The kernel is the mean of four Gaussians `exp(-d^2 / 2 h^2)`, with `h` = 1, 1/2, 1/4 and 1/8 of
/// the square root of the dimension. The estimate is unbiased, so it can be slightly negative.
#[derive(Clone, Debug)]
pub struct Mmd {
    reference: Rows,
    within_reference: f64,
}

impl Mmd {
    /// Prepares `reference`, which needs two rows.
    pub fn new(reference: &Rows) -> Result<Self> {
        Ok(Self { reference: reference.clone(), within_reference: mean_within(reference)? })
    }

    /// The estimate for `rows`.
    pub fn squared(&self, rows: &Rows) -> Result<f64> {
        let reference = &self.reference;
        let dim = rows.dim();
        Error::check_shape("a row", &[reference.dim()], &[dim])?;
        let sums = map_rows(rows.values(), reference.values(), dim, |_, distances| {
            kernel_sum(distances, dim)
        });
        let between = sums.iter().sum::<f64>() / (rows.count() * reference.count()) as f64;
        Ok(mean_within(rows)? + self.within_reference - 2.0 * between)
    }
}

fn kernel_sum(distances: &[f32], dim: usize) -> f64 {
    gaussian_sum(distances, 0.5 / dim as f32).into()
}

/// The kernel's mean over pairs of different rows.
fn mean_within(rows: &Rows) -> Result<f64> {
    let count = rows.count();
    let dim = rows.dim();
    ensure!(count > 1, "MMD needs at least two rows in each set");
    let sums = map_rows(rows.values(), rows.values(), dim, |row, distances| {
        kernel_sum(&distances[..row], dim)
    });
    Ok(2.0 * sums.iter().sum::<f64>() / (count * (count - 1)) as f64)
}
