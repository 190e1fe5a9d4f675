//! An evaluation as one HTML page.

use std::io::Write;
use std::path::Path;

use fm_eval::Page;
use fm_eval::plot::{self, Lines, Series};
use fm_sample::Solver;

use crate::evaluate::preview::loss_picture;
use crate::store::files::{free_path, write_file};
use crate::{Evaluation, Result, Sampling};

const BUDGETS: [usize; 6] = [1, 2, 4, 8, 16, 32];
/// The multiply-adds that one network call may take for the curves of quality against NFE.
const CURVE_WORK: f64 = 6e7;

impl Evaluation<'_> {
    /// Writes [`Evaluation::report`] to `path`, which must be new unless `replace` is set.
    pub fn write_report(&self, path: &Path, replace: bool) -> Result<()> {
        let path = free_path(path, replace)?;
        let report = self.report()?;
        write_file(&path, replace, |file| Ok(file.write_all(report.as_bytes())?))
    }

    /// The figures and pictures as HTML that needs no other file.
    pub fn report(&self) -> Result<String> {
        let spec = self.generator.spec();
        let name = spec
            .origin
            .as_ref()
            .and_then(|origin| origin.file()?.file_name())
            .map_or("a table".into(), |name| name.to_string_lossy());
        let recipe = &spec.recipe;
        let mut page = Page::new(&format!("fm: a model of {name}"));
        page.text(&format!("The data has {}.", spec.describe_data()));
        let steps = self.generator.summary().model_step;
        page.text(&format!(
            "Model: {}, predicting the {} on the {} path, after {steps} steps.",
            recipe.model, recipe.prediction, recipe.schedule
        ));
        page.heading("Figures").text(&self.notes.join(" ")).table(&self.table());

        let tables = self.fidelity_tables();
        if !tables.is_empty() {
            page.heading("Columns and pairs").text("Distances from the held-out rows, from 0 to 1. Real rows show how much of that is chance.");
            tables.iter().for_each(|table| _ = page.table(table));
        }
        spec.kind().show(self, &mut page)?;
        if let Some(picture) = loss_picture(&self.generator.summary().history)? {
            page.heading("Loss").text("Its floor is the variance of the target, not 0, so it cannot rank different schedules or time samplers.");
            page.picture("Loss by step and by time", &picture);
        }
        page.heading("Quality against NFE")
            .picture("Distance from the data by budget", &self.quality_curves()?);
        Ok(page.finish())
    }

    fn quality_curves(&self) -> Result<Vec<u8>> {
        let count = self
            .generator
            .affordable_rows(CURVE_WORK)
            .clamp(200, 2000)
            .min(self.evaluator.real.count());
        let curve = |label: &str, solver| -> Result<Series> {
            let point = |nfe| {
                let sampler = Sampling { solver, nfe: Some(nfe), ..Sampling::default() }
                    .sampler(self.generator.spec())?;
                let (samples, nfe) = self.generator.codes(&sampler, count, self.seed)?;
                Ok((nfe, self.evaluator.distance(&samples)?))
            };
            Ok(Series {
                label: label.into(),
                points: BUDGETS.into_iter().map(point).collect::<Result<_>>()?,
            })
        };
        let floor = self.evaluator.distance(&self.evaluator.real.head(count))?;
        let real = Series {
            label: "real rows".into(),
            points: [1.0, 32.0].map(|nfe| (nfe, floor)).into(),
        };
        let euler = (!self.generator.spec().kind().is_discrete())
            .then(|| curve("euler", Some(Solver::Euler)))
            .transpose()?;
        let series =
            [curve("default solver", None)?].into_iter().chain(euler).chain([real]).collect();
        let axes = [
            "network evaluations",
            if self.evaluator.features.is_some() {
                "feature distance"
            } else {
                "sliced Wasserstein"
            },
        ];
        Ok(plot::lines(&[Lines {
            title: &format!("{count} samples"),
            axes,
            log: [true; 2],
            series,
        }])?)
    }
}
