//! Curved spaces, and paths along their geodesics (Chen and Lipman, 2023).

mod path;
mod sphere;
mod torus;

use std::fmt;
use std::sync::Arc;

pub use path::GeodesicPath;
pub use sphere::Sphere;
pub use torus::Torus;

use crate::{Distribution, Rng};

/// A compact manifold whose points and tangent vectors are [`Manifold::dim`] coordinates, with the
/// lengths that those have in Euclidean space.
pub trait Manifold: fmt::Debug + Send + Sync {
    /// The coordinates of a point.
    fn dim(&self) -> usize;

    /// Follows the geodesic that leaves `x` with the velocity `v` for one unit of time, and leaves its
    /// end and its velocity there in their places.
    fn advance(&self, x: &mut [f64], v: &mut [f64]);

    /// Writes the velocity of a shortest such geodesic from `x` to `y` over `v`.
    fn log(&self, x: &[f64], y: &[f64], v: &mut [f64]);

    /// Moves `x` to the nearest point of the manifold.
    fn project(&self, x: &mut [f64]);

    /// Leaves only the part of `v` that is tangent at `x`.
    fn project_tangent(&self, x: &[f64], v: &mut [f64]);

    /// Writes a draw from the uniform distribution over `x`.
    fn draw(&self, rng: &mut Rng, x: &mut [f64]);

    /// The logarithm of its volume.
    fn log_volume(&self) -> f64;

    /// The end of the geodesic that leaves `x` with the velocity `v`.
    fn exp(&self, x: &[f64], v: &[f64]) -> Vec<f64> {
        let mut end = x.to_vec();
        self.advance(&mut end, &mut v.to_vec());
        end
    }

    /// The length of a shortest geodesic.
    fn distance(&self, x: &[f64], y: &[f64]) -> f64 {
        let mut v = vec![0.0; x.len()];
        self.log(x, y, &mut v);
        dot(&v, &v).sqrt()
    }

    /// The divergence at `x` of the tangent part of the constant vector `v`, which log-densities need.
    /// By default it comes from central differences.
    fn divergence_correction(&self, x: &[f64], v: &[f64]) -> f64 {
        const STEP: f64 = 1e-5;
        let along_axis = |axis: usize| {
            let mut direction: Vec<f64> =
                (0..x.len()).map(|index| f64::from(index == axis)).collect();
            self.project_tangent(x, &mut direction);
            let [ahead, behind] = [STEP, -STEP].map(|step| {
                let near =
                    self.exp(x, &direction.iter().map(|value| step * value).collect::<Vec<_>>());
                let mut part = v.to_vec();
                self.project_tangent(&near, &mut part);
                dot(&part, &direction)
            });
            (ahead - behind) / (2.0 * STEP)
        };
        (0..x.len()).map(along_axis).sum()
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The uniform distribution on a manifold.
#[derive(Clone, Debug)]
pub struct Uniform(pub Arc<dyn Manifold>);

impl Distribution for Uniform {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn fill(&self, rows: &mut [f32], rng: &mut Rng) {
        let mut point = vec![0.0; self.dim()];
        for row in rows.chunks_exact_mut(point.len()) {
            self.0.draw(rng, &mut point);
            row.iter_mut().zip(&point).for_each(|(out, &value)| *out = value as f32);
        }
    }
}
