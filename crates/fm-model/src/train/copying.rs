//! The check that a model of a table does not hand back its training rows.

use std::collections::HashSet;

use fm_core::{Key, Rows};
use fm_data::Codec;
use fm_eval::{Closeness, closeness};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::critic::Critic;
use crate::refine::Refiner;
use crate::train::split::{Records, Split};
use crate::{Error, Generator, Result, Sampling};

/// The samples, and the real rows, whose copies are counted.
const COUNTED: usize = 1000;
const MIN_COUNTED: usize = 200;
/// The multiply-adds that drawing the samples may take.
const WORK: f64 = 5e9;
/// The most training rows that they are compared with, and the most values in those.
const TRAINING_ROWS: usize = 20_000;
const TRAINING_VALUES: usize = 1_000_000;
/// Samples may have this much larger shares than chance, and three standard errors on top.
const ALLOWED: CopyShares = CopyShares { exact: 0.01, near: 0.05 };
/// Evenly spaced rows are never near copies of each other, though points between them are. One row
/// in so many is spaced at random instead, and then has at worst two thirds as many near copies.
const THINNING: u32 = 4;
const EVEN_GAIN: f64 = 1.5;

/// The shares of some rows that copy one entity's training row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CopyShares {
    /// They equal it.
    pub exact: f64,
    /// They are twice as near to it as to any other entity's row. Exact copies are included.
    pub near: f64,
}

/// How often samples copy training rows, and how often that happens by chance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Copies {
    /// Among samples.
    pub samples: CopyShares,
    /// What a model that has learnt no row might score.
    pub chance: CopyShares,
    /// The samples' excess, where 1 is the most that is allowed.
    pub excess: f64,
    /// Whether the run's last model copied, so that an earlier one took its place.
    pub fell_back: bool,
}

impl CopyShares {
    fn of(all: &[Closeness]) -> Self {
        let share =
            |least| all.iter().filter(|&&one| one >= least).count() as f64 / all.len() as f64;
        Self { exact: share(Closeness::Copy), near: share(Closeness::NearCopy) }
    }
}

/// Real rows as points in some of their columns.
struct View {
    /// The other columns, each with the one value that all rows get there.
    hidden: Vec<(usize, f64)>,
    training: Owned,
    held_out: Option<Owned>,
    /// What rows that the model has not seen score against the training rows.
    unseen: CopyShares,
}

/// Points, and the entity of each.
struct Owned {
    points: Rows,
    owners: Vec<u32>,
}

pub(crate) struct Check {
    /// Whole rows; and the entities' own details, which a model can copy while it invents the rest.
    views: Vec<View>,
    /// The entities among the unseen rows, which set the error of their shares.
    unseen_entities: usize,
}

fn points(codec: &Codec, mut values: Vec<f64>, hidden: &[(usize, f64)]) -> Result<Rows> {
    for row in values.chunks_exact_mut(codec.schema().dim()) {
        hidden.iter().for_each(|&(column, value)| row[column] = value);
    }
    Ok(codec.embed(&values)?)
}

fn distinct(owners: &[u32]) -> usize {
    owners.iter().collect::<HashSet<_>>().len()
}

impl Owned {
    /// The shares of `rows` that copy these. A row is not compared with its `own` entity, if it has one.
    fn copied_by(&self, rows: &Rows, own: &[u32]) -> Result<CopyShares> {
        Ok(CopyShares::of(&closeness(rows, own, &self.points, &self.owners)?))
    }
}

impl Check {
    pub fn new(codec: &Codec, split: &Split) -> Result<Self> {
        let mut rng = Key::new(0).purpose("copies").rng();
        let most = TRAINING_ROWS.min(TRAINING_VALUES / codec.width());
        let training = split.train.shuffled(most, &mut rng);
        let held_out = split.held_out.as_ref().map(|rows| rows.shuffled(COUNTED, &mut rng));
        // Few entities are held out, so training rows join them, each without its own entity.
        let missing = COUNTED - held_out.as_ref().map_or(0, Records::count);
        let others = training.pick(0..missing.min(training.count()));
        let unseen = held_out.as_ref().map_or(others.clone(), |rows| rows.joined(&others));
        let owners = training.owners();
        let is_kept = |&row: &usize| {
            let mut rng = Key::new(0).index(owners[row].into()).rng();
            row == 0 || rng.random_ratio(1, THINNING)
        };
        let thinned = training.pick((0..training.count()).filter(is_kept));

        let first = training.pick([0]).values();
        let view = |shown: &Vec<usize>| {
            let hidden = (0..first.len()).filter(|column| !shown.contains(column));
            let hidden: Vec<_> = hidden.map(|column| (column, first[column])).collect();
            let owned = |rows: &Records| -> Result<Owned> {
                Ok(Owned { points: points(codec, rows.values(), &hidden)?, owners: rows.owners() })
            };
            let training = owned(&training)?;
            let unseen = owned(&unseen)?;
            let mut shares = training.copied_by(&unseen.points, &unseen.owners)?;
            let when_thinned = owned(&thinned)?.copied_by(&unseen.points, &unseen.owners)?;
            shares.near = shares.near.max(EVEN_GAIN * when_thinned.near).min(1.0);
            let held_out = held_out.as_ref().map(owned).transpose()?;
            Ok(View { hidden, training, held_out, unseen: shares })
        };
        // The conditions come from a model of their own, which is checked by itself.
        let drawn: Vec<usize> =
            codec.schema().modelled().filter(|&column| codec.constant(column).is_none()).collect();
        let mut details = drawn.clone();
        details.retain(|column| training.entities().attributes().contains(column));
        let has_details = (2..drawn.len()).contains(&details.len());
        let shown = [Some(drawn), has_details.then_some(details)];
        let views = shown.iter().flatten().map(view).collect::<Result<_>>()?;
        Ok(Self { views, unseen_entities: distinct(&unseen.owners()) })
    }

    fn copies(&self, generator: &Generator) -> Result<Copies> {
        let spec = &generator.spec;
        let count =
            generator.affordable_rows(WORK / spec.recipe.nfe as f64).clamp(MIN_COUNTED, COUNTED);
        // The data may itself be samples, of a young model like this one and with a usual seed.
        let seed = Key::new(0).purpose("copies").rng().random();
        self.copies_among(
            &spec.codec,
            &generator.values(count, &Sampling { seed, ..Sampling::default() })?.values,
        )
    }

    /// Those among the first of the row-major `values`, in the view that has most.
    pub fn copies_among(&self, codec: &Codec, values: &[f64]) -> Result<Copies> {
        let dim = codec.schema().dim();
        let count = COUNTED.min(values.len() / dim);
        let values = values[..count * dim].to_vec();
        // With each column from another sample, nothing is left of any row but the rules.
        let codes = codec.encode(values.chunks_exact(dim))?;
        let width = codec.width();
        let owners = codec.owners();
        let other = |at: usize| at + owners.get(at % width).map_or(0, |owner| owner + 1) * width;
        let mixed = codec
            .decode(&(0..codes.len()).map(|at| codes[other(at) % codes.len()]).collect::<Vec<_>>());
        let excess = |samples: f64, chance: f64, allowed: f64| {
            let inverse_count = 1.0 / count as f64 + 1.0 / self.unseen_entities as f64;
            (samples - chance) / (allowed + 3.0 * (chance * (1.0 - chance) * inverse_count).sqrt())
        };
        let mut all = Vec::new();
        for View { hidden, training, held_out, unseen } in &self.views {
            let drawn = points(codec, values.clone(), hidden)?;
            let samples = training.copied_by(&drawn, &[])?;
            let mixed = training.copied_by(&points(codec, mixed.clone(), hidden)?, &[])?;
            let mut chance = CopyShares {
                exact: unseen.exact.max(mixed.exact),
                near: unseen.near.max(mixed.near),
            };
            // Where rules leave few possible rows, samples hit held-out ones as often as the others.
            if let Some(held_out) = held_out {
                let hits = held_out.copied_by(&drawn, &[])?.exact * count as f64;
                let ratio = distinct(&training.owners) as f64 / distinct(&held_out.owners) as f64;
                chance.exact =
                    chance.exact.max((hits + hits.sqrt()) * ratio / count as f64).min(1.0);
                chance.near = chance.near.max(chance.exact);
            }
            let exact = excess(samples.exact, chance.exact, ALLOWED.exact);
            let near = excess(samples.near, chance.near, ALLOWED.near);
            all.push(Copies { samples, chance, excess: exact.max(near), fell_back: false });
        }
        Ok(all.into_iter().max_by(|a, b| a.excess.total_cmp(&b.excess)).expect("there is a view"))
    }
}

/// Models from earlier in a run, oldest first.
#[derive(Default)]
pub(crate) struct Fallbacks(Vec<Generator>);

impl Fallbacks {
    /// After 8, 12, 16, 24, 32 steps and so on.
    pub fn is_due(step: u64) -> bool {
        step >= 8 && [1, 3].contains(&(step >> step.trailing_zeros()))
    }

    pub fn keep(&mut self, generator: Generator) {
        if self.0.last().is_none_or(|last| last.summary.model_step != generator.summary.model_step)
        {
            self.0.push(generator);
        }
    }

    /// `last` with its corrections and its copies counted, or else the latest earlier model that does not copy.
    pub fn vet(
        &self,
        last: Generator,
        split: &Split,
        on_work: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Generator> {
        let check = Check::new(&last.spec.codec, split)?;
        let mut last = last.with_true_shares()?;
        last.refiner = Refiner::fit(&last, split, on_work)?.map(Into::into);
        if last.refiner.is_none() {
            last.critic = Critic::fit(&last, split, on_work)?.map(Into::into);
        }
        let mut copies = check.copies(&last)?;
        if copies.excess > 1.0 && (last.critic.take().is_some() || last.refiner.take().is_some()) {
            copies = check.copies(&last)?;
        }
        if copies.excess <= 1.0 {
            last.summary.copies = Some(copies);
            return Ok(last);
        }
        for earlier in self.0.iter().rev() {
            let copies = check.copies(earlier)?;
            if copies.excess <= 1.0 {
                last.net = earlier.net.clone();
                last.summary.model_step = earlier.summary.model_step;
                last.summary.copies = Some(Copies { fell_back: true, ..copies });
                return Ok(last);
            }
        }
        Err(Error::Copying(copies))
    }
}
