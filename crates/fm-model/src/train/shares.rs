//! Brings the share of each category in samples back to that in the data.
//!
//! A flow loses rare classes to common ones wherever its field is a little off. Shifting the network's prior
//! for a class reweights that class, and leaves the distribution within it as it is.

use fm_core::Key;
use rand::RngExt;

use crate::net::Learned;
use crate::{Generator, Result, Sampling};

/// The multiply-adds that drawing the samples may take, and the range of their number.
const WORK: f64 = 4e10;
const MIN_SAMPLES: usize = 2000;
const MAX_SAMPLES: usize = 40_000;
/// More samples than so many for each row of the data would measure its shares more finely than they are known.
const SAMPLES_PER_ROW: usize = 10;
/// A share is corrected if it is off by so many standard errors, and by at most so many nats.
const SIGNIFICANT: f64 = 2.0;
const MAX_SHIFT: f64 = 1.0;

impl Generator {
    pub(crate) fn with_true_shares(self) -> Result<Self> {
        let spec = &self.spec;
        let count = self
            .affordable_rows(WORK / spec.recipe.nfe as f64)
            .min(MAX_SAMPLES)
            .min(SAMPLES_PER_ROW * spec.rows);
        let applies = spec.has_table_network && spec.recipe.correct_shares && count >= MIN_SAMPLES;
        let Some(layout) =
            spec.codec.layout().filter(|layout| applies && !layout.groups.is_empty())
        else {
            return Ok(self);
        };
        let seed = Key::new(0).purpose("shares").rng().random();
        let (codes, _) = self.codes(&Sampling::default().sampler(spec)?, count, seed)?;
        let mut shifts = vec![0.0; layout.numbers];
        for group in &layout.groups {
            let mut counts = vec![0.0; group.len()];
            for code in codes.values().chunks_exact(spec.codec.width()) {
                let slots = code[shifts.len()..][..group.len()].iter().zip(&mut counts);
                slots
                    .max_by(|a, b| a.0.total_cmp(b.0))
                    .into_iter()
                    .for_each(|(_, count)| *count += 1.0);
            }
            let total: f64 = group.iter().sum();
            shifts.extend(group.iter().zip(counts).map(|(rows, found): (&f64, f64)| {
                let due = count as f64 * rows / total;
                let is_off = (found - due).abs() > SIGNIFICANT * due.sqrt();
                if is_off {
                    ((due + 1.0) / (found + 1.0)).ln().clamp(-MAX_SHIFT, MAX_SHIFT) as f32
                } else {
                    0.0
                }
            }));
        }
        let net = self.net.changed(|network| match network {
            Learned::Mixed(network) => Learned::Mixed(network.with_shifted_priors(shifts)),
            other => other,
        });
        Ok(Self { net, ..self })
    }
}
