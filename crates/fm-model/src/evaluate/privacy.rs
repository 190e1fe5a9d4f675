//! What samples give away about the entities that the model was trained on.

use std::collections::BTreeMap;

use fm_core::Key;
use fm_data::Table;
use fm_eval::{auc, nearest_distances};
use serde::Serialize;

use crate::train::copying::Check;
use crate::train::split::Records;
use crate::{Copies, Evaluation, Metric, Result};

/// The entities on each side of a test, and the fewest that it needs.
const MAX_ENTITIES: usize = 1000;
const MIN_ENTITIES: usize = 10;
/// The most rows that they are compared with, and the most values in those.
const MAX_ROWS: usize = 30_000;
const MAX_VALUES: usize = 3_000_000;
/// A sample is too close if it is nearer to a training row than all but this share of unseen rows are.
pub const CLOSE: f64 = 0.05;
/// What a figure may exceed its baseline by, besides three standard errors.
const ALLOWED_CLOSE: f64 = 0.05;
const ALLOWED_AUC: f64 = 0.05;
/// The share of real identifiers that passes, besides twice that of chance.
const ALLOWED_KEYS: f64 = 0.01;

/// One test, beside what entities that were not trained on score.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Test {
    pub found: f64,
    pub baseline: f64,
    /// The most that passes.
    pub limit: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Privacy {
    pub copies: Option<Copies>,
    pub too_close: Option<Test>,
    pub membership: Option<Test>,
    /// Each column whose real values are in no sample, and what stands in their place.
    pub replaced: Vec<[String; 2]>,
    /// Each identifier that has real values in another tool's samples, and their share.
    pub leaked: BTreeMap<String, f64>,
}

impl Test {
    pub fn fails(&self) -> bool {
        self.found > self.limit
    }
}

impl Evaluation<'_> {
    pub(crate) fn add_privacy(&mut self) -> Result<()> {
        let spec = &self.generator.spec;
        let codec = &spec.codec;
        let schema = codec.schema();
        let replacement = |(&column, style): (&usize, &fm_data::Style)| {
            let kind = style
                .placeholder
                .as_ref()
                .map_or("placeholders", |placeholder| placeholder.describe());
            style.kind.is_placeholder().then(|| [schema.label(column), kind.into()])
        };
        self.privacy.replaced =
            schema.styles.iter().filter(|_| !self.is_foreign).filter_map(replacement).collect();
        let Some(mut split) = self.evaluator.split.clone().filter(|_| spec.entity.is_some()) else {
            return Ok(());
        };
        // Another tool has also seen the rows that this run held out.
        if let Some(held_out) = split.held_out.take_if(|_| self.is_foreign) {
            split.train = split.train.joined(&held_out);
        }
        self.privacy.copies = Some(Check::new(codec, &split)?.copies_among(codec, &self.values)?);

        let mut rng = Key::new(0).purpose("privacy").rng();
        let most = MAX_ROWS.min(MAX_VALUES / codec.width());
        let training = split.train.shuffled(most, &mut rng);
        let points = |rows: &Records| codec.embed(&rows.values());
        let (real, owners) = (points(&training)?, training.owners());
        let drawn = codec.embed(&self.values[..self.values.len().min(most * schema.dim())])?;
        let members = training.one_each(MAX_ENTITIES);
        let member_points = points(&members)?;
        let of_members = nearest_distances(&member_points, &members.owners(), &real, &owners)?;
        let unseen = self
            .evaluator
            .fresh
            .as_ref()
            .or(split.held_out.as_ref())
            .map(|rows| points(&rows.shuffled(usize::MAX, &mut rng).one_each(MAX_ENTITIES)))
            .transpose()?;
        let of_unseen =
            unseen.as_ref().map(|rows| nearest_distances(rows, &[], &real, &owners)).transpose()?;

        // A training row without its own entity is as far from the rest as an unseen one is.
        let mut apart: Vec<f32> =
            of_members.iter().chain(of_unseen.iter().flatten()).copied().collect();
        apart.sort_unstable_by(f32::total_cmp);
        let border = apart[(CLOSE * apart.len() as f64) as usize];
        let share = |distances: &[f32]| {
            distances.iter().filter(|&&distance| distance <= border).count() as f64
                / distances.len() as f64
        };
        let of_samples = nearest_distances(&drawn.head(2 * MAX_ENTITIES), &[], &real, &owners)?;
        let baseline = share(&apart);
        let error = (baseline
            * (1.0 - baseline)
            * (1.0 / apart.len() as f64 + 1.0 / of_samples.len() as f64))
            .sqrt();
        let too_close = Test {
            found: share(&of_samples),
            baseline,
            limit: baseline + ALLOWED_CLOSE + 3.0 * error,
        };
        self.privacy.too_close = Some(too_close);
        let meaning = "share of samples unusually near a training row; far more means copying";
        self.metrics.push(Metric {
            key: "too_close",
            model: too_close.found,
            real: Some(baseline),
            meaning,
        });

        let Some((unseen, of_unseen)) =
            unseen.zip(of_unseen).filter(|(rows, _)| rows.count() >= MIN_ENTITIES)
        else {
            self.notes.push(
                "No membership test: it needs real rows that the samples were not learnt from."
                    .into(),
            );
            return Ok(());
        };
        // A row is suspected if samples come much nearer to it than other entities do.
        let mut scored = Vec::new();
        for (rows, usual, is_member) in
            [(&member_points, &of_members, true), (&unseen, &of_unseen, false)]
        {
            let distances = nearest_distances(rows, &[], &drawn, &[])?;
            scored.extend(
                distances
                    .iter()
                    .zip(usual)
                    .map(|(distance, usual)| ((usual + 0.01) / (distance + 0.01), is_member)),
            );
        }
        let error = ((1.0 / of_members.len() as f64 + 1.0 / of_unseen.len() as f64) / 12.0).sqrt();
        let membership = Test {
            found: auc(scored.into_iter()),
            baseline: 0.5,
            limit: 0.5 + ALLOWED_AUC + 3.0 * error,
        };
        self.privacy.membership = Some(membership);
        let meaning = "AUC of guessing from the samples who was trained on; 0.5 is best";
        self.metrics.push(Metric {
            key: "membership_auc",
            model: membership.found,
            real: Some(0.5),
            meaning,
        });
        Ok(())
    }

    /// Notes the identifiers in which `samples` have values of the `real` rows.
    pub(crate) fn add_leaks(&mut self, samples: &Table, real: &Table) {
        let keys = |table: &Table| {
            let schema = table.schema();
            let styles = schema.styles.iter();
            let own = styles.filter_map(|(&column, style)| {
                Some((schema.label(column), style.placeholder.clone()?))
            });
            own.collect::<BTreeMap<_, _>>()
        };
        let real = keys(real);
        for (name, own) in keys(samples) {
            let [share, chance] = real.get(&name).map_or([0.0; 2], |real| own.overlap(real));
            if share > ALLOWED_KEYS + 2.0 * chance {
                self.privacy.leaked.insert(name, share);
            }
        }
    }
}
