//! A first look at a model that has just been trained.

use std::path::PathBuf;

use fm_core::Key;
use fm_eval::plot::{self, Lines, Series};
use fm_eval::{Slices, nearness};
use fm_train::{BINS, History};

use crate::store::folder::Folder;
use crate::store::run::LOSSES;
use crate::train::split::Split;
use crate::{Generator, Result, Sampling};

/// The multiply-adds that the samples may take: a fraction of a second on a laptop.
const WORK: f64 = 1e10;
/// The most values on one side of a figure.
const MAX_VALUES: usize = 1_000_000;
/// Nearness is that of up to so many rows, to up to so many training rows.
const NEARNESS_ROWS: usize = 500;
const NEARNESS_TRAINING_ROWS: usize = 50_000;
/// After a long run, more work goes into up to so many samples: this share of the training's.
const USUAL_SAMPLES: usize = 500;
const USUAL_EXPENSIVE_SAMPLES: usize = 100;
const TRAINING_SHARE: f64 = 0.1;
const MIN_SAMPLES: usize = 8;
const MAX_SAMPLES: usize = 10_000;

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
    /// The median distance to the nearest training row, of the samples and of the held-out rows if
    /// there are any. Samples that are much nearer are copies.
    pub nearness: Option<[f64; 2]>,
    /// For lines of text, the share of the samples that are in no line of the training data.
    pub new_share: Option<f64>,
    /// The files written.
    pub files: Vec<PathBuf>,
}

impl Preview {
    pub(crate) fn new(
        generator: &Generator,
        split: &Split,
        folder: Option<&Folder>,
    ) -> Result<Self> {
        let spec = generator.spec();
        let sampler = Sampling::default().sampler(generator.spec())?;
        let count = sample_count(generator);
        let (samples, _) = generator.codes(&sampler, count, 0)?;
        let codec = &spec.codec;
        let mut rng = Key::new(0).purpose("preview").rng();
        let values = codec.decode(samples.values());
        let real = split.train.shuffled(count, &mut rng).values();
        let reference = split
            .held_out
            .as_ref()
            .unwrap_or(&split.train)
            .shuffled((MAX_VALUES / codec.width()).min(MAX_SAMPLES), &mut rng);
        let [seen, reference] = [codec.embed(&values)?, codec.embed(&reference.values())?];
        let slices = Slices::new(&reference);
        let distance = slices.distance(&seen)?;
        let floor = slices.distance(&codec.embed(&real)?)?;
        let nearness = split.held_out.as_ref().map(|_| -> Result<_> {
            let training = codec.embed(
                &split
                    .train
                    .shuffled((MAX_VALUES / codec.width()).min(NEARNESS_TRAINING_ROWS), &mut rng)
                    .values(),
            )?;
            Ok([
                nearness(&seen.head(NEARNESS_ROWS), &training)?,
                nearness(&reference.head(NEARNESS_ROWS), &training)?,
            ])
        });
        let new_share = spec.kind().is_discrete().then(|| split.train.share_missing(&values));
        let mut files = Vec::new();
        if let Some(folder) = folder {
            let mut products = spec.kind().preview(generator, &real, values)?;
            products.extend(
                loss_picture(&generator.summary().history)?.map(|picture| (LOSSES, picture)),
            );
            for (name, bytes) in products {
                folder.write(name, &bytes)?;
                files.push(folder.file(name));
            }
        }
        Ok(Self {
            samples: count,
            distance,
            floor,
            nearness: nearness.transpose()?,
            new_share,
            files,
        })
    }
}

fn sample_count(generator: &Generator) -> usize {
    let spec = generator.spec();
    let affordable = |work: f64| generator.affordable_rows(work / spec.recipe.nfe as f64);
    let trained_rows = generator.summary().steps as f64 * spec.recipe.batch_size as f64;
    // A step costs about three calls of the network.
    let training = 3.0 * trained_rows * spec.work();
    let usual = if spec.is_expensive() { USUAL_EXPENSIVE_SAMPLES } else { USUAL_SAMPLES };
    let cheap = affordable(WORK).min(MAX_VALUES / spec.codec.width());
    cheap.max(affordable(TRAINING_SHARE * training).min(usual)).clamp(MIN_SAMPLES, MAX_SAMPLES)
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
