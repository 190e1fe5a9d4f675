//! The one matrix product behind layers, convolutions and their gradients.
//!
//! Sizes are run-time values, so that a run compiles a few variants and not one for every layer.

use burn::backend::TensorMetadata;
use burn_cubecl::tensor::CubeTensor;

use super::op::{THREADS, blank, grid, lanes, slice};
use super::tiles::{
    Access, COLUMN_SUMS, LayoutLaunch, PlanLaunch, SLOPES, TERMS, Tiling, add_parts, multiply,
};
use crate::Extent;

/// About the workgroups that keep a large GPU busy.
const BUSY: usize = 128;
/// A sum is not split into parts shorter than this.
const MIN_PART: usize = 128;
/// A sum that is no longer than this takes less time than the launch that would add its parts.
const MAX_WHOLE: usize = 512;

/// 128 by 128, 128 by 64, 128 by 32 and 64 by 64 results.
const LARGE: Tiling = Tiling { across: 16, high: 2, wide: 2 };
const TALL: Tiling = Tiling { across: 16, high: 2, wide: 1 };
const NARROW: Tiling = Tiling { across: 8, high: 1, wide: 1 };
const SMALL: Tiling = Tiling { across: 16, high: 1, wide: 1 };

/// One side of a product: a matrix, or a stack of them.
#[derive(Clone, Copy)]
pub struct Factor<'a> {
    values: &'a CubeTensor,
    is_transposed: bool,
    /// The images' size, and whether a window's taps come in reverse.
    windows: Option<(Extent, bool)>,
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
        Self { windows: Some((extent, is_reversed)), ..self }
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

    fn layout(self) -> LayoutLaunch {
        let [rows, cols] = self.stored();
        let (Extent { height, width }, is_reversed) =
            self.windows.unwrap_or((Extent { height: 0, width: 0 }, false));
        let part_stride = if self.values.rank() == 3 { rows * cols } else { 0 };
        LayoutLaunch::new(rows, cols, part_stride, height, width, is_reversed.into())
    }

    fn access(self, sums_rows: bool) -> Access {
        Access { sums_rows, has_windows: self.windows.is_some() }
    }

    fn lanes(self) -> usize {
        lanes(self.values.shape()[self.values.rank() - 1])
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

/// The work of one launch: so many results, each in `parts` parts.
#[derive(Clone, Copy)]
struct Work {
    parts: usize,
    rows: usize,
    cols: usize,
    /// The terms of each part's sum.
    depth: usize,
    /// How far they start after those of the part before.
    shift: usize,
}

impl Work {
    fn tiles(self, tiling: Tiling) -> usize {
        self.parts * self.rows.div_ceil(tiling.rows()) * self.cols.div_ceil(tiling.cols())
    }

    /// The largest tiles that keep the GPU busy and mostly hold results.
    fn tiling(self) -> Tiling {
        let padded = |tiling: Tiling| self.tiles(tiling) * tiling.rows() * tiling.cols();
        let least = if padded(NARROW) < padded(SMALL) { NARROW } else { SMALL };
        let suits = |&tiling: &Tiling| {
            self.tiles(tiling) >= BUSY && 8 * padded(tiling) <= 9 * padded(least)
        };
        [LARGE, TALL].into_iter().find(suits).unwrap_or(least)
    }
}

pub fn product(left: Factor<'_>, right: Factor<'_>, finish: Finish<'_>) -> CubeTensor {
    let [rows, depth] = left.dims();
    let [_, cols] = right.dims();
    let stacked = &left.values.shape()[..left.values.rank() - 2];
    let output = blank(left.values, [stacked, &[rows, cols]].concat());
    let work = Work { parts: stacked.iter().product(), rows, cols, depth, shift: 0 };
    launch([left, right], finish, work, &output, finish.slopes.map(|slopes| (slopes, SLOPES)));
    output
}

/// The gradients of the weight and the bias of a layer on `input`, given that of its output.
pub fn layer_gradients(input: Factor<'_>, gradient: &CubeTensor) -> [CubeTensor; 2] {
    let [rows, inputs] = input.dims();
    let [_, outputs] = gradient.shape().dims();
    let factors = [input.transposed(), Factor::of(gradient)];
    let [weight, bias] = [blank(gradient, [inputs, outputs]), blank(gradient, [outputs])];
    let whole = Work { parts: 1, rows: inputs, cols: outputs, depth: rows, shift: 0 };
    // The result is small and its sums are long, so workgroups share each sum.
    let parts = (2 * BUSY / whole.tiles(LARGE)).min(rows / MIN_PART);
    if parts <= 1 || rows <= MAX_WHOLE {
        launch(factors, Finish::default(), whole, &weight, Some((&bias, COLUMN_SUMS)));
        return [weight, bias];
    }
    let depth = rows.div_ceil(parts).next_multiple_of(TERMS);
    let weights = blank(gradient, [parts, inputs, outputs]);
    let biases = blank(gradient, [parts, outputs]);
    let split = Work { parts, depth, shift: depth, ..whole };
    launch(factors, Finish::default(), split, &weights, Some((&biases, COLUMN_SUMS)));
    let (count, dim) = grid(gradient, (inputs + 1) * outputs);
    add_parts::launch(
        &gradient.client,
        count,
        dim,
        slice(&weights),
        slice(&biases),
        slice(&weight),
        slice(&bias),
        parts,
        inputs * outputs,
        outputs,
    );
    [weight, bias]
}

/// `second` is another output, and what it gets.
#[allow(unsafe_code)]
fn launch(
    [left, right]: [Factor<'_>; 2],
    finish: Finish<'_>,
    work: Work,
    output: &CubeTensor,
    second: Option<(&CubeTensor, u32)>,
) {
    let (other, mode, [scale, other_scale]) = match finish.other {
        Other::None => (None, 0, [1.0, 0.0]),
        Other::Added(other, scales) => (Some(other), 1, scales),
        Other::Multiplied(other) => (Some(other), 2, [1.0, 0.0]),
    };
    let plan = PlanLaunch::new(
        work.parts,
        work.rows,
        work.cols,
        work.depth.div_ceil(TERMS),
        work.shift,
        finish.bias.is_some().into(),
        mode,
        scale,
        other_scale,
        finish.silu.into(),
        second.map_or(0, |(_, content)| content),
    );
    let tiling = work.tiling();
    let (count, dim) = grid(output, work.tiles(tiling) * THREADS);
    // SAFETY: the kernel stays within each layout and the plan, which come from the tensors' shapes.
    unsafe {
        multiply::launch_unchecked(
            &output.client,
            count,
            dim,
            left.lanes(),
            right.lanes(),
            lanes(work.cols),
            slice(left.values),
            left.layout(),
            slice(right.values),
            right.layout(),
            // What is absent is not touched, but needs a binding.
            slice(finish.bias.unwrap_or(right.values)),
            slice(other.unwrap_or(right.values)),
            slice(output),
            second.map_or_else(|| slice(&blank(output, [4])), |(tensor, _)| slice(tensor)),
            plan,
            left.access(left.is_transposed),
            right.access(!right.is_transposed),
            tiling,
        );
    }
}
