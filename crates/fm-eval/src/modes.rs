use fm_core::{Distribution, Error, Result, Rows};
use fm_kernels::pairwise::{map_rows, min};

const MAX_CELLS: usize = 32;
const MIN_CELL_ROWS: usize = 40;
const ITERATIONS: usize = 8;

/// A division of space into cells around centres, with the reference's share of each.
#[derive(Clone, Debug)]
pub struct Modes {
    centres: Rows,
    shares: Vec<f64>,
}

impl Modes {
    /// Cells around known `centres`.
    pub fn around(centres: Rows, reference: &Rows) -> Result<Self> {
        Ok(Self { shares: shares(&centres, reference)?, centres })
    }

    /// Up to 32 cells by k-means, started from the first rows of a shuffled `reference`.
    pub fn find(reference: &Rows) -> Result<Self> {
        let cells = (reference.count() / MIN_CELL_ROWS).clamp(1, MAX_CELLS);
        let dim = reference.dim();
        let mut centres = reference.values()[..cells * dim].to_vec();
        for _ in 0..ITERATIONS {
            let mut counts = vec![0.0; cells];
            for (row, cell) in nearest(&centres, reference).into_iter().enumerate() {
                counts[cell] += 1.0;
                let centre = centres[cell * dim..].iter_mut().zip(reference.row(row));
                centre.for_each(|(mean, value)| *mean += (value - *mean) / counts[cell]);
            }
        }
        Self::around(Rows::new(centres, dim)?, reference)
    }

    /// The share of the reference's cells that get at least half their due from `samples`.
    pub fn coverage(&self, samples: &Rows) -> Result<f64> {
        let found = shares(&self.centres, samples)?;
        let cells = || self.shares.iter().zip(&found).filter(|(due, _)| **due > 0.0);
        Ok(cells().filter(|(due, found)| **found >= 0.5 * **due).count() as f64
            / cells().count() as f64)
    }
}

fn nearest(centres: &[f32], rows: &Rows) -> Vec<usize> {
    map_rows(rows.values(), centres, rows.dim(), |_, distances| {
        let least = min(distances);
        distances.iter().position(|&distance| distance == least).unwrap_or(0)
    })
}

fn shares(centres: &Rows, rows: &Rows) -> Result<Vec<f64>> {
    Error::check_shape("a row", &[centres.dim()], &[rows.dim()])?;
    let mut shares = vec![0.0; centres.count()];
    nearest(centres.values(), rows)
        .into_iter()
        .for_each(|cell| shares[cell] += 1.0 / rows.count() as f64);
    Ok(shares)
}
