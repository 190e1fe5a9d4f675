//! The one matrix product behind layers, convolutions and their gradients.
//!
//! Its choices are run-time values, so that a run compiles it once and not for every layer.

use burn::backend::TensorMetadata;
use burn_cubecl::tensor::CubeTensor;

use super::op::{THREADS, blank, grid, slice};
use super::tiles::{LayoutLaunch, PlanLaunch, SIDE, TILE, add_parts, multiply};
use crate::Extent;

/// About the workgroups that keep a large GPU busy.
const BUSY: usize = 128;
/// A sum is not split into parts shorter than this.
const MIN_PART: usize = 256;

/// One side of a product: a matrix, or a stack of them.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    values: &'a CubeTensor,
    is_transposed: bool,
    /// The images' size, and the step from one tap of a window to the next.
    windows: Option<(Extent, i32)>,
}

impl<'a> Factor<'a> {
    pub fn of(values: &'a CubeTensor) -> Self {
        Self { values, is_transposed: false, windows: None }
    }

    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// For a left factor whose rows are pixels: each with its 3x3 neighbours, or those in reverse.
    pub fn windows(self, extent: Extent, is_reversed: bool) -> Self {
        Self { windows: Some((extent, if is_reversed { -1 } else { 1 })), ..self }
    }

    /// Its rows and columns, before any transposition.
    fn stored(self) -> [usize; 2] {
        let shape = self.values.shape();
        let [rows, cols] = [2, 1].map(|back| shape[shape.len() - back]);
        [rows, if self.windows.is_some() { 9 * cols } else { cols }]
    }

    fn dims(self) -> [usize; 2] {
        let [rows, cols] = self.stored();
        if self.is_transposed { [cols, rows] } else { [rows, cols] }
    }

    fn layout(self, sums_rows: bool) -> LayoutLaunch {
        let [rows, cols] = self.stored();
        let (Extent { height, width }, step) =
            self.windows.unwrap_or((Extent { height: 0, width: 0 }, 0));
        let part_stride = if self.values.rank() == 3 { rows * cols } else { 0 };
        LayoutLaunch::new(
            rows,
            cols,
            part_stride,
            sums_rows.into(),
            height as i32,
            width as i32,
            step,
        )
    }
}

/// What happens to a product before it is stored, in this order.
#[derive(Clone, Copy, Default)]
pub struct Finish<'a> {
    pub bias: Option<&'a CubeTensor>,
    pub other: Other<'a>,
    pub silu: bool,
    /// Receives SiLU's slopes.
    pub slopes: Option<&'a CubeTensor>,
}

/// A matrix of the result's shape.
#[derive(Clone, Copy, Default)]
pub enum Other<'a> {
    #[default]
    None,
    /// The product times the first number, plus the matrix times the second.
    Added(&'a CubeTensor, [f32; 2]),
    Multiplied(&'a CubeTensor),
}

pub fn product(left: Factor<'_>, right: Factor<'_>, finish: Finish<'_>) -> CubeTensor {
    let ([rows, depth], [_, cols]) = (left.dims(), right.dims());
    let stacked = &left.values.shape()[..left.values.rank() - 2];
    let output = blank(left.values, [stacked, &[rows, cols]].concat());
    launch([left, right], finish, [stacked.iter().product(), rows, cols], [depth, 0], &output);
    output
}

/// The gradients of the weight and the bias of a layer on `input`, given that of its output.
pub fn layer_gradients(input: Factor<'_>, gradient: &CubeTensor) -> [CubeTensor; 2] {
    let ([rows, inputs], [_, outputs]) = (input.dims(), gradient.shape().dims());
    // The result is small and its sums are long, so workgroups share each sum. The bias is one more row.
    let tiles = (inputs + 1).div_ceil(TILE) * outputs.div_ceil(TILE);
    let shape = [(2 * BUSY / tiles).min(rows / MIN_PART).max(1), inputs + 1, outputs];
    let parts = blank(gradient, shape);
    let part = rows.div_ceil(shape[0]).next_multiple_of(SIDE);
    launch([input.transposed(), Factor::of(gradient)], Finish::default(), shape, [part; 2], &parts);

    let results = [blank(gradient, [inputs, outputs]), blank(gradient, [outputs])];
    let (count, dim) = grid(gradient, (inputs + 1) * outputs);
    let [weight, bias] = results.each_ref().map(slice);
    let lengths = [inputs * outputs, outputs];
    let client = &gradient.client;
    add_parts::launch(
        client,
        count,
        dim,
        slice(&parts),
        weight,
        bias,
        shape[0],
        lengths[0],
        lengths[1],
    );
    results
}

/// Each part sums `depth` terms, which start `shift` after those of the part before.
fn launch(
    [left, right]: [Factor<'_>; 2],
    finish: Finish<'_>,
    [parts, rows, cols]: [usize; 3],
    [depth, shift]: [usize; 2],
    output: &CubeTensor,
) {
    let tiles = |repeat: usize| parts * rows.div_ceil(repeat * TILE) * cols.div_ceil(repeat * TILE);
    let repeat = if rows.min(cols) >= 2 * TILE && tiles(2) >= BUSY { 2 } else { 1 };
    let (other, mode, [scale, other_scale]) = match finish.other {
        Other::None => (left.values, 0, [1.0, 0.0]),
        Other::Added(other, scales) => (other, 1, scales),
        Other::Multiplied(other) => (other, 2, [1.0, 0.0]),
    };
    let (count, dim) = grid(output, tiles(repeat) * THREADS);
    multiply::launch(
        &output.client,
        count,
        dim,
        slice(left.values),
        left.layout(left.is_transposed),
        slice(right.values),
        right.layout(!right.is_transposed),
        // What is absent is not touched, but needs a binding.
        slice(finish.bias.unwrap_or(left.values)),
        slice(other),
        slice(output),
        finish.slopes.map_or_else(|| slice(&blank(output, [1])), slice),
        PlanLaunch::new(
            parts,
            rows,
            cols,
            depth.div_ceil(SIDE),
            shift,
            finish.bias.is_some().into(),
            mode,
            scale,
            other_scale,
            u32::from(finish.silu) + u32::from(finish.slopes.is_some()),
        ),
        repeat,
    );
}
