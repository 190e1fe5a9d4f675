//! How like the real rows samples are: column by column, pair by pair, and to a classifier.

use fm_eval::Binned;

use crate::evaluate::evaluator::figure;
use crate::evaluate::gallery::Gallery;
use crate::{Evaluation, Metric};

/// Wider rows are signals, whose single values say little.
const MAX_COLUMNS: usize = 256;
/// Pairs are taken among this many columns, and the worst few are listed.
const PAIRED_COLUMNS: usize = 64;
const LISTED_PAIRS: usize = 10;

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
                ("samples", &codec.decode(self.samples.values())),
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

        let meaning = "AUC of boosted trees that tell them from held-out rows; 0.5 is best";
        let mut metrics = vec![Metric {
            key: "detection_auc",
            model: model.detection(&reference),
            real: Some(real.detection(&reference)),
            meaning,
        }];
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

    /// [`Evaluation::columns`] and [`Evaluation::pairs`] as tables with a header, if they have rows.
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
        [("column", &self.columns), ("worst pairs", &self.pairs)]
            .into_iter()
            .filter_map(table)
            .collect()
    }
}
