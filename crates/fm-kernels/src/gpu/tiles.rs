//! The kernels of the matrix product.
//!
//! A thread works on blocks of 4 by 4 values, which it loads four at a time along their stored rows.

// A checked launch bounds every loop and access once more, which these kernels do themselves.
#![allow(unsafe_code)]

use cubecl::prelude::*;

use super::op::THREADS;

/// A workgroup takes this many terms of a sum at a time.
pub const TERMS: usize = 16;

type Four = Vector<f32, Const<4>>;

/// How a workgroup's threads share its tile of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    /// The threads side by side.
    pub across: usize,
    /// A thread's blocks one above the other.
    pub high: usize,
    /// Its blocks side by side.
    pub wide: usize,
}

impl Tiling {
    pub fn rows(self) -> usize {
        4 * self.high * THREADS / self.across
    }

    pub fn cols(self) -> usize {
        4 * self.wide * self.across
    }
}

/// How a factor is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Whether the product sums over its stored rows, and not over its columns.
    pub sums_rows: bool,
    pub has_windows: bool,
}

#[derive(CubeLaunch, CubeType)]
pub struct Layout {
    rows: usize,
    cols: usize,
    /// 0 unless it is a stack.
    part_stride: usize,
    height: usize,
    width: usize,
    /// 1 if a window's taps come in reverse.
    is_reversed: u32,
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
    silu: u32,
    /// What the second output gets: 0 for nothing, [`SLOPES`] or [`COLUMN_SUMS`].
    second: u32,
}

/// SiLU's slopes.
pub const SLOPES: u32 = 1;
/// The sums of the right factor's columns, which is not transposed.
pub const COLUMN_SUMS: u32 = 2;

/// The vector of a factor that starts at `row` and `col`, or zeros outside it.
#[cube]
fn read<N: Size>(
    values: &[Vector<f32, N>],
    layout: &Layout,
    part: usize,
    row: usize,
    col: usize,
    #[comptime] access: Access,
) -> Vector<f32, N> {
    let mut index = part * layout.part_stride + row * layout.cols + col;
    let mut is_inside = row < layout.rows && col < layout.cols;
    if comptime!(access.has_windows) {
        let channels = layout.cols / 9;
        let stored = col / channels;
        let tap = select(layout.is_reversed == 1, 8 - stored, stored);
        // A place before the first wraps round to a large number.
        let y = row / layout.width % layout.height + tap / 3 - 1;
        let x = row % layout.width + tap % 3 - 1;
        is_inside = is_inside && y < layout.height && x < layout.width;
        let pixel = row + tap / 3 * layout.width + tap % 3 - layout.width - 1;
        index = pixel * channels + col - stored * channels;
    }
    let mut vector = Vector::<f32, N>::new(0.0f32);
    if is_inside {
        vector = values[index / N::value()];
    }
    vector
}

/// Loads this thread's part of [`TERMS`] terms from `depth` on, for `side` results from `first` on.
/// Neighbouring threads read neighbouring values.
#[cube]
#[allow(clippy::too_many_arguments)]
fn fetch<N: Size>(
    values: &[Vector<f32, N>],
    layout: &Layout,
    part: usize,
    first: usize,
    depth: usize,
    fetched: &mut Array<Four>,
    #[comptime] side: usize,
    #[comptime] access: Access,
) {
    let lanes = N::value().comptime();
    let per_row = comptime!(if access.sums_rows { side / 4 } else { TERMS / 4 });
    #[unroll]
    for turn in 0..comptime!(turns(side)) {
        let index = (turn * THREADS + UNIT_POS as usize) % comptime!(side * TERMS / 4);
        let mut row = index / per_row;
        let mut col = index % per_row * 4;
        if comptime!(access.sums_rows) {
            row += depth;
            col += first;
        } else {
            row += first;
            col += depth;
        }
        let mut four = Four::new(0.0f32);
        #[unroll]
        for piece in 0..comptime!(4 / lanes) {
            let vector = read::<N>(values, layout, part, row, col + piece * lanes, access);
            #[unroll]
            for lane in 0..lanes {
                four.insert(comptime!(piece * lanes + lane), vector.extract(lane));
            }
        }
        fetched[turn] = four;
    }
}

/// How often a thread loads four values for a tile with this `side`.
fn turns(side: usize) -> usize {
    (side * TERMS / 4).div_ceil(THREADS)
}

/// The blocks along a `side`, and one more, which spreads them over the memory's banks.
fn stride(side: usize) -> usize {
    side / 4 + 1
}

/// Stores what [`fetch`] loaded in the workgroup's memory, with a block's four rows one below the other.
#[cube]
fn stage(
    fetched: &Array<Four>,
    staged: &mut Shared<[Four]>,
    #[comptime] side: usize,
    #[comptime] access: Access,
) {
    #[unroll]
    for turn in 0..comptime!(turns(side)) {
        let index = turn * THREADS + UNIT_POS as usize;
        let mut line = index / comptime!(side / 4);
        let mut block = index % comptime!(side / 4);
        if comptime!(!access.sums_rows) {
            let row = index / comptime!(TERMS / 4);
            line = index % comptime!(TERMS / 4) * 4 + row % 4;
            block = row / 4;
        }
        if index < comptime!(side * TERMS / 4) {
            staged[line * comptime!(stride(side)) + block] = fetched[turn];
        }
    }
}

/// One term of the block that starts at `first` in `lines`, for its four results.
#[cube]
fn term_of(
    lines: &Array<Four>,
    #[comptime] first: usize,
    #[comptime] term: usize,
    #[comptime] access: Access,
) -> Four {
    let mut four = lines[comptime!(first + term)];
    if comptime!(!access.sums_rows) {
        #[unroll]
        for lane in 0..4usize {
            four.insert(lane, lines[comptime!(first + lane)].extract(term));
        }
    }
    four
}

#[cube(launch_unchecked)]
// A condition that is known when the kernel is compiled needs an `if` of its own.
#[allow(clippy::too_many_arguments, clippy::needless_range_loop, clippy::collapsible_if)]
pub fn multiply<L: Size, R: Size, N: Size>(
    left: &[Vector<f32, L>],
    left_layout: &Layout,
    right: &[Vector<f32, R>],
    right_layout: &Layout,
    bias: &[Vector<f32, N>],
    other: &[Vector<f32, N>],
    output: &mut [Vector<f32, N>],
    second: &mut [Vector<f32, N>],
    plan: &Plan,
    #[comptime] left_access: Access,
    #[comptime] right_access: Access,
    #[comptime] tiling: Tiling,
) {
    let tile_rows = comptime!(tiling.rows());
    let tile_cols = comptime!(tiling.cols());
    let high = comptime!(tiling.high);
    let wide = comptime!(tiling.wide);
    let threads_across = comptime!(tiling.across);
    let threads_down = comptime!(THREADS / tiling.across);
    let across = plan.cols.div_ceil(tile_cols);
    let down = plan.rows.div_ceil(tile_rows);
    let part = CUBE_POS / (across * down);
    // A spare workgroup repeats the last part, and stores nothing.
    let own = part.min(plan.parts - 1);
    let first_row = CUBE_POS / across % down * tile_rows;
    let first_col = CUBE_POS % across * tile_cols;
    let y = UNIT_POS as usize / threads_across;
    let x = UNIT_POS as usize % threads_across;
    let sums_columns = plan.second == COLUMN_SUMS && first_row == 0 && y == 0;

    let mut lefts = Shared::<[Four]>::new_slice(comptime!(TERMS * stride(tile_rows)));
    let mut rights = Shared::<[Four]>::new_slice(comptime!(TERMS * stride(tile_cols)));
    let mut next_left = Array::<Four>::new(comptime!(turns(tile_rows)));
    let mut next_right = Array::<Four>::new(comptime!(turns(tile_cols)));
    let mut of_left = Array::<Four>::new(comptime!(4 * high));
    let mut of_right = Array::<Four>::new(comptime!(4 * wide));
    let mut sums = Array::<Four>::new(comptime!(4 * high * wide));
    let mut column_sums = Array::<Four>::new(wide);
    #[unroll]
    for index in 0..comptime!(4 * high * wide) {
        sums[index] = Four::new(0.0f32);
    }
    #[unroll]
    for block in 0..wide {
        column_sums[block] = Four::new(0.0f32);
    }

    // Each round's values are on their way while those of the round before are multiplied.
    for round in 0..plan.rounds + 1 {
        let depth = part * plan.shift + round * TERMS;
        if round < plan.rounds {
            fetch::<L>(
                left,
                left_layout,
                own,
                first_row,
                depth,
                &mut next_left,
                tile_rows,
                left_access,
            );
            fetch::<R>(
                right,
                right_layout,
                own,
                first_col,
                depth,
                &mut next_right,
                tile_cols,
                right_access,
            );
        }
        if round > 0 {
            for group in 0..comptime!(TERMS / 4) {
                #[unroll]
                for index in 0..comptime!(4 * high) {
                    let line = (4 * group + comptime!(index % 4)) * comptime!(stride(tile_rows));
                    of_left[index] = lefts[line + comptime!(index / 4 * threads_down) + y];
                }
                #[unroll]
                for index in 0..comptime!(4 * wide) {
                    let line = (4 * group + comptime!(index % 4)) * comptime!(stride(tile_cols));
                    of_right[index] = rights[line + comptime!(index / 4 * threads_across) + x];
                }
                #[unroll]
                for term in 0..4usize {
                    #[unroll]
                    for block in 0..comptime!(high * wide) {
                        let a = term_of(&of_left, comptime!(block / wide * 4), term, left_access);
                        let b = term_of(&of_right, comptime!(block % wide * 4), term, right_access);
                        #[unroll]
                        for lane in 0..4usize {
                            sums[comptime!(4 * block + lane)] += Four::new(a.extract(lane)) * b;
                        }
                    }
                }
            }
            if comptime!(left_access.sums_rows) {
                if sums_columns {
                    for term in 0..TERMS {
                        #[unroll]
                        for block in 0..wide {
                            let line = term * comptime!(stride(tile_cols));
                            column_sums[block] += rights[line + block * threads_across + x];
                        }
                    }
                }
            }
        }
        sync_cube();
        stage(&next_left, &mut lefts, tile_rows, left_access);
        stage(&next_right, &mut rights, tile_cols, right_access);
        sync_cube();
    }

    let lanes = N::value().comptime();
    #[unroll]
    for index in 0..comptime!(4 * high * wide) {
        let row = first_row + comptime!(index / 4 / wide * 4 * threads_down + index % 4) + 4 * y;
        let first = first_col + comptime!(index / 4 % wide * 4 * threads_across) + 4 * x;
        if part < plan.parts && row < plan.rows {
            for piece in 0..comptime!(4 / lanes) {
                let col = first + piece * lanes;
                if col < plan.cols {
                    let place = ((part * plan.rows + row) * plan.cols + col) / lanes;
                    let sum = piece_of::<N>(sums[index], piece);
                    output[place] =
                        finished::<N>(sum, bias, other, second, plan, place, col / lanes);
                    if comptime!(left_access.sums_rows && index % 4 == 0 && index / 4 < wide) {
                        if sums_columns {
                            second[(part * plan.cols + col) / lanes] =
                                piece_of::<N>(column_sums[comptime!(index / 4)], piece);
                        }
                    }
                }
            }
        }
    }
}

#[cube]
fn piece_of<N: Size>(four: Four, piece: usize) -> Vector<f32, N> {
    let lanes = N::value().comptime();
    let mut vector = Vector::<f32, N>::new(four.extract_dynamic(piece));
    #[unroll]
    for lane in 1..lanes {
        vector.insert(lane, four.extract(lane));
    }
    vector
}

/// What becomes of the `sum` for the vector at `place`, which is at `col` in its row.
#[cube]
fn finished<N: Size>(
    sum: Vector<f32, N>,
    bias: &[Vector<f32, N>],
    other: &[Vector<f32, N>],
    slopes: &mut [Vector<f32, N>],
    plan: &Plan,
    place: usize,
    col: usize,
) -> Vector<f32, N> {
    let mut value = Vector::new(plan.scale) * sum;
    if plan.has_bias == 1 {
        value += bias[col];
    }
    if plan.other == 1 {
        value += Vector::new(plan.other_scale) * other[place];
    } else if plan.other == 2 {
        value *= other[place];
    }
    if plan.silu == 1 {
        let mut gate = value;
        #[unroll]
        for lane in 0..N::value().comptime() {
            gate.insert(lane, sigmoid(value.extract(lane)));
        }
        value *= gate;
        if plan.second == SLOPES {
            slopes[place] = gate + value * (Vector::new(1.0f32) - gate);
        }
    }
    value
}

#[cube]
pub fn sigmoid(value: f32) -> f32 {
    1.0 / (1.0 + (-value).min(80.0).exp())
}

/// Sums `count` parts of a weight and of a bias.
#[cube(launch)]
pub fn add_parts(
    weights: &[f32],
    biases: &[f32],
    weight: &mut [f32],
    bias: &mut [f32],
    count: usize,
    weight_len: usize,
    bias_len: usize,
) {
    if ABSOLUTE_POS < weight_len {
        weight[ABSOLUTE_POS] = sum_of_parts(weights, count, weight_len, ABSOLUTE_POS);
    } else if ABSOLUTE_POS < weight_len + bias_len {
        let place = ABSOLUTE_POS - weight_len;
        bias[place] = sum_of_parts(biases, count, bias_len, place);
    }
}

#[cube]
fn sum_of_parts(parts: &[f32], count: usize, len: usize, place: usize) -> f32 {
    let mut sum = 0.0f32;
    for part in 0..count {
        sum += parts[part * len + place];
    }
    sum
}
