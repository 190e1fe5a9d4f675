//! A field on a manifold.
//!
//! Its value at any point near the manifold is the tangent part of the velocity at the nearest point on
//! it. The flow of that stays on the manifold, so a Runge-Kutta step leaves it only by its own error,
//! and moving back after each step costs no order.

use burn::tensor::Tensor;
use fm_core::tensor::{from_rows_like, to_vec};
use fm_core::{Error, Manifold, Result};
use fm_kernels::parallel;

#[derive(Clone, Copy)]
pub struct Curved<'a>(pub &'a dyn Manifold);

impl Curved<'_> {
    /// `rows`, each changed by `change` of its index and its values.
    fn map(self, rows: &Tensor<2>, change: impl Fn(usize, &mut [f64]) + Sync) -> Result<Tensor<2>> {
        let cols = rows.dims()[1];
        let mut values = to_vec::<f64, 2>(rows.clone())?;
        parallel::for_rows(&mut values, cols, 64 * cols, change);
        Ok(from_rows_like(values, cols, rows))
    }

    /// The nearest points. Columns after the manifold's own stay as they are.
    pub fn project(self, x: &Tensor<2>) -> Result<Tensor<2>> {
        let [rows, cols] = x.dims();
        let dim = self.0.dim();
        Error::check_shape("the state", &[rows, cols.clamp(dim, dim + 1)], &[rows, cols])?;
        self.map(x, |_, point| self.0.project(&mut point[..dim]))
    }

    /// The part of each of `vectors` that is tangent at its row of `x`.
    pub fn tangent(self, x: &Tensor<2>, vectors: &Tensor<2>) -> Result<Tensor<2>> {
        let points = to_vec::<f64, 2>(x.clone())?;
        let dim = self.0.dim();
        self.map(vectors, |row, vector| self.0.project_tangent(&points[row * dim..][..dim], vector))
    }

    /// A column of what the curvature adds to the divergence of the tangent part of `velocity`.
    pub fn divergence_correction(self, x: &Tensor<2>, velocity: &Tensor<2>) -> Result<Tensor<2>> {
        let [points, vectors] = [to_vec::<f64, 2>(x.clone())?, to_vec(velocity.clone())?];
        let dim = self.0.dim();
        Ok(from_rows_like(
            points
                .chunks_exact(dim)
                .zip(vectors.chunks_exact(dim))
                .map(|(x, v)| self.0.divergence_correction(x, v))
                .collect(),
            1,
            x,
        ))
    }
}
