//! Squared distances between two point sets, whatever their offset and scale.

use crate::cpu::matmul::{Packed, product};
use crate::cpu::matrix::{Matrix, View};

/// Two sets, each moved to its own mean and both scaled so that the mean cost is 1. That changes
/// every transport plan's cost by the same shift and factor.
pub struct Costs {
    dim: usize,
    rows: Vec<f64>,
    /// The second set, one axis after the other.
    axes: Vec<f64>,
    /// An original cost is this many of the scaled ones; 0 if each set is a single point.
    pub unit: f64,
}

impl Costs {
    pub fn new(a: &[f64], b: &[f64], dim: usize) -> Self {
        let [mut rows, columns] = [a, b].map(|points| centred(points, dim));
        let reach = rows
            .iter()
            .chain(&columns)
            .fold(f64::MIN_POSITIVE, |reach, value| value.abs().max(reach));
        let spread = |points: &[f64]| {
            points.iter().map(|value| (value / reach).powi(2)).sum::<f64>()
                / (points.len() / dim) as f64
        };
        let scale = reach * (spread(&rows) + spread(&columns)).sqrt();
        let shrink = |value: f64| if scale > 0.0 { value / scale } else { 0.0 };
        rows.iter_mut().for_each(|value| *value = shrink(*value));
        let axes = (0..dim)
            .flat_map(|axis| columns[axis..].iter().step_by(dim))
            .map(|&value| shrink(value))
            .collect();
        Self { dim, rows, axes, unit: scale * scale }
    }

    /// The sizes of the two sets.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows.len() / self.dim, self.axes.len() / self.dim]
    }

    /// Writes the costs of `row` over `out`.
    #[inline(always)]
    pub fn write_row(&self, row: usize, out: &mut [f64]) {
        out.fill(0.0);
        for (value, axis) in
            self.rows[row * self.dim..].iter().zip(self.axes.chunks_exact(out.len()))
        {
            out.iter_mut()
                .zip(axis)
                .for_each(|(sum, other)| *sum += (value - other) * (value - other));
        }
    }

    /// The mean cost of sending each row `i` to `columns[i]`.
    pub fn mean_of(&self, columns: &[usize]) -> f64 {
        let terms = self.axes.chunks_exact(columns.len()).enumerate().map(|(axis, others)| {
            let values = self.rows[axis..].iter().step_by(self.dim);
            values
                .zip(columns)
                .map(|(value, &column)| (value - others[column]).powi(2))
                .sum::<f64>()
        });
        terms.sum::<f64>() / columns.len() as f64
    }

    /// `-2 a . b` in `f32`: the costs up to a term per row and one per column, by a matrix product.
    pub fn cross_terms(&self) -> Matrix {
        let rows: Vec<f32> = self.rows.iter().map(|&value| -2.0 * value as f32).collect();
        let axes: Vec<f32> = self.axes.iter().map(|&value| value as f32).collect();
        product(
            View::dense(&rows, self.dim),
            Packed::new(&[View::dense(&axes, self.shape()[1])]).panels(),
        )
    }

    /// The squared length of each point of the second set.
    pub fn column_norms(&self) -> Vec<f64> {
        let mut norms = vec![0.0; self.shape()[1]];
        for axis in self.axes.chunks_exact(norms.len()) {
            norms.iter_mut().zip(axis).for_each(|(norm, value)| *norm += value * value);
        }
        norms
    }
}

fn centred(points: &[f64], dim: usize) -> Vec<f64> {
    // The first point goes first, so that a large offset costs no digits and equal points give 0.
    let mut moved: Vec<f64> = points
        .iter()
        .zip(points[..dim].iter().cycle())
        .map(|(value, first)| value - first)
        .collect();
    let (mut mean, count) = (vec![0.0; dim], (points.len() / dim) as f64);
    moved.chunks_exact(dim).for_each(|point| {
        mean.iter_mut().zip(point).for_each(|(mean, value)| *mean += value / count)
    });
    moved
        .chunks_exact_mut(dim)
        .for_each(|point| point.iter_mut().zip(&mean).for_each(|(value, mean)| *value -= mean));
    moved
}
