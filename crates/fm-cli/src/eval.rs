//! `fm eval`.

use std::path::{Path, PathBuf};

use fm_data::Table;
use fm_model::{Result, Run};
use serde_json::json;

use crate::common::Common;
use crate::method_args::MethodArgs;
use crate::read_args::ReadArgs;
use crate::report::{Report, note};
use crate::spelling::with_options;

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
        run.spec().refuse_to_overwrite(output, &[self.data.as_deref(), self.read.labels.as_deref()])
    }

    /// The training table, if it can still be read, and the fresh one, if one was named.
    pub fn tables(&self, run: &Run) -> Result<(Option<Table>, Option<Table>)> {
        run.spec().read_real_rows(
            None,
            self.data.as_ref().map(Into::into).as_ref(),
            &self.read.options(),
        )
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
    let (training, fresh) = args.subject.tables(&run)?;
    let (engine, generator) = common.load(&run, run.spec().evaluation_workload())?;
    let evaluation = generator.evaluate(training.as_ref(), fresh.as_ref(), &sampling)?;

    let notes: Vec<String> = evaluation.notes.iter().map(with_options).collect();
    let mut report = Report::new(&engine, json!({ "notes": notes, "report": null }));
    report.extend(evaluation.to_json());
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
