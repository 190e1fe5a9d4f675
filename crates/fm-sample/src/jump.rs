//! Steps of the jump process over tokens.
//!
//! In a step, a position takes a draw from its posterior with the chance that the path gives. Those of
//! a row do not decide one by one: their number is rounded at random, and that many are picked. Each
//! still has its chance, but fewer jump at once, which is where the error comes from. From a masked
//! source with as many even steps as positions, there is none.
//!
//! Padded sequences from masks spend their first step on their length. A network that must guess the
//! length from scattered tokens is far worse at rules that count from the end.

use burn::tensor::Tensor;
use fm_core::tensor::{from_rows, to_vec};
use fm_core::{Error, Key, Known, MixturePath, Rng, TokenSource};
use fm_kernels::parallel;
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::Result;
use crate::driver::{Context, Stepper};
use crate::stochastic::set_back;

pub struct Jump<'a> {
    pub path: &'a MixturePath,
    /// The corrector: each step first goes back by this many times its length, towards the source.
    pub level: f64,
    pub known: Option<&'a Known>,
    pub key: Key,
    pub first_row: usize,
}

impl Jump<'_> {
    /// Lets `jump` give new tokens to a `share` of the open positions whose token `may_jump`.
    fn each_row(
        &self,
        (tokens, open): (&mut [f32], Option<&[f32]>),
        key: Key,
        share: f64,
        may_jump: impl Fn(f32) -> bool + Sync,
        jump: impl Fn(usize, &mut Rng) -> f32 + Sync,
    ) {
        let MixturePath { length, vocabulary, .. } = *self.path;
        parallel::for_rows(
            tokens,
            length,
            200 * length + (64.0 * share) as usize * length * vocabulary,
            |row, tokens| {
                let mut rng = key.index((self.first_row + row) as u64).rng();
                let mut places: Vec<usize> = (0..length)
                    .filter(|&place| {
                        may_jump(tokens[place])
                            && open.is_none_or(|open| open[row * length + place] == 1.0)
                    })
                    .collect();
                // The margin keeps a share of exactly one position from rounding to none or two.
                let count =
                    (share * places.len() as f64 + rng.random_range(1e-9..1.0 - 1e-9)) as usize;
                for &mut place in places.partial_shuffle(&mut rng, count).0 {
                    tokens[place] = jump(row * length + place, &mut rng);
                }
            },
        );
    }

    /// Gives each row that lacks one its `end`, somewhere after its last token, and pads it.
    fn settle_lengths(&self, tokens: &mut [f32], logits: &[f32], end: usize, key: Key) {
        let MixturePath { length, vocabulary, .. } = *self.path;
        parallel::for_rows(tokens, length, 64 * length * vocabulary, |row, tokens| {
            let first = tokens.iter().rposition(|&token| token as usize <= end);
            let first = first.map_or(0, |last| last + 1);
            if first == length || tokens.contains(&(end as f32)) {
                return;
            }
            let log_chance = |place: usize| {
                let logits = &logits[(row * length + place) * vocabulary..][..vocabulary];
                -logits.iter().map(|logit| f64::from(logit - logits[end]).exp()).sum::<f64>().ln()
                    as f32
            };
            let mut rng = key.index((self.first_row + row) as u64).rng();
            let drawn = draw(&(first..length).map(log_chance).collect::<Vec<_>>(), &mut rng);
            let rest = &mut tokens[first + drawn as usize..];
            rest.fill(end as f32 + 1.0);
            rest[0] = if drawn.is_nan() { drawn } else { end as f32 };
        });
    }
}

impl Stepper for Jump<'_> {
    fn step(
        &mut self,
        context: &Context<'_>,
        span: [f64; 2],
        x: Tensor<2>,
    ) -> Result<(f64, Tensor<2>)> {
        let path = self.path;
        let [rows, length] = x.dims();
        let device = x.device();
        let key = self.key.index(span[0].to_bits());
        Error::check_shape("the tokens", &[rows, path.length], &x.dims())?;
        let (mut tokens, [from, to]) = (
            to_vec::<f32, 2>(self.known.iter().fold(x, |x, known| known.imposed_on(x)))?,
            // No step follows the last one to undo its mistakes.
            set_back(span, if span[1] < 1.0 { self.level } else { 0.0 }),
        );
        let open = self.known.map(|known| to_vec::<f32, 2>(known.open.clone())).transpose()?;
        let mask = path.vocabulary as f32;
        let end = path.end().filter(|_| path.source == TokenSource::Mask);
        // Once the length is settled, only the tokens of the text come and go.
        let choices = end.unwrap_or(path.vocabulary);
        if from < span[0] {
            let share = 1.0 - path.alpha(from) / path.alpha(span[0]);
            self.each_row(
                (&mut tokens, open.as_deref()),
                key.purpose("back"),
                share,
                |token| token < choices as f32,
                |_, rng| path.draw_token(rng),
            );
        }
        let logits = context.field.logits(from, &from_rows(tokens.clone(), length, &device))?;
        Error::check_shape(
            "the network's output",
            &[rows, length * path.vocabulary],
            &logits.dims(),
        )?;
        let logits = to_vec::<f32, 2>(logits)?;
        let share = (path.alpha(to) - path.alpha(from)) / (1.0 - path.alpha(from));
        if let Some(end) = end.filter(|_| span[0] == 0.0) {
            self.settle_lengths(&mut tokens, &logits, end, key.purpose("length"));
            if to < 1.0 {
                return Ok((to, from_rows(tokens, length, &device)));
            }
        }
        let may_jump = |token: f32| path.source == TokenSource::Uniform || token == mask;
        self.each_row((&mut tokens, open.as_deref()), key, share, may_jump, |place, rng| {
            draw(&logits[place * path.vocabulary..][..choices], rng)
        });
        Ok((to, from_rows(tokens, length, &device)))
    }
}

/// A draw from the softmax of `logits`; a NaN if they are not finite, which the driver reports.
fn draw(logits: &[f32], rng: &mut Rng) -> f32 {
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let weights = || logits.iter().map(|logit| (logit - top).exp());
    let mut left = rng.random::<f32>() * weights().sum::<f32>();
    if left.is_nan() {
        return f32::NAN;
    }
    let reached = weights().position(|weight| {
        left -= weight;
        left < 0.0
    });
    reached
        .or_else(|| logits.iter().position(|&logit| logit == top))
        .map_or(f32::NAN, |token| token as f32)
}
