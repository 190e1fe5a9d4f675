//! Boosted trees that learn where a table's samples are too common, so that some of those are drawn
//! again. This is discriminator rejection sampling (Azadi et al., 2019).

mod balance;

use fm_core::{Key, Rows};
use fm_data::Codec;
use fm_eval::{Booster, Boosting, Forest};
use fm_kernels::parallel;
use rand::RngExt;

use crate::features::FeatureMap;
use crate::train::split::Split;
use crate::{Generator, Result, Sampling};

/// The share of a recipe's minutes that is left for the critic.
pub const TIME_SHARE: f64 = 0.2;
/// With fewer held-out rows, nothing shows whether the critic has learnt more than its own rows.
const MIN_HELD_OUT: usize = 150;
/// The most real rows that it learns from, and the most cells in them.
const MAX_ROWS: usize = 40_000;
const MAX_CELLS: usize = 1_000_000;
/// The multiply-adds that drawing its samples may take, for each draw that the recipe allows.
const WORK: f64 = 4e10;
/// The samples that stand beside each held-out row.
const CHECKED: usize = 4;
const MIN_BALANCED: usize = 30_000;
const TREES_PER_DRAW: f64 = 150.0;
/// Held-out rows are checked after so many trees, and growth stops after so many checks without a gain.
const ROUND: usize = 10;
const PATIENCE: usize = 4;
/// It is kept only if the held-out loss falls by this many standard errors, and nats.
const SIGNIFICANT: f64 = 2.0;
const MIN_GAIN: f64 = 0.002;

#[derive(Clone, Debug)]
pub(crate) struct Critic {
    map: FeatureMap,
    /// It predicts the logarithm of a sample's chance to be kept, which is at most 1.
    forest: Forest,
}

/// Real rows that the critic has not seen, and then samples.
struct Trial {
    values: Vec<f32>,
    real: usize,
    logits: Vec<f32>,
}

impl Trial {
    /// The mean loss of both sides when the logits are so much flatter, less that of guessing; and its error.
    fn loss(&self, scale: f32) -> [f64; 2] {
        let (real, drawn) = self.logits.split_at(self.real);
        let [a, b] = [(real, -1.0), (drawn, 1.0)].map(|(logits, sign)| {
            let losses = logits
                .iter()
                .map(|&logit| f64::from(sign * scale * logit).exp().ln_1p() - 2f64.ln());
            let count = logits.len() as f64;
            let mean = losses.clone().sum::<f64>() / count;
            [mean, losses.map(|loss| (loss - mean).powi(2)).sum::<f64>() / count / count]
        });
        [(a[0] + b[0]) / 2.0, (a[1] + b[1]).sqrt() / 2.0]
    }

    /// The factor on the logits that fits best, and its loss.
    fn best(&self) -> (f32, [f64; 2]) {
        let options =
            (3..=12).map(|tenths| tenths as f32 / 10.0).map(|scale| (scale, self.loss(scale)));
        options.min_by(|a, b| a.1[0].total_cmp(&b.1[0])).expect("there are options")
    }
}

impl Critic {
    /// `None` if it finds nothing that holds for held-out rows too. An error from `on_work`, which is called
    /// often, ends the work.
    pub fn fit(
        generator: &Generator,
        split: &Split,
        on_work: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Self>> {
        let spec = &generator.spec;
        let draws = spec.recipe.critic;
        let Some(held_out) =
            split.held_out.as_ref().filter(|rows| draws > 1.0 && rows.count() >= MIN_HELD_OUT)
        else {
            return Ok(None);
        };
        let map = FeatureMap::new(&spec.codec, None);
        let width = map.columns().len();
        let mut rng = Key::new(spec.recipe.seed).purpose("critic").rng();
        let affordable = generator.affordable_rows(WORK * draws / spec.recipe.nfe as f64);
        let real = split.train.shuffled(MAX_ROWS.min(MAX_CELLS / width).min(affordable), &mut rng);
        let held_out = held_out.shuffled(real.count() / 8, &mut rng);
        let count =
            ((real.count() as f64 * (draws - 1.0).clamp(1.0, 3.0)) as usize).min(affordable);
        let mut draw =
            |count: usize, on_work: &mut dyn FnMut() -> Result<()>| -> Result<Vec<f32>> {
                let sampling = Sampling { seed: rng.random(), ..Sampling::default() };
                Ok(map.values(&generator.watched_values(count, &sampling, on_work)?.values))
            };
        let drawn = &draw(count, on_work)?;
        let checked = &draw(CHECKED * held_out.count(), on_work)?;

        let values = [&map.values(&real.values())[..], drawn].concat();
        let targets = (0..real.count() + count).map(|row| f32::from(row < real.count())).collect();
        // A leaf holds the rows of dozens of entities.
        let rows_each = spec.rows as f32 / real.entities().entity().count as f32;
        let boosting =
            Boosting { depth: 7, rate: 0.2, min_weight: 10.0 * rows_each, ..Boosting::default() };
        let mut booster =
            Booster::new(map.features(&values), map.features(drawn), targets, boosting);
        let mut trial = Trial {
            values: [&map.values(&held_out.values())[..], checked].concat(),
            real: held_out.count(),
            logits: vec![0.0; (1 + CHECKED) * held_out.count()],
        };
        let mut best = (1, 1.0, [0.0; 2]);
        let most = (TREES_PER_DRAW * (draws - 1.0)) as usize;
        while booster.forest.trees() < most.min(best.0 + PATIENCE * ROUND) {
            on_work()?;
            let first = booster.forest.trees();
            (0..ROUND).for_each(|_| booster.grow());
            booster.forest.add_predictions(first, &trial.values, &mut trial.logits);
            let (scale, loss) = trial.best();
            if loss[0] < best.2[0] {
                best = (booster.forest.trees(), scale, loss);
            }
        }
        let (trees, scale, [loss, error]) = best;
        if -loss < MIN_GAIN.max(SIGNIFICANT * error) {
            return Ok(None);
        }
        let mut forest = booster.forest;
        forest.truncate(trees);
        forest.rescale(scale, 0.0);
        let real = map.features(&values[..real.count() * width]);
        // The trees are harder on the samples that they have learnt from, so new ones set the balance.
        let fresh =
            [&draw(count.max(MIN_BALANCED).min(affordable), on_work)?[..], checked].concat();
        let logits = predictions(&forest, &fresh, width);
        balance::balance(&mut forest, logits, real, map.features(&fresh), draws);
        Ok(Some(Self { map, forest }))
    }

    /// The chance to be kept of each of the row-major `values`.
    pub fn chances(&self, values: &[f64]) -> Vec<f64> {
        let logits = predictions(&self.forest, &self.map.values(values), self.map.columns().len());
        logits.into_iter().map(|logit| f64::from(logit).exp().min(1.0)).collect()
    }

    pub fn to_rows(&self) -> Result<Rows> {
        Ok(self.forest.to_rows()?)
    }

    pub fn from_rows(rows: &Rows, codec: &Codec) -> Result<Self> {
        let map = FeatureMap::new(codec, None);
        let forest = Forest::from_rows(rows, map.columns().len())?;
        Ok(Self { map, forest })
    }
}

/// What `forest` says about each row of `width` features.
fn predictions(forest: &Forest, values: &[f32], width: usize) -> Vec<f32> {
    const BLOCK: usize = 256;
    let blocks = parallel::map(parallel::threads(), values.chunks(BLOCK * width), |values| {
        let mut logits = vec![0.0; values.len() / width];
        forest.add_predictions(0, values, &mut logits);
        logits
    });
    blocks.concat()
}
