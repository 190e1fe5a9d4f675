//! The nearest orthogonal matrix, roughly, by matrix products alone.

#[cfg(feature = "wgpu")]
mod gpu;

use burn::tensor::Tensor;

use crate::cpu::matmul::product;
use crate::cpu::matrix::{Matrix, View};
use crate::cpu::{host::Host, math::sum_of_squares, parallel};

/// Singular values down to this share of the largest are lifted towards 1.
const FLOOR: f64 = 0.03;

/// Added to norms, so that a zero matrix stays zero.
const TINY: f32 = 1e-18;

/// The `(a, b)` of each step `X <- X (a I + b X'X)`: the cubic that best maps the interval left by
/// the step before towards 1 (the scaled Newton-Schulz iteration).
fn cubics(steps: usize) -> impl Iterator<Item = (f64, f64)> {
    (0..steps).scan(FLOOR, |low, _| {
        let stretch = (3.0 / (1.0 + *low + *low * *low)).sqrt();
        let (a, b) = (1.5 * stretch, -0.5 * stretch.powi(3));
        *low = a * *low + b * low.powi(3);
        Some((a, b))
    })
}

/// Moves the singular values of each matrix towards 1 in `steps` iterations, and keeps its
/// singular vectors. Takes untracked tensors.
pub fn orthogonalize(matrices: &[Tensor<2>], steps: usize) -> Vec<Tensor<2>> {
    #[cfg(feature = "wgpu")]
    if let Some(results) = gpu::orthogonalize(matrices, steps) {
        return results;
    }
    let Some(hosts) = matrices.iter().map(Host::of).collect::<Option<Vec<_>>>() else {
        return matrices.iter().map(|matrix| portable(matrix.clone(), steps)).collect();
    };
    let shapes: Vec<[usize; 2]> = matrices.iter().map(Tensor::dims).collect();
    let work = shapes.iter().map(|&[rows, cols]| 2 * steps * rows * cols * rows.min(cols)).sum();
    parallel::map(parallel::shares(work), hosts.iter().zip(shapes), |(host, [rows, cols])| {
        let upright = |view| if rows < cols { View::transposed(view) } else { view };
        let result = fused(Matrix::copy_of(upright(View::dense(host, cols))), steps);
        let view = if rows < cols { result.view().transposed() } else { result.view() };
        let mut values = vec![0.0; rows * cols];
        view.write_to(&mut values, cols);
        host.sibling(values, [rows, cols])
    })
}

fn portable(matrix: Tensor<2>, steps: usize) -> Tensor<2> {
    let [rows, cols] = matrix.dims();
    if rows < cols {
        return portable(matrix.transpose(), steps).transpose();
    }
    let norm = |x: &Tensor<2>| x.clone().square().sum().sqrt().reshape([1, 1]) + TINY;
    let mut x = matrix.clone() / norm(&matrix);
    for (step, (a, b)) in cubics(steps).enumerate() {
        let mut gram = x.clone().transpose().matmul(x.clone());
        if step == 0 {
            // The Gram matrix's norm bounds the top singular value more tightly than the matrix's.
            let bound = norm(&gram);
            x = x / bound.clone().sqrt();
            gram = gram / bound;
        }
        x = x.clone() * a + x.matmul(gram) * b;
    }
    x
}

fn fused(mut x: Matrix, steps: usize) -> Matrix {
    let norm = |x: &Matrix| {
        x.padded_rows().map(|row| sum_of_squares(&row[..x.cols])).sum::<f32>().sqrt() + TINY
    };
    let scale = |x: &mut Matrix, by: f32| {
        let cols = x.cols;
        x.padded_rows_mut().for_each(|row| row[..cols].iter_mut().for_each(|value| *value *= by));
    };
    let unit = norm(&x).recip();
    scale(&mut x, unit);
    let gram_of = |x: &Matrix| product(x.view().transposed(), x.panels());
    let factor_of = |mut gram: Matrix, step: usize, (a, b): (f64, f64)| {
        let bound = if step == 0 { norm(&gram) } else { 1.0 };
        scale(&mut gram, b as f32 / bound / bound.sqrt());
        for (index, row) in gram.padded_rows_mut().enumerate() {
            row[index] += a as f32 / bound.sqrt();
        }
        gram
    };
    let times = |left: &Matrix, right: &Matrix| product(left.view(), right.panels());
    if x.rows < 2 * x.cols {
        let step = |x: Matrix, (step, cubic)| times(&x, &factor_of(gram_of(&x), step, cubic));
        return cubics(steps).enumerate().fold(x, step);
    }
    // A tall matrix is touched only twice: its Gram matrix follows from the factors, which are small.
    let mut gram = gram_of(&x);
    let mut all = None;
    for (step, cubic) in cubics(steps).enumerate() {
        let factor = factor_of(Matrix::copy_of(gram.view()), step, cubic);
        if step + 1 < steps {
            gram = times(&times(&factor, &gram), &factor);
        }
        all = Some(all.map(|all| times(&all, &factor)).unwrap_or(factor));
    }
    all.map(|all| times(&x, &all)).unwrap_or(x)
}
