//! The fused backward pass, over the tiles that the forward pass recorded.

use std::cell::LazyCell;
use std::sync::Mutex;

use super::forward::{Plan, TILE_ROWS, Tape, Tile};
use super::weights::HostLayer;
use crate::cpu::math::{add, vectorized, vectors, vectors_mut};
use crate::cpu::matmul::{Epilogue, Packed, Start, multiply};
use crate::cpu::matrix::{LINE, Matrix, View, ViewMut};
use crate::cpu::{host::Host, parallel};

/// What one thread's rows contribute to the gradients of one layer.
struct Sums {
    weight: Matrix,
    bias: Matrix,
}

impl Plan {
    /// The gradients of `x`, then of each weight and bias. Those not asked for are empty.
    pub fn backward(
        &self,
        tape: Tape,
        gradient: &[f32],
        of_x: bool,
        of_layers: bool,
    ) -> Vec<Vec<f32>> {
        let pack = || self.pack_transposed(of_x);
        let shared = (!self.is_small()).then(pack);
        let pull_share = |tiles: Vec<Tile>, x_gradient: &mut [f32]| {
            let own = LazyCell::new(pack);
            let transposed = shared.as_ref().unwrap_or_else(|| &own);
            let mut sums: Vec<_> = self.layers.iter().filter(|_| of_layers).map(|_| None).collect();
            let first_row = tiles[0].first_row;
            // The last tile is the one that is still in the cache.
            for tile in tiles.into_iter().rev() {
                let start = (tile.first_row - first_row) * self.width;
                let out = x_gradient.get_mut(start..).unwrap_or_default();
                self.pull_back(&tile, gradient, transposed, &mut sums, out);
            }
            sums
        };
        let (x_gradient, shares) = if of_x {
            let share_rows = tape.get(1).map_or(self.rows, |second| second[0].first_row);
            let tape: Vec<_> = tape.into_iter().map(Mutex::new).collect();
            let sizes = [self.rows, share_rows].map(|rows| rows * self.width);
            parallel::build(tape.len(), sizes, |share, out| {
                pull_share(std::mem::take(&mut tape[share].lock().expect("one user")), out)
            })
        } else {
            (Vec::new(), parallel::map(tape.len(), tape, |tiles| pull_share(tiles, &mut [])))
        };
        let mut gradients = vec![x_gradient];
        for index in 0..shares[0].len() {
            let parts = || shares.iter().filter_map(|share| share[index].as_ref());
            gradients.push(sum(parts().map(|sums| &sums.weight).collect()));
            gradients.push(sum(parts().map(|sums| &sums.bias).collect()));
        }
        gradients
    }

    /// The output, and the gradient of `x` for each of `vectors`. A tile goes forwards and
    /// backwards while it is in cache, so no tape is kept.
    pub fn vjps(&self, vectors: &[Host]) -> (Vec<f32>, Vec<Vec<f32>>) {
        let weights = self.pack();
        let transposed = self.pack_transposed(true);
        let mut output = vec![0.0; self.rows * self.outputs()];
        let tiles = output.chunks_mut(TILE_ROWS * self.outputs()).enumerate();
        let by_tile = parallel::map(self.shares(), tiles, |(index, output)| {
            let tile = self.run_tile(&weights, index * TILE_ROWS, output, true);
            let gradient = |vector: &Host| {
                let mut out = vec![0.0; tile.inputs[0].rows * self.width];
                self.pull_back(&tile, vector, &transposed, &mut [], &mut out);
                out
            };
            vectors.iter().map(gradient).collect::<Vec<_>>()
        });
        let joined = |index: usize| {
            by_tile.iter().map(|tile| tile[index].as_slice()).collect::<Vec<_>>().concat()
        };
        (output, (0..vectors.len()).map(joined).collect())
    }

    /// Each layer's transposed weights. The first's are needed only if the gradient goes on to `x`,
    /// and never for the context.
    fn pack_transposed(&self, of_x: bool) -> Vec<Option<Packed>> {
        let pack = |(index, layer): (usize, &HostLayer)| {
            let transposed = layer.view().transposed();
            match index {
                0 => of_x.then(|| Packed::new(transposed.columns(0, self.features() + self.width))),
                _ => Some(Packed::new(transposed)),
            }
        };
        parallel::map(self.packing_shares(), self.layers.iter().enumerate(), pack)
    }

    /// Adds to the `sums` of each layer, if there are any, and writes the front of `x_gradient`.
    fn pull_back(
        &self,
        tile: &Tile,
        gradient: &[f32],
        transposed: &[Option<Packed>],
        sums: &mut [Option<Sums>],
        x_gradient: &mut [f32],
    ) {
        let rows = tile.inputs[0].rows;
        let gradient = View::dense(gradient, self.outputs()).some_rows(tile.first_row, rows);
        let mut delta = Matrix::copy_of(gradient);
        if let Some(Some(slopes)) = tile.slopes.last() {
            scale_by(&mut delta, slopes);
        }
        for (index, input) in tile.inputs.iter().enumerate().rev() {
            if let Some(sums) = sums.get_mut(index) {
                add_gradients(sums, input, &delta);
            }
            let Some(weights) = transposed[index].as_ref().map(Packed::panels) else { return };
            if index == 0 && self.waves.is_none() && self.width.is_multiple_of(LINE) {
                let out = ViewMut::dense(&mut x_gradient[..rows * self.width], self.width);
                return multiply(out, delta.view(), weights, Start::Zero);
            }
            let cols = if index == 0 { self.features() + self.width } else { input.cols };
            let mut earlier = Matrix::new(rows, cols);
            let factors = index.checked_sub(1).and_then(|before| tile.slopes[before].as_ref());
            multiply(
                earlier.view_mut(),
                delta.view(),
                weights,
                Epilogue { start: Start::Zero, factors },
            );
            delta = earlier;
        }
        delta.view().columns(self.features(), self.width).write_to(x_gradient, self.width);
        if let Some(waves) = &self.waves {
            let through_waves = waves.pull_back(&tile.inputs[0], &delta, tile.first_row);
            for (row, more) in
                x_gradient.chunks_exact_mut(self.width).zip(through_waves.padded_rows())
            {
                add(&mut row[..waves.inputs], more);
            }
        }
    }
}

/// Adds one tile's part, given the layer's `input` and the gradient `delta` of its product.
fn add_gradients(sums: &mut Option<Sums>, input: &Matrix, delta: &Matrix) {
    let start = Start::output_if(sums.is_some());
    let Sums { weight, bias } = sums.get_or_insert_with(|| {
        let mut bias = Matrix::new(1, delta.cols);
        bias.values.fill(0.0);
        Sums { weight: Matrix::new(input.cols, delta.cols), bias }
    });
    multiply(weight.view_mut(), input.view().transposed(), delta.panels(), start);
    vectorized!(|simd: S, bias: &'a mut Matrix, delta: &'a Matrix| {
        let sums = vectors_mut::<S>(&mut bias.values, delta.cols);
        for row in delta.padded_rows() {
            for (sum, value) in sums.iter_mut().zip(vectors::<S>(row, delta.cols)) {
                *sum = simd.add_f32s(*sum, *value);
            }
        }
    });
}

fn scale_by(tile: &mut Matrix, slopes: &Matrix) {
    vectorized!(|simd: S, tile: &'a mut Matrix, slopes: &'a Matrix| {
        let cols = tile.cols;
        for (row, slopes) in tile.padded_rows_mut().zip(slopes.padded_rows()) {
            for (value, slope) in
                vectors_mut::<S>(row, cols).iter_mut().zip(vectors::<S>(slopes, cols))
            {
                *value = simd.mul_f32s(*value, *slope);
            }
        }
    });
}

/// The unpadded sum of `parts`, taken in their order.
fn sum(parts: Vec<&Matrix>) -> Vec<f32> {
    let Matrix { rows, cols, stride, .. } = *parts[0];
    parallel::build_rows([rows, cols], 8 * parts.len() * cols, |row, total| {
        parts.iter().for_each(|part| add(total, &part.values[row * stride..]));
    })
}
