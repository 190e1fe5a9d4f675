use burn::module::Module;
use burn::tensor::Tensor;
use fm_core::tensor::from_rows_like;
use fm_core::{
    AffinePath, Error, Network, Pairs, Query, Result, Rng, Time, TimeSampler, Weight, combine,
};
use fm_kernels::squared_error;
use rand::RngExt;

use crate::dropout::{self, DEFAULT_DROPOUT};
use crate::{Cfm, Loss, Objective};

/// The share of rows that learn the velocity itself, at `s = t`.
const INSTANT_SHARE: f64 = 0.4;
/// The shares of the other rows that start at the source, and that end at the data.
const START_SHARE: f64 = 0.15;
const END_SHARE: f64 = 0.6;
/// A mean squared error per coordinate above this counts only like its root.
const KNEE: f64 = 1e-3;
/// The weight of those rows beside the velocity's.
const SPAN_WEIGHT: f64 = 0.3;

/// MeanFlow (Geng et al., 2025): the network learns `u(x, t, s)`, the mean velocity from `t` to `s`,
/// so that one evaluation crosses any interval.
///
/// Rows with `s = t` learn the velocity `v` by flow matching. The others learn the MeanFlow identity
/// `u = v + (s - t) du/dt` in its integral form: for any `r` between, the displacement from `t` to
/// `s` is that from `t` to `r` plus that from there to `s`. This needs no derivative, which Burn could
/// only approximate, and it gives better samples.
#[derive(Clone, Debug)]
pub struct MeanFlow {
    path: AffinePath,
    times: TimeSampler,
    dropout: f64,
}

impl MeanFlow {
    /// Learns the flow of `path`, and its velocity at `times`.
    pub fn new(path: AffinePath, times: TimeSampler) -> Self {
        Self { path, times, dropout: DEFAULT_DROPOUT }
    }

    /// The chance that a row trains without its condition; 0.1 by default.
    pub fn condition_dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
    }

    /// Each row's start and end. The first `instants` rows have both the same.
    fn intervals(&self, rows: usize, instants: usize, rng: &mut Rng) -> [Vec<f64>; 2] {
        let mut starts = self.times.draw(instants, rng).values().to_vec();
        let mut ends = starts.clone();
        for &t in TimeSampler::UNIFORM.draw(rows - instants, rng).values() {
            let t = if rng.random_bool(START_SHARE) { 0.0 } else { t };
            starts.push(t);
            ends.push(if rng.random_bool(END_SHARE) { 1.0 } else { rng.random_range(t..1.0) });
        }
        [starts, ends]
    }
}

/// The mean velocity over each interval, as the frozen `model` gives it in two legs. The first
/// leg takes so many `shares` of the interval.
fn in_two_legs(
    model: &impl Network,
    x: &Tensor<2>,
    query: &Query,
    [starts, ends]: [&[f64]; 2],
    shares: Vec<f64>,
) -> Tensor<2> {
    let ask = |x: Tensor<2>, from: &[f64], to: &[f64]| {
        let mut query = query.clone().until(to.to_vec());
        query.time = from.to_vec().into();
        model.forward(x, &query)
    };
    let legs: Vec<f64> =
        (0..starts.len()).map(|row| shares[row] * (ends[row] - starts[row])).collect();
    let middles: Vec<f64> = starts.iter().zip(&legs).map(|(start, leg)| start + leg).collect();
    let first = ask(x.clone(), starts, &middles);
    let second = ask(combine(&[(1.0.into(), x), (Weight::PerRow(legs), &first)]), &middles, ends);
    let rests = shares.iter().map(|share| 1.0 - share).collect();
    combine(&[(Weight::PerRow(shares), &first), (Weight::PerRow(rests), &second)])
}

impl<M: Network + Module> Objective<M> for MeanFlow {
    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        let [rows, dim] = pairs.data.dims();
        let share = pairs.share;
        let total = pairs.share.total();
        let all_instants = (INSTANT_SHARE * total as f64).ceil() as usize;
        let instants = all_instants.saturating_sub(share.range().start).min(rows);
        let [starts, ends] = self.intervals(total, all_instants, rng).map(|all| share.keep(all));
        let time = Time::from(starts.clone());
        let x = self.path.sample(&time, &pairs.source, &pairs.data)?;
        let query = dropout::query(&time, &pairs, self.dropout, rng).until(ends.clone());
        let output = model.forward(x.clone(), &query);
        Error::check_shape("the network's output", &[rows, dim], &output.dims())?;

        let velocity = self.path.velocity(&time, &pairs.source, &pairs.data)?;
        let mut targets = Vec::from_iter((instants > 0).then(|| velocity.narrow(0, 0, instants)));
        if instants < rows {
            let spans =
                |tensor: Tensor<2>| tensor.without_autodiff().narrow(0, instants, rows - instants);
            let mut query = query;
            query.condition = query.condition.map(spans);
            let leg = |row| if row < all_instants { 0.0 } else { rng.random_range(0.1..0.9) };
            let legs = share.keep((0..total).map(leg).collect()).split_off(instants);
            targets.push(in_two_legs(
                &model.valid(),
                &spans(x.clone()),
                &query,
                [&starts[instants..], &ends[instants..]],
                legs,
            ));
        }
        let errors = squared_error(output, Tensor::cat(targets, 0));
        // Errors are large where the flow tears, and those few rows must not drown the rest.
        // The velocity keeps its plain squared error, whose minimiser is the mean.
        let is_span =
            from_rows_like((0..rows).map(|row| f64::from(row >= instants)).collect(), 1, &x)
                .squeeze_dim(1);
        let weights =
            (errors.clone().without_autodiff() / dim as f64 + KNEE).sqrt().recip() * SPAN_WEIGHT;
        Ok(Loss::by_time(errors * ((weights - 1.0) * is_span + 1.0), &time))
    }

    fn held_out_loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        Cfm::new(self.path.clone(), self.times)
            .condition_dropout(self.dropout)
            .loss(model, pairs, rng)
    }
}
