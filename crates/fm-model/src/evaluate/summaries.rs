//! A table's columns and pairs as shares of a few bins, which show no single row.

use fm_data::{ColumnType, Schema};
use fm_eval::{Chart, Page};

use crate::Evaluation;

const MAX_COLUMNS: usize = 100;
const BARS: usize = 10;
/// The bins on each side of a pair's grid, and how many pairs are shown.
const SIDE: usize = 5;
const PAIRS: usize = 4;
const PAIRED_COLUMNS: usize = 40;
/// A bin with fewer entities than this is shown as empty.
const MIN_ENTITIES: usize = 5;
const DAY: f64 = 86_400.0;

/// The bins of one column. They come from the samples, or from values that many entities have.
struct Bins {
    column: usize,
    labels: Vec<String>,
    /// The value of each bin, or else where each but the first starts.
    values: Vec<f64>,
    are_borders: bool,
}

/// Row-major values, and the entity of each row.
struct Side<'a> {
    values: &'a [f64],
    owners: Vec<u32>,
    dim: usize,
}

impl Side<'_> {
    fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        self.values.iter().skip(column).step_by(self.dim).copied()
    }

    /// The share of the rows in each of `count` bins.
    fn shares(&self, count: usize, bins: impl Iterator<Item = usize>) -> Vec<f64> {
        let mut owners = vec![Vec::new(); count];
        let mut rows = vec![0.0; count];
        for (bin, &owner) in bins.zip(&self.owners) {
            rows[bin] += 1.0 / self.owners.len() as f64;
            if owners[bin].len() < MIN_ENTITIES && !owners[bin].contains(&owner) {
                owners[bin].push(owner);
            }
        }
        rows.into_iter()
            .zip(owners)
            .map(|(share, owners)| if owners.len() < MIN_ENTITIES { 0.0 } else { share })
            .collect()
    }
}

/// The round number nearest to `value`, for borders that are about `gap` apart.
fn round(value: f64, gap: f64, is_date: bool) -> f64 {
    let exponent = gap.max(1e-300).log10().floor() as i32;
    match [DAY, 3600.0, 60.0].into_iter().find(|&unit| is_date && unit <= gap) {
        Some(unit) => (value / unit).round() * unit,
        None if exponent < 0 => (value * 10f64.powi(-exponent)).round() / 10f64.powi(-exponent),
        None => (value / 10f64.powi(exponent)).round() * 10f64.powi(exponent),
    }
}

impl Bins {
    fn new(schema: &Schema, column: usize, drawn: &Side<'_>, count: usize) -> Self {
        let mut sorted: Vec<f64> = drawn.column(column).filter(|value| !value.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let mut runs: Vec<&[f64]> = sorted.chunk_by(f64::eq).collect();
        let cell = |value: f64| {
            let text = schema.cell(column, value);
            let without_midnight = [" 00:00:00", "T00:00:00"]
                .into_iter()
                .find_map(|midnight| text.strip_suffix(midnight));
            without_midnight.map_or(text.clone(), Into::into)
        };
        let has_words = schema.categories.contains_key(&column);
        let are_borders = !has_words && runs.len() > count;
        let (values, mut labels): (Vec<f64>, Vec<String>);
        if are_borders {
            let quantile = |place: usize| sorted[place * (sorted.len() - 1) / count];
            let is_date = schema.kind(column) == ColumnType::Date;
            let gap = |place: usize| {
                (quantile(place + 1) - quantile(place)).min(quantile(place) - quantile(place - 1))
            };
            let border = |place: usize| {
                if gap(place) > 0.0 {
                    round(quantile(place), gap(place), is_date)
                } else {
                    quantile(place)
                }
            };
            let mut borders: Vec<f64> = (1..count).map(border).collect();
            // A value that fills whole bins gets one of its own.
            let masses = runs.array_windows().filter(|[run, _]| run.len() * count > sorted.len());
            borders.extend(masses.flat_map(|[run, next]| [run[0], next[0]]));
            borders.retain(|&border| border > sorted[0]);
            borders.sort_unstable_by(f64::total_cmp);
            borders.dedup();
            let label = |bin: usize| {
                let [from, to] =
                    [bin.checked_sub(1), Some(bin)].map(|place| borders.get(place?).copied());
                let inside = &sorted[sorted.partition_point(|&value| Some(value) < from)
                    ..sorted.partition_point(|&value| to.is_none_or(|to| value < to))];
                match (from, to) {
                    _ if inside.len() >= MIN_ENTITIES && inside.first() == inside.last() => {
                        cell(inside[0])
                    }
                    (Some(from), _) if is_date => format!("from {}", cell(from)),
                    (None, Some(to)) if is_date => format!("before {}", cell(to)),
                    (Some(from), Some(to)) => format!("{} to under {}", cell(from), cell(to)),
                    (Some(from), None) => format!("{} or more", cell(from)),
                    (None, to) => to.map_or("any value".into(), |to| format!("under {}", cell(to))),
                }
            };
            labels = (0..=borders.len()).map(label).collect();
            values = borders;
        } else {
            runs.retain(|run| run.len() >= MIN_ENTITIES && !cell(run[0]).is_empty());
            if has_words {
                runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
            }
            values = runs.iter().take(count).map(|run| run[0]).collect();
            labels = values.iter().map(|&value| cell(value)).chain(["(other)".into()]).collect();
        }
        labels.push("(missing)".into());
        Self { column, labels, values, are_borders }
    }

    fn of<'a>(&'a self, side: &'a Side<'_>) -> impl Iterator<Item = usize> {
        side.column(self.column).map(|value| match value {
            _ if value.is_nan() => self.values.len() + 1,
            _ if self.are_borders => self.values.partition_point(|&border| border <= value),
            _ => self.values.iter().position(|&own| own == value).unwrap_or(self.values.len()),
        })
    }
}

impl Evaluation<'_> {
    pub(crate) fn show_summaries(&self, page: &mut Page) {
        let codec = &self.generator.spec.codec;
        let schema = codec.schema();
        let dim = schema.dim();
        let count = self.values.len() / dim;
        let rows = self.evaluator.others.shuffled(count, &mut fm_core::Key::new(0).rng());
        let values = rows.values();
        let real = Side { values: &values, owners: rows.owners(), dim };
        let drawn = Side { values: &self.values, owners: (0..count as u32).collect(), dim };
        let columns: Vec<usize> =
            (0..dim).filter(|&column| codec.constant(column).is_none()).take(MAX_COLUMNS).collect();

        let chart = |&column: &usize| {
            let bins = Bins::new(schema, column, &drawn, BARS);
            let shares = [&real, &drawn].map(|side| side.shares(bins.labels.len(), bins.of(side)));
            Chart { title: schema.label(column), rows: bins.labels, columns: Vec::new(), shares }
        };
        page.heading("Columns")
            .text(&format!("The share of the rows in each bin. Real rows are blue, and samples are orange. A bin with fewer than {MIN_ENTITIES} entities is shown as empty."))
            .charts(&columns.iter().map(chart).collect::<Vec<_>>());

        let coarse: Vec<Bins> = columns
            .iter()
            .take(PAIRED_COLUMNS)
            .map(|&column| Bins::new(schema, column, &drawn, SIDE))
            .collect();
        let grid = |[a, b]: [&Bins; 2]| {
            let width = b.labels.len();
            let shares = [&real, &drawn].map(|side| {
                side.shares(
                    a.labels.len() * width,
                    a.of(side).zip(b.of(side)).map(|(x, y)| x * width + y),
                )
            });
            let title = format!(
                "{} (down) and {} (across)",
                schema.label(a.column),
                schema.label(b.column)
            );
            Chart { title, rows: a.labels.clone(), columns: b.labels.clone(), shares }
        };
        let pairs = coarse
            .iter()
            .enumerate()
            .flat_map(|(place, b)| coarse[..place].iter().map(move |a| [a, b]));
        let mut grids: Vec<(f64, [usize; 2], Chart)> = pairs
            .map(|pair| {
                let chart = grid(pair);
                (dependence(&chart), pair.map(|bins| bins.column), chart)
            })
            .collect();
        grids.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut shown = Vec::new();
        // Each column is shown once, so that one strong one does not fill the page.
        let is_new = |(_, pair, _): &(f64, [usize; 2], Chart)| {
            pair.iter().all(|column| !shown.contains(column)).then(|| shown.extend(*pair)).is_some()
        };
        let grids: Vec<Chart> =
            grids.into_iter().filter(is_new).take(PAIRS).map(|grid| grid.2).collect();
        if !grids.is_empty() {
            page.heading("Pairs")
                .text("The columns that depend most on each other, in percent of the rows.")
                .charts(&grids);
        }
    }
}

/// The total variation between the real rows' grid and that of independent columns.
fn dependence(chart: &Chart) -> f64 {
    let rows = chart.shares[0].chunks_exact(chart.columns.len());
    let across: Vec<f64> =
        (0..chart.columns.len()).map(|place| rows.clone().map(|row| row[place]).sum()).collect();
    let excess = |row: &[f64]| {
        row.iter()
            .zip(&across)
            .map(|(share, other)| (share - other * row.iter().sum::<f64>()).abs())
            .sum::<f64>()
    };
    rows.clone().map(excess).sum::<f64>() / 2.0
}
