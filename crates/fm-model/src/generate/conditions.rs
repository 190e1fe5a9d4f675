//! The conditions of samples: those that are given, and the rest drawn to fit them.

use std::sync::Arc;

use fm_core::tensor::squared_distance;
use fm_core::{Distribution, Key, Rows};
use fm_data::{Codec, Schema, Table};
use fm_sample::Sampler;
use rand::RngExt;

use super::given::Fixed;
use super::request::Request;
use super::source::{Draw, RowSource};
use crate::train::conditions::Conditions;
use crate::{Generator, Result, Sampling, Start};

/// Conditions that are left open come from at least this many stored rows.
const NEAREST_ROWS: usize = 20;

/// A request to the model of the conditions.
pub(crate) struct DrawnConditions {
    model: Arc<Generator>,
    sampler: Sampler,
    request: Request,
    /// That of the flow which takes them.
    codec: Codec,
}

impl Generator {
    /// The conditions for samples with these `fixed` cells; `None` if the model has none.
    pub(crate) fn conditions(&self, fixed: Option<&Fixed>, key: Key) -> Result<Option<RowSource>> {
        let codec = &self.spec.codec;
        let Some(stored) = &self.stored.conditions else { return Ok(None) };
        let positions = &codec.schema().conditions;
        let given =
            |fixed: &Fixed| positions.iter().filter(|own| fixed.positions.contains(own)).count();
        let fixed = fixed.filter(|fixed| given(fixed) > 0);
        if let Some(fixed) = fixed.filter(|fixed| given(fixed) == positions.len()) {
            let rows = Rows::new(fixed.condition_codes(codec)?, codec.conditioning().width())?;
            let source = if fixed.is_shared {
                RowSource::Drawn(Arc::new(rows), key)
            } else {
                RowSource::Listed(rows)
            };
            return Ok(Some(source));
        }
        Ok(Some(match (stored, fixed) {
            (Conditions::Model(model), _) => {
                RowSource::Generated(DrawnConditions::new(model, codec, fixed, key)?.into())
            }
            (Conditions::Rows(rows), Some(fixed)) if fixed.is_shared => {
                RowSource::Drawn(Arc::new(nearest(rows, codec, fixed)?), key)
            }
            (Conditions::Rows(rows), _) => RowSource::Drawn(Arc::new(rows.clone()), key),
        }))
    }
}

/// The `kept` rows that are nearest in the `fixed` conditions, with those put in.
fn nearest(kept: &Rows, codec: &Codec, fixed: &Fixed) -> Result<Rows> {
    let mut codes = kept.values().to_vec();
    let mut distances = vec![0.0; kept.count()];
    for part in fixed.condition_parts(codec, 0) {
        let (place, part) = part?;
        for (row, distance) in codes.chunks_exact_mut(kept.dim()).zip(&mut distances) {
            *distance += squared_distance(&row[place.clone()], &part);
            row[place.clone()].copy_from_slice(&part);
        }
    }
    let mut sorted = distances.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    // Rows that match exactly are enough, however few.
    let reach = if sorted[0] == 0.0 { 0.0 } else { sorted[NEAREST_ROWS.min(sorted.len()) - 1] };
    let near =
        codes.chunks_exact(kept.dim()).zip(distances).filter(|(_, distance)| *distance <= reach);
    Ok(Rows::new(near.flat_map(|(row, _)| row).copied().collect(), kept.dim())?)
}

impl DrawnConditions {
    fn new(model: &Arc<Generator>, codec: &Codec, fixed: Option<&Fixed>, key: Key) -> Result<Self> {
        let positions = &codec.schema().conditions;
        let known = |fixed: &Fixed| -> Result<Fixed> {
            // This refuses a class that the flow does not know.
            fixed.condition_codes(codec)?;
            let (row, _) = fixed.rows(codec, &Draw::all(0..1));
            let own: Vec<usize> =
                (0..positions.len()).filter(|&own| !row[positions[own]].is_nan()).collect();
            let cells = own.iter().map(|&own| row[positions[own]]).collect();
            let mut fixed = Fixed::listed(Table::new(Schema::unnamed(own.len()), cells)?, own, key);
            fixed.is_shared = true;
            Ok(fixed)
        };
        let fixed = fixed.filter(|fixed| fixed.is_shared).map(known).transpose()?;
        let seed = key.rng().random();
        let sampler =
            Sampling { seed, ..Sampling::default() }.sampler_given(&model.spec, fixed.is_some())?;
        let request =
            Request { is_lenient: true, ..model.request_with(Start::Random(1), fixed, seed)? };
        Ok(Self { model: Arc::clone(model), sampler, request, codec: codec.clone() })
    }

    /// The codes of the conditions of these `draws`.
    pub fn codes(&self, draws: &[Draw]) -> Result<Vec<f32>> {
        let number = |draw: &Draw| match draw.attempt {
            0 => draw.row,
            _ => draw.key(Key::new(0)).rng().random::<u64>() as usize >> 1,
        };
        // A row that is drawn several times at once keeps its conditions.
        let mut numbers: Vec<usize> = draws.iter().map(number).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let values = self.model.draw(&self.sampler, &self.request, numbers.iter().copied())?.values;
        let positions = &self.codec.schema().conditions;
        let width = self.codec.conditioning().width();
        let mut codes = vec![0.0; draws.len() * width];
        for (code, draw) in codes.chunks_exact_mut(width).zip(draws) {
            let index = numbers.partition_point(|&own| own < number(draw));
            for (&position, &value) in positions.iter().zip(&values[index * positions.len()..]) {
                // Whole numbers may have been modelled as amounts, with values between the classes.
                let classes = self.codec.classes(position).into_iter().flatten().copied();
                let class = classes.min_by(|a, b| (a - value).abs().total_cmp(&(b - value).abs()));
                let (place, part) =
                    self.codec.encode_condition(position, class.unwrap_or(value))?;
                code[place].copy_from_slice(&part);
            }
        }
        Ok(codes)
    }
}
