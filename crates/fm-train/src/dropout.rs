//! Per-row condition dropout, which teaches one network both fields that guidance needs.

use fm_core::{Pairs, Query, Rng, Time, Weight};
use rand::RngExt;

/// The share of rows that train without their condition unless told otherwise.
pub const DEFAULT_DROPOUT: f64 = 0.1;

/// The query for `pairs` at `time`, in which each row loses its condition with the chance `dropout`.
pub fn query(time: &Time, pairs: &Pairs, dropout: f64, rng: &mut Rng) -> Query {
    let Some(condition) = &pairs.condition else {
        return Query::at(time);
    };
    let kept = (0..pairs.share.total()).map(|_| f64::from(rng.random::<f64>() >= dropout));
    Query::at(time).given(condition, &Weight::PerRow(pairs.share.keep(kept.collect())))
}
