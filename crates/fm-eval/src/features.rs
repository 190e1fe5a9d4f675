//! Features of images that need no trained network.

use fm_core::{Distribution, ImageShape, Key, Result, Rows, StandardNormal};
use fm_kernels::parallel;

use crate::Slices;

const FILTERS: usize = 16;
/// The filters see the image at full, half and quarter size.
const STRIDES: [usize; 3] = [1, 2, 4];
/// Responses are averaged over a square grid with this many cells a side.
const CELLS: usize = 3;
const FEATURES: usize = STRIDES.len() * CELLS * CELLS * FILTERS;

/// A reference set of images, seen through fixed random 3x3 filters and a ReLU.
///
/// The distance shows blur, noise and wrong layout. It is no FID, and knows nothing of meaning.
#[derive(Clone, Debug)]
pub struct ImageFeatures {
    shape: ImageShape,
    /// Each feature's mean and deviation in the reference.
    moments: Vec<[f32; 2]>,
    slices: Slices,
}

impl ImageFeatures {
    /// Prepares `reference`, whose rows start with an image of about unit variance.
    pub fn new(shape: ImageShape, reference: &Rows) -> Result<Self> {
        let features = features(shape, reference);
        let count = reference.count() as f32;
        let moments = |feature: usize| {
            let values = || features[feature..].iter().step_by(FEATURES);
            let mean = values().sum::<f32>() / count;
            // The floor keeps a corner that is always blank from deciding the distance.
            [
                mean,
                (values().map(|value| (value - mean).powi(2)).sum::<f32>() / count)
                    .sqrt()
                    .max(0.02),
            ]
        };
        let moments: Vec<[f32; 2]> = (0..FEATURES).map(moments).collect();
        Ok(Self { shape, slices: Slices::new(&standardized(features, &moments)?), moments })
    }

    /// The sliced Wasserstein distance between the standardised features of `rows` and the reference's.
    pub fn distance(&self, rows: &Rows) -> Result<f64> {
        self.slices.distance(&standardized(features(self.shape, rows), &self.moments)?)
    }
}

fn standardized(mut features: Vec<f32>, moments: &[[f32; 2]]) -> Result<Rows> {
    features
        .iter_mut()
        .zip(moments.iter().cycle())
        .for_each(|(value, [mean, deviation])| *value = (*value - mean) / deviation);
    Rows::new(features, FEATURES)
}

fn features(shape: ImageShape, rows: &Rows) -> Vec<f32> {
    let taps = 9 * shape.channels;
    let mut all = vec![0.0; rows.count() * FEATURES];
    let mut filters = StandardNormal(FILTERS).draw(taps, &mut Key::new(0).purpose("filters").rng());
    // Every other filter sums to 0, and so sees only edges and texture.
    for filter in (0..FILTERS).step_by(2) {
        let mean = filters[filter..].iter().step_by(FILTERS).sum::<f32>() / taps as f32;
        filters[filter..].iter_mut().step_by(FILTERS).for_each(|weight| *weight -= mean);
    }
    parallel::for_rows(&mut all, FEATURES, 2 * shape.values() * 9 * FILTERS, |row, out| {
        for (stride, out) in STRIDES.into_iter().zip(out.chunks_exact_mut(FEATURES / STRIDES.len()))
        {
            let small = ImageShape {
                height: shape.height / stride,
                width: shape.width / stride,
                is_planar: false,
                ..shape
            };
            let mut image = vec![0.0; small.values()];
            for (y, x) in (0..small.height * stride)
                .flat_map(|y| (0..small.width * stride).map(move |x| (y, x)))
            {
                for channel in 0..shape.channels {
                    image[small.index(y / stride, x / stride, channel)] +=
                        rows.row(row)[shape.index(y, x, channel)] / (stride * stride) as f32;
                }
            }
            respond(&image, small, filters.as_chunks().0, out.as_chunks_mut().0);
        }
    });
    all
}

/// Adds the mean response of each filter in each cell to `cells`.
fn respond(
    image: &[f32],
    shape: ImageShape,
    filters: &[[f32; FILTERS]],
    cells: &mut [[f32; FILTERS]],
) {
    let [height, width] = [shape.height, shape.width].map(|side| side.saturating_sub(2));
    let share = (CELLS * CELLS) as f32 / (height * width) as f32 / (filters.len() as f32).sqrt();
    for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
        let mut sums = [0.0; FILTERS];
        for (line, filters) in filters.chunks_exact(3 * shape.channels).enumerate() {
            for (value, weights) in image[shape.index(y + line, x, 0)..].iter().zip(filters) {
                sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight * value);
            }
        }
        cells[y * CELLS / height * CELLS + x * CELLS / width]
            .iter_mut()
            .zip(sums)
            .for_each(|(cell, sum)| *cell += share * sum.max(0.0));
    }
}
