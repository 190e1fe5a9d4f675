use crate::{Grid, Sampler, Solver};

impl Sampler {
    /// The solver and grid that gave the best samples within `nfe` evaluations, across data sets.
    /// `docs/performance.md` has the measurement.
    pub fn best_for(nfe: usize) -> Self {
        let (solver, grid) = match nfe {
            ..4 => (Solver::Euler, Grid::Uniform),
            _ => (Solver::Midpoint, Grid::Uniform),
        };
        Self::new(solver).grid(grid).budget(nfe)
    }
}
