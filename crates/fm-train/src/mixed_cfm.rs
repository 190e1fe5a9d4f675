use burn::tensor::Tensor;
use fm_core::tensor::from_rows;
use fm_core::{
    AffinePath, Distribution, Error, Known, Mixed, MixedNetwork, Pairs, Result, Rng,
    StandardNormal, TimeSampler,
};
use fm_kernels::Blocks;
use rand::RngExt;

use crate::dropout::{self, DEFAULT_DROPOUT};
use crate::{Loss, Objective};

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
    shown: f64,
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
            shown,
            hints: 0,
            dropout: DEFAULT_DROPOUT,
        }
    }

    /// The chance that a row trains without its condition; 0.1 by default.
    pub fn condition_dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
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

    /// 1 for each value that the network must draw, and 0 for each that it is shown.
    fn open(&self, rows: usize, rng: &mut Rng) -> Vec<f32> {
        let width = self.blocks.width();
        let sizes = std::iter::repeat_n(&1, self.blocks.plain).chain(&*self.blocks.groups);
        let mut open = vec![1.0; rows * width];
        let parts = sizes.clone().count() as f32;
        for mut row in open.chunks_exact_mut(width) {
            if !rng.random_bool(self.shown) {
                continue;
            }
            // Users fix a column or two, or else fill a few; however many columns there are.
            let chance = if rng.random_bool(0.3) { 1.5 / parts.max(3.0) } else { rng.random() };
            for &size in sizes.clone() {
                let part = row.split_off_mut(..size).unwrap_or_default();
                if rng.random::<f32>() < chance {
                    part.fill(0.0);
                }
            }
        }
        open
    }
}

impl<M: MixedNetwork> Objective<M> for MixedCfm {
    fn loss(&self, model: &M, pairs: Pairs, rng: &mut Rng) -> Result<Loss> {
        let [_, dim] = pairs.data.dims();
        Error::check_shape("a data row", &[self.blocks.width()], &[dim])?;
        let time = pairs.share.times(self.times, rng);
        let mut query = dropout::query(&time, &pairs, self.dropout, rng);
        let open = self.open(pairs.share.total(), rng);
        let data = self.without_hints(&pairs, &open, rng);
        let x = self.path.sample(&time, &pairs.source, &data)?;
        if self.shown > 0.0 {
            let open = from_rows(pairs.share.keep(open), dim, &x.device()).cast(x.dtype());
            query.known = Some(Known {
                values: self.blocks.blend(&data, vec![[-1.0; 2]], Some(&open), &data),
                open,
            });
        }
        let weight =
            |&t: &f64| (1.0 + (self.path.at(t).alpha / self.path.at(t).sigma).powi(2)) as f32;
        let weights = time.values().iter().map(weight).collect();
        Ok(Loss::by_time(
            self.blocks.loss(
                model.logits(x, &query),
                &data,
                weights,
                self.one_hot_scale.recip() as f32,
            ),
            &time,
        ))
    }
}
