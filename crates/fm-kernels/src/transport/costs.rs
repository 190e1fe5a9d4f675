//! Squared distances between two point sets, whatever their offset and scale.

use std::sync::OnceLock;

use crate::cpu::math::sum_by;
use crate::cpu::matmul::{Packed, product};
use crate::cpu::matrix::{Matrix, View};
use crate::cpu::parallel;

/// Rows of the cost matrix in one product; their points stay in cache.
const BLOCK_ROWS: usize = 96;
/// The multiply-adds of a product that take as long as a pass over one coordinate.
const VALUE_WORK: usize = 20;

/// Two sets, each moved to its own mean and both scaled so that the mean cost is 1. That changes
/// every transport plan's cost by the same shift and factor.
pub struct Costs {
    dim: usize,
    rows: Vec<f64>,
    columns: Vec<f64>,
    /// `columns` again, one axis after the other.
    axes: OnceLock<Vec<f64>>,
    /// Costs that were given as such, row by row; the points are then only counted.
    listed: Option<Vec<f64>>,
    /// An original cost is this many of the scaled ones; 0 if each set is a single point.
    pub unit: f64,
}

impl Costs {
    pub fn new(a: &[f64], b: &[f64], dim: usize) -> Self {
        let shares = parallel::shares(VALUE_WORK * a.len());
        let mut sets = parallel::map(shares, [a, b], |points| {
            let moved = centred(points, dim);
            let variance = sum_by(&moved, &moved, |a, b| a * b) / (points.len() / dim) as f64;
            (moved, variance)
        });
        let unit: f64 = sets.iter().map(|(_, variance)| variance).sum();
        let shrink = if unit > 0.0 { unit.sqrt().recip() } else { 0.0 };
        parallel::map(shares, &mut sets, |(points, _)| {
            points.iter_mut().for_each(|value| *value *= shrink)
        });
        let [rows, columns] = [0, 1].map(|set| std::mem::take(&mut sets[set].0));
        Self { dim, rows, columns, axes: OnceLock::new(), listed: None, unit }
    }

    /// The square matrix `costs`, of `count` rows.
    pub fn listed(costs: &[f64], count: usize) -> Self {
        let unit = costs.iter().sum::<f64>() / costs.len() as f64;
        let listed = Some(costs.iter().map(|cost| cost / unit).collect());
        Self {
            dim: 1,
            rows: vec![0.0; count],
            columns: vec![0.0; count],
            axes: OnceLock::new(),
            listed,
            unit,
        }
    }

    /// The sizes of the two sets.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows.len() / self.dim, self.columns.len() / self.dim]
    }

    /// Writes the costs of `row` over `out`.
    #[inline(always)]
    pub fn write_row(&self, row: usize, out: &mut [f64]) {
        if let Some(listed) = &self.listed {
            return out.copy_from_slice(&listed[row * out.len()..][..out.len()]);
        }
        let axes = self.axes.get_or_init(|| {
            (0..self.dim)
                .flat_map(|axis| self.columns[axis..].iter().step_by(self.dim))
                .copied()
                .collect()
        });
        out.fill(0.0);
        for (value, axis) in self.rows[row * self.dim..].iter().zip(axes.chunks_exact(out.len())) {
            out.iter_mut()
                .zip(axis)
                .for_each(|(sum, other)| *sum += (value - other) * (value - other));
        }
    }

    /// The mean cost of sending each row `i` to `targets[i]`.
    pub fn mean_of(&self, targets: &[usize]) -> f64 {
        let Some(listed) = &self.listed else {
            return mean_cost(&self.rows, &self.columns, targets);
        };
        listed
            .chunks_exact(targets.len())
            .zip(targets)
            .map(|(row, &target)| row[target])
            .sum::<f64>()
            / targets.len() as f64
    }

    /// `-2 a . b` in `f32`: the costs up to a term per row and one per column, by a matrix product.
    pub fn cross_terms(&self) -> Matrix {
        let [count, cols] = self.shape();
        let dim = self.dim;
        let single = |points: &[f64], factor: f32| {
            points.iter().map(|&value| factor * value as f32).collect::<Vec<_>>()
        };
        let columns = Packed::new(View::dense(&single(&self.columns, 1.0), dim).transposed());
        let mut matrix = Matrix::new(count, cols);
        let blocks = self
            .rows
            .chunks(BLOCK_ROWS * dim)
            .zip(matrix.values.chunks_mut(BLOCK_ROWS * matrix.stride));
        parallel::map(parallel::shares(count * cols * dim), blocks, |(rows, out)| {
            out.copy_from_slice(
                &product(View::dense(&single(rows, -2.0), dim), columns.panels()).values,
            );
        });
        matrix
    }

    /// The squared length of each point of the second set.
    pub fn column_norms(&self) -> impl Iterator<Item = f64> {
        self.columns.chunks_exact(self.dim).map(|point| sum_by(point, point, |a, b| a * b))
    }
}

/// The mean squared distance from each row `i` of `a` to row `targets[i]` of `b`.
pub fn mean_cost(a: &[f64], b: &[f64], targets: &[usize]) -> f64 {
    let dim = a.len() / targets.len();
    let cost = |(point, &target): (&[f64], &usize)| {
        sum_by(point, &b[target * dim..][..dim], |a, b| (a - b) * (a - b))
    };
    let blocks = a.chunks(BLOCK_ROWS * dim).zip(targets.chunks(BLOCK_ROWS));
    let sums =
        parallel::map(parallel::shares(VALUE_WORK * a.len()), blocks, |(points, targets)| {
            points.chunks_exact(dim).zip(targets).map(cost).sum::<f64>()
        });
    sums.iter().sum::<f64>() / targets.len() as f64
}

fn centred(points: &[f64], dim: usize) -> Vec<f64> {
    // Offsets from the first point, so that a large offset costs no digits and equal points give 0.
    let first = &points[..dim];
    let mut mean = vec![0.0; dim];
    let share = dim as f64 / points.len() as f64;
    for point in points.chunks_exact(dim) {
        mean.iter_mut()
            .zip(point.iter().zip(first))
            .for_each(|(mean, (value, first))| *mean += (value - first) * share);
    }
    let mut moved = Vec::with_capacity(points.len());
    for point in points.chunks_exact(dim) {
        moved.extend(
            point.iter().zip(first).zip(&mean).map(|((value, first), mean)| value - first - mean),
        );
    }
    moved
}
