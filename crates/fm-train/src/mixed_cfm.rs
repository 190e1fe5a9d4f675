use burn::tensor::Tensor;
use fm_core::tensor::from_rows;
use fm_core::{
    AffinePath, Distribution, Error, Known, Mixed, MixedNetwork, Pairs, Result, Rng,
    StandardNormal, TimeSampler,
};
use fm_kernels::Blocks;

use crate::dropout::{self, DEFAULT_DROPOUT};
use crate::masks::Masks;
use crate::{Loss, Objective};

/// The share from which a class needs no emphasis, and the most that one gets.
const COMMON_SHARE: f64 = 0.1;
const MAX_EMPHASIS: f64 = 10.0;
const ROWS_PER_EMPHASIS: f64 = 4.0;

/// Flow matching for tables: the squared error of each number, in units of its deviation given `x_t`
/// alone, plus the cross-entropy of each category (Eijkelboom et al., 2024).
///
/// Some rows show the network a random part of their columns, so that it can later be given any.
#[derive(Clone, Debug)]
pub struct MixedCfm {
    path: AffinePath,
    times: TimeSampler,
    blocks: Blocks,
    one_hot_scale: f64,
    masks: Masks,
    /// What each slot adds to the weight of a row that is sure to have it; empty if none adds any.
    emphasis: Vec<f32>,
    hints: usize,
    dropout: f64,
}

impl MixedCfm {
    /// For states of `layout`, with a share `shown` of the rows partly known.
    pub fn new(path: AffinePath, times: TimeSampler, layout: &Mixed, shown: f64) -> Self {
        Self {
            path,
            times,
            blocks: layout.blocks(),
            one_hot_scale: layout.one_hot_scale,
            masks: Masks::new(&layout.blocks(), shown),
            emphasis: emphasis(layout),
            hints: 0,
            dropout: DEFAULT_DROPOUT,
        }
    }

    /// The chance that a row trains without its condition; 0.1 by default.
    pub fn condition_dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
    }

    /// Names the column of the table that each value of a state belongs to, so that runs of neighbouring
    /// columns can be hidden together. By default, they are in the order of the state.
    pub fn with_columns(self, columns: &[usize]) -> Self {
        Self { masks: self.masks.with_columns(columns), ..self }
    }

    /// Makes the last so many numbers hints. The network may be shown them, but where it would have to draw
    /// them they are noise, so it does not learn them.
    pub fn with_hints(self, hints: usize) -> Self {
        Self { hints: hints.min(self.blocks.plain), ..self }
    }

    /// The data of `pairs`, with noise in place of the hints that are `open` in the whole batch.
    fn without_hints(&self, pairs: &Pairs, open: &[f32], rng: &mut Rng) -> Tensor<2> {
        let data = pairs.data.clone();
        if self.hints == 0 {
            return data;
        }
        let width = self.blocks.width();
        let hints = self.blocks.plain - self.hints..self.blocks.plain;
        let is_hidden: Vec<f32> =
            open.chunks_exact(width).flat_map(|row| &row[hints.clone()]).copied().collect();
        let noise = StandardNormal(self.hints).draw(pairs.share.total(), rng);
        let [is_hidden, noise] = [is_hidden, noise].map(|all| {
            from_rows(pairs.share.keep(all), self.hints, &data.device()).cast(data.dtype())
        });
        let own = data.clone().narrow(1, hints.start, self.hints);
        let [rows, _] = data.dims();
        data.slice_assign([0..rows, hints], (noise - own.clone()) * is_hidden + own)
    }
}

/// A class that few rows have would be lost in the noise of the others, so its rows count as if it had
/// [`COMMON_SHARE`] of them. With too few rows, that would only help to memorise those.
fn emphasis(layout: &Mixed) -> Vec<f32> {
    let slots = layout.groups.iter().flat_map(|group| {
        let total: f64 = group.iter().sum();
        group.iter().map(move |rows| {
            let weight =
                (COMMON_SHARE * total / rows).min(MAX_EMPHASIS).min(rows / ROWS_PER_EMPHASIS);
            ((weight - 1.0).max(0.0), rows / total)
        })
    });
    // Uneven weights waste rows, so all classes together add no more than one common class would.
    let added: f64 = slots.clone().map(|(extra, share)| extra * share).sum();
    let extras = slots.map(|(extra, _)| (extra * (COMMON_SHARE / added).min(1.0)) as f32);
    let all = std::iter::repeat_n(0.0, layout.numbers).chain(extras);
    if added > 0.0 { all.collect() } else { Vec::new() }
}

impl<M: MixedNetwork> Objective<M> for MixedCfm {
    /// Without emphasis, which would let a few held-out rows decide.
    fn held_out_loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        Self { emphasis: Vec::new(), ..self.clone() }.loss(model, pairs, rng)
    }

    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        let [_, dim] = pairs.data.dims();
        Error::check_shape("a data row", &[self.blocks.width()], &[dim])?;
        let time = pairs.share.times(self.times, rng);
        let mut query = dropout::query(&time, &pairs, self.dropout, rng);
        let open = self.masks.open(pairs.share.total(), rng);
        let data = self.without_hints(&pairs, &open, rng);
        let x = self.path.sample(&time, &pairs.source, &data)?;
        if self.masks.shown > 0.0 {
            let open = from_rows(pairs.share.keep(open), dim, &x.device()).cast(x.dtype());
            query.known = Some(Known {
                values: self.blocks.blend(&data, vec![[-1.0; 2]], Some(&open), &data),
                open,
            });
        }
        let weight =
            |&t: &f64| (1.0 + (self.path.at(t).alpha / self.path.at(t).sigma).powi(2)) as f32;
        let weights = time.values().iter().map(weight).collect();
        // It depends only on what the network is told, so the best prediction stays the same.
        let chances = (!self.emphasis.is_empty()).then(|| model.chances(&x, &query)).flatten();
        let scale = self.one_hot_scale.recip() as f32;
        let mut rows = self.blocks.loss(model.logits(x, &query), &data, weights, scale);
        if let Some(chances) = chances {
            let chances = chances.without_autodiff();
            let emphasis =
                from_rows(self.emphasis.clone(), 1, &chances.device()).cast(data.dtype());
            rows = rows * (chances.matmul(emphasis).squeeze_dim::<1>(1) + 1.0);
        }
        Ok(Loss::by_time(rows, &time))
    }
}
