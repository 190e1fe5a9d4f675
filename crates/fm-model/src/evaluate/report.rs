//! An evaluation as one HTML page.

use std::io::Write;
use std::path::Path;

use fm_eval::Page;
use fm_eval::plot::{self, Lines, Series};
use fm_sample::Solver;

use crate::evaluate::evaluator::figure;
use crate::evaluate::preview::loss_picture;
use crate::evaluate::privacy::Privacy;
use crate::evaluate::verdict::percent;
use crate::store::files::{check_writable, free_path, write_file};
use crate::{Evaluation, Finding, Result, Sampling};

const BUDGETS: [usize; 6] = [1, 2, 4, 8, 16, 32];
/// The multiply-adds that one network call may take for the curves of quality against NFE.
const CURVE_WORK: f64 = 6e7;

impl Evaluation<'_> {
    /// Lets the report name settings as `respell` does; see [`Mention`](fm_core::Mention).
    pub fn spelled_by(self, respell: fn(&str) -> String) -> Self {
        Self { respell, ..self }
    }

    /// Fails if [`Evaluation::write_report`] would, before any work is done.
    pub fn check_report_path(path: &Path, replace: bool) -> Result<()> {
        let is_page = path.extension().is_some_and(|ending| {
            ending.eq_ignore_ascii_case("html") || ending.eq_ignore_ascii_case("htm")
        });
        if !is_page {
            return Err(crate::Error::file(
                path,
                "a report is a web page, so its name must end in .html",
            ));
        }
        free_path(path, replace)?;
        check_writable(path)
    }

    /// Writes [`Evaluation::report`] to `path`, which must be new unless `replace` is set.
    pub fn write_report(&self, path: &Path, replace: bool) -> Result<()> {
        let path = free_path(path, replace)?;
        let report = self.report()?;
        write_file(&path, replace, |file| Ok(file.write_all(report.as_bytes())?))
    }

    /// The figures and pictures as HTML that needs no other file.
    pub fn report(&self) -> Result<String> {
        let respell = self.respell;
        let spec = self.generator.spec();
        let name = spec
            .origin
            .as_ref()
            .and_then(|origin| origin.file()?.file_name())
            .map_or("a table".into(), |name| name.to_string_lossy());
        let subject = if self.is_foreign { "samples" } else { "a model" };
        let mut page = Page::new(&format!("fm: {subject} of {name}"));
        for Finding { topic, grade, text, advice } in self.verdict() {
            let title = format!("{}{}: {grade}", topic[..1].to_uppercase(), &topic[1..]);
            let advice = advice.map(|advice| format!("What to change: {}", respell(&advice)));
            page.finding(
                &grade.to_string(),
                &title,
                &[text].into_iter().chain(advice).collect::<Vec<_>>(),
            );
        }
        page.text(&format!("The data has {}.", spec.describe_data()));
        self.show_rules(&mut page);
        self.show_privacy(&mut page);
        page.heading("Figures").text(&respell(&self.notes.join(" "))).table(&self.table());
        self.show_calibration(&mut page)?;
        spec.kind().show(self, &mut page)?;
        let tables = self.fidelity_tables();
        if !tables.is_empty() {
            page.heading("Distances of columns and pairs").text(
                "From the held-out rows, from 0 to 1. Real rows show how much of that is chance.",
            );
            tables.iter().for_each(|table| _ = page.table(table));
        }
        if !self.is_foreign {
            self.show_model(&mut page)?;
        }
        Ok(page.finish())
    }

    fn show_rules(&self, page: &mut Page) {
        let rows = self.rules.iter().map(|check| vec![check.rule.clone(), percent(check.broken)]);
        if !self.rules.is_empty() {
            let header = ["rule of the data", "samples that break it"].map(String::from).into();
            page.heading("Rules").table(&[header].into_iter().chain(rows).collect::<Vec<_>>());
        }
    }

    fn show_privacy(&self, page: &mut Page) {
        let Privacy { copies, too_close, membership, replaced, .. } = &self.privacy;
        let Some(copies) = copies else { return };
        let result = |fails: bool| if fails { "fails" } else { "passes" };
        let row = |test: &str, [found, baseline]: [String; 2], fails| {
            vec![test.into(), found, baseline, result(fails).into()]
        };
        let mut rows = vec![
            ["test", "samples", "entities not trained on", "result"].map(String::from).into(),
            row(
                "Equal to one entity's row",
                [copies.samples.exact, copies.chance.exact].map(percent),
                copies.excess > 1.0,
            ),
            row(
                "Twice as near to one entity as to any other",
                [copies.samples.near, copies.chance.near].map(percent),
                copies.excess > 1.0,
            ),
        ];
        rows.extend(too_close.map(|test| {
            row(
                "Unusually near the closest training row",
                [test.found, test.baseline].map(percent),
                test.fails(),
            )
        }));
        let nearness = self
            .metrics
            .iter()
            .filter(|metric| metric.key == "nearness" && !self.evaluator.is_seen);
        rows.extend(nearness.map(|metric| {
            vec![
                "Median distance to the closest training row".into(),
                figure(metric.model),
                metric.real.map(figure).unwrap_or_default(),
                String::new(),
            ]
        }));
        rows.extend(membership.map(|test| {
            row(
                "Membership: AUC of guessing who was trained on",
                [test.found, test.baseline].map(figure),
                test.fails(),
            )
        }));
        page.heading("Privacy")
            .text("An entity is the person, or other private owner, whom a row is about.")
            .table(&rows);
        if !replaced.is_empty() {
            let header = ["replaced column", "samples get"].map(String::from).into();
            page.text("No real value of these columns is in a sample or in the model.");
            page.table(
                &[header]
                    .into_iter()
                    .chain(replaced.iter().map(|row| row.to_vec()))
                    .collect::<Vec<_>>(),
            );
        }
    }

    fn show_model(&self, page: &mut Page) -> Result<()> {
        let recipe = &self.generator.spec().recipe;
        let summary = self.generator.summary();
        page.heading("The model").text(&format!(
            "It is the model {}, predicting the {} on the {} path, after {} steps.",
            recipe.model, recipe.prediction, recipe.schedule, summary.model_step
        ));
        if let Some(picture) = loss_picture(&summary.history)? {
            page.heading("Loss").text("Its floor is the variance of the target, not 0, so it cannot rank different schedules or time samplers.");
            page.picture("Loss by step and by time", &picture);
        }
        page.heading("Quality against NFE")
            .picture("Distance from the data by budget", &self.quality_curves()?);
        Ok(())
    }

    fn quality_curves(&self) -> Result<Vec<u8>> {
        let count =
            self.generator.affordable_rows(CURVE_WORK).clamp(200, 2000).min(self.evaluator.count);
        let curve = |label: &str, solver| -> Result<Series> {
            let point = |nfe| {
                let sampler = Sampling { solver, nfe: Some(nfe), ..Sampling::default() }
                    .sampler(self.generator.spec())?;
                let (samples, nfe) = self.generator.codes(&sampler, count, self.seed)?;
                Ok((
                    nfe,
                    self.evaluator
                        .distance(&self.generator.spec().codec.decode(samples.values()))?,
                ))
            };
            Ok(Series {
                label: label.into(),
                points: BUDGETS.into_iter().map(point).collect::<Result<_>>()?,
            })
        };
        let floor =
            self.evaluator.distance(self.evaluator.head(&self.evaluator.real_values, count))?;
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
