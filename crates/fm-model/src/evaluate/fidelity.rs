//! How like the real rows samples are: column by column, pair by pair, and to a classifier.

use fm_core::Key;
use fm_eval::{Binned, detection};
use rand::RngExt;

use crate::evaluate::evaluator::figure;
use crate::evaluate::gallery::Gallery;
use crate::features::FeatureMap;
use crate::train::split::Records;
use crate::{Evaluation, Metric};

/// Wider rows are signals, whose single values say little.
pub const MAX_COLUMNS: usize = 256;
/// Pairs are taken among this many columns, and the worst few are listed.
const PAIRED_COLUMNS: usize = 64;
const LISTED_PAIRS: usize = 10;
/// The real rows on each side of the classifier's baseline.
const BASELINE_ROWS: usize = 3000;
const LISTED_GIVEAWAYS: usize = 5;

/// What a classifier makes of the samples.
#[derive(Clone, Debug)]
pub(crate) struct Detected {
    pub auc: f64,
    /// The standard error of that.
    pub error: f64,
    /// The columns that it relies on most, if it does better than chance.
    pub giveaways: Vec<Giveaway>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Giveaway {
    pub name: String,
    /// Of all that the classifier found.
    pub share: f64,
}

/// How far one column, or one pair, is from the held-out rows.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The column's name, or both.
    pub name: String,
    /// The samples' distance, from 0 to 1.
    pub model: f64,
    /// That of as many real rows.
    pub real: f64,
}

impl Evaluation<'_> {
    pub(crate) fn gallery(&self) -> Gallery {
        let codec = &self.generator.spec.codec;
        Gallery::of_model(
            codec,
            &[
                ("data", &self.evaluator.real_values),
                ("samples", self.first_samples()),
                ("reference", &self.evaluator.reference_values),
            ],
        )
    }

    pub(crate) fn add_fidelity(&mut self) {
        let schema = self.generator.spec.codec.schema();
        if schema.dim() > MAX_COLUMNS || self.evaluator.features.is_some() {
            return;
        }
        let Gallery { variables, sets } = self.gallery();
        let is_category: Vec<bool> =
            variables.iter().map(|variable| variable.words.is_some()).collect();
        let [real, model, reference] =
            Binned::together([0, 1, 2].map(|set| sets[set].1.as_slice()), &is_category);
        let mismatch = |name: String, distance: &dyn Fn(&Binned) -> f64| Mismatch {
            name,
            model: distance(&model),
            real: distance(&real),
        };
        let name = |column: usize| variables[column].name.trim_end_matches(", days");
        self.columns = (0..variables.len())
            .map(|column| {
                mismatch(name(column).into(), &|rows| rows.column_distance(&reference, column))
            })
            .collect();
        let pairs =
            (0..variables.len().min(PAIRED_COLUMNS)).flat_map(|b| (0..b).map(move |a| [a, b]));
        self.pairs = pairs
            .map(|[a, b]| {
                mismatch(format!("{} and {}", name(a), name(b)), &|rows| {
                    rows.pair_distance(&reference, [a, b])
                })
            })
            .collect();

        let mut metrics = self.detection_metrics();
        for (key, all, meaning) in [
            ("column_distance", &self.columns, "mean over the columns, from 0 to 1"),
            ("pair_distance", &self.pairs, "mean over the pairs of columns, from 0 to 1"),
        ] {
            let mean =
                |side: fn(&Mismatch) -> f64| all.iter().map(side).sum::<f64>() / all.len() as f64;
            metrics.extend((!all.is_empty()).then(|| Metric {
                key,
                model: mean(|one| one.model),
                real: Some(mean(|one| one.real)),
                meaning,
            }));
        }
        self.metrics.splice(0..0, metrics);
        self.pairs.sort_by(|a, b| (b.model - b.real).total_cmp(&(a.model - a.real)));
        self.pairs.truncate(LISTED_PAIRS);
    }

    /// A classifier is as sharp as it has rows, so it gets the training rows too unless fresh ones are named.
    fn detection_metrics(&mut self) -> Vec<Metric> {
        let evaluator = &self.evaluator;
        let all = evaluator.split.as_ref().map(|split| {
            split.held_out.as_ref().map_or(split.train.clone(), |rows| rows.joined(&split.train))
        });
        let sets = [
            (
                evaluator.fresh.as_ref().or(all.as_ref()),
                "detection_auc",
                "AUC of boosted trees that tell them from real rows; 0.5 is best",
            ),
            (
                evaluator.fresh.as_ref().and(all.as_ref()),
                "training_detection_auc",
                "the same against the training data",
            ),
        ];
        let mut metrics = Vec::new();
        let mut sharpest = None::<Detected>;
        for (rows, key, meaning) in sets {
            let Some(rows) = rows else { continue };
            let count = self.values.len() / self.generator.spec.codec.schema().dim();
            let rows = rows.shuffled(count, &mut Key::new(0).purpose("detection").rng());
            let found = self.detect(&rows, evaluator.head(&self.values, rows.count()));
            let owners = rows.owners();
            let is_first = |row: usize| {
                Key::new(0).index(owners[row].into()).purpose("side").rng().random::<bool>()
            };
            let [first, second] = [true, false].map(|side| {
                rows.pick(
                    (0..rows.count()).filter(|&row| is_first(row) == side).take(BASELINE_ROWS),
                )
            });
            let real = (first.count().min(second.count()) > 0)
                .then(|| self.detect_between(&first, &second));
            metrics.push(Metric { key, model: found.auc, real, meaning });
            sharpest = sharpest.filter(|other| other.auc > found.auc).or(Some(found));
        }
        self.detection = sharpest;
        metrics
    }

    fn detect(&self, real: &Records, others: &[f64]) -> Detected {
        let codec = &self.generator.spec.codec;
        let map = FeatureMap::new(codec, None);
        let values = [map.values(&real.values()), map.values(others)].concat();
        let found = detection(map.features(&values), &real.owners(), real.count());
        let error = (1.0 / (6.0 * real.count() as f64)).sqrt();
        let mut shares = std::collections::BTreeMap::<usize, f64>::new();
        map.columns()
            .zip(found.shares)
            .for_each(|(column, share)| *shares.entry(column).or_default() += share);
        let mut giveaways: Vec<Giveaway> = shares
            .into_iter()
            .map(|(column, share)| Giveaway { name: codec.schema().label(column), share })
            .collect();
        giveaways.sort_by(|a, b| b.share.total_cmp(&a.share));
        giveaways.truncate(if found.auc > 0.5 + 3.0 * error { LISTED_GIVEAWAYS } else { 0 });
        Detected { auc: found.auc, error, giveaways }
    }

    fn detect_between(&self, first: &Records, second: &Records) -> f64 {
        let map = FeatureMap::new(&self.generator.spec.codec, None);
        let both = first.joined(second);
        detection(map.features(&map.values(&both.values())), &both.owners(), first.count()).auc
    }

    /// [`Evaluation::columns`] and [`Evaluation::pairs`], and the columns that give samples away, as tables with a header, if they have rows.
    pub fn fidelity_tables(&self) -> Vec<Vec<Vec<String>>> {
        let table = |(title, all): (&str, &Vec<Mismatch>)| {
            let rows =
                all.iter().map(|one| vec![one.name.clone(), figure(one.model), figure(one.real)]);
            (!all.is_empty()).then(|| {
                [[title, "model", "real rows"].map(String::from).into()]
                    .into_iter()
                    .chain(rows)
                    .collect()
            })
        };
        let giveaways = self.detection.iter().flat_map(|found| &found.giveaways);
        let rows = giveaways.map(|one| vec![one.name.clone(), super::verdict::percent(one.share)]);
        let header =
            ["gives samples away", "share of the classifier's gain"].map(String::from).into();
        let giveaways: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
        let distances =
            [("column", &self.columns), ("worst pairs", &self.pairs)].into_iter().filter_map(table);
        distances.chain((giveaways.len() > 1).then_some(giveaways)).collect()
    }
}
