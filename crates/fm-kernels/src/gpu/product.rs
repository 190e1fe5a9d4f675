//! The one matrix product behind layers, convolutions and their gradients.
//!
//! Its choices are run-time values, so that a run compiles it once and not for every layer.

use burn::backend::TensorMetadata;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::op::{THREADS, blank, grid, slice};
use crate::Extent;

/// A workgroup is this many threads along each side, and takes this many terms of a sum at a time.
const SIDE: usize = 16;
/// Each thread has a square of 4 by 4 results, or four such in a large product.
const TILE: usize = 4 * SIDE;
/// About the workgroups that keep a large GPU busy.
const BUSY: usize = 128;
/// A sum is not split into parts shorter than this.
const MIN_PART: usize = 256;

type Four = Vector<f32, Const<4>>;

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

#[derive(CubeLaunch, CubeType)]
struct Layout {
    rows: usize,
    cols: usize,
    /// 0 unless it is a stack.
    part_stride: usize,
    /// 1 if the product sums over its rows, and 0 if over its columns.
    sums_rows: u32,
    height: i32,
    width: i32,
    /// 0 without windows.
    step: i32,
}

#[derive(CubeLaunch, CubeType)]
struct Plan {
    parts: usize,
    rows: usize,
    cols: usize,
    rounds: usize,
    shift: usize,
    has_bias: u32,
    /// The index of the variant of [`Other`].
    other: u32,
    scale: f32,
    other_scale: f32,
    /// 1 for SiLU, and 2 for its slopes too.
    silu: u32,
}

/// A factor's value, or 0 outside it. A left one is followed by a column of ones, for the bias.
#[cube]
fn read(
    values: &[f32],
    layout: &Layout,
    part: usize,
    row: usize,
    col: usize,
    #[comptime] is_left: bool,
) -> f32 {
    let mut index = part * layout.part_stride + row * layout.cols + col;
    let mut is_inside = row < layout.rows && col < layout.cols;
    let mut value = 0.0f32;
    if is_left {
        value = f32::cast_from(row < layout.rows && col == layout.cols);
        if layout.step != 0 {
            let channels = layout.cols / 9;
            let tap = (col / channels) as i32;
            let down = (tap / 3 - 1) * layout.step;
            let along = (tap % 3 - 1) * layout.step;
            let y = row as i32 / layout.width % layout.height + down;
            let x = row as i32 % layout.width + along;
            is_inside = is_inside && y >= 0 && y < layout.height && x >= 0 && x < layout.width;
            index = (row as i32 + down * layout.width + along) as usize * channels + col % channels;
        }
    }
    if is_inside {
        value = values[index];
    }
    value
}

/// Copies [`SIDE`] terms from `depth` on, for the results from `first` on, to the workgroup's memory.
#[cube]
#[allow(clippy::too_many_arguments)]
fn stage(
    values: &[f32],
    layout: &Layout,
    part: usize,
    first: usize,
    depth: usize,
    staged: &mut Shared<[Four]>,
    #[comptime] repeat: usize,
    #[comptime] is_left: bool,
) {
    // Neighbouring threads read neighbouring values.
    let sums_rows = layout.sums_rows == 1;
    let slow = UNIT_POS as usize / SIDE;
    let fast = UNIT_POS as usize % SIDE;
    let term = select(sums_rows, slow, fast);
    #[unroll]
    for block in 0..repeat {
        let place = block * SIDE + select(sums_rows, fast, slow);
        let mut four = Four::new(0.0f32);
        #[unroll]
        for lane in 0..4usize {
            let across = first + 4 * place + lane;
            let row = select(sums_rows, depth + term, across);
            let col = select(sums_rows, across, depth + term);
            four.insert(lane, read(values, layout, part, row, col, is_left));
        }
        // The odd stride spreads the terms over the memory's banks.
        staged[term * (repeat * SIDE + 1) + place] = four;
    }
}

#[cube(launch)]
#[allow(clippy::too_many_arguments, clippy::needless_range_loop)]
fn multiply(
    left: &[f32],
    left_layout: &Layout,
    right: &[f32],
    right_layout: &Layout,
    bias: &[f32],
    other: &[f32],
    output: &mut [f32],
    slopes: &mut [f32],
    plan: &Plan,
    #[comptime] repeat: usize,
) {
    let stride = comptime!(repeat * SIDE + 1);
    let tile = comptime!(repeat * TILE);
    let across = plan.cols.div_ceil(tile);
    let down = plan.rows.div_ceil(tile);
    let part = CUBE_POS / (across * down);
    // A spare workgroup repeats the last part, and stores nothing.
    let own = part.min(plan.parts - 1);
    let first_row = CUBE_POS / across % down * tile;
    let first_col = CUBE_POS % across * tile;
    let y = UNIT_POS as usize / SIDE;
    let x = UNIT_POS as usize % SIDE;

    let mut lefts = Shared::<[Four]>::new_slice(comptime!(SIDE * stride));
    let mut rights = Shared::<[Four]>::new_slice(comptime!(SIDE * stride));
    let mut sums = Array::<Four>::new(comptime!(4 * repeat * repeat));
    #[unroll]
    for index in 0..comptime!(4 * repeat * repeat) {
        sums[index] = Four::new(0.0f32);
    }
    for round in 0..plan.rounds {
        let depth = part * plan.shift + round * SIDE;
        stage(left, left_layout, own, first_row, depth, &mut lefts, repeat, true);
        stage(right, right_layout, own, first_col, depth, &mut rights, repeat, false);
        sync_cube();
        for term in 0..SIDE {
            #[unroll]
            for block in 0..comptime!(repeat * repeat) {
                let of_left = lefts[term * stride + comptime!(block / repeat * SIDE) + y];
                let of_right = rights[term * stride + comptime!(block % repeat * SIDE) + x];
                #[unroll]
                for lane in 0..4usize {
                    sums[4 * block + lane] += Four::new(of_left.extract(lane)) * of_right;
                }
            }
        }
        sync_cube();
    }

    #[unroll]
    for index in 0..comptime!(4 * repeat * repeat) {
        let row = first_row + comptime!(index / 4 / repeat * TILE + index % 4) + 4 * y;
        let first = first_col + comptime!(index / 4 % repeat * TILE) + 4 * x;
        let four = sums[index];
        if part < plan.parts && row < plan.rows {
            for col in first..(first + 4).min(plan.cols) {
                let place = (part * plan.rows + row) * plan.cols + col;
                let mut value = plan.scale * four.extract_dynamic(col - first);
                if plan.has_bias == 1 {
                    value += bias[col];
                }
                if plan.other == 1 {
                    value += plan.other_scale * other[place];
                } else if plan.other == 2 {
                    value *= other[place];
                }
                if plan.silu > 0 {
                    let gate = sigmoid(value);
                    value *= gate;
                    if plan.silu == 2 {
                        slopes[place] = gate + value * (1.0 - gate);
                    }
                }
                output[place] = value;
            }
        }
    }
}

#[cube]
pub fn sigmoid(value: f32) -> f32 {
    1.0 / (1.0 + (-value).min(80.0).exp())
}

/// Sums `count` parts that each hold a weight and then a bias.
#[cube(launch)]
fn add_parts(
    parts: &[f32],
    weight: &mut [f32],
    bias: &mut [f32],
    count: usize,
    weight_len: usize,
    bias_len: usize,
) {
    if ABSOLUTE_POS < weight_len + bias_len {
        let mut sum = 0.0f32;
        for part in 0..count {
            sum += parts[part * (weight_len + bias_len) + ABSOLUTE_POS];
        }
        if ABSOLUTE_POS < weight_len {
            weight[ABSOLUTE_POS] = sum;
        } else {
            bias[ABSOLUTE_POS - weight_len] = sum;
        }
    }
}
