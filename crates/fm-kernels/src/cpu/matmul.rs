//! Single-threaded matrix products.
//!
//! A library's product repacks an operand on every call, and has no place for a bias or for the
//! slopes of an activation. Here weights are packed once for all tiles, and activations are read
//! where they lie.

#![allow(unsafe_code)]

use std::sync::LazyLock;

use pulp::{Simd, WithSimd};

use super::block::{self, Block, Corner};
use super::math::vectorized;
use super::matrix::{LINE, Matrix, Scratch, View, ViewMut};

/// The longest run of products summed in registers; one panel of it fits the L1 cache.
const MAX_DEPTH: usize = 320;

/// So many rows of such a run of the left operand stay in the L2 cache while the panels pass.
const MAX_ROWS: usize = 44 * block::HEIGHT;
/// The rows that are packed at a time, so that a large matrix is read only once.
const PACKED_ROWS: usize = 64;

/// The columns of one panel on this processor.
static PANEL_WIDTH: LazyLock<usize> = LazyLock::new(|| {
    struct Width;
    impl WithSimd for Width {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            block::vectors::<S>() * S::F32_LANES
        }
    }
    pulp::Arch::new().dispatch(Width)
});

/// The right operand of a product, as vertical panels one block wide.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    values: &'a [f32],
    rows: usize,
    cols: usize,
    row_stride: usize,
    panel_stride: usize,
}

impl Matrix {
    pub fn panels(&self) -> Panels<'_> {
        self.view().panels()
    }
}

impl<'a> View<'a> {
    /// For a view whose rows are whole vectors, or are padded to them like those of a [`Matrix`].
    pub fn panels(self) -> Panels<'a> {
        let Self { values, rows, cols, row_stride, col_stride } = self;
        assert_eq!(col_stride, 1, "a row's values are side by side");
        Panels { values, rows, cols, row_stride, panel_stride: *PANEL_WIDTH }
    }
}

/// A right operand copied so that each panel is contiguous.
pub struct Packed {
    values: Scratch,
    rows: usize,
    cols: usize,
}

impl Packed {
    pub fn new(view: View<'_>) -> Self {
        let View { rows, cols, .. } = view;
        let width = *PANEL_WIDTH;
        let mut values = Scratch::new(rows * cols.next_multiple_of(width));
        // A transposed view is read by columns, and so already once.
        let band = if view.col_stride == 1 { PACKED_ROWS } else { rows };
        for first in (0..rows).step_by(band) {
            let band = view.some_rows(first, band.min(rows - first));
            for (index, panel) in values.chunks_exact_mut(rows * width).enumerate() {
                let out = &mut panel[first * width..][..band.rows * width];
                let used = width.min(cols - index * width);
                if used < width {
                    out.fill(0.0);
                }
                band.columns(index * width, used).write_to(out, width);
            }
        }
        Self { values, rows, cols }
    }

    pub fn panels(&self) -> Panels<'_> {
        let width = *PANEL_WIDTH;
        Panels {
            values: &self.values,
            rows: self.rows,
            cols: self.cols,
            row_stride: width,
            panel_stride: self.rows * width,
        }
    }
}

/// What is added to a product.
#[derive(Clone, Copy, Default)]
pub enum Start<'a> {
    #[default]
    Zero,
    /// One row, padded to whole vectors.
    Bias(&'a [f32]),
    /// What the output holds already.
    Output,
}

/// What happens to a product while it is in registers.
#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    pub start: Start<'a>,
    /// The sum is multiplied by these, value by value.
    pub factors: Option<&'a Matrix>,
}

impl<'a> From<Start<'a>> for Epilogue<'a> {
    fn from(start: Start<'a>) -> Self {
        Self { start, factors: None }
    }
}

impl Start<'_> {
    pub fn output_if(accumulates: bool) -> Self {
        if accumulates { Self::Output } else { Self::Zero }
    }
}

pub fn product(left: View<'_>, right: Panels<'_>) -> Matrix {
    let mut out = Matrix::new(left.rows, right.cols);
    multiply(out.view_mut(), left, right, Start::Zero);
    out
}

/// Writes the product over `out`, in whole vectors.
pub fn multiply<'a>(
    out: ViewMut<'_>,
    left: View<'_>,
    right: Panels<'_>,
    epilogue: impl Into<Epilogue<'a>>,
) {
    run(out, left, right, epilogue.into());
}

fn run(out: ViewMut<'_>, left: View<'_>, right: Panels<'_>, epilogue: Epilogue<'_>) {
    vectorized!(|simd: S,
                 out: ViewMut<'a>,
                 left: View<'a>,
                 right: Panels<'a>,
                 epilogue: Epilogue<'a>| {
        let rows = left.rows;
        let depth = left.cols;
        let cols = right.cols.next_multiple_of(S::F32_LANES);
        let width = block::vectors::<S>() * S::F32_LANES;
        let holds_result = |len: usize, stride: usize| (rows - 1) * stride + cols <= len;
        assert!(
            rows > 0 && depth > 0 && (out.rows, out.cols, depth) == (rows, right.cols, right.rows)
        );
        assert!((rows - 1) * left.row_stride + (depth - 1) * left.col_stride < left.values.len());
        assert!(left.row_stride == 1 || left.col_stride == 1);
        assert!(cols <= out.stride && holds_result(out.values.len(), out.stride));
        let last_column = (cols - 1) / width * right.panel_stride + (cols - 1) % width;
        assert!(last_column + (depth - 1) * right.row_stride < right.values.len());

        let out = Corner { first: out.values.as_mut_ptr().cast_const(), stride: out.stride };
        let start = match epilogue.start {
            Start::Zero => None,
            Start::Bias(bias) => Some(Corner { first: bias[..cols].as_ptr(), stride: 0 }),
            Start::Output => Some(out),
        };
        let factors = epilogue.factors.map(|Matrix { values, stride, .. }| {
            assert!(holds_result(values.len(), *stride));
            Corner { first: values.as_ptr(), stride: *stride }
        });
        let run = depth.div_ceil(depth.div_ceil(MAX_DEPTH));
        for top in (0..rows).step_by(MAX_ROWS) {
            let rows = MAX_ROWS.min(rows - top);
            for k in (0..depth).step_by(run) {
                let first = left.values[top * left.row_stride + k * left.col_stride..].as_ptr();
                let start = if k == 0 { start } else { Some(out) };
                let factors = factors.filter(|_| k + run >= depth);
                for (panel, col) in (0..cols).step_by(width).enumerate() {
                    let panel = &right.values[panel * right.panel_stride + k * right.row_stride..];
                    let block = Block {
                        left: Corner { first, stride: left.row_stride },
                        left_step: left.col_stride,
                        right: Corner { first: panel.as_ptr(), stride: right.row_stride },
                        depth: run.min(depth - k),
                        start: start.map(|all| all.at(top, col)),
                        factors: factors.map(|all| all.at(top, col)),
                        out: out.at(top, col),
                    };
                    // SAFETY: the assertions above keep every block inside its operand, and `out`
                    // is borrowed uniquely.
                    unsafe {
                        match width.min(cols - col) / S::F32_LANES {
                            1 => block.column::<S, 1>(simd, rows),
                            3 if block::vectors::<S>() > 2 => block.column::<S, 3>(simd, rows),
                            4 if block::vectors::<S>() > 2 => block.column::<S, 4>(simd, rows),
                            _ => block.column::<S, 2>(simd, rows),
                        }
                    }
                }
            }
        }
    });
}

/// A right operand with so few columns that a vector across them would be mostly padding.
pub struct Narrow {
    /// Transposed, and padded with zeros.
    columns: Matrix,
}

impl Narrow {
    /// `None` unless `view` has such a shape.
    pub fn new(view: View<'_>) -> Option<Self> {
        let is_narrow = view.cols <= 4 && view.rows >= 2 * LINE;
        is_narrow.then(|| Self { columns: Matrix::copy_of(view.transposed()) })
    }

    /// Writes `bias + left * self` over `out`, as dot products of rows.
    pub fn multiply(&self, out: ViewMut<'_>, left: View<'_>, bias: &[f32]) {
        assert!(left.col_stride == 1 && left.cols == self.columns.cols);
        let columns = &self.columns;
        vectorized!(|simd: S,
                     out: ViewMut<'a>,
                     left: View<'a>,
                     columns: &'a Matrix,
                     bias: &'a [f32]| {
            let mut row = 0;
            while row + 4 <= left.rows {
                dots::<S, 4>(
                    simd,
                    &mut out.values[row * out.stride..],
                    out.stride,
                    left,
                    row,
                    columns,
                    bias,
                );
                row += 4;
            }
            for row in row..left.rows {
                dots::<S, 1>(
                    simd,
                    &mut out.values[row * out.stride..],
                    out.stride,
                    left,
                    row,
                    columns,
                    bias,
                );
            }
        });
    }
}

#[inline(always)]
fn dots<S: Simd, const R: usize>(
    simd: S,
    out: &mut [f32],
    stride: usize,
    left: View<'_>,
    first: usize,
    columns: &Matrix,
    bias: &[f32],
) {
    let rows: [_; R] = std::array::from_fn(|row| S::as_simd_f32s(left.row(first + row)));
    let whole = left.cols / S::F32_LANES;
    for (col, column) in columns.padded_rows().enumerate() {
        let column = S::as_simd_f32s(column).0;
        let mut sums = [simd.splat_f32s(0.0); R];
        for (index, weights) in column[..whole].iter().enumerate() {
            for (sum, (vectors, _)) in sums.iter_mut().zip(&rows) {
                *sum = simd.mul_add_e_f32s(vectors[..whole][index], *weights, *sum);
            }
        }
        for (row, (mut sum, (_, rest))) in sums.into_iter().zip(&rows).enumerate() {
            if !rest.is_empty() {
                sum = simd.mul_add_e_f32s(simd.partial_load_f32s(rest), column[whole], sum);
            }
            out[row * stride + col] = bias[col] + simd.reduce_sum_f32s(sum);
        }
    }
}
