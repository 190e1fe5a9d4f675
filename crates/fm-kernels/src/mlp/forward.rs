//! The fused forward pass: each thread walks tiles of rows through all layers while they are in
//! its cache.

use std::cell::LazyCell;

use burn::tensor::Tensor;

use super::{Mlp, waves::WaveBank};
use crate::cpu::activation::{silu, silu_with_slopes};
use crate::cpu::matmul::{Packed, product};
use crate::cpu::matrix::{Matrix, View, copy};
use crate::cpu::{host::Host, parallel};

/// A multiple of every micro-kernel's height.
const ROW_BLOCK: usize = 12;
pub const TILE_ROWS: usize = 8 * ROW_BLOCK;
/// A weight gradient is read and written once per tile, so training takes taller ones.
const TAPE_TILE_ROWS: usize = 2 * TILE_ROWS;

pub struct Layer {
    pub weight: Host,
    pub bias: Host,
}

impl Layer {
    pub fn view(&self) -> View<'_> {
        View::dense(&self.weight, self.bias.len())
    }
}

/// One call's operands, with their shapes checked.
pub struct Plan {
    pub rows: usize,
    /// The columns of `x`.
    pub width: usize,
    pub layers: Vec<Layer>,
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
    /// The slope of each activation.
    pub slopes: Vec<Matrix>,
}

/// The tiles of each thread's rows.
pub type Tape = Vec<Vec<Tile>>;

/// A layer's input followed by a column of ones, which makes the bias one more row of weights.
pub fn with_ones(input: &Matrix) -> View<'_> {
    input.view().columns(0, input.cols + 1)
}

impl Plan {
    /// `values` are in the order of [`Mlp::plan`].
    pub fn new(mlp: &Mlp, [rows, width]: [usize; 2], values: &[Host]) -> Self {
        let mut values = values.iter().cloned();
        let mut next = || values.next().expect("one value per tensor");
        let x = next();
        let layers = mlp.layers.iter().map(|_| Layer { weight: next(), bias: next() }).collect();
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
            assert!(
                [[1, 2], [rows, 2]].contains(&waves.focus.dims()),
                "the focus is [1, 2] or [rows, 2]"
            );
            WaveBank::new(View::dense(&next(), count), next())
        });
        let plan = Self { rows, width, layers, waves, x, context };
        let mut inputs = plan.inputs();
        for layer in &mlp.layers {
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

    /// Each layer's weights, with its bias as one more row.
    pub fn pack(&self) -> Vec<Packed> {
        let pack = |layer: &Layer| {
            Packed::new(&[layer.view(), View::dense(&layer.bias, layer.bias.len())])
        };
        self.layers.iter().map(pack).collect()
    }

    /// The output and, if `record`, what the backward pass needs.
    pub fn forward(&self, record: bool) -> (Vec<f32>, Tape) {
        let pack = || self.pack();
        let shared = (!record || !self.is_small()).then(pack);
        let shares = self.shares();
        let outputs = self.outputs();
        let share_rows = self.rows.div_ceil(shares);
        let most = if record { TAPE_TILE_ROWS } else { TILE_ROWS };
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
        weights: &[Packed],
        first_row: usize,
        output: &mut [f32],
        record: bool,
    ) -> Tile {
        let mut tile = Tile { first_row, inputs: Vec::new(), slopes: Vec::new() };
        let mut values = self.first_input(first_row, output.len() / self.outputs());
        for (index, weights) in weights.iter().enumerate() {
            match (index, record) {
                (0, _) => {}
                (_, true) => tile.slopes.push(silu_with_slopes(&mut values)),
                (_, false) => silu(&mut values),
            }
            let cols = values.cols;
            values.padded_rows_mut().for_each(|row| row[cols] = 1.0);
            let next = product(with_ones(&values), weights.panels());
            let input = std::mem::replace(&mut values, next);
            if record {
                tile.inputs.push(input);
            }
        }
        values.write_to(output);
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
