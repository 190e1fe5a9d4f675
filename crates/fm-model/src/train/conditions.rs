//! Where the conditions come from that a user does not give.

use std::ops::ControlFlow;
use std::sync::Arc;

use burn::tensor::Device;
use fm_core::{Key, Rows};
use fm_data::{Filter, Table};

use super::split::Records;
use crate::{Generator, Job, Preset, Recipe, Result, Spec};

/// The most rows, and values, that their model learns from or that stand in for it.
const MAX_ROWS: usize = 100_000;
const MAX_VALUES: usize = 4_000_000;
/// The multiply-adds of the model's forward passes in training: about three seconds on two cores.
const WORK: f64 = 2e10;
const MIN_STEPS: u64 = 100;
/// It takes at most this share of a recipe's minutes.
const TIME_SHARE: f64 = 0.05;

#[derive(Clone, Debug)]
pub(crate) enum Conditions {
    /// A generator of the condition columns, in their order.
    Model(Arc<Generator>),
    /// Codes to pick from. Those of runs of format 1 are real rows.
    Rows(Rows),
}

impl Conditions {
    /// `None` if `spec` has no conditions.
    pub fn fit(spec: &Spec, train: &Records) -> Result<Option<Self>> {
        let codec = &spec.codec;
        let positions = &codec.schema().conditions;
        let Some(most) = MAX_VALUES.checked_div(codec.conditioning().width()) else {
            return Ok(None);
        };
        let rows = train.shuffled(most.min(MAX_ROWS), &mut Key::new(0).purpose("memory").rng());
        // The counts of a single class say all about it, and the exact field needs its own rows.
        let is_class = matches!(positions[..], [only] if codec.classes(only).is_some());
        let is_trained = spec.kind().is_trained();
        if is_trained
            && !is_class
            && let Ok(generator) = model(spec, &rows.columns(positions)?)
        {
            return Ok(Some(Self::Model(generator.into())));
        }
        // Rows too few to learn from without copying are taken apart instead.
        Ok(Some(Self::Rows(rows.condition_codes(spec, is_trained)?)))
    }
}

fn model(spec: &Spec, table: &Table) -> Result<Generator> {
    let own = &spec.recipe;
    let mut rules = own.rules.clone();
    rules.retain(|rule| {
        let is_condition = |column: &usize| spec.codec.schema().conditions.contains(column);
        Filter::parse(rule, &spec.codec).is_ok_and(|rule| rule.columns().iter().all(is_condition))
    });
    let task = crate::Task { has_rules: (!rules.is_empty()).then_some(true), ..Default::default() };
    let recipe = Recipe {
        rules,
        no_rules: own.no_rules,
        seed: own.seed,
        minutes: own.minutes.map(|minutes| TIME_SHARE * minutes),
        ..Preset::Quick.recipe_for(table, task)
    };
    let mut spec = Spec::new(table, None, None, recipe)?;
    let affordable = (WORK / spec.work()) as u64 / spec.recipe.batch_size as u64;
    let limits = [spec.recipe.steps, own.steps, Some(affordable.max(MIN_STEPS))];
    spec.recipe.steps = limits.into_iter().flatten().min();
    Job::new(spec, table, None, &Device::flex())?.run(&mut |_| ControlFlow::Continue(()))
}
