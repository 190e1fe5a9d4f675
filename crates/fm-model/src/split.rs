use fm_core::{Key, Rows, ensure};
use fm_data::Table;

use crate::{Model, Result, Spec};

const MAX_HELD_OUT: usize = 10_000;

/// A table's codes, parted into those to train on and those held out.
pub(crate) struct Split {
    pub train: Rows,
    pub held_out: Option<Rows>,
}

impl Split {
    /// The split depends on the spec alone, so it can be made again.
    pub fn new(spec: &Spec, table: &Table) -> Result<Self> {
        ensure!(
            crate::spec::fingerprint(table) == spec.fingerprint,
            "this is not the data that the spec was made for"
        );
        let is_trained = spec.recipe.model != Model::Exact;
        let share = if is_trained { spec.recipe.held_out } else { 0.0 };
        let held = ((share * table.count() as f64) as usize).min(MAX_HELD_OUT);
        let mut is_held = vec![false; table.count()];
        let mut rng = Key::new(spec.split_seed).purpose("split").rng();
        rand::seq::index::sample(&mut rng, table.count(), held)
            .into_iter()
            .for_each(|row| is_held[row] = true);
        let mut part = |wanted: bool| {
            let rows = table.rows().zip(&is_held).filter(|(_, is_held)| **is_held == wanted);
            let mut codes = spec.codec.encode(rows.map(|(row, _)| row))?;
            if is_trained && spec.recipe.scale {
                spec.codec.dequantize(&mut codes, &mut rng);
            }
            Rows::new(codes, spec.codec.width()).map_err(|_| {
                fm_core::Error::Invalid(
                    "the data is too large for 32-bit floats; use a recipe that scales it".into(),
                )
            })
        };
        Ok(Self { train: part(false)?, held_out: (held > 0).then(|| part(true)).transpose()? })
    }
}
