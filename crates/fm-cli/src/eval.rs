//! `fm eval`.

use std::path::{Path, PathBuf};

use fm_data::{ReadOptions, Table};
use fm_model::{Data, Evaluation, Generator, Result, Run, Training};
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
    /// Judge the rows of this file, which another tool has made. RUN may then be the table that it learnt from
    #[arg(long, value_name = "FILE", conflicts_with = "MethodArgs")]
    samples: Option<PathBuf>,
    /// Compare a predictor of this column that learns from samples with one that learns from real rows
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// Where to write the report [default: RUN/report.html, and none for --samples]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    method: MethodArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let Subject { run: path, data, read } = &args.subject;
    let is_table = args.samples.is_some() && !path.is_dir();
    let run = (!is_table).then(|| Run::open_trained(path)).transpose()?;
    let (engine, generator, training) = match &run {
        Some(run) => {
            let (engine, generator) = common.load(run, run.spec().evaluation_workload())?;
            (engine, generator, None)
        }
        None => {
            let data = Some(Data::File(path.clone()));
            let plan =
                Training { data, reading: read.options(), ..Training::default() }.plan(None)?;
            let engine = common.open(plan.spec.evaluation_workload())?;
            let generator = Generator::untrained(&plan, &engine.device)?;
            (engine, generator, Some(plan.table))
        }
    };
    let spec = generator.spec();
    let inputs = [data.as_deref(), read.labels.as_deref(), args.samples.as_deref()];
    if let Some(out) = &args.out {
        spec.refuse_to_overwrite(out, &inputs)?;
        Evaluation::check_report_path(out, common.force)?;
    }
    // For a table, the options have said how to read it, and the other files follow.
    let options = if is_table { ReadOptions::default() } else { read.options() };
    let rows_of = |file: &PathBuf| spec.read_rows(file, &options);
    let (training, fresh) = match training {
        Some(table) => (Some(table), data.as_ref().map(rows_of).transpose()?),
        None if data.is_none() && args.samples.is_some() => {
            spec.read_real_rows(None, None, &ReadOptions::default())?
        }
        None => spec.read_real_rows(None, data.as_ref().map(Into::into).as_ref(), &options)?,
    };
    let evaluation = match &args.samples {
        Some(file) => {
            generator.evaluate_samples(&rows_of(file)?, training.as_ref(), fresh.as_ref())?
        }
        None => generator.evaluate(
            training.as_ref(),
            fresh.as_ref(),
            &args.method.sampling(spec, common)?,
        )?,
    };
    let mut evaluation = evaluation.spelled_by(|text| with_options(text));
    if let Some(column) = &args.target {
        evaluation.add_usefulness(column)?;
    }

    let notes: Vec<String> = evaluation.notes.iter().map(with_options).collect();
    let mut report = Report::new(&engine, json!({ "notes": notes, "report": null }));
    report.extend(evaluation.to_json());
    evaluation.fidelity_tables().iter().for_each(|table| report.table(table, &[]));
    let calibration = evaluation.calibration_table();
    if !calibration.is_empty() {
        report.table(&calibration, &[]);
    }
    report.table(&evaluation.table(), &evaluation.notes);
    if !evaluation.verdict().is_empty() {
        report.text += "\n";
        report.table(&evaluation.verdict_table(), &[]);
    }
    let spared = |path: PathBuf| spec.refuse_to_overwrite(&path, &inputs).map(|()| path);
    let own = run
        .filter(|_| args.samples.is_none())
        .map(|run| run.report_path(common.force).and_then(spared));
    match args.out.clone().map(Ok).or(own) {
        Some(Ok(path)) => {
            evaluation.write_report(&path, common.force)?;
            report.json["report"] = path.display().to_string().into();
            report.line("report", path.display());
        }
        // The figures are worth having without the page.
        Some(Err(reason)) => note!("no new report: {reason}"),
        None => note!("for a report on these samples, pass --out report.html"),
    }
    Ok(report)
}
