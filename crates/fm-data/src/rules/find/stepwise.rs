//! Stepwise regression, which finds the few features that a column is a sum of.

use fm_kernels::parallel;

use crate::rules::sample::Spread;

/// A share of a feature's variance that the precision of floats cannot tell from 0.
const NOTHING: f64 = 1e-13;
/// The multiply-adds that the regressions of all targets may take, and the range of their terms.
const WORK: f64 = 1e9;
const MIN_TERMS: usize = 6;
const MAX_TERMS: usize = 64;
/// The share of its variance that a multiple of the target may leave, and the most that are tried.
const MULTIPLE: f64 = 1e-4;
const MAX_MULTIPLES: usize = 4;

pub struct Regression {
    spreads: Vec<Spread>,
    /// Those of each feature with itself and the earlier ones.
    correlations: Vec<Vec<f64>>,
    rows: usize,
}

#[derive(Clone)]
pub struct Fit {
    /// Each feature, and its coefficient.
    pub terms: Vec<(usize, f64)>,
    /// The share of the target's variance that is left.
    pub left: f64,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

impl Regression {
    /// Each of `features` has one value for each row.
    pub fn new(mut features: Vec<Vec<f64>>) -> Self {
        let rows = features[0].len();
        let spreads: Vec<Spread> =
            features.iter().map(|values| Spread::of(values.iter().copied())).collect();
        for (values, spread) in features.iter_mut().zip(&spreads) {
            let scale = (spread.variance * spread.count).sqrt().recip();
            let scale = if scale.is_finite() { scale } else { 0.0 };
            values.iter_mut().for_each(|value| *value = (*value - spread.mean) * scale);
        }
        let with_earlier = |a: usize| features[..=a].iter().map(|b| dot(&features[a], b)).collect();
        let correlations = parallel::map(
            parallel::shares(rows * features.len().pow(2)),
            0..features.len(),
            with_earlier,
        );
        Self { spreads, correlations, rows }
    }

    fn correlation(&self, a: usize, b: usize) -> f64 {
        self.correlations[a.max(b)][a.min(b)]
    }

    /// The fit of `target` after each feature that is added, as long as more than chance is gained.
    pub fn path(&self, target: usize, is_allowed: impl Fn(usize) -> bool) -> Vec<Fit> {
        let count = self.spreads.len();
        let allowed: Vec<usize> = (0..count).filter(|&feature| is_allowed(feature)).collect();
        let most =
            ((WORK.sqrt() / count as f64) as usize).clamp(MIN_TERMS, MAX_TERMS).min(self.rows / 3);
        let by_chance = (2.0 * (count as f64).ln() / self.rows as f64).min(0.3);
        let mut chosen = Chosen::new(self, allowed, target);
        let mut fits = Vec::new();
        while chosen.places.len() < most && chosen.left > NOTHING {
            let best = (0..chosen.features.len())
                .max_by(|&a, &b| chosen.gain(a).total_cmp(&chosen.gain(b)));
            let Some(best) = best.filter(|&best| chosen.gain(best) > by_chance * chosen.left)
            else {
                break;
            };
            chosen.add(best);
            fits.push(chosen.fit());
        }
        fits
    }

    /// The fits of `target` by each single feature that nearly is a multiple of it. A path takes only one.
    pub fn multiples(&self, target: usize, is_allowed: impl Fn(usize) -> bool) -> Vec<Fit> {
        let is_close = |&other: &usize| self.correlation(target, other).powi(2) > 1.0 - MULTIPLE;
        let fit = |other| {
            let mut chosen = Chosen::new(self, vec![other], target);
            chosen.add(0);
            chosen.fit()
        };
        let others = (0..self.spreads.len()).filter(is_close).filter(|&other| is_allowed(other));
        others.take(MAX_MULTIPLES).map(fit).collect()
    }

    /// `fit` without the terms that later ones have made needless.
    pub fn pruned(&self, target: usize, mut fit: Fit) -> Fit {
        let limit = 2.0 * fit.left + 10.0 * NOTHING;
        for (feature, _) in fit.terms.clone() {
            let others = fit.terms.iter().map(|term| term.0).filter(|&other| other != feature);
            let mut chosen = Chosen::new(self, others.collect(), target);
            (0..chosen.features.len()).for_each(|place| chosen.add(place));
            if chosen.left <= limit {
                fit = chosen.fit();
            }
        }
        fit
    }
}

/// A Cholesky factorisation that grows by one feature at a time.
struct Chosen<'a> {
    regression: &'a Regression,
    features: Vec<usize>,
    target: usize,
    places: Vec<usize>,
    /// For each chosen feature, how far all features and the target reach in its new direction.
    directions: Vec<(Vec<f64>, f64)>,
    /// What the chosen ones leave of each feature's variance, and of its covariance with the target.
    variances: Vec<f64>,
    covariances: Vec<f64>,
    left: f64,
}

impl<'a> Chosen<'a> {
    fn new(regression: &'a Regression, features: Vec<usize>, target: usize) -> Self {
        Self {
            variances: features.iter().map(|&own| regression.correlation(own, own)).collect(),
            covariances: features.iter().map(|&own| regression.correlation(own, target)).collect(),
            left: regression.correlation(target, target),
            regression,
            features,
            target,
            places: Vec::new(),
            directions: Vec::new(),
        }
    }

    fn gain(&self, place: usize) -> f64 {
        if self.variances[place] > NOTHING {
            self.covariances[place].powi(2) / self.variances[place]
        } else {
            0.0
        }
    }

    fn add(&mut self, place: usize) {
        let length = self.variances[place].max(NOTHING).sqrt();
        let own = self.features[place];
        let mut reach: Vec<f64> = self
            .features
            .iter()
            .map(|&other| self.regression.correlation(own, other) / length)
            .collect();
        for (earlier, _) in &self.directions {
            let overlap = earlier[place] / length;
            reach.iter_mut().zip(earlier).for_each(|(reach, earlier)| *reach -= overlap * earlier);
        }
        let of_target = self.covariances[place] / length;
        for ((variance, covariance), reach) in
            self.variances.iter_mut().zip(&mut self.covariances).zip(&reach)
        {
            *variance -= reach * reach;
            *covariance -= reach * of_target;
        }
        self.left -= of_target * of_target;
        self.places.push(place);
        self.directions.push((reach, of_target));
    }

    fn fit(&self) -> Fit {
        let mut weights = vec![0.0; self.places.len()];
        for (step, (reach, of_target)) in self.directions.iter().enumerate().rev() {
            let later =
                (step + 1..weights.len()).map(|later| weights[later] * reach[self.places[later]]);
            weights[step] = (of_target - later.sum::<f64>()) / reach[self.places[step]];
        }
        let variance = |feature: usize| self.regression.spreads[feature].variance;
        let term = |(&place, weight): (&usize, f64)| {
            let feature = self.features[place];
            (feature, weight * (variance(self.target) / variance(feature)).sqrt())
        };
        let mut terms: Vec<(usize, f64)> = self.places.iter().zip(weights).map(term).collect();
        terms.sort_by_key(|term| term.0);
        Fit { terms, left: self.left.max(0.0) }
    }
}
