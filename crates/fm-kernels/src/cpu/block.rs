//! The micro-kernel of matrix products: one block of the result, summed in registers.

#![allow(unsafe_code)]

use std::hint::black_box;

use pulp::Simd;

use super::matrix::LINE;

/// The rows of a full block. Its vectors and those of one row of the right operand fill the registers.
pub const HEIGHT: usize = 6;

/// The vectors in a row of a full block.
pub const fn vectors<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// The first value of a matrix, and the distance between its rows.
#[derive(Clone, Copy)]
pub struct Corner {
    pub first: *const f32,
    pub stride: usize,
}

impl Corner {
    #[inline(always)]
    pub fn at(self, row: usize, col: usize) -> Self {
        Self { first: self.first.wrapping_add(row * self.stride + col), ..self }
    }

    #[inline(always)]
    unsafe fn load<S: Simd>(self, row: usize, vector: usize) -> S::f32s {
        // SAFETY: the caller vouches for the place.
        unsafe { self.at(row, vector * S::F32_LANES).first.cast::<S::f32s>().read_unaligned() }
    }
}

/// `out = (start + left * right) * factors`, where the last product is value by value.
#[derive(Clone, Copy)]
pub struct Block {
    pub left: Corner,
    /// The distance between the columns of `left`. Either this or that between its rows is 1.
    pub left_step: usize,
    pub right: Corner,
    pub depth: usize,
    /// A stride of 0 makes it a bias. `None` is 0.
    pub start: Option<Corner>,
    pub factors: Option<Corner>,
    /// It comes from a mutable slice.
    pub out: Corner,
}

impl Block {
    /// Computes so many `rows` of `V` vectors.
    ///
    /// # Safety
    /// Every operand must have that size, and nothing else may use `out` meanwhile.
    #[inline(always)]
    pub unsafe fn column<S: Simd, const V: usize>(self, simd: S, rows: usize) {
        let mut row = 0;
        // Two blocks of 4 keep more sums in flight than one of 6 and one of 2.
        while rows - row >= HEIGHT && rows - row != 8 {
            unsafe { self.rows::<S, HEIGHT, V>(simd, row) };
            row += HEIGHT;
        }
        while rows - row >= 4 {
            unsafe { self.rows::<S, 4, V>(simd, row) };
            row += 4;
        }
        match rows - row {
            3 => unsafe { self.rows::<S, 3, V>(simd, row) },
            2 => unsafe { self.rows::<S, 2, V>(simd, row) },
            1 => unsafe { self.rows::<S, 1, V>(simd, row) },
            _ => {}
        }
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges keep the sums in registers")]
    unsafe fn rows<S: Simd, const R: usize, const V: usize>(self, simd: S, first: usize) {
        let mut sums = [[simd.splat_f32s(0.0); V]; R];
        if let Some(start) = self.start {
            for row in 0..R {
                for vector in 0..V {
                    sums[row][vector] = unsafe { start.load::<S>(first + row, vector) };
                }
            }
        }
        // What the end of the block needs is rarely in the cache, and can arrive meanwhile.
        for row in first..first + R {
            for col in (0..V * S::F32_LANES).step_by(LINE) {
                prefetch(self.out.at(row, col).first);
                if let Some(factors) = self.factors {
                    prefetch(factors.at(row, col).first);
                }
            }
        }
        let left = self.left.at(first, 0);
        let mut lefts = [left.first; R];
        if self.left_step == 1 {
            for row in 0..R {
                lefts[row] = left.at(row, 0).first;
            }
            // Seeing how they are related, the compiler would work them out again at every step.
            unsafe { self.accumulate::<S, R, V>(simd, black_box(lefts), 1, &mut sums) };
        } else {
            for row in 0..R {
                lefts[row] = left.at(0, row).first;
            }
            unsafe { self.accumulate::<S, R, V>(simd, lefts, self.left_step, &mut sums) };
        }
        if let Some(factors) = self.factors {
            for row in 0..R {
                for vector in 0..V {
                    let factor = unsafe { factors.load::<S>(first + row, vector) };
                    sums[row][vector] = simd.mul_f32s(sums[row][vector], factor);
                }
            }
        }
        for row in 0..R {
            for vector in 0..V {
                let place = self.out.at(first + row, vector * S::F32_LANES).first.cast_mut();
                unsafe { place.cast::<S::f32s>().write_unaligned(sums[row][vector]) };
            }
        }
    }

    /// Adds the products to the `sums`. Each row starts at one of `lefts`, and moves on by `left_step`.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges keep the sums in registers")]
    unsafe fn accumulate<S: Simd, const R: usize, const V: usize>(
        self,
        simd: S,
        lefts: [*const f32; R],
        left_step: usize,
        sums: &mut [[S::f32s; V]; R],
    ) {
        let mut right = self.right;
        let mut offset = 0;
        // Unrolled, this loop gets its loads hoisted by the compiler, and the sums no longer fit.
        for _ in 0..self.depth {
            let mut line = [simd.splat_f32s(0.0); V];
            for vector in 0..V {
                line[vector] = unsafe { right.load::<S>(0, vector) };
            }
            for row in 0..R {
                let factor = simd.splat_f32s(unsafe { *lefts[row].add(offset) });
                for vector in 0..V {
                    sums[row][vector] =
                        simd.mul_add_e_f32s(factor, line[vector], sums[row][vector]);
                }
            }
            offset += left_step;
            right = right.at(1, 0);
        }
    }
}

#[inline(always)]
fn prefetch(_place: *const f32) {
    // SAFETY: a prefetch reads nothing, so any address will do.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_place.cast());
    }
}
