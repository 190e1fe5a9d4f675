//! A first look at a model that has just been trained.

use std::path::PathBuf;

use fm_core::{Distribution, Key, Rows};
use fm_data::{Format, write_rows};
use fm_eval::Slices;
use fm_eval::plot::{self, Cloud, Lines, Series};
use fm_train::{BINS, History};

use crate::folder::{Folder, LOSSES, PICTURE, SAMPLES};
use crate::split::Split;
use crate::{Generator, Result, Sampling};

/// The multiply-adds that the samples may take: a fraction of a second on a laptop.
const WORK: f64 = 1e10;
const SAMPLE_RANGE: (usize, usize) = (200, 10_000);

/// Figures and files from a few samples.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preview {
    /// How many samples were drawn.
    pub samples: usize,
    /// Their sliced Wasserstein distance from the held-out rows, or from training rows if none are
    /// held out, in the units that the network sees.
    pub distance: f64,
    /// The same for as many training rows: what a perfect model would score.
    pub floor: f64,
    /// The files written.
    pub files: Vec<PathBuf>,
}

impl Preview {
    pub(crate) fn new(
        generator: &Generator,
        split: &Split,
        folder: Option<&Folder>,
    ) -> Result<Self> {
        let (spec, sampler) = (generator.spec(), Sampling::default().sampler(generator.spec())?);
        let count = generator
            .affordable_rows(WORK / spec.recipe.nfe as f64)
            .clamp(SAMPLE_RANGE.0, SAMPLE_RANGE.1);
        let (samples, _) = generator.codes(&sampler, count, 0)?;
        let real_rows = |seed| {
            Rows::new(split.train.draw(count, &mut Key::new(seed).rng()), spec.codec.width())
        };
        let (real, reference) =
            (real_rows(0)?, split.held_out.clone().map_or_else(|| real_rows(1), Ok)?);
        let slices = Slices::new(&reference);
        let (distance, floor) = (slices.distance(&samples)?, slices.distance(&real)?);
        let mut files = Vec::new();
        if let Some(folder) = folder {
            let (schema, values) = (spec.codec.schema(), spec.codec.decode(samples.values()));
            let real = spec.codec.decode(if split.train.count() <= count {
                split.train.values()
            } else {
                real.values()
            });
            let clouds = [
                Cloud { label: "data", values: &real },
                Cloud { label: "samples", values: &values },
            ];
            let picture = plot::points(&schema.labels(), &clouds)?;
            let mut text = Vec::new();
            write_rows::<std::io::Error>(
                &mut text,
                Format::Csv,
                schema,
                count,
                [Ok(values)].into_iter(),
            )?;
            let losses =
                loss_picture(&generator.summary().history)?.map(|picture| (LOSSES, picture));
            for (name, bytes) in [(PICTURE, picture), (SAMPLES, text)].into_iter().chain(losses) {
                folder.write(name, &bytes)?;
                files.push(folder.file(name));
            }
        }
        Ok(Self { samples: count, distance, floor, files })
    }
}

/// The loss by step, and by time bin at the end; `None` if nothing was trained.
pub(crate) fn loss_picture(history: &History) -> std::io::Result<Option<Vec<u8>>> {
    let Some(recent) = history.recent() else { return Ok(None) };
    let series = |label: &str, points: Vec<_>| {
        (!points.is_empty()).then(|| Series { label: label.into(), points })
    };
    let training = history.intervals.iter().map(|interval| (interval.step as f64, interval.loss()));
    let held_out = history.held_out.iter().map(|&(step, loss)| (step as f64, loss));
    let by_step = [series("training", training.collect()), series("held out", held_out.collect())];
    let bins = recent.by_bin().into_iter().enumerate();
    let by_time = series(
        "training",
        bins.filter_map(|(bin, loss)| Some(((bin as f64 + 0.5) / BINS as f64, loss?))).collect(),
    );
    plot::lines(&[
        Lines {
            title: "Loss by step",
            axes: ["step", "loss"],
            log: [false; 2],
            series: by_step.into_iter().flatten().collect(),
        },
        Lines {
            title: "Final loss by time",
            axes: ["t (0 is noise, 1 is data)", "loss"],
            log: [false; 2],
            series: by_time.into_iter().collect(),
        },
    ])
    .map(Some)
}
