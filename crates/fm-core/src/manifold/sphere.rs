use std::f64::consts::{PI, TAU};

use rand::RngExt;

use super::{Manifold, dot};
use crate::Rng;

/// The unit vectors with this many coordinates, at least 2. The globe is `Sphere(3)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sphere(pub usize);

/// A tangent part shorter than this is rounding, and has no direction.
const TINY: f64 = 1e-12;

impl Manifold for Sphere {
    fn dim(&self) -> usize {
        self.0
    }

    fn advance(&self, x: &mut [f64], v: &mut [f64]) {
        let angle = dot(v, v).sqrt();
        let (sin, cos) = angle.sin_cos();
        let reach = if angle > 0.0 { sin / angle } else { 1.0 };
        x.iter_mut()
            .zip(v)
            .for_each(|(x, v)| (*x, *v) = (cos * *x + reach * *v, cos * *v - angle * sin * *x));
    }

    fn log(&self, x: &[f64], y: &[f64], v: &mut [f64]) {
        v.copy_from_slice(y);
        self.project_tangent(x, v);
        // Unlike the arc cosine, this keeps its digits near 0 and near pi.
        let angle = dot(v, v).sqrt().atan2(dot(x, y));
        if angle > PI - TINY {
            // Every direction leads to the antipode; take the axis that is furthest from `x`.
            let axis = (0..x.len()).min_by(|&a, &b| x[a].abs().total_cmp(&x[b].abs()));
            v.iter_mut()
                .enumerate()
                .for_each(|(index, value)| *value = f64::from(Some(index) == axis));
        }
        // Near the antipode the first projection cancels most digits, and leaves a normal part.
        self.project_tangent(x, v);
        let factor = angle / dot(v, v).sqrt().max(f64::MIN_POSITIVE);
        v.iter_mut().for_each(|value| *value *= if angle < TINY * TINY { 0.0 } else { factor });
    }

    fn project(&self, x: &mut [f64]) {
        match dot(x, x).sqrt() {
            0.0 => x[0] = 1.0,
            length => x.iter_mut().for_each(|value| *value *= length.recip()),
        }
    }

    fn project_tangent(&self, x: &[f64], v: &mut [f64]) {
        let normal = dot(x, v);
        v.iter_mut().zip(x).for_each(|(v, x)| *v -= normal * x);
    }

    fn draw(&self, rng: &mut Rng, x: &mut [f64]) {
        x.fill_with(|| rng.sample(rand_distr::StandardNormal));
        self.project(x);
    }

    fn log_volume(&self) -> f64 {
        // Two more coordinates multiply the volume by `2 pi / n`, from two points or from a circle on.
        let first = if self.0.is_multiple_of(2) { TAU } else { 2.0 };
        first.ln() + (2 - self.0 % 2..self.0).step_by(2).map(|n| (TAU / n as f64).ln()).sum::<f64>()
    }

    fn distance(&self, x: &[f64], y: &[f64]) -> f64 {
        let [minus, plus] = [-1.0, 1.0]
            .map(|sign| x.iter().zip(y).map(|(x, y)| (x + sign * y).powi(2)).sum::<f64>().sqrt());
        2.0 * minus.atan2(plus)
    }

    fn divergence_correction(&self, x: &[f64], v: &[f64]) -> f64 {
        (1.0 - self.0 as f64) * dot(x, v)
    }
}
