//! Log-densities in the data's own units.

use fm_core::tensor::{columns_of, to_vec};
use fm_core::{Rows, ensure};
use fm_data::Table;
use fm_sample::{Divergence, Solver};

use crate::supply::{Order, Supply};
use crate::{Generator, Model, Result, Sampling, Written};

/// Above this many dimensions the divergence is estimated, with as many probes.
const MAX_EXACT_DIM: usize = 64;
/// A code beyond this many deviations would overflow `f32` when squared. It scores minus infinity.
const MAX_CODE: f32 = 1e15;

/// Choices for one call of scoring.
#[derive(Clone, Debug, Default)]
pub struct Scoring {
    /// The solver and its effort; by default Tsit5 at a tolerance of 1e-4.
    pub method: Sampling,
    /// By default exact up to 64 columns, and estimated with 64 probes above.
    pub divergence: Option<Divergence>,
}

impl Generator {
    /// The log-density of each row of `table`, in nats in its own units and given its conditions. The lowest are the
    /// outliers. Constant columns do not count, but a row that differs in one scores minus infinity.
    ///
    /// `watch` is called after each chunk, and an error from it ends the work.
    pub fn score(
        &self,
        table: &Table,
        scoring: &Scoring,
        watch: &mut dyn FnMut(Written) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let codec = &self.spec.codec;
        let mut codes = codec.encode(table.rows())?;
        let is_possible =
            codes.chunks_exact_mut(codec.width()).zip(table.rows()).map(|(code, row)| {
                let is_possible =
                    codec.keeps_constants(row) && code.iter().all(|value| value.abs() < MAX_CODE);
                if !is_possible {
                    code.fill(0.0);
                }
                is_possible
            });
        let is_possible: Vec<bool> = is_possible.collect();
        let densities = self
            .score_codes(Rows::new(codes, codec.width())?, scoring, watch)?
            .into_iter()
            .zip(is_possible);
        Ok(densities
            .map(|(density, is_possible)| if is_possible { density } else { f64::NEG_INFINITY })
            .collect())
    }

    pub(crate) fn score_codes(
        &self,
        codes: Rows,
        scoring: &Scoring,
        watch: &mut dyn FnMut(Written) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let (log_jacobian, mut method) = (self.log_jacobian()?, scoring.method.clone());
        if method.tolerance.is_none() {
            // Within a budget the solver must not depend on a measure of sample quality.
            let is_fixed = method.grid.is_some() || method.nfe.is_some();
            method.solver =
                method.solver.or(Some(if is_fixed { Solver::Midpoint } else { Solver::Tsit5 }));
        }
        let divergence = scoring.divergence.unwrap_or(self.default_divergence());
        let sampler = method.sampler(&self.spec)?.span(1.0, 0.0).divergence(divergence);
        let (mut densities, mut written) = (Vec::new(), Written::default());
        let (dim, width) = (self.spec.codec.dim(), self.spec.codec.width());
        let part = |columns: std::ops::Range<usize>| {
            Rows::new(columns_of(codes.values(), width, columns.clone()), columns.len())
                .map(Supply::Listed)
        };
        let order = Order {
            count: codes.count(),
            starts: part(0..dim)?,
            conditions: (width > dim).then(|| part(dim..width)).transpose()?,
        };
        for carried in self.carry(sampler, order) {
            let solution = carried?.solution;
            written.add(&solution);
            let chunk = to_vec::<f64, 1>(solution.log_density.expect("a divergence was set"))?;
            densities.extend(chunk.iter().map(|density| density + log_jacobian));
            watch(written)?;
        }
        Ok(densities)
    }

    /// The divergence that is used unless another is asked for.
    pub fn default_divergence(&self) -> Divergence {
        if self.spec.codec.dim() <= MAX_EXACT_DIM {
            Divergence::Exact
        } else {
            Divergence::Hutchinson(MAX_EXACT_DIM)
        }
    }

    /// The scaling's share of a log-density, or why the model has none.
    pub(crate) fn log_jacobian(&self) -> Result<f64> {
        ensure!(
            self.spec.recipe.model != Model::Exact,
            "the exact model puts all its mass on the rows of the data, so it has no density"
        );
        ensure!(self.spec.source.is_none(), "the source is a data set, whose density is unknown");
        ensure!(
            !self.spec.is_distilled(),
            "a distilled model is one step and not a flow, so its density is unknown"
        );
        Ok(self.spec.codec.log_jacobian()?)
    }
}
