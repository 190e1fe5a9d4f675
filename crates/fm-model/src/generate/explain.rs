//! Scores for the rows of any table, and the cells that make a row odd.

use fm_core::ensure;
use fm_data::Table;

use crate::{Generator, Result, Scoring, Statistics};

/// The odds that a cell is from another row, before the rest of its own is seen: one in ten is.
const FOREIGN_ODDS: f64 = 1.0 / 9.0;
/// From these odds up, once the rest is seen, a cell is odd.
const ODD: f64 = 3.0;
const MAX_ODD_CELLS: usize = 3;

/// What a model makes of some rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// For each row; NaN for a blank one.
    pub log_densities: Vec<f64>,
    /// For each row, the names of its odd cells, oddest first.
    pub odd_cells: Vec<Vec<String>>,
}

impl Generator {
    /// Whether [`Generator::score`] adds up the scores of cells, because the model's rows have no density.
    pub fn scores_cells(&self) -> bool {
        self.judges_cells() && self.check_density().is_err()
    }

    fn judges_cells(&self) -> bool {
        self.spec.has_table_network && self.spec.kind().takes_known(&self.spec)
    }

    /// The scores of the rows of `table`, with the cells that do not fit the rest of their row.
    ///
    /// Where rows have no density, a score is the sum over a row's cells of the logarithm of the probability
    /// that the cell belongs there, and was not taken from a random other row. `docs/tables.md` has the formula.
    pub fn explain(
        &self,
        table: &Table,
        scoring: &Scoring,
        on_progress: &mut dyn FnMut(Statistics) -> Result<()>,
    ) -> Result<Explanation> {
        let codec = &self.spec.codec;
        let schema = codec.schema();
        ensure!(
            self.judges_cells(),
            "`explain` needs the network for tables, which judges each cell by the others"
        );
        scoring.method.check_plain("scoring")?;
        ensure!(
            scoring.divergence.is_none() || !self.scores_cells(),
            "`probes` cannot apply: the rows of this table are scored cell by cell, without a divergence; leave it out"
        );
        let aligned = table.aligned_to(schema)?;
        let filled: Vec<usize> =
            (0..aligned.count()).filter(|&row| !aligned.is_blank(row)).collect();
        aligned.refuse_missing_in(
            filled.iter().copied(),
            schema.conditions.iter().copied(),
            "the model must be given its conditions",
        )?;
        for &condition in &schema.conditions {
            codec.check_categories(&aligned, condition, condition)?;
        }
        let sampler = self.cell_sampler(&scoring.method)?;
        let mut log_densities = vec![f64::NAN; table.count()];
        let mut odd_cells = vec![Vec::new(); table.count()];
        let mut statistics = Statistics::default();
        for rows in filled.chunks(self.chunk_rows().div_ceil(4)) {
            let (cells, nfe) = self.cells(&sampler, &aligned.gather(rows.iter().copied()))?;
            for (&row, cells) in rows.iter().zip(cells.chunks_exact(schema.dim())) {
                let doubts =
                    cells.iter().map(|cell| FOREIGN_ODDS * (cell.alone - cell.given).exp());
                log_densities[row] = -doubts.clone().map(f64::ln_1p).sum::<f64>();
                let mut odd: Vec<(f64, usize)> =
                    doubts.zip(0..).filter(|cell| cell.0 >= ODD).collect();
                odd.sort_by(|a, b| b.0.total_cmp(&a.0));
                odd_cells[row] = odd
                    .into_iter()
                    .take(MAX_ODD_CELLS)
                    .map(|(_, column)| schema.label(column))
                    .collect();
            }
            statistics.merge(Statistics {
                rows: rows.len(),
                draws: 1.0,
                nfe,
                derivative_passes: 0.0,
            });
            on_progress(statistics)?;
        }
        if !self.scores_cells() {
            log_densities = self.score(table, scoring, on_progress)?;
        }
        Ok(Explanation { log_densities, odd_cells })
    }
}
