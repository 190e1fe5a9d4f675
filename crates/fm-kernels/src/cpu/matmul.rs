//! Single-threaded matrix products on the micro-kernels of the `gemm` library.
//!
//! `gemm`'s own entry point repacks an operand on every call. Here weights are packed once for
//! all tiles, and activations are already laid out as the micro-kernels want them.

#![allow(unsafe_code)]

use std::sync::LazyLock;

use gemm_f32::microkernel;
use pulp::Arch;

use super::matrix::{Matrix, Scratch, View};

/// The longest run of products summed in registers; one panel of it fits the L1 cache.
const MAX_DEPTH: usize = 320;

#[rustfmt::skip]
type MicroKernel = unsafe fn(
    usize, usize, usize, *mut f32, *const f32, *const f32, isize, isize, isize, isize, isize,
    f32, f32, u8, bool, bool, bool, *const f32,
);

/// `table[v - 1][r - 1]` computes a block of `r` rows by `v` vectors.
struct Kernels {
    table: Vec<Vec<MicroKernel>>,
    lanes: usize,
}

impl Kernels {
    fn new<const R: usize>(table: &[[MicroKernel; R]], lanes: usize) -> Self {
        Self { table: table.iter().map(|row| row.to_vec()).collect(), lanes }
    }

    fn panel_width(&self) -> usize {
        self.table.len() * self.lanes
    }
}

static KERNELS: LazyLock<Kernels> = LazyLock::new(|| match Arch::new() {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Arch::V4(_) => Kernels::new(&microkernel::avx512f::f32::UKR, 16),
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Arch::V3(_) => Kernels::new(&microkernel::fma::f32::UKR, 8),
    #[cfg(target_arch = "aarch64")]
    Arch::Neon(_) => Kernels::new(&microkernel::neon::f32::UKR, 4),
    _ => Kernels::new(&microkernel::scalar::f32::UKR, 1),
});

/// The right operand of a product, as vertical panels one micro-kernel wide.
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
    /// For columns of a [`Matrix`], whose rows are padded to whole vectors.
    pub fn panels(self) -> Panels<'a> {
        let Self { values, rows, cols, row_stride, col_stride } = self;
        assert_eq!(col_stride, 1, "a row's values are side by side");
        Panels { values, rows, cols, row_stride, panel_stride: KERNELS.panel_width() }
    }
}

/// A right operand copied so that each panel is contiguous.
pub struct Packed {
    values: Scratch,
    rows: usize,
    cols: usize,
}

impl Packed {
    /// Packs `parts`, stacked one above the other.
    pub fn new(parts: &[View<'_>]) -> Self {
        let width = KERNELS.panel_width();
        let rows = parts.iter().map(|part| part.rows).sum::<usize>();
        let cols = parts[0].cols;
        let mut values = Scratch::new(rows * cols.next_multiple_of(width));
        for (index, panel) in values.chunks_exact_mut(rows * width).enumerate() {
            let used = width.min(cols - index * width);
            if used < width {
                panel.fill(0.0);
            }
            let mut lines = panel.chunks_exact_mut(width);
            for part in parts {
                for (row, line) in lines.by_ref().take(part.rows).enumerate() {
                    part.read_row(row, index * width, &mut line[..used]);
                }
            }
        }
        Self { values, rows, cols }
    }

    pub fn panels(&self) -> Panels<'_> {
        let width = KERNELS.panel_width();
        Panels {
            values: &self.values,
            rows: self.rows,
            cols: self.cols,
            row_stride: width,
            panel_stride: self.rows * width,
        }
    }
}

pub fn product(left: View<'_>, right: Panels<'_>) -> Matrix {
    let mut out = Matrix::new(left.rows, right.cols);
    multiply(&mut out, 0, left, right, false);
    out
}

pub fn add_product(out: &mut Matrix, left: View<'_>, right: Panels<'_>) {
    multiply(out, 0, left, right, true);
}

/// Writes or adds the product to the columns of `out` from `start` on.
pub fn multiply(
    out: &mut Matrix,
    start: usize,
    left: View<'_>,
    right: Panels<'_>,
    accumulate: bool,
) {
    let kernels = &*KERNELS;
    let width = kernels.panel_width();
    let height = kernels.table[0].len();
    let rows = left.rows;
    let depth = left.cols;
    let cols = right.cols.next_multiple_of(kernels.lanes);
    assert!(
        rows > 0
            && depth > 0
            && (out.rows, depth) == (rows, right.rows)
            && start + right.cols <= out.cols
    );
    assert!((rows - 1) * left.row_stride + (depth - 1) * left.col_stride < left.values.len());
    assert!(start + cols <= out.stride && rows * out.stride <= out.values.len());
    let last_column = (cols - 1) / width * right.panel_stride + (cols - 1) % width;
    assert!(last_column + (depth - 1) * right.row_stride < right.values.len());

    let target = out.values[start..].as_mut_ptr();
    let run = depth.div_ceil(depth.div_ceil(MAX_DEPTH));
    for k in (0..depth).step_by(run) {
        for (panel, col) in (0..cols).step_by(width).enumerate() {
            let block_cols = width.min(cols - col);
            let by_height = &kernels.table[block_cols / kernels.lanes - 1];
            for row in (0..rows).step_by(height) {
                let block_rows = height.min(rows - row);
                // SAFETY: the assertions above keep every block inside its operand, `out` is
                // borrowed uniquely, and the table matches the instruction set that was detected.
                // `gemm` is column-major, so it sees the transposed product.
                unsafe {
                    by_height[block_rows - 1](
                        block_cols,
                        block_rows,
                        run.min(depth - k),
                        target.add(row * out.stride + col),
                        right
                            .values
                            .as_ptr()
                            .add(panel * right.panel_stride + k * right.row_stride),
                        left.values.as_ptr().add(row * left.row_stride + k * left.col_stride),
                        out.stride as isize,
                        1,
                        right.row_stride as isize,
                        left.col_stride as isize,
                        left.row_stride as isize,
                        1.0,
                        1.0,
                        u8::from(accumulate || k > 0),
                        false,
                        false,
                        false,
                        std::ptr::null(),
                    );
                }
            }
        }
    }
}
