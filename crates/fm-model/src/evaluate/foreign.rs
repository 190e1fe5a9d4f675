//! Judging samples that another tool has made.

use burn::tensor::Device;
use fm_core::{Key, ensure};
use fm_data::Table;

use super::evaluator::Evaluator;
use crate::train::split::Records;
use crate::{Evaluation, Generator, Job, Plan, Result};

impl Generator {
    /// A model that has had no training. It knows the columns, entities and rules of its table, which is
    /// all that [`Generator::evaluate_samples`] needs.
    pub fn untrained(plan: &Plan, device: &Device) -> Result<Self> {
        Ok(Job::new(plan.spec.clone(), &plan.table, plan.source.as_ref(), device)?.generator())
    }

    /// [`Generator::evaluate`] for `samples` from anywhere, which have the model's columns.
    pub fn evaluate_samples(
        &self,
        samples: &Table,
        training: Option<&Table>,
        fresh: Option<&Table>,
    ) -> Result<Evaluation<'_>> {
        let codec = &self.spec.codec;
        let schema = codec.schema();
        ensure!(
            schema.image.is_none() && self.spec.kind().is_flat(),
            "`samples` needs a table or an array"
        );
        let (training, fresh) = self.sorted_out(training, fresh);
        let aligned = samples.aligned_to(schema)?;
        let evaluator = Evaluator::new(&self.spec, training, fresh)?;
        ensure!(
            samples.count() >= super::evaluator::MIN_ROWS,
            "`samples` has too few rows to be judged"
        );
        let rows = Records::usable(&aligned, codec)?
            .shuffled(evaluator.wanted_samples(&self.spec), &mut Key::new(0).rng());
        let mut evaluation = Evaluation::new(self, evaluator, rows.values(), None)?;
        evaluation.measure(training)?;
        if let Some(training) = training {
            evaluation.add_leaks(samples.profiled()?, self.spec.typed(training)?);
        }
        Ok(evaluation)
    }
}
