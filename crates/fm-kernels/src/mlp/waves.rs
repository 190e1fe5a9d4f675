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
    /// The base-2 logarithm of each feature's envelope, per unit of each variance.
    decay: Packed,
    focus: Host,
    focus_width: usize,
}

impl WaveBank {
    pub fn new(unpacked: Host, count: usize, focus: Host, focus_width: usize) -> Self {
        let frequencies = View::dense(&unpacked, count);
        let mut decay = vec![0.0; (focus_width - 1) * count];
        for (input, row) in frequencies.values.chunks_exact(count).enumerate() {
            let own = &mut decay[input % (focus_width - 1) * count..];
            own.iter_mut().zip(row).for_each(|(decay, f)| *decay -= 0.5 * LOG2_E * f * f);
        }
        Self {
            count,
            inputs: frequencies.rows,
            frequencies: Packed::new(frequencies),
            unpacked,
            transposed: OnceLock::new(),
            decay: Packed::new(View::dense(&decay, count)),
            focus,
            focus_width,
        }
    }

    /// The focus of so many `rows` from row `first` on, or the one that all rows share.
    fn focus(&self, first: usize, rows: usize) -> View<'_> {
        let all = View::dense(&self.focus, self.focus_width);
        if all.rows == 1 { all } else { all.some_rows(first, rows) }
    }

    /// Writes the sines and cosines of `x`, whose rows start at `first`, to the front of `input`.
    pub fn write(&self, x: View<'_>, first: usize, input: &mut Matrix) {
        let count = self.count;
        let phases = &product(x, self.frequencies.panels());
        let focus = self.focus(first, x.rows);
        let powers = &product(focus.columns(1, focus.cols - 1), self.decay.panels());
        vectorized!(|simd: S,
                     count: usize,
                     phases: &'a Matrix,
                     focus: View<'a>,
                     powers: &'a Matrix,
                     input: &'a mut Matrix| {
            let mut envelopes = vec![simd.splat_f32s(0.0); count / S::F32_LANES];
            let mut powers = powers.padded_rows();
            for (index, (row, phases)) in
                input.padded_rows_mut().zip(phases.padded_rows()).enumerate()
            {
                if let Some(powers) = powers.next() {
                    let floor = simd.splat_f32s(MIN_LOG_ENVELOPE * LOG2_E);
                    for (envelope, power) in envelopes.iter_mut().zip(vectors::<S>(powers, count)) {
                        *envelope = exp2(simd, simd.max_f32s(*power, floor));
                    }
                }
                let gain = focus.row(index.min(focus.rows - 1))[0];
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
        let focus = self.focus(first, input.rows);
        let rows = input.padded_rows().zip(gradient.padded_rows()).enumerate();
        for (out, (index, (features, gradient))) in by_phase.padded_rows_mut().zip(rows) {
            let gain = focus.row(index.min(focus.rows - 1))[0];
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
