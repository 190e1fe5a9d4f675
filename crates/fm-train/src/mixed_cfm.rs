use fm_core::tensor::from_rows;
use fm_core::{AffinePath, Error, Known, Mixed, MixedNetwork, Pairs, Result, Rng, TimeSampler};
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
            dropout: DEFAULT_DROPOUT,
        }
    }

    /// The chance that a row trains without its condition; 0.1 by default.
    pub fn condition_dropout(self, dropout: f64) -> Self {
        Self { dropout, ..self }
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
        let x = self.path.sample(&time, &pairs.source, &pairs.data)?;
        let mut query = dropout::query(&time, &pairs, self.dropout, rng);
        if self.shown > 0.0 {
            let open = pairs.share.keep(self.open(pairs.share.total(), rng));
            let open = from_rows(open, dim, &x.device()).cast(x.dtype());
            query.known = Some(Known {
                values: self.blocks.blend(&pairs.data, vec![[-1.0; 2]], Some(&open), &pairs.data),
                open,
            });
        }
        let weight =
            |&t: &f64| (1.0 + (self.path.at(t).alpha / self.path.at(t).sigma).powi(2)) as f32;
        let weights = time.values().iter().map(weight).collect();
        Ok(Loss::by_time(
            self.blocks.loss(
                model.logits(x, &query),
                &pairs.data,
                weights,
                self.one_hot_scale.recip() as f32,
            ),
            &time,
        ))
    }
}
