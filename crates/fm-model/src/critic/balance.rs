//! Turning samples down must not bend the columns, so each bin of each feature gets a term that
//! restores its real share. This is iterative proportional fitting.

use fm_eval::{Features, Forest, Steps};
use fm_kernels::parallel;

const BINS: usize = 20;
const MAX_CLASSES: usize = 50;
const ROUNDS: usize = 8;
/// A bin's share is trusted as if it had so many more rows on both sides, and its term stays within this.
const PRIOR_ROWS: f64 = 20.0;
const MAX_TERM: f32 = 2.0;
/// No more samples are turned down than leaves this share of the real rows' weight unmatched.
const UNMATCHED: f64 = 0.01;

struct Margin {
    steps: Steps,
    /// The bin of each sample, and the share of the real rows in each bin.
    bins: Vec<u8>,
    shares: Vec<f64>,
}

impl Margin {
    fn new(column: usize, real: Features<'_>, drawn: Features<'_>) -> Self {
        let values = |features: Features<'_>| -> Vec<f32> {
            features.rows().map(|row| row[column]).collect()
        };
        let mut sorted = values(drawn);
        sorted.retain(|value| !value.is_nan());
        sorted.sort_unstable_by(f32::total_cmp);
        let mut runs: Vec<&[f32]> = sorted.chunk_by(f32::eq).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        let is_category = real.is_category[column];
        // A common value has a bin of its own.
        let is_common = |run: &&&[f32]| is_category || run.len() * MAX_CLASSES >= sorted.len();
        let common = runs
            .iter()
            .take(MAX_CLASSES)
            .filter(is_common)
            .flat_map(|run| [run[0], run[0].next_up()]);
        let quantiles = (1..BINS)
            .filter(|_| !is_category)
            .filter_map(|place| sorted.get(place * sorted.len() / BINS).copied());
        let steps = Steps::new(column, common.chain(quantiles).collect());
        let mut shares = vec![0.0; steps.terms.len()];
        let real = values(real);
        real.iter().for_each(|&value| shares[steps.bin(value)] += 1.0 / real.len() as f64);
        Self {
            bins: values(drawn).into_iter().map(|value| steps.bin(value) as u8).collect(),
            steps,
            shares,
        }
    }

    /// Moves `logits`, which are kept for certain from `ceiling` up, towards this margin.
    fn restore(&mut self, logits: &mut [f32], ceiling: f32) {
        let mut kept = vec![0.0; self.shares.len()];
        for (&bin, logit) in self.bins.iter().zip(&*logits) {
            kept[usize::from(bin)] += f64::from((logit - ceiling).min(0.0).exp());
        }
        let total: f64 = kept.iter().sum();
        let change = |((term, kept), share): ((&mut f32, f64), &f64)| {
            let wanted = *term + ((share * total + PRIOR_ROWS) / (kept + PRIOR_ROWS)).ln() as f32;
            -std::mem::replace(term, wanted.clamp(-MAX_TERM, MAX_TERM)) + *term
        };
        let changes: Vec<f32> =
            self.steps.terms.iter_mut().zip(kept).zip(&self.shares).map(change).collect();
        logits
            .iter_mut()
            .zip(&self.bins)
            .for_each(|(logit, &bin)| *logit += changes[usize::from(bin)]);
    }
}

/// Makes `forest`, which gives the `logits` of the `drawn` rows, predict the logarithm of a row's chance to
/// be kept. One sample then takes at most so many `draws`.
pub fn balance(
    forest: &mut Forest,
    mut logits: Vec<f32>,
    real: Features<'_>,
    drawn: Features<'_>,
    draws: f64,
) {
    let columns = 0..real.is_category.len();
    let mut margins =
        parallel::map(parallel::threads(), columns, |column| Margin::new(column, real, drawn));
    for _ in 0..ROUNDS {
        let ceiling = ceiling(&logits, draws);
        margins.iter_mut().for_each(|margin| margin.restore(&mut logits, ceiling));
    }
    margins.iter().for_each(|margin| forest.add_steps(&margin.steps));
    forest.rescale(1.0, -ceiling(&logits, draws));
}

/// The logit from which samples are always kept, so that one takes at most so many `draws`.
fn ceiling(logits: &[f32], draws: f64) -> f32 {
    let mut ratios: Vec<f64> = logits.iter().map(|&logit| f64::from(logit).exp()).collect();
    ratios.sort_unstable_by(f64::total_cmp);
    let total: f64 = ratios.iter().sum();
    let mut below = 0.0;
    let is_enough = |&(place, &ratio): &(usize, &f64)| {
        below += ratio;
        let kept = below + ratio * (ratios.len() - place - 1) as f64;
        kept / ratio * draws <= ratios.len() as f64 || kept >= (1.0 - UNMATCHED) * total
    };
    ratios.iter().enumerate().find(is_enough).map_or(0.0, |(_, ratio)| ratio.ln() as f32)
}
