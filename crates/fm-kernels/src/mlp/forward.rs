//! The fused forward pass: each thread walks tiles of rows through all layers while they are in
//! its cache.

use std::cell::LazyCell;

use burn::tensor::Tensor;

use super::Mlp;
use super::waves::WaveBank;
use super::weights::{HostLayer, PackedLayer};
use crate::cpu::matrix::{Matrix, View, ViewMut, copy};
use crate::cpu::{host::Host, parallel};

/// A multiple of the micro-kernel's height.
const ROW_BLOCK: usize = 12;
pub const TILE_ROWS: usize = 8 * ROW_BLOCK;
/// A gradient is read and written once per tile, so a network with more weights trains on taller tiles.
const CACHED_WEIGHTS: usize = 1 << 18;

/// One call's operands, with their shapes checked.
pub struct Plan {
    pub rows: usize,
    /// The columns of `x`.
    pub width: usize,
    pub layers: Vec<HostLayer>,
    pub waves: Option<WaveBank>,
    x: Host,
    /// Each part of the context, and its columns.
    context: Vec<(Host, usize)>,
}

/// What the backward pass needs from one tile.
pub struct Tile {
    pub first_row: usize,
    /// Each layer's input.
    pub inputs: Vec<Matrix>,
    /// The slopes of each layer's activation, if it has one.
    pub slopes: Vec<Option<Matrix>>,
}

/// The tiles of each thread's rows.
pub type Tape = Vec<Vec<Tile>>;

impl Plan {
    /// `values` are in the order of [`Mlp::plan`].
    pub fn new(mlp: &Mlp, [rows, width]: [usize; 2], values: &[Host]) -> Self {
        let mut values = values.iter().cloned();
        let mut next = || values.next().expect("one value per tensor");
        let x = next();
        let layers = mlp
            .layers
            .iter()
            .map(|layer| HostLayer { weight: next(), bias: next(), activation: layer.activation })
            .collect();
        let context = mlp.context.iter().map(Tensor::dims).map(|[own_rows, cols]| {
            assert!(
                rows.is_multiple_of(own_rows),
                "a context's rows repeat a whole number of times"
            );
            (next(), cols)
        });
        let context = context.collect();
        let waves = mlp.waves.as_ref().map(|waves| {
            let [inputs, count] = waves.frequencies.dims();
            assert!(inputs <= width, "no frequency is wider than x");
            let [own_rows, cols] = waves.focus.dims();
            assert!(
                [1, rows].contains(&own_rows) && [2, 1 + inputs].contains(&cols),
                "the focus fits the rows and the frequencies"
            );
            WaveBank::new(next(), count, next(), cols)
        });
        let plan = Self { rows, width, layers, waves, x, context };
        let mut inputs = plan.inputs();
        for layer in mlp.layers.iter().map(|layer| &layer.dense) {
            let [outputs] = layer.bias.dims();
            assert_eq!(layer.weight.dims(), [inputs, outputs], "a weight is [inputs, outputs]");
            inputs = outputs;
        }
        plan
    }

    pub fn outputs(&self) -> usize {
        self.layers.last().expect("there is a layer").bias.len()
    }

    /// The columns of the first layer's input that come before `x`.
    pub fn features(&self) -> usize {
        self.waves.as_ref().map_or(0, |waves| 2 * waves.count)
    }

    fn inputs(&self) -> usize {
        self.features() + self.width + self.context.iter().map(|(_, cols)| cols).sum::<usize>()
    }

    fn weights(&self) -> usize {
        self.layers.iter().map(|layer| layer.weight.len()).sum()
    }

    /// Whether the weights fit a core's own cache. Each thread then packs them for itself when
    /// training, which is faster than fetching another core's copy at every step.
    pub fn is_small(&self) -> bool {
        self.weights() <= 1 << 16
    }

    pub fn shares(&self) -> usize {
        parallel::shares(self.rows * self.weights()).min(self.rows.div_ceil(2 * ROW_BLOCK))
    }

    pub fn pack(&self) -> Vec<PackedLayer> {
        parallel::map(self.packing_shares(), &self.layers, HostLayer::pack)
    }

    pub fn packing_shares(&self) -> usize {
        if self.is_small() { 1 } else { parallel::threads() }
    }

    /// The output and, if `record`, what the backward pass needs.
    pub fn forward(&self, record: bool) -> (Vec<f32>, Tape) {
        let pack = || self.pack();
        let shared = (!record || !self.is_small()).then(pack);
        let shares = self.shares();
        let outputs = self.outputs();
        let share_rows = self.rows.div_ceil(shares);
        let most =
            if record && self.weights() > CACHED_WEIGHTS { 2 * TILE_ROWS } else { TILE_ROWS };
        let tile_rows = share_rows.div_ceil(share_rows.div_ceil(most)).next_multiple_of(ROW_BLOCK);
        // Recorded rows are split evenly, so that gradients are summed in a fixed order. Otherwise
        // each tile goes to whichever thread is free.
        let job_rows = if record || share_rows < tile_rows { share_rows } else { tile_rows };
        parallel::build(shares, [self.rows * outputs, job_rows * outputs], |job, output| {
            let own = LazyCell::new(pack);
            let weights = shared.as_ref().unwrap_or_else(|| &own);
            let tiles = output.chunks_mut(tile_rows * outputs).enumerate();
            let first_row = |tile: usize| job * job_rows + tile * tile_rows;
            tiles
                .map(|(tile, output)| self.run_tile(weights, first_row(tile), output, record))
                .collect()
        })
    }

    pub fn run_tile(
        &self,
        layers: &[PackedLayer],
        first_row: usize,
        output: &mut [f32],
        record: bool,
    ) -> Tile {
        let rows = output.len() / self.outputs();
        let mut tile = Tile { first_row, inputs: Vec::new(), slopes: Vec::new() };
        let x = View::dense(&self.x, self.width).some_rows(first_row, rows);
        // A gradient reads an input by columns, which is slow unless its rows are padded.
        let is_copied = record || self.inputs() > self.width;
        let mut input = is_copied.then(|| self.first_input(first_row, rows));
        for (index, layer) in layers.iter().enumerate() {
            let is_direct = index + 1 == layers.len() && layer.needs_no_padding();
            let mut next = (!is_direct).then(|| Matrix::new(rows, layer.outputs()));
            let out = match &mut next {
                Some(next) => next.view_mut(),
                None => ViewMut::dense(output, layer.outputs()),
            };
            let slopes = layer.apply(input.as_ref().map_or(x, Matrix::view), out, record);
            let used = std::mem::replace(&mut input, next);
            if record {
                tile.inputs.extend(used);
                tile.slopes.push(slopes);
            }
        }
        if let Some(last) = input {
            last.write_to(output);
        }
        tile
    }

    fn first_input(&self, first_row: usize, rows: usize) -> Matrix {
        let mut input = Matrix::new(rows, self.inputs());
        let mut column = self.features();
        for (values, cols) in [(&self.x, self.width)]
            .into_iter()
            .chain(self.context.iter().map(|(values, cols)| (values, *cols)))
        {
            let sources = values[first_row * cols % values.len()..]
                .chunks_exact(cols)
                .chain(values.chunks_exact(cols).cycle());
            input
                .padded_rows_mut()
                .zip(sources)
                .for_each(|(row, source)| copy(source, &mut row[column..]));
            column += cols;
        }
        let x = &self.x[first_row * self.width..][..rows * self.width];
        if let Some(waves) = &self.waves {
            waves.write(View::dense(x, self.width).columns(0, waves.inputs), first_row, &mut input);
        }
        input
    }
}
