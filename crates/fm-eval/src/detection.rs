//! Can a classifier tell two sets of rows apart?

use fm_core::Key;
use fm_kernels::parallel;
use rand::RngExt;

use crate::{Booster, Boosting, Features};

const FOLDS: u64 = 3;
const TREES: usize = 100;

/// How well boosted trees tell two sets of rows apart.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Detection {
    /// The cross-validated area under their ROC curve. It is 0.5 if they cannot.
    pub auc: f64,
    /// Each column's share of what they found.
    pub shares: Vec<f64>,
}

/// Tells the `first` so many rows of `features` from the others, with XGBoost's defaults.
///
/// The first rows may have `owners`. Those of one owner share a fold, or the trees would score by recognising them.
pub fn detection(features: Features<'_>, owners: &[u32], first: usize) -> Detection {
    let fold_of = |row: usize| {
        let key = owners
            .get(row)
            .map_or(Key::new(1).index(row as u64), |&owner| Key::new(0).index(owner.into()));
        key.rng().random_range(0..FOLDS)
    };
    let folds: Vec<u64> = (0..features.rows().len()).map(fold_of).collect();
    let results = parallel::map(parallel::threads(), 0..FOLDS, |fold| {
        let [(training, targets), (held_out, truths)] = [false, true].map(|is_held| {
            let rows =
                features.rows().enumerate().filter(|&(row, _)| (folds[row] == fold) == is_held);
            let values: Vec<f32> = rows.clone().flat_map(|(_, values)| values).copied().collect();
            (values, rows.map(|(row, _)| f32::from(row < first)).collect::<Vec<f32>>())
        });
        let training = Features { values: &training, ..features };
        let mut booster = Booster::new(training, training, targets, Boosting::default());
        (0..TREES).for_each(|_| booster.grow());
        let mut scores = vec![0.0; truths.len()];
        booster.forest.add_predictions(0, &held_out, &mut scores);
        (auc(scores.into_iter().zip(truths.iter().map(|&truth| truth == 1.0))), booster.gains)
    });
    let gains: Vec<f64> = (0..features.is_category.len())
        .map(|column| results.iter().map(|result| result.1[column]).sum())
        .collect();
    let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    Detection {
        auc: results.iter().map(|result| result.0).sum::<f64>() / FOLDS as f64,
        shares: gains.into_iter().map(|gain| gain / total).collect(),
    }
}

/// The share of all pairs of a positive and a negative case in which the positive one has the higher
/// score; 0.5 without such a pair.
pub fn auc(scored: impl Iterator<Item = (f32, bool)>) -> f64 {
    let mut scored: Vec<(f32, bool)> = scored.collect();
    scored.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut wins = 0.0;
    let mut negatives = 0.0;
    let mut positives = 0.0;
    for ties in scored.chunk_by(|a, b| a.0 == b.0) {
        let here = ties.iter().filter(|(_, is_positive)| *is_positive).count() as f64;
        wins += here * (negatives + (ties.len() as f64 - here) / 2.0);
        positives += here;
        negatives = negatives + ties.len() as f64 - here;
    }
    if positives * negatives > 0.0 { wins / (positives * negatives) } else { 0.5 }
}
