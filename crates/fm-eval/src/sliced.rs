use fm_core::{Distribution, Error, Key, Result, Rows, StandardNormal};
use rayon::prelude::*;

const DIRECTIONS: u64 = 128;

/// The root mean square, over 128 fixed random directions, of the 2-Wasserstein distance between
/// the two sets' projections. The sets may differ in size.
pub fn sliced_wasserstein(a: &Rows, b: &Rows) -> Result<f64> {
    Error::check_shape("a row", &[a.dim()], &[b.dim()])?;
    let along = |index: u64| {
        let direction =
            StandardNormal(a.dim()).draw(1, &mut Key::new(0).purpose("slices").index(index).rng());
        let length: f32 = direction.iter().map(|value| value * value).sum();
        squared_distance(&sorted_projection(a, &direction), &sorted_projection(b, &direction))
            / f64::from(length)
    };
    let squares: Vec<f64> = (0..DIRECTIONS).into_par_iter().map(along).collect();
    Ok((squares.iter().sum::<f64>() / DIRECTIONS as f64).sqrt())
}

fn sorted_projection(rows: &Rows, direction: &[f32]) -> Vec<f32> {
    let project = |row: &[f32]| row.iter().zip(direction).map(|(a, b)| a * b).sum();
    let mut values: Vec<f32> = rows.values().chunks_exact(rows.dim()).map(project).collect();
    values.sort_unstable_by(f32::total_cmp);
    values
}

/// The integral of the squared gap between two quantile functions. Each value of `a` has the mass
/// `b.len()` and each of `b` the mass `a.len()`, so the walk is exact in integers.
fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
    let (mut i, mut j, mut reached, mut sum) = (0, 0, 0, 0.0);
    while i < a.len() {
        let (end_a, end_b) = ((i + 1) * b.len(), (j + 1) * a.len());
        let end = end_a.min(end_b);
        sum += (end - reached) as f64 * f64::from(a[i] - b[j]).powi(2);
        (i, j, reached) = (i + usize::from(end == end_a), j + usize::from(end == end_b), end);
    }
    sum / reached as f64
}
