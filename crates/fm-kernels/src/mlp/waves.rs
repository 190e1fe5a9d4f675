//! Fourier features over a tile, and their derivative.

use std::f32::consts::{LOG2_E, TAU};
use std::sync::OnceLock;

use super::MIN_LOG_ENVELOPE;
use crate::cpu::host::Host;
use crate::cpu::math::{exp2, sin_cos, vectorized, vectors, vectors_mut};
use crate::cpu::matmul::{Packed, product};
use crate::cpu::matrix::{Matrix, View};

/// [`super::Waves`], ready for tiles.
pub struct WaveBank {
    pub count: usize,
    /// The leading columns of `x` that the Fourier features run through.
    pub inputs: usize,
    frequencies: Packed,
    /// Only the gradient of `x` needs the frequencies transposed.
    unpacked: Host,
    transposed: OnceLock<Packed>,
    /// The base-2 logarithm of each feature's envelope, per unit of variance.
    decay: Vec<f32>,
    focus: Host,
}

impl WaveBank {
    pub fn new(unpacked: Host, count: usize, focus: Host) -> Self {
        let frequencies = View::dense(&unpacked, count);
        let mut decay = vec![0.0; frequencies.cols];
        for row in frequencies.values.chunks_exact(frequencies.cols) {
            decay.iter_mut().zip(row).for_each(|(decay, f)| *decay -= 0.5 * LOG2_E * f * f);
        }
        Self {
            count,
            inputs: frequencies.rows,
            frequencies: Packed::new(frequencies),
            unpacked,
            transposed: OnceLock::new(),
            decay,
            focus,
        }
    }

    /// Gain and variance from row `first` on.
    #[inline(always)]
    fn focus(&self, first: usize) -> impl Iterator<Item = &[f32; 2]> {
        let rows = self.focus.as_chunks().0;
        rows[first % rows.len()..].iter().cycle()
    }

    /// Writes the sines and cosines of `x`, whose rows start at `first`, to the front of `input`.
    pub fn write(&self, x: View<'_>, first: usize, input: &mut Matrix) {
        let bank = self;
        let phases = &product(x, self.frequencies.panels());
        vectorized!(|simd: S,
                     bank: &'a WaveBank,
                     phases: &'a Matrix,
                     first: usize,
                     input: &'a mut Matrix| {
            let count = bank.count;
            let mut envelopes = vec![simd.splat_f32s(0.0); count / S::F32_LANES];
            let mut last_variance = f32::NAN;
            let rows = input.padded_rows_mut().zip(phases.padded_rows());
            for ((row, phases), &[gain, variance]) in rows.zip(bank.focus(first)) {
                if variance != last_variance {
                    let floor = simd.splat_f32s(MIN_LOG_ENVELOPE * LOG2_E);
                    for (envelope, decay) in
                        envelopes.iter_mut().zip(vectors::<S>(&bank.decay, count))
                    {
                        let power = simd.mul_f32s(*decay, simd.splat_f32s(variance));
                        *envelope = exp2(simd, simd.max_f32s(power, floor));
                    }
                    last_variance = variance;
                }
                let turns_per_radian = simd.splat_f32s(gain / TAU);
                let (sines, cosines) =
                    vectors_mut::<S>(row, 2 * count).split_at_mut(envelopes.len());
                let waves = vectors::<S>(phases, count).iter().zip(&envelopes);
                for ((sine, cosine), (phase, envelope)) in sines.iter_mut().zip(cosines).zip(waves)
                {
                    let (sin, cos) = sin_cos(simd, simd.mul_f32s(*phase, turns_per_radian));
                    *sine = simd.mul_f32s(sin, *envelope);
                    *cosine = simd.mul_f32s(cos, *envelope);
                }
            }
        });
    }

    /// The gradient that reaches `x` through the features in `input`, given theirs.
    pub fn pull_back(&self, input: &Matrix, gradient: &Matrix, first: usize) -> Matrix {
        let count = self.count;
        let mut by_phase = Matrix::new(input.rows, count);
        let rows = input.padded_rows().zip(gradient.padded_rows()).zip(self.focus(first));
        for (out, ((features, gradient), [gain, _])) in by_phase.padded_rows_mut().zip(rows) {
            let sines = features[..count].iter().zip(&gradient[..count]);
            let cosines = features[count..].iter().zip(&gradient[count..]);
            for (out, ((sin, of_sin), (cos, of_cos))) in out.iter_mut().zip(sines.zip(cosines)) {
                *out = gain * (of_sin * cos - of_cos * sin);
            }
        }
        let pack = || Packed::new(View::dense(&self.unpacked, count).transposed());
        product(by_phase.view(), self.transposed.get_or_init(pack).panels())
    }
}
