//! The result of a study, as a table, a CSV file and a plot.

use std::io::Write;
use std::path::{Path, PathBuf};

use fm_data::write_cells;
use fm_eval::plot::{self, Lines, Series};

use crate::evaluate::evaluator::figure;
use crate::store::files::{check_writable, free_path, write_file};
use crate::{Error, Result};

const FILES: [&str; 2] = ["compare.csv", "compare.png"];

/// One choice at one budget.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    choice: String,
    budget: Option<usize>,
    nfe: Option<f64>,
    /// The mean of each of the comparison's metrics over the seeds, and its standard deviation.
    scores: Vec<(f64, Option<f64>)>,
}

impl Entry {
    /// From the measured NFE and the scores of each seed.
    pub fn new(choice: &str, budget: Option<usize>, seeds: &[(f64, Vec<f64>)]) -> Self {
        let count = seeds.len() as f64;
        let summary = |metric: usize| {
            let values = || seeds.iter().map(|(_, scores)| scores[metric]);
            let mean = values().sum::<f64>() / count;
            (
                mean,
                (count > 1.0).then(|| {
                    (values().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0))
                        .sqrt()
                }),
            )
        };
        Self {
            choice: choice.into(),
            budget,
            nfe: budget.map(|_| seeds[0].0),
            scores: (0..seeds[0].1.len()).map(summary).collect(),
        }
    }
}

/// The result of a study. Its last entry is what real rows score.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub(crate) metrics: Vec<&'static str>,
    pub(crate) entries: Vec<Entry>,
    /// What was measured, and what was left out.
    pub notes: Vec<String>,
}

impl Comparison {
    /// The files that [`Comparison::write`] makes in `folder`, if they may be written.
    pub fn files(folder: &Path, replace: bool) -> Result<Vec<PathBuf>> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::file(folder, "this is not a folder"));
        }
        check_writable(folder)?;
        FILES.iter().map(|name| free_path(&folder.join(name), replace)).collect()
    }

    /// Writes `compare.csv` and `compare.png`.
    pub fn write(&self, folder: &Path, replace: bool) -> Result<Vec<PathBuf>> {
        let files = Self::files(folder, replace)?;
        let picture = self.picture()?;
        write_file(&files[0], replace, |file| Ok(write_cells(file, b',', &self.records())?))?;
        write_file(&files[1], replace, |file| Ok(file.write_all(&picture)?))?;
        Ok(files)
    }

    /// The results for reading, with a header.
    pub fn table(&self) -> Vec<Vec<String>> {
        let cell = |&(mean, deviation): &(f64, Option<f64>)| match deviation {
            _ if mean.is_nan() => "-".into(),
            Some(deviation) => format!("{} ± {}", figure(mean), figure(deviation)),
            None => figure(mean),
        };
        self.rows(self.metrics.iter().map(|&metric| metric.into()).collect(), |entry| {
            entry.scores.iter().map(cell).collect()
        })
    }

    /// The results for programs, with a header: one number or nothing in each cell but the first.
    pub fn records(&self) -> Vec<Vec<String>> {
        let has_seeds = self.entries[0].scores[0].1.is_some();
        let names = self.metrics.iter().flat_map(|metric| {
            [metric.to_string()].into_iter().chain(has_seeds.then(|| format!("{metric}_sd")))
        });
        let numbers = |entry: &Entry| {
            let values = entry
                .scores
                .iter()
                .flat_map(|&(mean, deviation)| [mean].into_iter().chain(deviation));
            values
                .map(
                    |value| if value.is_nan() { String::new() } else { (value as f32).to_string() },
                )
                .collect()
        };
        self.rows(names.collect(), numbers)
    }

    fn rows(&self, names: Vec<String>, cells: impl Fn(&Entry) -> Vec<String>) -> Vec<Vec<String>> {
        let text = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
        let row = |entry: &Entry| {
            [
                vec![
                    entry.choice.clone(),
                    text(entry.budget.map(|budget| budget as f64)),
                    text(entry.nfe),
                ],
                cells(entry),
            ]
            .concat()
        };
        let header = [["choice", "budget", "nfe"].map(String::from).into(), names].concat();
        [header].into_iter().chain(self.entries.iter().map(row)).collect()
    }

    /// The plot, as a PNG file.
    pub fn picture(&self) -> Result<Vec<u8>> {
        let all = || self.entries.iter().filter_map(|entry| entry.nfe);
        let ends = [all().fold(f64::INFINITY, f64::min), all().fold(0.0, f64::max)];
        let chart = |(metric, name): (usize, &&'static str)| {
            let choices = self.entries.chunk_by(|a, b| a.choice == b.choice).map(|entries| {
                let point = |entry: &Entry| {
                    entry
                        .nfe
                        .map_or(ends.to_vec(), |nfe| vec![nfe])
                        .into_iter()
                        .map(|nfe| (nfe, entry.scores[metric].0))
                        .collect::<Vec<_>>()
                };
                Series {
                    label: entries[0].choice.clone(),
                    points: entries.iter().flat_map(point).collect(),
                }
            });
            Lines {
                title: name,
                axes: ["network evaluations", ""],
                log: [true, *name != "precision"],
                series: choices.collect(),
            }
        };
        let shown =
            self.metrics.iter().enumerate().filter(|(_, name)| {
                ["sliced_wasserstein", "precision", "solver_error"].contains(name)
            });
        Ok(plot::lines(&shown.map(chart).collect::<Vec<_>>())?)
    }
}
