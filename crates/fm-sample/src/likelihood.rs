//! The change of log-density along the flow, `d log p / dt = -div u`, as one more column.

use burn::tensor::Tensor;
use fm_core::tensor::from_rows_like;
use fm_core::{Distribution, Key, Result, StandardNormal};

use crate::field::{Field, Velocity};

/// The most values in all the probes of one network call.
const PROBE_VALUES: usize = 1 << 25;

/// How the trace of the Jacobian is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    /// One derivative pass per coordinate.
    Exact,
    /// Hutchinson's unbiased estimate from this many random sign vectors per row, which stay fixed
    /// along the row's path.
    Hutchinson(usize),
}

pub(crate) struct WithDensity<'a> {
    velocity: &'a Velocity<'a>,
    probes: Vec<Tensor<2>>,
    /// The weight of each probe's `v' J v` in the trace.
    share: f64,
    probes_per_call: usize,
}

impl<'a> WithDensity<'a> {
    /// For states like `x`, whose rows are numbered from `first_row`.
    pub fn new(
        velocity: &'a Velocity<'a>,
        divergence: Divergence,
        x: &Tensor<2>,
        key: Key,
        first_row: usize,
    ) -> Self {
        let [rows, dim] = x.dims();
        let axis = |axis| {
            from_rows_like((0..dim).map(|index| f64::from(index == axis)).collect(), dim, x)
                .expand([rows, dim])
        };
        let signs = |probe| {
            let noise = StandardNormal(dim).sequence(
                key.index(probe as u64),
                first_row..first_row + rows,
                &x.device(),
            );
            noise.sign().cast(x.dtype())
        };
        let (probes, share) = match divergence {
            Divergence::Exact => ((0..dim).map(axis).collect(), 1.0),
            Divergence::Hutchinson(count) => {
                ((0..count).map(signs).collect(), (count as f64).recip())
            }
        };
        Self { velocity, probes, share, probes_per_call: (PROBE_VALUES / (rows * dim)).max(1) }
    }
}

impl Field for WithDensity<'_> {
    fn eval(&self, t: f64, state: &Tensor<2>) -> Result<Tensor<2>> {
        let x = self.retract(state.clone())?.narrow(1, 0, state.dims()[1] - 1);
        let curved = self.velocity.curved;
        let tangent = |vector: &Tensor<2>| {
            curved.map_or(Ok(vector.clone()), |curved| curved.tangent(&x, vector))
        };
        let mut velocity = x.clone();
        let mut diagonal = x.zeros_like();
        for probes in self.probes.chunks(self.probes_per_call) {
            let probes = probes.iter().map(tangent).collect::<Result<Vec<_>>>()?;
            let products;
            (velocity, products) = self.velocity.eval_with_vjps(t, &x, &probes)?;
            diagonal = products
                .into_iter()
                .zip(probes)
                .fold(diagonal, |sum, (product, probe)| sum + product * probe);
        }
        let mut change = diagonal.sum_dim(1) * -self.share;
        if let Some(curved) = curved {
            change = change - curved.divergence_correction(&x, &velocity)?;
        }
        Ok(Tensor::cat(vec![tangent(&velocity)?, change], 1))
    }

    fn retract(&self, state: Tensor<2>) -> Result<Tensor<2>> {
        self.velocity.retract(state)
    }

    fn cost(&self, t: f64) -> usize {
        self.velocity.cost(t) * self.probes.len().div_ceil(self.probes_per_call)
    }

    fn is_singular(&self, t: f64) -> bool {
        self.velocity.is_singular(t)
    }
}
