//! How fine the structure of a few columns of points is. Finer Fourier features would only learn their noise.

use fm_core::{Distribution, Key, StandardNormal};
use fm_data::{Codec, Profile, Table};

/// In more dimensions, random directions miss the structure. With more rows, noise is not learnt anyway.
const MAX_DIM: usize = 3;
const MAX_ROWS: usize = 20_000;
/// The frequencies that are tried in each octave, from 1 radian per deviation on.
const WAVES: usize = 48;
const OCTAVES: i32 = 4;
/// An octave has structure if its mean power is this many times that of noise.
const SIGNIFICANT: f64 = 3.0;
/// The Fourier features reach so many times as high as the last such octave.
const MARGIN: f64 = 4.0;
/// Detail that moves with a continuous condition has no fixed place, so high frequencies do not help with it.
const GIVEN_NUMBERS: f64 = 2.0;

/// The highest frequency worth having, in radians per deviation; `None` if that is not known.
///
/// It compares the rows' characteristic function with that of a Gaussian, which needs no Fourier features.
pub fn highest_frequency(table: &Table) -> Option<f64> {
    let schema = table.schema();
    if schema.image.is_some() || table.count() > MAX_ROWS {
        return None;
    } else if !schema.conditions.is_empty() {
        return (Profile::of(table).values > 0).then_some(GIVEN_NUMBERS);
    }
    let codec = (schema.dim() <= MAX_DIM).then(|| Codec::standardizing(table))?.ok()?;
    let codes = codec.encode(table.rows()).ok()?;
    let dim = codec.dim();
    let count = table.count() as f64;
    let mut rng = Key::new(0).purpose("detail").rng();
    let mut power = |length: f64| {
        let direction = StandardNormal(dim).draw(1, &mut rng);
        let gain = length as f32 / direction.iter().map(|part| part * part).sum::<f32>().sqrt();
        let mut sums = [0.0; 3];
        for code in codes.chunks_exact(dim) {
            let phase = gain * code.iter().zip(&direction).map(|(a, b)| a * b).sum::<f32>();
            let (sine, cosine) = phase.sin_cos();
            let terms = [sine, cosine, phase * phase];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(term) / count);
        }
        let [sine, cosine, variance] = sums;
        count * (sine.powi(2) + (cosine - (-variance / 2.0).exp()).powi(2))
    };
    let mut has_structure = |octave: &i32| {
        let lengths =
            (0..WAVES).map(|wave| (f64::from(*octave) + wave as f64 / WAVES as f64).exp2());
        lengths.map(&mut power).sum::<f64>() > SIGNIFICANT * WAVES as f64
    };
    let finest = (0..OCTAVES).rev().find(&mut has_structure);
    Some(finest.map_or(1.0, |octave| MARGIN * f64::from(octave + 1).exp2()))
}
