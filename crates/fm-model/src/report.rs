//! An evaluation as one HTML page.

use std::io::Write;
use std::path::Path;

use fm_data::{Pixels, Table};
use fm_eval::Page;
use fm_eval::plot::{self, Lines, Map, Series};
use fm_sample::{Grid, Solver};

use crate::files::{free_path, write_file};
use crate::preview::loss_picture;
use crate::sheets::images;
use crate::{Evaluation, Result, Sampling, Scoring};

const MAP_CELLS: f64 = 12_800.0;
const SHOWN_LINES: usize = 30;
const SHOWN_IMAGES: usize = 60;
const BUDGETS: [usize; 6] = [1, 2, 4, 8, 16, 32];
/// The multiply-adds that one network call may take for the curves of quality against NFE.
const CURVE_WORK: f64 = 6e7;

impl Evaluation<'_> {
    /// Writes [`Evaluation::report`] to `path`, which must be new unless `replace` is set.
    pub fn write_report(&self, path: &Path, replace: bool) -> Result<()> {
        let (path, report) = (free_path(path, replace)?, self.report()?);
        write_file(&path, replace, |file| Ok(file.write_all(report.as_bytes())?))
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
            None if spec.has_tokens() => format!("{} lines of text.", spec.rows),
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
            None => {
                self.show_map(&mut page)?;
                self.show_lines(&mut page);
                self.show_points(&mut page)?;
            }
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
        // A map already shows its two columns.
        let shown = if codec.map_axes().is_some() { 2 } else { 1 };
        if gallery.variables.iter().filter(|variable| variable.words.is_none()).count() > shown {
            page.heading("Data against samples")
                .picture("Scatter plots of data and samples", &gallery.points()?);
        }
        page.heading("Marginals")
            .text("The data is blue, and the samples are orange.")
            .picture("A histogram per column", &gallery.marginals()?);
        if self.trajectory.is_empty() {
            return Ok(());
        }
        page.heading("The flow").text("From noise at t = 0 to data at t = 1, in the network's units. Arrows show the mean velocity of the points around them.");
        page.picture(
            "Points, field and trajectories over time",
            &plot::flow(&codec.labels(), &self.trajectory)?,
        );
        Ok(())
    }

    fn show_lines(&self, page: &mut Page) {
        let (codec, columns) =
            (&self.generator.spec().codec, self.generator.spec().codec.schema().dim());
        let Some(vocabulary) = &codec.schema().vocabulary else { return };
        let samples = codec.decode(self.samples.head(SHOWN_LINES).values());
        let pairs = samples.chunks_exact(columns).zip(self.judge.values[1].chunks_exact(columns));
        let lines = pairs.map(|(sample, real)| {
            [sample, real].map(|row| vocabulary.line(&row[..codec.dim()])).into()
        });
        page.heading("Lines").table(
            &[vec!["samples".into(), "data".into()]].into_iter().chain(lines).collect::<Vec<_>>(),
        );
    }

    /// The density is that given the conditions of the first real row.
    fn show_map(&self, page: &mut Page) -> Result<()> {
        let (codec, schema) = (&self.generator.spec().codec, self.generator.spec().codec.schema());
        let Some(axes) = codec.map_axes().filter(|_| self.generator.check_density().is_ok()) else {
            return Ok(());
        };
        let spans = axes.map(|(_, [low, high])| high - low);
        let counts =
            spans.map(|span| (span * (MAP_CELLS / spans[0] / spans[1]).sqrt()).round() as usize);
        let mut cells = self.judge.values[1][..schema.dim()].repeat(counts[0] * counts[1]);
        for (cell, row) in cells.chunks_exact_mut(schema.dim()).enumerate() {
            for (side, index) in [cell % counts[0], cell / counts[0]].into_iter().enumerate() {
                row[axes[side].0] =
                    axes[side].1[0] + spans[side] * (index as f64 + 0.5) / counts[side] as f64;
            }
        }
        let method = Sampling {
            solver: Some(Solver::Midpoint),
            grid: Some(Grid::Power(2.0)),
            nfe: Some(64),
            ..Sampling::default()
        };
        let densities = self.generator.score(
            &Table::new(schema.clone(), cells)?,
            &Scoring { method, divergence: None },
            &mut |_| Ok(()),
        )?;
        let places = |values: &[f64]| {
            values
                .chunks_exact(schema.dim())
                .map(|row| axes.map(|(column, _)| row[column]))
                .collect::<Vec<_>>()
        };
        let (names, points) = (
            axes.map(|(column, _)| schema.label(column)),
            [places(&self.judge.values[1]), places(&codec.decode(self.samples.values()))],
        );
        let map = Map {
            axes: [0, 1].map(|side| (names[side].as_str(), axes[side].1)),
            log_densities: &densities,
            across: counts[0],
            points: [&points[0], &points[1]],
        };
        page.heading("Map")
            .text("The darkest cell is the densest, and white is 8 nats below it.")
            .picture("The density, the data and the samples", &plot::map(map)?);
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
        let euler = (!self.generator.spec().has_tokens())
            .then(|| curve("euler", Some(Solver::Euler)))
            .transpose()?;
        let series =
            [curve("default solver", None)?].into_iter().chain(euler).chain([real]).collect();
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
