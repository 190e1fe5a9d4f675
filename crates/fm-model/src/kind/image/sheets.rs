//! Contact sheets of a model of images.

use fm_core::Rows;
use fm_data::{Pixels, Table};
use fm_eval::nearest_rows;

use crate::{Evaluation, Generator, Given, Result, Sampling, Start};

/// The samples that the report sets beside the training images, and how many of those each gets.
const COMPARED: usize = 12;
const NEIGHBOURS: usize = 3;
/// The values of training images that are searched at a time.
const SEARCHED_VALUES: usize = 2_000_000;

/// The first `most` of the row-major `values`.
pub(crate) fn images(values: &[f64], columns: usize, most: usize) -> Vec<&[f64]> {
    values.chunks_exact(columns).take(most).collect()
}

impl Generator {
    /// A sheet of `side` by `side` samples, always from the same noise. With up to that many classes,
    /// they take turns along each line.
    pub(crate) fn contact_sheet(&self, pixels: Pixels, side: usize) -> Result<Vec<u8>> {
        let codec = &self.spec.codec;
        let count = side * side;
        let classes =
            codec.classes(codec.schema().dim() - 1).filter(|classes| classes.len() <= side);
        let in_turn = classes.map(|classes| {
            Table::new(
                codec.schema().of_conditions(),
                classes.iter().copied().cycle().take(count).collect(),
            )
        });
        let sampling = Sampling {
            given: in_turn.transpose()?.map_or(Given::Training, Given::Rows),
            ..Sampling::default()
        };
        let samples = self.sample_from(Start::Random(count), &sampling)?;
        Ok(pixels.sheet(&images(samples.values(), codec.schema().dim(), count), side)?)
    }
}

impl Evaluation<'_> {
    /// Samples on the first line, and below each the training images that are nearest to it.
    pub(crate) fn neighbour_sheet(&self, pixels: Pixels) -> Result<Option<Vec<u8>>> {
        let Some(training) = self.evaluator.split.as_ref().map(|_| &self.evaluator.others) else {
            return Ok(None);
        };
        let codec = &self.generator.spec.codec;
        let columns = self.generator.spec.codec.schema().dim();
        let samples = self.evaluator.head(&self.values, COMPARED).to_vec();
        let seen = codec.embed(&samples)?;
        let block = (SEARCHED_VALUES / columns).max(1);
        let mut nearest = vec![Vec::new(); seen.count()];
        for first in (0..training.count()).step_by(block) {
            let part =
                codec.embed(&training.pick(first..training.count().min(first + block)).values())?;
            for (nearest, found) in nearest.iter_mut().zip(nearest_rows(&seen, &part, NEIGHBOURS)?)
            {
                nearest.extend(found.into_iter().map(|(distance, row)| (distance, first + row)));
                nearest.sort_by(|a: &(f32, usize), b| a.0.total_cmp(&b.0));
                nearest.truncate(NEIGHBOURS);
            }
        }
        let by_rank =
            (0..nearest[0].len()).flat_map(|rank| nearest.iter().map(move |found| found[rank].1));
        let values = [samples, training.pick(by_rank).values()].concat();
        Ok(Some(pixels.sheet(&images(&values, columns, usize::MAX), seen.count())?))
    }

    /// A few samples on their way, one to a line.
    pub(crate) fn flow_sheet(&self, pixels: Pixels) -> Result<Vec<u8>> {
        const STAGES: usize = 9;
        let codec = &self.generator.spec.codec;
        let last = self.trajectory.len() - 1;
        let states: Vec<&Rows> =
            (0..STAGES).map(|stage| &self.trajectory[stage * last / (STAGES - 1)].1).collect();
        let condition = vec![0.0; codec.conditioning().width()];
        let codes = (0..states[0].count().min(4)).flat_map(|row| {
            states
                .iter()
                .flat_map(|state| [state.row(row), &condition])
                .flatten()
                .copied()
                .collect::<Vec<_>>()
        });
        Ok(pixels.sheet(
            &images(&codec.decode(&codes.collect::<Vec<_>>()), codec.schema().dim(), usize::MAX),
            STAGES,
        )?)
    }
}
