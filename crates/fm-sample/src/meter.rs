use std::cell::Cell;

use burn::tensor::Tensor;
use fm_core::{Network, Query};

/// Counts the rows that pass through a network. It is the only place where work is counted.
pub struct Meter<'a> {
    network: &'a dyn Network,
    rows: Cell<usize>,
    derivative_rows: Cell<usize>,
}

impl<'a> Meter<'a> {
    /// Wraps `network`, with a count of 0.
    pub fn new(network: &'a dyn Network) -> Self {
        Self { network, rows: Cell::new(0), derivative_rows: Cell::new(0) }
    }

    /// The evaluations so far, for each of `samples` samples.
    pub fn nfe(&self, samples: usize) -> f64 {
        self.rows.get() as f64 / samples as f64
    }

    /// The vector-Jacobian products so far, for each of `samples` samples.
    pub fn derivative_passes(&self, samples: usize) -> f64 {
        self.derivative_rows.get() as f64 / samples as f64
    }
}

impl Network for Meter<'_> {
    fn forward(&self, x: Tensor<2>, query: &Query) -> Tensor<2> {
        self.rows.update(|rows| rows + x.dims()[0]);
        // A graph that is never differentiated would grow with every step.
        self.network.forward(x, query).without_autodiff()
    }

    fn forward_with_vjps(
        &self,
        x: Tensor<2>,
        query: &Query,
        vectors: &[Tensor<2>],
    ) -> (Tensor<2>, Vec<Tensor<2>>) {
        self.rows.update(|rows| rows + x.dims()[0]);
        self.derivative_rows.update(|rows| rows + x.dims()[0] * vectors.len());
        self.network.forward_with_vjps(x, query, vectors)
    }

    fn is_singular(&self, t: f64) -> bool {
        self.network.is_singular(t)
    }

    fn takes_known(&self) -> bool {
        self.network.takes_known()
    }

    fn width(&self) -> usize {
        self.network.width()
    }
}
