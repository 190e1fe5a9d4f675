use std::f64::consts::TAU;

use rand::RngExt;

use super::Manifold;
use crate::Rng;

/// This many angles in `[0, 2 pi)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Torus(pub usize);

/// From here on an angle is 2 pi or more once it is an `f32`.
const LAST_ANGLE: f64 = TAU - 1e-7;

/// The shortest turn from `from` to `to`.
fn turn(from: f64, to: f64) -> f64 {
    to - from - TAU * ((to - from) / TAU).round()
}

impl Manifold for Torus {
    fn dim(&self) -> usize {
        self.0
    }

    fn advance(&self, x: &mut [f64], v: &mut [f64]) {
        x.iter_mut().zip(v).for_each(|(x, v)| *x += *v);
        self.project(x);
    }

    fn log(&self, x: &[f64], y: &[f64], v: &mut [f64]) {
        v.iter_mut().zip(x.iter().zip(y)).for_each(|(v, (&x, &y))| *v = turn(x, y));
    }

    fn project(&self, x: &mut [f64]) {
        for angle in x {
            let wrapped = angle.rem_euclid(TAU);
            *angle = if wrapped >= LAST_ANGLE { 0.0 } else { wrapped };
        }
    }

    fn project_tangent(&self, _: &[f64], _: &mut [f64]) {}

    fn draw(&self, rng: &mut Rng, x: &mut [f64]) {
        x.fill_with(|| rng.random_range(0.0..LAST_ANGLE));
    }

    fn log_volume(&self) -> f64 {
        self.0 as f64 * TAU.ln()
    }

    fn distance(&self, x: &[f64], y: &[f64]) -> f64 {
        x.iter().zip(y).map(|(&x, &y)| turn(x, y).powi(2)).sum::<f64>().sqrt()
    }

    fn divergence_correction(&self, _: &[f64], _: &[f64]) -> f64 {
        0.0
    }
}
