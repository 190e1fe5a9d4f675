//! An evaluation as one HTML page.

use std::io::Write;
use std::path::Path;

use fm_data::Pixels;
use fm_eval::Page;
use fm_eval::plot::{self, Lines, Series};
use fm_sample::Solver;

use crate::output::{free_path, write_file};
use crate::preview::loss_picture;
use crate::sheets::images;
use crate::{Evaluation, Result, Sampling};

const SHOWN_IMAGES: usize = 60;
const BUDGETS: [usize; 6] = [1, 2, 4, 8, 16, 32];
/// The multiply-adds that one network call may take for the curves of quality against NFE.
const CURVE_WORK: f64 = 6e7;

impl Evaluation<'_> {
    /// Writes [`Evaluation::report`] to `path`, which must be new unless `replace` is set.
    pub fn write_report(&self, path: &Path, replace: bool) -> Result<()> {
        let (path, report) = (free_path(path, replace)?, self.report()?);
        write_file(&path, |file| Ok(file.write_all(report.as_bytes())?))
    }

    /// The figures and pictures as HTML that needs no other file.
    pub fn report(&self) -> Result<String> {
        let (spec, codec) = (self.generator.spec(), &self.generator.spec().codec);
        let name = spec
            .origin
            .as_ref()
            .and_then(|origin| origin.data.file_name())
            .map_or("a table".into(), |name| name.to_string_lossy());
        let (labels, recipe) = (codec.schema().labels(), &spec.recipe);
        let mut page = Page::new(&format!("fm: a model of {name}"));
        page.text(&match codec.schema().image {
            Some(image) => {
                format!("{} images of {} by {} pixels.", spec.rows, image.width, image.height)
            }
            None => {
                format!("{} rows of: {}.", spec.rows, labels[..labels.len().min(50)].join(", "))
            }
        });
        let steps = self.generator.summary().model_step;
        page.text(&format!(
            "Model: {}, predicting the {} on the {} path, after {steps} steps.",
            recipe.model, recipe.prediction, recipe.schedule
        ));
        page.heading("Figures").text(&self.notes.join(" ")).table(&self.table());

        let tables = self.likeness_tables();
        if !tables.is_empty() {
            page.heading("Columns and pairs").text("Distances from the held-out rows, from 0 to 1. Real rows show how much of that is chance.");
            tables.iter().for_each(|table| _ = page.table(table));
        }
        match codec.pixels() {
            Some(pixels) => self.show_images(pixels, &mut page)?,
            None => self.show_points(&mut page)?,
        }
        if let Some(picture) = loss_picture(&self.generator.summary().history)? {
            page.heading("Loss").text("Its floor is the variance of the target, not 0, so it cannot rank different schedules or time samplers.");
            page.picture("Loss by step and by time", &picture);
        }
        page.heading("Quality against NFE")
            .picture("Distance from the data by budget", &self.quality_curves()?);
        Ok(page.finish())
    }

    fn show_points(&self, page: &mut Page) -> Result<()> {
        let codec = &self.generator.spec().codec;
        let mut gallery = self.gallery();
        gallery.sets.truncate(2);
        if gallery.variables.iter().filter(|variable| variable.words.is_none()).count() > 1 {
            page.heading("Data against samples")
                .picture("Scatter plots of data and samples", &gallery.points()?);
        }
        page.heading("Marginals")
            .text("The data is blue, and the samples are orange.")
            .picture("A histogram per column", &gallery.marginals()?);
        page.heading("The flow").text("From noise at t = 0 to data at t = 1, in the network's units. Arrows show the mean velocity of the points around them.");
        page.picture(
            "Points, field and trajectories over time",
            &plot::flow(&codec.labels(), &self.trajectory)?,
        );
        Ok(())
    }

    fn show_images(&self, pixels: Pixels, page: &mut Page) -> Result<()> {
        let codec = &self.generator.spec().codec;
        for (title, values) in [
            ("Samples", &codec.decode(self.samples.head(SHOWN_IMAGES).values())),
            ("Data", &self.judge.values[1]),
        ] {
            page.heading(title).picture(
                title,
                &pixels.sheet(&images(values, codec.schema().dim(), SHOWN_IMAGES), 12)?,
            );
        }
        if let Some(sheet) = self.neighbour_sheet(pixels)? {
            page.heading("Nearest training images").text(
                "Samples are on the first line. A copy would look just like the image below it.",
            );
            page.picture("Samples above their nearest training images", &sheet);
        }
        page.heading("The flow")
            .picture("Samples on their way from noise", &self.flow_sheet(pixels)?);
        Ok(())
    }

    fn quality_curves(&self) -> Result<Vec<u8>> {
        let count = self
            .generator
            .affordable_rows(CURVE_WORK)
            .clamp(200, 2000)
            .min(self.judge.real.count());
        let curve = |label: &str, solver| -> Result<Series> {
            let point = |nfe| {
                let sampler = Sampling { solver, nfe: Some(nfe), ..Sampling::default() }
                    .sampler(self.generator.spec())?;
                let (samples, nfe) = self.generator.codes(&sampler, count, self.seed)?;
                Ok((nfe, self.judge.distance(&samples)?))
            };
            Ok(Series {
                label: label.into(),
                points: BUDGETS.into_iter().map(point).collect::<Result<_>>()?,
            })
        };
        let floor = self.judge.distance(&self.judge.real.head(count))?;
        let real = Series {
            label: "real rows".into(),
            points: [1.0, 32.0].map(|nfe| (nfe, floor)).into(),
        };
        let series =
            vec![curve("default solver", None)?, curve("euler", Some(Solver::Euler))?, real];
        let axes = [
            "network evaluations",
            if self.judge.features.is_some() { "feature distance" } else { "sliced Wasserstein" },
        ];
        Ok(plot::lines(&[Lines {
            title: &format!("{count} samples"),
            axes,
            log: [true; 2],
            series,
        }])?)
    }
}
