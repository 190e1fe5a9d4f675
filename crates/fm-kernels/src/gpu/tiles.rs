//! The kernels of the matrix product.

use cubecl::prelude::*;

/// A workgroup is this many threads along each side, and takes this many terms of a sum at a time.
pub const SIDE: usize = 16;
/// Each thread has a square of 4 by 4 results, or four such in a large product.
pub const TILE: usize = 4 * SIDE;

type Four = Vector<f32, Const<4>>;

#[derive(CubeLaunch, CubeType)]
pub struct Layout {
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
pub struct Plan {
    parts: usize,
    rows: usize,
    cols: usize,
    rounds: usize,
    shift: usize,
    has_bias: u32,
    /// The index of the variant of `Other`.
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
pub fn multiply(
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
pub fn add_parts(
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
