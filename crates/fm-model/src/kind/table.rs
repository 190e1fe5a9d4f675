//! Tables: numbers, dates, categories and missing values side by side.

use burn::tensor::Device;
use fm_core::{Idle, Mixed, Prediction, TimeSampler, ensure};
use fm_data::{Codec, Entity, Profile, Table};
use fm_nn::MixedMlp;
use fm_sample::Grid;
use fm_train::{HeldOut, MixedCfm};

use super::points::{self, FOURIER_KEYS, Points};
use super::{Kind, Loss};
use crate::net::Learned;
use crate::objective;
use crate::{Model, NamedObjective, Preset, Recipe, Result, Spec, Task};

/// The multiply-adds that the default recipe spends on a large table: about 20 seconds on two cores.
const WORK: f64 = 4.2e11;
/// With fewer entities, none is held out to show when a table is being memorised.
const MIN_ENTITIES: usize = 10;

pub struct Tables;

/// Whether the recipe allows the network for tables, which predicts data from independent noise.
pub fn suits_own_network(spec: &Spec) -> bool {
    let recipe = &spec.recipe;
    recipe.model == Model::Mlp
        && recipe.objective == NamedObjective::Cfm
        && recipe.prediction == Prediction::Data
        && recipe.waves > 0
        && spec.why_not_gaussian().is_none()
}

/// The layout of the codes, if the network is the one for tables.
fn mixed_layout(spec: &Spec) -> Option<Mixed> {
    spec.codec.layout().filter(|_| spec.has_table_network)
}

impl Kind for Tables {
    fn recipe(&self, preset: Preset, table: &Table, task: Task) -> Recipe {
        let profile = Profile::of(table);
        let other_model = task.model.filter(|&model| model != Model::Mlp);
        let is_usual = preset != Preset::Plain
            && Task { minutes: None, model: other_model, ..task } == Task::default();
        if !(profile.needs_tabular || profile.suits_tabular && is_usual) {
            return Points.recipe(preset, table, task);
        }
        // An identical row adds nothing to learn, and a further row of one entity less than a new one.
        let Entity { columns, count: entities, .. } = table.entities().entity();
        let rows = if columns.is_empty() { *entities } else { (table.count() * entities).isqrt() };
        let general =
            Recipe { tabular: true, ..preset.sized(rows, profile.numbers + profile.slots, task) };
        if !is_usual {
            return general;
        }
        let held_out = (40.0 / *entities as f64).clamp(0.05, 0.1);
        Recipe { held_out, ..with_mixed_network(preset, rows, profile, general) }
    }

    fn codec(&self, table: &Table, _: &Recipe) -> fm_core::Result<Codec> {
        Codec::tabular(table)
    }

    fn check(&self, spec: &Spec) -> Result<()> {
        points::check_network(spec)?;
        let entities = spec.entity.as_ref().map_or(spec.rows, |entity| entity.count);
        let size = if entities < spec.rows {
            format!("{entities} entities (in {} rows; if that is wrong, pass `entity`)", spec.rows)
        } else {
            format!("{entities} rows")
        };
        ensure!(
            spec.held_out_share() == 0.0 || entities >= MIN_ENTITIES,
            "a model of {size} would hand them back; it needs at least {MIN_ENTITIES}"
        );
        Ok(())
    }

    fn own_keys(&self, _: &Spec) -> Vec<&'static str> {
        [&["tabular", "shown"][..], &FOURIER_KEYS].concat()
    }

    fn idle_keys(&self, spec: &Spec) -> Idle {
        let is_mixed = spec.has_table_network;
        Idle::default()
            .when(is_mixed, &["blur", "loss_weight"], "the network for tables has its own")
            .when(!is_mixed, &["shown"], "only the network for tables is shown known columns")
    }

    fn network(&self, spec: &Spec, device: &Device) -> Result<Learned> {
        let recipe = &spec.recipe;
        let Some((layout, config)) = mixed_layout(spec).zip(recipe.fourier()) else {
            return points::network(spec, device);
        };
        let network = MixedMlp::new(
            spec.shape(),
            &layout,
            &recipe.hidden,
            &config,
            recipe.path(),
            recipe.seed,
            device,
        )?;
        Ok(Learned::Mixed(network))
    }

    fn takes_known(&self, spec: &Spec) -> bool {
        spec.recipe.shown > 0.0 && spec.has_table_network
    }

    fn loss(&self, spec: &Spec) -> Result<Loss> {
        let recipe = &spec.recipe;
        let Some(layout) = mixed_layout(spec) else { return Ok(objective::loss(recipe)) };
        let loss = MixedCfm::new(recipe.path(), recipe.time_sampler, &layout, recipe.shown);
        Ok(Box::new(loss.condition_dropout(recipe.condition_dropout)))
    }

    /// Ties that are spread anew at each draw cannot be memorised, either.
    fn encodes_each_draw(&self, _: &Spec) -> bool {
        true
    }

    /// Encoding table rows is slow, so held-out checks use half as many.
    fn tune_held_out(&self, _: &Spec, rule: &mut HeldOut) {
        rule.pairs /= 2;
    }

    fn why_not_pinned(&self, spec: &Spec) -> Option<String> {
        spec.has_table_network.then(|| "its recipe has shown = 0".into())
    }
}

/// `recipe` with the network for tables, for codes with so many numbers and one-hot slots.
fn with_mixed_network(
    preset: Preset,
    rows: usize,
    Profile { numbers, slots, .. }: Profile,
    recipe: Recipe,
) -> Recipe {
    let is_quick = preset == Preset::Quick;
    let dim = numbers + slots;
    let width = (96 + numbers / 32 * 64).min(256) + if is_quick { 0 } else { 32 };
    // Small tables are noisy. High frequencies would only learn their rows, so they get fewer
    // Fourier features and more weight decay.
    let is_large = rows >= 8000;
    let waves = (numbers * if is_large { 8 } else { 4 }).next_multiple_of(16).clamp(16, 96);
    let weight_decay = (100.0 / rows as f64).clamp(0.01, 0.1);
    let batch_size = match rows {
        ..600 => 256,
        _ if is_large && !is_quick => 1024,
        _ => 512,
    };
    let weights = width * (2 * (waves + dim + width) + numbers);
    // In multiply-adds: the network, Muon, the passes over the codes, and what any step costs.
    let step_work =
        (weights * (batch_size + 350) + batch_size * (130 * dim + 800 * numbers)) as f64 + 2.4e7;
    let useful_steps = (60.0 + 0.42 * rows as f64).max(300.0);
    let affordable_steps = (WORK / step_work).max(600.0) / if is_quick { 4.0 } else { 1.0 };
    Recipe {
        shown: if rows < 1000 { 0.5 } else { 0.3 },
        hidden: vec![width; 3],
        waves,
        band: [2.0, if is_large { 48.0 } else { 24.0 }],
        prediction: Prediction::Data,
        time_sampler: TimeSampler::logit_normal(0.9, 1.3).expect("the deviation is positive"),
        steps: Some(useful_steps.min(affordable_steps) as u64),
        batch_size,
        lr: 0.012,
        muon_weight_decay: (weight_decay * 1e3).round() / 1e3,
        nfe: 16,
        grid: Some(Grid::Power(1.5)),
        ..recipe
    }
}
