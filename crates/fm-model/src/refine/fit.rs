//! Learning the likelihood, and keeping it only if held-out rows prefer its posterior to the flow's.

use burn::tensor::Device;
use fm_core::tensor::{columns_of, from_rows};
use fm_core::{Distribution, Independent, Key, Pairs, Rng, Rows};
use fm_data::{Marginal, Purpose, Table};
use fm_nn::{Gaussian, MixtureDensity};
use fm_train::{HeldOut, Loss, Objective, Optimizer, TrainConfig, Trainer};

use super::{Design, Parameter, Refiner};
use crate::train::split::{Records, Split};
use crate::{Generator, Given, Result, Sampling, Scoring};

/// The share of a recipe's minutes that is left for this.
pub const TIME_SHARE: f64 = 0.4;
/// Random steps get nowhere among more parameters, and more conditions take too long.
const MAX_PARAMETERS: usize = 32;
const MAX_CONDITIONS: usize = 128;
const MIN_HELD_OUT: usize = 100;
const MAX_ROWS: usize = 200_000;
const MANY_ROWS: usize = 30_000;
/// The components and the weight decay of each mixture that is tried. One Gaussian is the quickest to learn
/// where it is right, and so is a noise that hardly changes with the parameters.
const MIXTURES: [(usize, f64); 3] = [(1, 0.02), (5, 0.02), (5, 0.5)];
const BATCH: usize = 256;
/// The passes over the rows, and the most steps without a time limit.
const EPOCHS: usize = 100;
const USUAL_STEPS: u64 = 3000;
/// The most held-out rows that judge, how many at a time, and the samples beside each.
const JUDGES: usize = 1500;
const ROUND: usize = 250;
const RIVALS: usize = 3;
const TOLERANCE: f64 = 3e-3;
/// The gain must be so many nats, and so many standard errors. Twice as many end the judging early.
const MIN_GAIN: f64 = 0.03;
const SIGNIFICANT: f64 = 1.5;
/// No row counts as a loss of more nats.
const MAX_LOSS: f64 = 5.0;

struct Likelihood;

impl Objective<MixtureDensity> for Likelihood {
    fn loss(&self, model: &MixtureDensity, pairs: Pairs, _: &mut Rng) -> fm_core::Result<Loss> {
        Ok(Loss { rows: model.loss(pairs.data)?, bins: Vec::new() })
    }
}

type OnWork<'a> = &'a mut dyn FnMut() -> Result<()>;

impl Refiner {
    /// Whether the columns of `table` are few and continuous enough for one.
    pub fn suits(table: &Table) -> bool {
        let schema = table.schema();
        let has_density = |column| Marginal::fit(table, column).is_some();
        (1..=MAX_CONDITIONS).contains(&schema.conditions.len())
            && schema.conditions.iter().all(|column| !schema.categories.contains_key(column))
            && schema.is_typed()
            && !schema.has_label
            && schema.modelled().count() <= MAX_PARAMETERS
            && schema.modelled().all(has_density)
    }

    /// `None` if it does not apply, or does not help. An error from `on_work` ends the work.
    pub fn fit(generator: &Generator, split: &Split, on_work: OnWork<'_>) -> Result<Option<Self>> {
        let spec = &generator.spec;
        let codec = &spec.codec;
        let applies = spec.recipe.refine > 0
            && codec.rules().is_empty()
            && codec.conditioning().classes == 0
            && generator.check_density().is_ok();
        let Some(held_out) =
            split.held_out.as_ref().filter(|rows| applies && rows.count() >= MIN_HELD_OUT)
        else {
            return Ok(None);
        };
        let mut rng = Key::new(spec.recipe.seed).purpose("refine").rng();
        let train = split.train.shuffled(MAX_ROWS, &mut rng);
        let Some(design) = Design::fit(&train) else { return Ok(None) };
        let inputs = |rows: &Records| -> Result<Rows> {
            let points = design.points(&rows.values(), codec.schema().dim());
            let width = design.columns.len() + codec.conditioning().width();
            Ok(Rows::new(design.inputs(&points, &conditions(generator, rows)?), width)?)
        };
        let [rows, checked] = [inputs(&train)?, inputs(held_out)?];
        let mut best = None;
        for (components, weight_decay) in MIXTURES {
            let design = Design { components, ..design.clone() };
            let likelihood = learn(generator, &design, weight_decay, [&rows, &checked], on_work)?;
            let all = from_rows(checked.values().into(), checked.dim(), &Device::flex());
            let score = likelihood.log_densities(all)?.into_iter().map(f64::from).sum::<f64>();
            if best.as_ref().is_none_or(|(most, _)| score > *most) {
                best = Some((score, Self { design, likelihood }));
            }
        }
        let Some((_, refiner)) = best else { return Ok(None) };
        let judges = held_out.shuffled(JUDGES, &mut rng);
        let mut gains = Vec::new();
        loop {
            let round = judges.pick(gains.len()..judges.count().min(gains.len() + ROUND));
            gains.extend(refiner.gains(generator, &round, on_work)?);
            let count = gains.len() as f64;
            let gain = gains.iter().sum::<f64>() / count;
            let error = gains.iter().map(|own| (own - gain).powi(2)).sum::<f64>().sqrt() / count;
            if (gain - MIN_GAIN).abs() > 2.0 * SIGNIFICANT * error || gains.len() == judges.count()
            {
                return Ok((gain > MIN_GAIN.max(SIGNIFICANT * error)).then_some(refiner));
            }
        }
    }

    /// By how many nats each of the real `rows` is likelier under this posterior than under the flow. Samples
    /// of the flow give the posterior's normalising constant. The real row is counted among them, which errs
    /// against the gain.
    fn gains(
        &self,
        generator: &Generator,
        rows: &Records,
        on_work: OnWork<'_>,
    ) -> Result<Vec<f64>> {
        let schema = generator.spec.codec.schema();
        let columns = schema.dim();
        let conditions = conditions(generator, rows)?;
        let real = Table::new(schema.clone(), rows.values())?;
        let method = Sampling { tolerance: Some(TOLERANCE), ..Sampling::default() };
        let log_weights = |values: &[f64], width: usize, flow: Vec<f64>| -> Result<Vec<f64>> {
            let posteriors =
                self.log_posteriors(&self.design.points(values, width), &conditions)?;
            Ok(posteriors.iter().zip(flow).map(|(posterior, flow)| posterior - flow).collect())
        };
        let scoring = Scoring { method: method.clone(), divergence: None };
        let mut all = vec![log_weights(
            real.values(),
            columns,
            generator.score(&real, &scoring, &mut |_| on_work())?,
        )?];
        let given = real.rows().flat_map(|row| schema.conditions.iter().map(|&column| row[column]));
        let given = Given::Rows(Table::new(schema.of_conditions(), given.collect())?);
        for seed in 0..RIVALS as u64 {
            let sampling =
                Sampling { given: given.clone(), log_density: true, seed, ..method.clone() };
            let values = generator.watched_values(rows.count(), &sampling, on_work)?.values;
            all.push(log_weights(
                &values,
                columns + 1,
                values[columns..].iter().step_by(columns + 1).copied().collect(),
            )?);
        }
        let gain = |row: usize| {
            let mean = all.iter().map(|own| (own[row] - all[0][row]).exp()).sum::<f64>()
                / all.len() as f64;
            (-mean.ln()).max(-MAX_LOSS)
        };
        Ok((0..rows.count()).map(gain).collect())
    }
}

impl Design {
    /// The prior of the `rows`' parameters; `None` if one has no density.
    fn fit(rows: &Records) -> Option<Self> {
        let table = rows.table();
        let values = rows.values();
        let dim = table.schema().dim();
        let parameter = |position: usize| {
            let own = values[position..].iter().step_by(dim);
            let mean = own.clone().sum::<f64>() / rows.count() as f64;
            let variance =
                own.map(|value| (value - mean).powi(2)).sum::<f64>() / rows.count() as f64;
            let marginal = Marginal::fit(table, position)?;
            Some(Parameter { position, marginal, mean, deviation: variance.sqrt() })
        };
        let columns: Vec<Parameter> =
            table.schema().modelled().map(parameter).collect::<Option<_>>()?;
        let code = |row: &[f64], own: &Parameter| {
            own.marginal.code(own.marginal.nearest(row[own.position])).map_or(0.0, |(code, _)| code)
        };
        let codes: Vec<f32> = values
            .chunks_exact(dim)
            .flat_map(|row| columns.iter().map(|own| code(row, own)))
            .collect();
        let count = columns.len();
        let copula = Gaussian::fit(&codes, count, (0..count).collect(), count);
        let width = if rows.count() < MANY_ROWS { 64 } else { 96 };
        Some(Self { columns, copula, hidden: vec![width; 3], components: 1 })
    }
}

/// The codes of the `rows`' conditions.
fn conditions(generator: &Generator, rows: &Records) -> Result<Vec<f32>> {
    let codec = &generator.spec.codec;
    let codes = rows.codes(codec, Purpose::Measuring)?;
    Ok(columns_of(codes.values(), codec.width(), codec.dim()..codec.width()))
}

/// The likelihood of `design`, from training rows and held-out ones.
fn learn(
    generator: &Generator,
    design: &Design,
    weight_decay: f64,
    [rows, held_out]: [&Rows; 2],
    on_work: OnWork<'_>,
) -> Result<MixtureDensity> {
    let recipe = &generator.spec.recipe;
    let useful = (EPOCHS * rows.count() / BATCH) as u64;
    let most =
        recipe.minutes.map_or(USUAL_STEPS.min(recipe.steps.unwrap_or(u64::MAX)), |_| u64::MAX);
    let config = TrainConfig {
        // As much again is left for judging.
        seconds: recipe
            .minutes
            .map(|minutes| 60.0 * minutes * TIME_SHARE / (MIXTURES.len() + 1) as f64),
        batch_size: BATCH,
        optimizer: Optimizer::Muon,
        lr: 0.01,
        muon_lr_ratio: 2.0,
        muon_weight_decay: weight_decay,
        clip: Some(1.0),
        seed: recipe.seed,
        ..TrainConfig::new(useful.min(most))
    };
    let network =
        design.network(rows.dim() - design.columns.len(), recipe.seed)?.fitted(rows.values());
    let mut rule = HeldOut::new(Independent::from_noise(held_out.clone()));
    // A few rows make these losses jump, so only a lasting rise counts.
    (rule.pairs, rule.least_scale, rule.patience) = (2048, 100.0, 10);
    let mut trainer =
        Trainer::new(network, config, &Device::flex())?.with_plain_batches().with_held_out(rule);
    let pairs = Independent::from_noise(rows.clone());
    while !trainer.is_done() {
        on_work()?;
        trainer.step(&Likelihood, &pairs)?;
    }
    Ok(trainer.model())
}
