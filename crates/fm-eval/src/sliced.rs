use fm_core::{Distribution, Error, Key, Result, Rows, StandardNormal};
use fm_kernels::parallel;

const DIRECTIONS: usize = 64;

/// A reference set, projected on 64 fixed directions.
#[derive(Clone, Debug)]
pub struct Slices {
    directions: Vec<Vec<f32>>,
    projections: Vec<Vec<f32>>,
}

impl Slices {
    /// Projects `reference`.
    pub fn new(reference: &Rows) -> Self {
        let mut rng = Key::new(0).purpose("slices").rng();
        let unit = |_| {
            let direction = StandardNormal(reference.dim()).draw(1, &mut rng);
            let length = direction.iter().map(|value| value * value).sum::<f32>().sqrt();
            direction.iter().map(|value| value / length).collect()
        };
        let directions: Vec<Vec<f32>> = (0..DIRECTIONS).map(unit).collect();
        let projections = parallel::map(parallel::threads(), &directions, |direction| {
            sorted_projection(reference, direction)
        });
        Self { directions, projections }
    }

    /// The sliced Wasserstein distance: the root mean square, over the directions, of the
    /// 2-Wasserstein distance between the projections. The sets may differ in size.
    pub fn distance(&self, rows: &Rows) -> Result<f64> {
        Error::check_shape("a row", &[self.directions[0].len()], &[rows.dim()])?;
        let squares = parallel::map(
            parallel::threads(),
            self.directions.iter().zip(&self.projections),
            |(direction, reference)| {
                squared_distance(&sorted_projection(rows, direction), reference)
            },
        );
        Ok((squares.iter().sum::<f64>() / DIRECTIONS as f64).sqrt())
    }
}

/// [`Slices::distance`] for one pair of sets.
pub fn sliced_wasserstein(a: &Rows, b: &Rows) -> Result<f64> {
    Slices::new(b).distance(a)
}

fn sorted_projection(rows: &Rows, direction: &[f32]) -> Vec<f32> {
    let project = |row: &[f32]| row.iter().zip(direction).map(|(a, b)| a * b).sum::<f32>();
    // This map is its own inverse and gives integers in the floats' order, which sort much faster.
    let flip = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let mut keys: Vec<i32> = rows
        .values()
        .chunks_exact(rows.dim())
        .map(|row| flip(project(row).to_bits().cast_signed()))
        .collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| f32::from_bits(flip(key).cast_unsigned())).collect()
}

/// The integral of the squared gap between two quantile functions. Each value of `a` has the mass
/// `b.len()` and each of `b` the mass `a.len()`, so the walk is exact in integers.
fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
    let mut i = 0;
    let mut j = 0;
    let mut reached = 0;
    let mut sum = 0.0;
    while i < a.len() {
        let end_a = (i + 1) * b.len();
        let end_b = (j + 1) * a.len();
        let end = end_a.min(end_b);
        sum += (end - reached) as f64 * f64::from(a[i] - b[j]).powi(2);
        i += usize::from(end == end_a);
        j += usize::from(end == end_b);
        reached = end;
    }
    sum / reached as f64
}
