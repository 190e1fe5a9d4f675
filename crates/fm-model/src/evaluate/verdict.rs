//! What the figures for a table come to, in plain words.

use fm_core::text::counted;
use fm_data::{Codec, Rule, Table};
use serde::Serialize;
use strum::Display;

use crate::{Evaluation, Result};

/// Up to these, a classifier's AUC is good and fair. Three standard errors come on top.
const GOOD_AUC: f64 = 0.65;
const FAIR_AUC: f64 = 0.8;
/// A predictor is good and fair if it loses at most so much by learning from samples.
const GOOD_LOSS: f64 = 0.05;
const FAIR_LOSS: f64 = 0.15;
/// Fewer entities than this are the likely cause of a poor fit.
const FEW_ENTITIES: usize = 2000;

/// How a model does in one respect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// Nothing needs to change.
    Good,
    /// It will do for many uses.
    Fair,
    /// Something should change before the samples are used.
    Poor,
    /// It could not be measured.
    Unknown,
}

/// One part of the verdict on a table's samples.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// `fidelity`, `rules`, `privacy` or `usefulness`.
    #[serde(skip)]
    pub topic: &'static str,
    /// How it went.
    pub grade: Grade,
    /// What was found.
    pub text: String,
    /// What to change, unless the grade is good.
    pub advice: Option<String>,
}

/// A rule of the data, and the share of the samples that break it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct RuleCheck {
    pub rule: String,
    pub broken: f64,
}

pub fn percent(share: f64) -> String {
    format!("{:.*}%", if share > 0.0 && share < 0.001 { 2 } else { 1 }, 100.0 * share)
}

fn graded(value: f64, good: f64, fair: f64) -> Grade {
    match value {
        _ if value <= good => Grade::Good,
        _ if value <= fair => Grade::Fair,
        _ => Grade::Poor,
    }
}

impl Evaluation<'_> {
    /// Checks the model's own rules, and all that the `training` data has, whether they were sought or not.
    pub(crate) fn add_rules(&mut self, training: Option<&Table>) -> Result<()> {
        let spec = &self.generator.spec;
        let schema = spec.codec.schema();
        let training = training
            .filter(|_| spec.entity.is_some() && schema.dim() <= super::fidelity::MAX_COLUMNS);
        let found = training
            .map(|table| spec.typed(table))
            .transpose()?
            .and_then(|table| Codec::tabular(table).ok());
        let rows = self.values.chunks_exact(schema.dim());
        let mut rules: Vec<&Rule> = spec.codec.rules().iter().collect();
        // A rule that the user gave may be one that the search finds in other words.
        let is_new = |rule: &&Rule| {
            rules.iter().all(|own| own.columns() != rule.columns())
                || rows.clone().any(|row| rule.is_broken_by(row))
        };
        let more: Vec<&Rule> = found.iter().flat_map(Codec::rules).filter(is_new).collect();
        rules.extend(more);
        let check = |rule: &Rule| RuleCheck {
            rule: rule.words(schema),
            broken: rows.clone().filter(|row| rule.is_broken_by(row)).count() as f64
                / rows.len() as f64,
        };
        self.rules = rules.into_iter().map(check).collect();
        Ok(())
    }

    /// For a table: whether its samples are like real rows, obey its rules, and keep its entities private.
    pub fn verdict(&self) -> Vec<Finding> {
        if self.generator.spec.entity.is_none() {
            return Vec::new();
        }
        [self.fidelity_finding(), self.rules_finding(), self.privacy_finding()]
            .into_iter()
            .chain(self.usefulness_finding())
            .collect()
    }

    fn finding(&self, topic: &'static str, grade: Grade, text: String, advice: &str) -> Finding {
        let advice = if self.is_foreign && grade != Grade::Unknown {
            "Change the tool or the settings that made these samples."
        } else {
            advice
        };
        Finding { topic, grade, text, advice: (grade != Grade::Good).then(|| advice.into()) }
    }

    fn longer_training(&self) -> &'static str {
        let spec = &self.generator.spec;
        let summary = &self.generator.summary;
        match spec.entity.as_ref().map_or(spec.rows, |entity| entity.count) {
            _ if !summary.is_finished => "The training is unfinished; go on with `train(resume)`.",
            _ if summary.model_step == summary.steps => {
                "Train for longer, with `minutes`, and check the column types that `info()` lists."
            }
            ..FEW_ENTITIES => {
                "The table is small, so more rows would help most. Leaving out columns that are not needed helps too."
            }
            _ => {
                "Longer training began to memorise. Check the column types that `info()` lists, or state what is missed with `rules`."
            }
        }
    }

    fn fidelity_finding(&self) -> Finding {
        let Some(detection) = &self.detection else {
            return self.finding(
                "fidelity",
                Grade::Unknown,
                "The rows are too wide for a classifier.".into(),
                "Read the distances below.",
            );
        };
        let grade = graded(detection.auc - 3.0 * detection.error, GOOD_AUC, FAIR_AUC);
        let ability = match grade {
            _ if detection.auc + 3.0 * detection.error < 1.0 - GOOD_AUC => {
                "does worse than guessing, as it does when samples repeat real rows"
            }
            Grade::Good if detection.auc < GOOD_AUC => "can hardly tell samples from real rows",
            Grade::Good | Grade::Fair => "can partly tell samples from real rows",
            _ => "can easily tell samples from real rows",
        };
        let names: Vec<&str> =
            detection.giveaways.iter().take(3).map(|giveaway| giveaway.name.as_str()).collect();
        let clues = if grade == Grade::Good || names.is_empty() {
            String::new()
        } else {
            format!(" It goes mostly by {}.", names.join(", "))
        };
        let text = format!(
            "A classifier {ability}: its AUC is {:.2}, where 0.5 is guessing and 1 is certainty.{clues}",
            detection.auc
        );
        self.finding("fidelity", grade, text, self.longer_training())
    }

    fn rules_finding(&self) -> Finding {
        let advice = "Train again, without `no_rules`.";
        let broken = self.rules.iter().filter(|check| check.broken > 0.0);
        let (grade, text) = match broken.clone().max_by(|a, b| a.broken.total_cmp(&b.broken)) {
            None if self.rules.is_empty() => {
                (Grade::Good, "No rules between the columns are known, so none is broken.".into())
            }
            None => (
                Grade::Good,
                format!(
                    "Every sample obeys the {} of the data.",
                    counted(self.rules.len(), "rule")
                ),
            ),
            Some(worst) => (
                graded(worst.broken, 0.0, 0.001),
                format!(
                    "Samples break {} of the {} of the data. {} of them break this one: {}",
                    broken.count(),
                    counted(self.rules.len(), "rule"),
                    percent(worst.broken),
                    worst.rule
                ),
            ),
        };
        self.finding("rules", grade, text, advice)
    }

    fn privacy_finding(&self) -> Finding {
        let privacy = &self.privacy;
        let Some(copies) = privacy.copies else {
            let text =
                "The training data is not at hand, so samples could not be compared with it."
                    .into();
            return self.finding(
                "privacy",
                Grade::Unknown,
                text,
                "Evaluate again where the training data is.",
            );
        };
        let faults = [
            (copies.excess > 1.0).then(|| format!("{} of the samples copy or nearly copy one entity's row, where chance explains {}.", percent(copies.samples.near), percent(copies.chance.near))),
            privacy.too_close.filter(|test| test.fails()).map(|test| format!("{} of the samples lie unusually near a training row, against {} of unseen rows.", percent(test.found), percent(test.baseline))),
            privacy.membership.filter(|test| test.fails()).map(|test| format!("The samples show who was in the training data, with an AUC of {:.2}.", test.found)),
        ];
        let leaks = privacy.leaked.iter().map(|(name, &share)| {
            format!("{} of the samples have a real value of '{name}'.", percent(share))
        });
        let faults: Vec<String> = faults.into_iter().flatten().chain(leaks).collect();
        if !faults.is_empty() {
            let advice = "Do not share these samples. Train with the default recipe or fewer `steps`, and name the column that identifies a person with `entity`.";
            return self.finding("privacy", Grade::Poor, faults.join(" "), advice);
        }
        let membership = if privacy.membership.is_some() {
            ", and a test could not tell from them who was in the data"
        } else {
            ""
        };
        let text = format!(
            "Samples are no nearer to the training rows than other real rows are{membership}. This is evidence, and not a proof."
        );
        self.finding("privacy", Grade::Good, text, "")
    }

    fn usefulness_finding(&self) -> Option<Finding> {
        let found = self.usefulness.as_ref()?;
        let text = format!(
            "A predictor of {} reaches an {} of {:.3} on real rows after learning from samples, and {:.3} after learning from real rows.",
            found.column, found.measure, found.samples, found.real
        );
        Some(self.finding(
            "usefulness",
            graded(found.real - found.samples, GOOD_LOSS, FAIR_LOSS),
            text,
            self.longer_training(),
        ))
    }
}
