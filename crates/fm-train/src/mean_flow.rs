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

/// Half the time step of the central difference; Burn has no forward-mode derivatives.
const DELTA: f64 = 1e-3;
/// The share of rows that learn the velocity itself, at `s = t`.
const INSTANT_SHARE: f64 = 0.4;
/// The shares of the other rows that start at the source, and that end at the data.
const START_SHARE: f64 = 0.15;
const END_SHARE: f64 = 0.6;
/// A mean squared error per coordinate above this counts only like its root.
const KNEE: f64 = 1e-3;

/// MeanFlow (Geng et al., 2025): the network learns `u(x, t, s)`, the mean velocity from `t` to `s`,
/// so that one evaluation crosses any interval.
///
/// Differentiating `(s - t) u` along the flow gives `u = v + (s - t) du/dt`. Rows with `s = t` learn
/// `v` by flow matching. The others take `v` from the network too, so their target is free of noise.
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

/// `v + (s - t) du/dt`, by the frozen `model`.
fn identity(
    model: &impl Network,
    x: &Tensor<2>,
    query: &Query,
    [starts, ends]: [&[f64]; 2],
) -> Tensor<2> {
    let ask = |x: Tensor<2>, times: Vec<f64>, ends: &[f64]| {
        let mut query = query.clone().until(ends.to_vec());
        query.time = times.into();
        model.forward(x, &query)
    };
    let velocity = ask(x.clone(), starts.into(), starts);
    let [earlier, later] = [-DELTA, DELTA]
        .map(|shift| starts.iter().map(|t| (t + shift).clamp(0.0, 1.0)).collect::<Vec<_>>());
    let slopes: Vec<f64> = (0..starts.len())
        .map(|row| (ends[row] - starts[row]) / (later[row] - earlier[row]))
        .collect();
    let [behind, ahead] = [earlier, later].map(|times| {
        let shifts = Weight::PerRow(times.iter().zip(starts).map(|(moved, t)| moved - t).collect());
        ask(combine(&[(1.0.into(), x), (shifts, &velocity)]), times, ends)
    });
    let change = combine(&[(1.0.into(), &ahead), ((-1.0).into(), &behind)]);
    combine(&[(1.0.into(), &velocity), (Weight::PerRow(slopes), &change)])
}

impl<M: Network + Module> Objective<M> for MeanFlow {
    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        let [rows, dim] = pairs.data.dims();
        let instants = (INSTANT_SHARE * rows as f64).ceil() as usize;
        let [starts, ends] = self.intervals(rows, instants, rng);
        let time = Time::from(starts.clone());
        let x = self.path.sample(&time, &pairs.source, &pairs.data)?;
        let query = dropout::query(&time, &pairs, self.dropout, rng).until(ends.clone());
        let output = model.forward(x.clone(), &query);
        Error::check_shape("the network's output", &[rows, dim], &output.dims())?;

        let mut targets =
            vec![self.path.velocity(&time, &pairs.source, &pairs.data)?.narrow(0, 0, instants)];
        if instants < rows {
            let (spans, mut query) =
                (|tensor: Tensor<2>| tensor.narrow(0, instants, rows - instants), query);
            query.condition = query.condition.map(spans);
            targets.push(identity(
                &model.valid(),
                &spans(x.clone()),
                &query,
                [&starts[instants..], &ends[instants..]],
            ));
        }
        let errors = squared_error(output, Tensor::cat(targets, 0));
        // The derivative is huge where the flow tears, and those few rows must not drown the rest.
        // The velocity keeps its plain squared error, whose minimiser is the mean.
        let is_span =
            from_rows_like((0..rows).map(|row| f64::from(row >= instants)).collect(), 1, &x)
                .squeeze_dim(1);
        let weights = (errors.clone().without_autodiff() / dim as f64 + KNEE).sqrt().recip();
        Ok(Loss::by_time(errors * ((weights - 1.0) * is_span + 1.0), &time))
    }

    fn held_out_loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        Cfm::new(self.path.clone(), self.times)
            .condition_dropout(self.dropout)
            .loss(model, pairs, rng)
    }
}
