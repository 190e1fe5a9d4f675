use crate::{Grid, Sampler, Solver};

impl Sampler {
    /// The solver and grid that gave the best samples within `nfe` evaluations, across data sets.
    /// `docs/performance.md` has the measurement.
    pub fn best_for(nfe: usize) -> Self {
        let (solver, grid) = match nfe {
            ..2 => (Solver::Euler, Grid::Uniform),
            2..4 => (Solver::Ab2, Grid::Uniform),
            4..6 => (Solver::Abm3, Grid::Power(1.25)),
            6..12 => (Solver::Abm3, Grid::Power(1.5)),
            _ => (Solver::Abm3, Grid::Shifted(0.5)),
        };
        Self::new(solver).grid(grid).budget(nfe)
    }
}
