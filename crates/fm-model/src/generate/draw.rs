//! Rows that obey the rules. One that does not is drawn again, and is mended only if that does not help.

use fm_core::Error;
use fm_core::tensor::{columns_of, to_vec};
use fm_data::Outcome;
use fm_sample::Sampler;
use rand::RngExt;

use super::request::Request;
use super::source::Draw;
use crate::{Generator, Result, Statistics};

/// The draws after which a mended row will do, and one that leaves a column's range.
const MENDED_DRAWS: usize = 4;
const STRETCHED_DRAWS: usize = 12;
/// After so many, the given cells are taken to contradict a rule.
const MAX_DRAWS: usize = 200;
const MAX_LENIENT_DRAWS: usize = 50;
/// The critic may turn down this many times as many draws of a row as it usually takes.
const CRITIC_PATIENCE: f64 = 3.0;
/// The most draws in search of one row that passes a filter.
pub const MAX_FILTER_DRAWS: usize = 500_000;

/// Rows in the data's units, each followed by its log-density if the sampler finds that.
pub(crate) struct Drawn {
    pub values: Vec<f64>,
    pub statistics: Statistics,
}

#[derive(Clone, Copy)]
pub(crate) struct Merit {
    /// What it took to make the row obey the rules.
    pub outcome: Outcome,
    /// The chance that the critic keeps it.
    pub chance: f64,
}

/// A row that is not settled yet.
struct Pending {
    row: usize,
    /// Its place in the result.
    place: usize,
    attempts: usize,
    /// Those that the critic turned down.
    refused: usize,
    /// Those that passed it and the filter, and the best of them.
    passed: usize,
    best: Option<Outcome>,
}

impl Generator {
    /// One row for each of `draws` from these `starts`, and its merit.
    pub(crate) fn attempt(
        &self,
        sampler: &Sampler,
        request: &Request,
        draws: &[Draw],
        starts: Vec<f32>,
    ) -> Result<(Drawn, Vec<Merit>)> {
        let codec = &self.spec.codec;
        let columns = codec.schema().dim();
        let chunk = self.integrate_draws(sampler, request, draws, starts)?;
        // What was given comes back as it was, not rounded through its code.
        let mut values = chunk.fixed.unwrap_or_else(|| vec![f64::NAN; draws.len() * columns]);
        let given = request.refiner.as_ref().map(|refiner| (refiner, values.clone()));
        let outcomes = codec.complete_for(request.purpose(), &chunk.codes, &mut values);
        if let Some(((refiner, key), given)) = given {
            let conditions = columns_of(&chunk.codes, codec.width(), codec.dim()..codec.width());
            let keys: Vec<_> = draws.iter().map(|draw| draw.key(*key)).collect();
            refiner.refine(&mut values, &given, &conditions, &keys, self.spec.recipe.refine)?;
        }
        let chances = request
            .critic
            .as_ref()
            .map_or_else(|| vec![1.0; draws.len()], |(critic, _)| critic.chances(&values));
        let merits =
            outcomes.into_iter().zip(chances).map(|(outcome, chance)| Merit { outcome, chance });
        if let Some(densities) = &chunk.solution.log_density {
            let densities = to_vec::<f64, 1>(densities.clone())?
                .into_iter()
                .zip(codec.log_jacobians(&chunk.codes));
            let rows = values.chunks_exact(columns).zip(densities);
            values = rows
                .flat_map(|(row, (density, shift))| row.iter().copied().chain([density + shift]))
                .collect();
        }
        Ok((Drawn { values, statistics: Statistics::of(&chunk.solution) }, merits.collect()))
    }

    /// These `rows` of `request`. Each depends only on the seed and its own number.
    pub(crate) fn draw(
        &self,
        sampler: &Sampler,
        request: &Request,
        rows: impl Iterator<Item = usize>,
    ) -> Result<Drawn> {
        let pending = rows.enumerate().map(|(place, row)| Pending {
            row,
            place,
            attempts: 0,
            refused: 0,
            passed: 0,
            best: None,
        });
        let mut pending: Vec<Pending> = pending.collect();
        let count = pending.len();
        let is_run = pending.array_windows().all(|[a, b]| a.row + 1 == b.row);
        let mut values = Vec::new();
        let mut work = Statistics::default();
        while let Some(first) = pending.first() {
            let room = match first.attempts {
                // An SDE numbers its noise by the rows of a batch, so those must follow each other.
                _ if request.is_stochastic
                    && request.filter.is_none()
                    && !(first.attempts == 0 && is_run) =>
                {
                    1
                }
                0 => count,
                _ if first.passed > STRETCHED_DRAWS && !request.is_lenient => MAX_DRAWS,
                _ => self.chunk_rows(),
            };
            // The first rows go ahead, so that a request that cannot be met fails soon.
            let wanted = pending.iter().flat_map(|one| {
                (one.attempts..=one.attempts + one.attempts / 4)
                    .map(|attempt| Draw { row: one.row, attempt })
            });
            let draws: Vec<Draw> = wanted.take(room).collect();
            let (drawn, merits) =
                self.attempt(sampler, request, &draws, request.starts_of(&draws)?)?;
            work.merge(drawn.statistics);
            let width = drawn.values.len() / draws.len();
            values.resize(count * width, f64::NAN);
            let mut results =
                draws.iter().zip(drawn.values.chunks_exact(width)).zip(merits).peekable();
            let mut left = Vec::new();
            for mut one in pending {
                let mut is_settled = false;
                while let Some(((_, row), merit)) =
                    results.next_if(|((draw, _), _)| draw.row == one.row)
                {
                    if !is_settled {
                        if one.note(request, row, merit, self.spec.recipe.critic) {
                            values[one.place * width..][..width].copy_from_slice(row);
                        }
                        is_settled = self.is_settled(request, &one)?;
                    }
                }
                left.extend((!is_settled).then_some(one));
            }
            pending = left;
        }
        Ok(Drawn { values, statistics: work.for_rows(count) })
    }

    fn is_settled(&self, request: &Request, one: &Pending) -> Result<bool> {
        let codec = &self.spec.codec;
        let schema = codec.schema();
        let may_redraw = !request.keeps_starts;
        let reason = match one.best {
            None if one.attempts < MAX_FILTER_DRAWS => return Ok(false),
            None => format!("none of {MAX_FILTER_DRAWS} draws met `where`"),
            Some(Outcome::Kept) => return Ok(true),
            Some(Outcome::Mended) => return Ok(one.passed >= MENDED_DRAWS || !may_redraw),
            Some(Outcome::Stretched) => return Ok(one.passed >= STRETCHED_DRAWS || !may_redraw),
            Some(_) if request.is_lenient => {
                return Ok(one.passed >= MAX_LENIENT_DRAWS);
            }
            Some(_) if one.passed < MAX_DRAWS => return Ok(false),
            Some(Outcome::OutOfRange(column)) => format!(
                "by the rules, the given cells put '{}' far outside its range, {}",
                schema.label(column),
                codec.describe(column)
            ),
            Some(Outcome::Broken(rule)) => {
                let subject =
                    if request.fixed.is_some() { "row with the given cells" } else { "row" };
                format!(
                    "no {subject} was found that obeys the rule: {}",
                    codec.rules()[rule].words(schema)
                )
            }
        };
        let has_rows = request.fixed.as_ref().is_some_and(|fixed| !fixed.is_shared);
        Err(Error::Invalid(if has_rows {
            format!("row {}: {reason}", one.row + 1)
        } else {
            reason
        })
        .into())
    }
}

impl Pending {
    /// Counts one more attempt, and says whether it is the best so far.
    fn note(
        &mut self,
        request: &Request,
        row: &[f64],
        Merit { outcome, chance }: Merit,
        usual_draws: f64,
    ) -> bool {
        let draw = Draw { row: self.row, attempt: self.attempts };
        self.attempts += 1;
        if request.filter.as_ref().is_some_and(|filter| !filter.takes(row)) {
            return false;
        }
        if self.attempts < STRETCHED_DRAWS && request.ends.iter().any(|end| end.holds(row)) {
            return false;
        }
        if let Some((_, key)) = request.critic
            && (self.refused as f64) < CRITIC_PATIENCE * usual_draws
            && draw.key(key).rng().random::<f64>() >= chance
        {
            self.refused += 1;
            return false;
        }
        self.passed += 1;
        let is_best = self.best.is_none_or(|best| outcome < best);
        if is_best {
            self.best = Some(outcome);
        }
        is_best
    }
}
