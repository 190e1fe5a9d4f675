//! What stands in for a missing number during training.
//!
//! Plain noise would weaken every correlation of its column. A draw given the rest of the row does not, even
//! if the rest decides which cells are missing.

use fm_core::{Key, Rng};
use fm_data::{Codec, Purpose, Table};
use fm_nn::Gaussian;

use crate::{Result, Spec};

/// The most values that the Gaussian is fitted to, and the most conditions among its columns.
const VALUES: usize = 400_000;
const MAX_CONDITIONS: usize = 64;
/// Each round fits it to the draws of the last, as in stochastic EM.
const ROUNDS: usize = 16;

pub struct Imputer {
    gaussian: Gaussian,
}

impl Imputer {
    /// `None` if the network of `spec` does not start from correlations, or no number of `table` is missing.
    pub fn fit(spec: &Spec, table: &Table) -> Result<Option<Self>> {
        let codec = &spec.codec;
        let Some(layout) =
            codec.layout().filter(|_| spec.has_table_network && spec.recipe.correlated)
        else {
            return Ok(None);
        };
        if !codec.owners()[..layout.numbers].iter().any(|&column| codec.may_be_missing(column)) {
            return Ok(None);
        }
        let width = codec.width();
        let rows = (0..table.count()).step_by((table.count() * width).div_ceil(VALUES));
        let rows: Vec<usize> =
            rows.filter(|&row| codec.knows_conditions(|column| table.get(row, column))).collect();
        let with_gaps = codes_with_gaps(codec, &table.gather(rows.into_iter()))?;
        let conditions = codec.dim().max(width.saturating_sub(MAX_CONDITIONS))..width;
        let places: Vec<usize> = (0..layout.numbers).chain(conditions).collect();
        let fit = |codes: &[f32]| Gaussian::fit(codes, width, places.clone(), layout.numbers);
        let mut codes: Vec<f32> =
            with_gaps.iter().map(|&value| if value.is_nan() { 0.0 } else { value }).collect();
        let mut rng = Key::new(0).purpose("imputer").rng();
        for _ in 0..ROUNDS {
            let gaussian = fit(&codes);
            codes.clone_from(&with_gaps);
            codes.chunks_exact_mut(width).for_each(|code| gaussian.impute(code, &mut rng));
        }
        Ok(Some(Self { gaussian: fit(&codes) }))
    }

    /// Draws the missing numbers of a `code` for [`Purpose::Imputing`].
    pub fn fill(&self, code: &mut [f32], rng: &mut Rng) {
        self.gaussian.impute(code, rng);
    }
}

/// The codes of the row-major `values`, with NaN for each missing number.
pub fn codes_with_gaps(codec: &Codec, values: &[f64]) -> Result<Vec<f32>> {
    let count = values.len() / codec.schema().dim();
    let mut rngs: Vec<Rng> = (0..count as u64).map(|row| Key::new(0).index(row).rng()).collect();
    let mut codes = vec![0.0; count * codec.width()];
    codec.encode_rows(values, Purpose::Imputing, &mut rngs, &mut codes)?;
    Ok(codes)
}
