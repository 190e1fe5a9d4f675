//! The fused backward pass, over the tiles that the forward pass recorded.

use std::cell::LazyCell;

use super::forward::{Layer, Plan, TILE_ROWS, Tape, Tile, with_ones};
use crate::cpu::activation::scale_by;
use crate::cpu::math::add;
use crate::cpu::matmul::{Packed, add_product, product};
use crate::cpu::matrix::{Matrix, View};
use crate::cpu::{host::Host, parallel};

/// What one thread's rows contribute.
struct Share {
    x: Vec<f32>,
    /// Each layer's weight gradient, with the bias's as its last row.
    layers: Vec<Option<Matrix>>,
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
        let shares = parallel::map(tape.len(), tape, |tiles| {
            let own = LazyCell::new(pack);
            let transposed = shared.as_ref().unwrap_or_else(|| &own);
            let mut share =
                Share { x: Vec::new(), layers: self.layers.iter().map(|_| None).collect() };
            for tile in tiles {
                self.pull_back(&tile, gradient, transposed, of_layers, &mut share);
            }
            share
        });
        let mut gradients =
            vec![shares.iter().map(|share| &share.x[..]).collect::<Vec<_>>().concat()];
        for index in 0..if of_layers { self.layers.len() } else { 0 } {
            let parts: Vec<&Matrix> =
                shares.iter().filter_map(|share| share.layers[index].as_ref()).collect();
            let mut weight = sum(&parts);
            let bias = weight.split_off(self.layers[index].weight.len());
            gradients.extend([weight, bias]);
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
                let mut share = Share { x: Vec::new(), layers: Vec::new() };
                self.pull_back(&tile, vector, &transposed, false, &mut share);
                share.x
            };
            vectors.iter().map(gradient).collect::<Vec<_>>()
        });
        let joined = |index: usize| {
            by_tile.iter().map(|tile| tile[index].as_slice()).collect::<Vec<_>>().concat()
        };
        (output, (0..vectors.len()).map(joined).collect())
    }

    /// Each layer's transposed weights; the first's only if the gradient goes on to `x`.
    fn pack_transposed(&self, of_x: bool) -> Vec<Option<Packed>> {
        let pack = |(index, layer): (usize, &Layer)| {
            (index > 0 || of_x).then(|| Packed::new(&[layer.view().transposed()]))
        };
        self.layers.iter().enumerate().map(pack).collect()
    }

    fn pull_back(
        &self,
        tile: &Tile,
        gradient: &[f32],
        transposed: &[Option<Packed>],
        of_layers: bool,
        share: &mut Share,
    ) {
        let rows = tile.inputs[0].rows;
        let outputs = self.outputs();
        let gradient = &gradient[tile.first_row * outputs..][..rows * outputs];
        let mut delta = Matrix::copy_of(View::dense(gradient, outputs));
        for (index, input) in tile.inputs.iter().enumerate().rev() {
            if of_layers {
                let input = with_ones(input).transposed();
                match &mut share.layers[index] {
                    Some(sum) => add_product(sum, input, delta.panels()),
                    none => *none = Some(product(input, delta.panels())),
                }
            }
            let Some(weights) = &transposed[index] else { return };
            delta = product(delta.view(), weights.panels());
            if index > 0 {
                scale_by(&mut delta, &tile.slopes[index - 1]);
            }
        }
        let start = share.x.len();
        for row in delta.padded_rows() {
            share.x.extend_from_slice(&row[self.features()..][..self.width]);
        }
        if let Some(waves) = &self.waves {
            let through_waves = waves.pull_back(&tile.inputs[0], &delta, tile.first_row);
            for (row, more) in
                share.x[start..].chunks_exact_mut(self.width).zip(through_waves.padded_rows())
            {
                add(&mut row[..waves.inputs], more);
            }
        }
    }
}

/// The unpadded sum of `parts`, taken in their order.
fn sum(parts: &[&Matrix]) -> Vec<f32> {
    let rows = parts[0].rows;
    let cols = parts[0].cols;
    let stride = parts[0].stride;
    let mut total = vec![0.0; rows * cols];
    parallel::for_rows(&mut total, cols, 4 * parts.len() * cols, |row, total| {
        parts.iter().for_each(|part| add(total, &part.values[row * stride..]));
    });
    total
}
