//! `fm eval`.

use std::path::{Path, PathBuf};

use fm_data::Table;
use fm_model::{Result, Run};
use serde_json::json;

use crate::asked::all_idle;
use crate::common::{Common, spare_inputs};
use crate::method_args::{self, MethodArgs};
use crate::read_args::ReadArgs;
use crate::report::{Report, note};

/// A run, and the real rows to judge it against.
#[derive(clap::Args)]
pub struct Subject {
    /// A folder made by `fm train`
    pub run: PathBuf,
    /// Real rows that the model has not seen [default: those held out in training]
    data: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Subject {
    /// Fails if `output` is a file that judging `run` reads.
    pub fn spare_inputs(&self, output: &Path, run: &Run) -> Result<()> {
        spare_inputs(output, run, &[self.data.as_deref(), self.read.labels.as_deref()])
    }

    /// The training table, if it can still be read, and the fresh one, if one was named.
    pub fn tables(&self, run: &Run, common: &Common) -> Result<(Option<Table>, Option<Table>)> {
        let fresh = match &self.data {
            Some(path) => {
                let options = self.read.like(path, run.spec(), common)?;
                Some(fm_data::load_like(path, run.spec().codec.schema(), &options)?)
            }
            None => {
                let reason = "no DATA is named, and the training data is read as it was then";
                common.asked.refuse(&all_idle::<ReadArgs>(reason))?;
                None
            }
        };
        match run.spec().training_data() {
            Err(error) if fresh.is_none() => Err(fm_core::Error::Invalid(format!(
                "{error}; name real rows after the run to judge it against"
            ))
            .into()),
            training => Ok((training.ok(), fresh)),
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    method: MethodArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let run = Run::open_trained(&args.subject.run)?;
    let sampling = args.method.sampling(run.spec(), common)?;
    let (training, fresh) = args.subject.tables(&run, common)?;
    let (engine, generator) = common.load(&run, 10_000, run.spec().recipe.nfe)?;
    let evaluation = generator.evaluate(training.as_ref(), fresh.as_ref(), &sampling)?;

    let mut report = Report::new(
        &engine,
        json!({ "nfe": method_args::count(evaluation.nfe), "notes": evaluation.notes, "report": null }),
    );
    for figure in &evaluation.metrics {
        report.json["metrics"][figure.key] = json!({ "model": figure.model, "real": figure.real });
    }
    (report.json["columns"], report.json["pairs"]) =
        (json!(evaluation.columns), json!(evaluation.pairs));
    evaluation.fidelity_tables().iter().for_each(|table| report.table(table, &[]));
    report.table(&evaluation.table(), &evaluation.notes);
    let spared = |path: PathBuf| args.subject.spare_inputs(&path, &run).map(|()| path);
    match run.report_path(common.force).and_then(spared) {
        Ok(path) => {
            evaluation.write_report(&path, common.force)?;
            report.json["report"] = path.display().to_string().into();
            report.line("report", path.display());
        }
        // The figures are worth having without the page.
        Err(reason) => note!("no new report: {reason}"),
    }
    Ok(report)
}
