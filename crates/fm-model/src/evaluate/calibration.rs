//! Whether a conditional model's intervals hold real values as often as they claim (Talts et al., 2018).

use fm_core::Key;
use fm_data::{ColumnType, Table};
use fm_eval::Page;
use fm_eval::plot::{self, Lines, Series};
use rand::RngExt;

use super::verdict::percent;
use crate::{Evaluation, Metric, Result, Sampling};

/// The draws that each real value is ranked among.
const DRAWS: usize = 19;
/// The multiply-adds that they may take, and the range of the number of rows.
const WORK: f64 = 1e11;
const MIN_ROWS: usize = 50;
const MAX_ROWS: usize = 3000;
const MAX_REFINED_ROWS: usize = 500;
/// The intervals in the table, and the one that the metric is about.
const LEVELS: [f64; 4] = [0.5, 0.8, 0.9, 0.95];
const MAIN_LEVEL: f64 = 0.9;
const BINS: usize = 10;
/// The most columns in the table and in the plots. They are the worst ones.
const LISTED: usize = 20;
const PLOTTED: usize = 5;

/// Where each real value of a column lies among its draws, from 0 to 1. For a right model, that is uniform.
pub(crate) struct Ranks {
    name: String,
    ranks: Vec<f64>,
}

impl Ranks {
    /// The share of the real values inside the central interval of this `level`.
    fn coverage(&self, level: f64) -> f64 {
        let inside = self.ranks.iter().filter(|rank| (*rank - 0.5).abs() < level / 2.0);
        inside.count() as f64 / self.ranks.len() as f64
    }

    fn miss(&self) -> f64 {
        LEVELS.iter().map(|&level| (self.coverage(level) - level).abs()).sum()
    }
}

impl Evaluation<'_> {
    /// Does nothing unless the model draws numbers given conditions.
    pub(crate) fn add_calibration(&mut self, sampling: &Sampling) -> Result<()> {
        let generator = self.generator;
        let spec = &generator.spec;
        let schema = spec.codec.schema();
        let is_ordered = |&column: &usize| {
            let kind = schema.kind(column);
            (kind.is_numeric() || kind == ColumnType::Date) && spec.codec.constant(column).is_none()
        };
        let columns: Vec<usize> = schema.modelled().filter(is_ordered).collect();
        let has_items = schema.image.is_some() || schema.vocabulary.is_some();
        if schema.conditions.is_empty() || columns.is_empty() || has_items || !spec.kind().is_flat()
        {
            return Ok(());
        }
        let most = if generator.refiner.is_some() { MAX_REFINED_ROWS } else { MAX_ROWS };
        let rows = generator
            .affordable_rows(WORK / (DRAWS * spec.recipe.nfe) as f64)
            .clamp(MIN_ROWS, most);
        let real = self.evaluator.head(&self.evaluator.reference_values, rows);
        let mut blanked = real.to_vec();
        for row in blanked.chunks_exact_mut(schema.dim()) {
            schema.modelled().for_each(|column| row[column] = f64::NAN);
        }
        let blanked = Table::new(schema.clone(), blanked)?;
        let filler = generator.filler(&blanked)?;
        let draw = |draw| filler.draw(draw, sampling, &mut |_| Ok(()));
        let draws: Vec<Table> = (0..DRAWS).map(draw).collect::<Result<_>>()?;
        let mut rng = Key::new(sampling.seed).purpose("ranks").rng();
        for column in columns {
            let truths = real[column..].iter().step_by(schema.dim()).enumerate();
            let rank = |(row, &truth): (usize, &f64)| {
                let count = |test: &dyn Fn(f64) -> bool| {
                    draws.iter().filter(|draw| test(draw.get(row, column))).count() as f64
                };
                // A value takes a random place among those that it ties with.
                let place = rng.random::<f64>() * (count(&|value| value == truth) + 1.0);
                (count(&|value| value < truth) + place) / (count(&|value| !value.is_nan()) + 1.0)
            };
            let ranks: Vec<f64> = truths.filter(|(_, truth)| !truth.is_nan()).map(rank).collect();
            self.calibration
                .extend((!ranks.is_empty()).then(|| Ranks { name: schema.label(column), ranks }));
        }
        self.calibration.sort_by(|a, b| b.miss().total_cmp(&a.miss()));
        if self.calibration.is_empty() {
            return Ok(());
        }
        let total: f64 = self.calibration.iter().map(|own| own.coverage(MAIN_LEVEL)).sum();
        self.metrics.push(Metric {
            key: "interval_coverage",
            model: total / self.calibration.len() as f64,
            real: Some(MAIN_LEVEL),
            meaning: "share of real numbers inside the 90% interval for their conditions",
        });
        let rows = blanked.count();
        let error = percent((MAIN_LEVEL * (1.0 - MAIN_LEVEL) / rows as f64).sqrt());
        self.notes.push(format!("Intervals are checked on {rows} of those rows, with a standard error of {error} for one column."));
        Ok(())
    }

    /// For a conditional model, how often the intervals of each column hold the real value, with a header.
    /// It is empty for other models.
    pub fn calibration_table(&self) -> Vec<Vec<String>> {
        let levels = LEVELS.map(|level| format!("in its {:.0}% interval", 100.0 * level));
        let header = ["column".to_owned()].into_iter().chain(levels).collect();
        let row = |own: &Ranks| {
            [own.name.clone()]
                .into_iter()
                .chain(LEVELS.map(|level| percent(own.coverage(level))))
                .collect()
        };
        let header = (!self.calibration.is_empty()).then_some(header);
        header.into_iter().chain(self.calibration.iter().take(LISTED).map(row)).collect()
    }

    pub(crate) fn show_calibration(&self, page: &mut Page) -> Result<()> {
        if self.calibration.is_empty() {
            return Ok(());
        }
        let series = |points: &dyn Fn(&Ranks) -> Vec<(f64, f64)>, right: [(f64, f64); 2]| {
            let own = self.calibration.iter().take(PLOTTED);
            let own = own.map(|own| Series { label: own.name.clone(), points: points(own) });
            own.chain([Series { label: "a right model".into(), points: right.into() }]).collect()
        };
        let tenths = || (0..=BINS).map(|bin| bin as f64 / BINS as f64);
        let coverages = |own: &Ranks| tenths().map(|level| (level, own.coverage(level))).collect();
        let histogram = |own: &Ranks| {
            let width = 1.0 / BINS as f64;
            let count = |low: f64| {
                own.ranks.iter().filter(|rank| (low..low + width).contains(rank)).count()
            };
            let density =
                |low| (low + width / 2.0, count(low) as f64 / width / own.ranks.len() as f64);
            tenths().take(BINS).map(density).collect()
        };
        let chart = |title, axes, series| Lines { title, axes, log: [false; 2], series };
        let picture = plot::lines(&[
            chart(
                "Coverage",
                ["level of the interval", "share of real values inside"],
                series(&coverages, [(0.0, 0.0), (1.0, 1.0)]),
            ),
            chart(
                "Ranks",
                ["rank of the real value among draws", "density"],
                series(&histogram, [(0.0, 1.0), (1.0, 1.0)]),
            ),
        ])?;
        page.heading("Calibration")
            .text("Each real value is compared with draws for its row's conditions. Coverage below the diagonal, or ranks in a U, mean that the model is too sure. Ranks on a slope mean that it is biased. The worst columns come first.")
            .table(&self.calibration_table())
            .picture("Coverage and ranks", &picture);
        Ok(())
    }
}
