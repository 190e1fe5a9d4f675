//! Tables: numbers, dates, categories and missing values side by side.

use burn::tensor::Device;
use fm_core::{Idle, Key, Mixed, Prediction, TimeSampler, ensure};
use fm_data::{Codec, Entity, Profile, RuleOptions, Table};
use fm_eval::Page;
use fm_nn::MixedMlp;
use fm_sample::Grid;
use fm_train::{HeldOut, MixedCfm};

use super::points::{self, FOURIER_KEYS, Points};
use super::{Kind, Loss};
use crate::net::Learned;
use crate::objective;
use crate::refine::Refiner;
use crate::train::split::Records;
use crate::{Evaluation, Model, NamedObjective, Preset, Recipe, Result, Spec, Task};

/// The multiply-adds that the default recipe spends on a large table: about 15 seconds on two cores.
const WORK: f64 = 3.2e11;
const USUAL_MINUTES: f64 = 1.0 / 3.0;
/// So many rows justify as much work again.
const ROWS_PER_EFFORT: f64 = 4000.0;
const MAX_WIDTH: f64 = 768.0;
/// With fewer rows, a critic would have too few held-out ones to be checked on.
const MIN_CRITIC_ROWS: usize = 3000;
/// With fewer rows, too few are held out to judge a likelihood.
const MIN_REFINED_ROWS: usize = 1000;
const REFINE_STEPS: usize = 400;
/// With fewer entities, none is held out to show when a table is being memorised.
const MIN_ENTITIES: usize = 10;
/// The most numbers whose correlations the network starts from, and the values that those are measured on.
const MAX_CORRELATED: usize = 256;
const CORRELATION_VALUES: usize = 2_000_000;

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
            && Task { minutes: None, model: other_model, has_rules: None, ..task }
                == Task::default();
        let has_rules = || task.has_rules.unwrap_or_else(|| is_usual && Profile::has_rules(table));
        let is_refined = is_usual
            && preset == Preset::Default
            && table.count() >= MIN_REFINED_ROWS
            && Refiner::suits(table);
        let refine = if is_refined { REFINE_STEPS } else { 0 };
        if !(profile.needs_tabular || profile.suits_tabular && is_usual || has_rules()) {
            return Recipe { refine, ..Points.recipe(preset, table, task) };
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
        let recipe =
            Recipe { held_out, ..with_mixed_network(preset, rows, profile, task.minutes, general) };
        // Judging a likelihood takes more held-out rows, and the time that a critic would have.
        if is_refined { Recipe { refine, held_out: 0.1, critic: 0.0, ..recipe } } else { recipe }
    }

    fn codec(&self, table: &Table, recipe: &Recipe) -> fm_core::Result<Codec> {
        Codec::tabular_with(
            table,
            &RuleOptions { given: recipe.rules.clone(), no_search: recipe.no_rules },
        )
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
        [
            &[
                "tabular",
                "shown",
                "rules",
                "no_rules",
                "correlated",
                "known_blur",
                "correct_shares",
                "critic",
                "cover_range",
            ][..],
            &FOURIER_KEYS,
        ]
        .concat()
    }

    fn idle_keys(&self, spec: &Spec) -> Idle {
        let is_mixed = spec.has_table_network;
        Idle::default()
            .when(is_mixed, &["blur", "loss_weight"], "the network for tables has its own")
            .when(!is_mixed, &["shown"], "only the network for tables is shown known columns")
            .when(
                !is_mixed,
                &["correlated", "known_blur", "correct_shares", "cover_range"],
                "it is only for the network for tables",
            )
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
        let mut network = network.with_hints(spec.codec.hints());
        if let Some(blur) = recipe.known_blur {
            let values = spec.codec.conditioning().values;
            network = network.with_sharp_known(blur, values, &config, recipe.seed);
        }
        Ok(Learned::Mixed(if recipe.correlated {
            network.correlated(recipe.seed)
        } else {
            network
        }))
    }

    fn prepared(&self, spec: &Spec, network: Learned, rows: &Records) -> Result<Learned> {
        let Learned::Mixed(network) = network else { return Ok(network) };
        let count =
            if spec.recipe.correlated { CORRELATION_VALUES / spec.codec.width() } else { 1 };
        let codes = rows
            .shuffled(count, &mut Key::new(0).purpose("correlations").rng())
            .training_codes(spec)?;
        Ok(Learned::Mixed(network.fit_correlations(codes.values())))
    }

    fn check_density(&self, spec: &Spec) -> Result<()> {
        ensure!(
            spec.has_table_network || spec.codec.hints() == 0,
            "some columns follow from others, and only the network for tables leaves them out of its density; train with `no_rules`"
        );
        Ok(spec.codec.check_density()?)
    }

    fn takes_known(&self, spec: &Spec) -> bool {
        spec.recipe.shown > 0.0 && spec.has_table_network
    }

    fn loss(&self, spec: &Spec) -> Result<Loss> {
        let recipe = &spec.recipe;
        let Some(layout) = mixed_layout(spec) else { return Ok(objective::loss(recipe)) };
        let loss = MixedCfm::new(recipe.path(), recipe.time_sampler, &layout, recipe.shown);
        Ok(Box::new(
            loss.with_columns(&spec.codec.owners())
                .with_hints(spec.codec.hints())
                .condition_dropout(recipe.condition_dropout),
        ))
    }

    /// Ties that are spread anew at each draw cannot be memorised, either.
    fn encodes_each_draw(&self, _: &Spec) -> bool {
        true
    }

    /// Encoding table rows is slow, so held-out checks use half as many.
    fn tune_held_out(&self, _: &Spec, rule: &mut HeldOut) {
        rule.pairs /= 2;
    }

    fn show(&self, evaluation: &Evaluation<'_>, page: &mut Page) -> Result<()> {
        evaluation.show_summaries(page);
        Ok(())
    }

    fn why_not_pinned(&self, spec: &Spec) -> Option<String> {
        spec.has_table_network.then(|| "its recipe has shown = 0".into())
    }
}

/// `recipe` with the network for tables, for codes with so many numbers and one-hot slots.
fn with_mixed_network(
    preset: Preset,
    rows: usize,
    Profile { numbers, slots, values, .. }: Profile,
    minutes: Option<f64>,
    recipe: Recipe,
) -> Recipe {
    let is_quick = preset == Preset::Quick;
    let dim = numbers + slots;
    // More time is better spent on a wider network, as far as there are rows to learn from.
    let effort = minutes
        .map_or(1.0, |minutes| minutes / USUAL_MINUTES)
        .min(rows as f64 / ROWS_PER_EFFORT)
        .max(1.0);
    let usual_width = (96 + numbers / 32 * 64).min(256) + if is_quick { 0 } else { 32 };
    let width = (usual_width as f64 * effort.powf(0.4)).min(MAX_WIDTH) as usize / 16 * 16;
    // Small tables are noisy. High frequencies would only learn their rows, so they get fewer
    // Fourier features, earlier times and more weight decay.
    let is_large = rows >= 8000;
    let waves =
        ((numbers + values) * if is_large { 8 } else { 4 }).next_multiple_of(16).clamp(16, 96);
    let (mean_time, time_spread) = if is_large { (0.9, 1.3) } else { (0.4, 1.4) };
    // Exact conditions single a row out at every time.
    let least_decay = if values > 0 { 2000.0 / rows as f64 } else { 0.0 };
    let weight_decay = (100.0 / rows as f64).max(least_decay).clamp((0.01 * effort).min(0.05), 0.1);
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
    let affordable_steps = (WORK / step_work).max(600.0) / if is_quick { 3.0 } else { 1.0 };
    Recipe {
        shown: if rows < 1000 { 0.5 } else { 0.3 },
        cover_range: is_large,
        correct_shares: true,
        correlated: numbers <= MAX_CORRELATED,
        known_blur: Some(if is_large && values == 0 { 0.1 } else { 0.3 }),
        hidden: vec![width; 3],
        waves,
        band: [2.0, if is_large { 48.0 } else { 24.0 }],
        prediction: Prediction::Data,
        time_sampler: TimeSampler::logit_normal(mean_time, time_spread)
            .expect("the deviation is positive"),
        steps: Some(
            minutes.map_or(useful_steps.min(affordable_steps), |_| 2.0 * useful_steps) as u64
        ),
        minutes,
        critic: if is_quick || rows < MIN_CRITIC_ROWS {
            0.0
        } else {
            (2.0 * effort.powf(0.4)).min(6.0).round()
        },
        batch_size,
        lr: 0.012,
        muon_weight_decay: (weight_decay * 1e3).round() / 1e3,
        nfe: 16,
        grid: Some(Grid::Power(1.5)),
        ..recipe
    }
}
