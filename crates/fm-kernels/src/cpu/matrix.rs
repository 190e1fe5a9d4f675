//! Padded working matrices whose memory is reused from step to step.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

/// Floats in a cache line, and in the widest vector.
pub const LINE: usize = 16;

/// Spare buffers, by the logarithm of their length.
type Pool = Arc<Mutex<[Vec<Vec<f32>>; usize::BITS as usize]>>;

thread_local!(static POOL: Pool = Arc::new(Mutex::new(std::array::from_fn(|_| Vec::new()))));

/// Line-aligned floats with stale contents. Dropped, they go back to the thread that took them,
/// in whose cache they are.
pub struct Scratch {
    buffer: Vec<f32>,
    start: usize,
    len: usize,
    home: Pool,
}

impl Scratch {
    pub fn new(len: usize) -> Self {
        let capacity = (len + LINE).next_power_of_two();
        let home = POOL.with(Arc::clone);
        let spare = home.lock().ok().and_then(|mut pool| pool[capacity.ilog2() as usize].pop());
        let buffer = spare.unwrap_or_else(|| vec![0.0; capacity]);
        let start = buffer.as_ptr().align_offset(LINE * size_of::<f32>());
        Self { buffer, start, len, home }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Ok(mut pool) = self.home.lock() {
            pool[self.buffer.len().ilog2() as usize].push(std::mem::take(&mut self.buffer));
        }
    }
}

impl Deref for Scratch {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.buffer[self.start..self.start + self.len]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[self.start..self.start + self.len]
    }
}

/// `copy_from_slice`, without a call to `memcpy` for the short rows that are the usual case.
#[inline(always)]
pub fn copy(from: &[f32], to: &mut [f32]) {
    match from.len() {
        1 => to[..1].copy_from_slice(&from[..1]),
        2 => to[..2].copy_from_slice(&from[..2]),
        LINE => to[..LINE].copy_from_slice(&from[..LINE]),
        len => to[..len].copy_from_slice(from),
    }
}

/// A borrowed matrix with any strides.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub cols: usize,
    pub row_stride: usize,
    pub col_stride: usize,
}

impl<'a> View<'a> {
    /// Row-major `values` with `cols` columns.
    pub fn dense(values: &'a [f32], cols: usize) -> Self {
        Self { values, rows: values.len() / cols, cols, row_stride: cols, col_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_stride: self.col_stride,
            col_stride: self.row_stride,
            ..self
        }
    }

    pub fn columns(self, start: usize, cols: usize) -> Self {
        Self { values: &self.values[start * self.col_stride..], cols, ..self }
    }

    /// So many `rows` from row `start` on.
    pub fn some_rows(self, start: usize, rows: usize) -> Self {
        Self { values: &self.values[start * self.row_stride..], rows, ..self }
    }

    /// For a view whose rows are contiguous.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [f32] {
        &self.values[row * self.row_stride..][..self.cols]
    }

    /// Copies the view to the front of rows of `out` that are `stride` apart.
    pub fn write_to(self, out: &mut [f32], stride: usize) {
        if self.col_stride == 1 || self.row_stride != 1 {
            for row in 0..self.rows {
                self.read_row(row, 0, &mut out[row * stride..][..self.cols]);
            }
            return;
        }
        // Four contiguous columns at a time make one store for each row.
        let column = |col: usize| &self.values[col * self.col_stride..][..self.rows];
        let whole = self.cols / 4 * 4;
        for col in (0..whole).step_by(4) {
            let [a, b, c, d] = [col, col + 1, col + 2, col + 3].map(column);
            let mut lines = out[col..].chunks_mut(stride);
            let fours = a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0);
            for ((a, b), (c, d)) in fours.zip(c.as_chunks::<4>().0.iter().zip(d.as_chunks::<4>().0))
            {
                for (row, line) in (0..4).zip(&mut lines) {
                    line[..4].copy_from_slice(&[a[row], b[row], c[row], d[row]]);
                }
            }
            for (row, line) in (self.rows / 4 * 4..self.rows).zip(lines) {
                line[..4].copy_from_slice(&[a[row], b[row], c[row], d[row]]);
            }
        }
        for col in whole..self.cols {
            out[col..]
                .iter_mut()
                .step_by(stride)
                .zip(column(col))
                .for_each(|(to, from)| *to = *from);
        }
    }

    /// Copies row `row`, from column `start` on, over `out`.
    #[inline(always)]
    pub fn read_row(&self, row: usize, start: usize, out: &mut [f32]) {
        let from = &self.values[row * self.row_stride + start * self.col_stride..];
        if self.col_stride == 1 {
            copy(&from[..out.len()], out);
        } else {
            let from = &from[..=(out.len() - 1) * self.col_stride];
            out.iter_mut()
                .zip(from.iter().step_by(self.col_stride))
                .for_each(|(to, from)| *to = *from);
        }
    }
}

/// A row-major matrix to write to.
pub struct ViewMut<'a> {
    pub values: &'a mut [f32],
    pub rows: usize,
    pub cols: usize,
    pub stride: usize,
}

impl<'a> ViewMut<'a> {
    pub fn dense(values: &'a mut [f32], cols: usize) -> Self {
        Self { rows: values.len() / cols, values, cols, stride: cols }
    }

    pub fn columns(self, start: usize, cols: usize) -> Self {
        Self { values: &mut self.values[start..], cols, ..self }
    }

    pub fn reborrow(&mut self) -> ViewMut<'_> {
        ViewMut { values: self.values, ..*self }
    }

    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.stride..][..self.cols]
    }
}

/// A row-major matrix whose rows start on cache lines.
///
/// Kernels work on whole vectors, so they read and write the padding; it never reaches a result.
pub struct Matrix {
    pub values: Scratch,
    pub rows: usize,
    pub cols: usize,
    pub stride: usize,
}

impl Matrix {
    /// A matrix with stale contents.
    pub fn new(rows: usize, cols: usize) -> Self {
        // An odd number of lines keeps a column's entries in different cache sets.
        let stride = (cols.div_ceil(LINE) | 1) * LINE;
        Self { values: Scratch::new(rows * stride), rows, cols, stride }
    }

    pub fn copy_of(view: View<'_>) -> Self {
        let mut matrix = Self::new(view.rows, view.cols);
        let last_line = (view.cols - 1) / LINE * LINE;
        matrix.padded_rows_mut().for_each(|row| row[last_line..][..LINE].fill(0.0));
        view.write_to(&mut matrix.values, matrix.stride);
        matrix
    }

    pub fn view(&self) -> View<'_> {
        View {
            values: &self.values,
            rows: self.rows,
            cols: self.cols,
            row_stride: self.stride,
            col_stride: 1,
        }
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut { values: &mut self.values, rows: self.rows, cols: self.cols, stride: self.stride }
    }

    #[inline(always)]
    pub fn padded_rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.stride)
    }

    #[inline(always)]
    pub fn padded_rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.stride)
    }

    /// Writes the matrix, unpadded, over `out`.
    pub fn write_to(&self, out: &mut [f32]) {
        self.view().write_to(out, self.cols);
    }
}
