//! `fm score`.

use std::path::PathBuf;
use std::time::Instant;

use fm_core::text::counted;
use fm_model::{Result, Run, Scoring, Statistics};
use fm_sample::Divergence;
use serde_json::json;

use crate::common::Common;
use crate::method_args::{self, MethodArgs};
use crate::progress::Progress;
use crate::read_args::ReadArgs;
use crate::report::{Report, describe, note};

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`
    run: PathBuf,
    /// The rows to score, with the columns that the model was trained on
    file: PathBuf,
    /// A .csv, .tsv, .txt, .jsonl, .parquet, .xlsx, .npy, .npz or .png file [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Estimate the divergence with this many random probes; 0 is exact [default: exact up to 64 columns]
    #[arg(long, value_name = "N")]
    probes: Option<usize>,
    /// Name the cells that make a row odd, in a second column [default: for a table without a density]
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    method: MethodArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let run = Run::open_trained(&args.run)?;
    let inputs = [Some(args.file.as_path()), args.read.labels.as_deref()];
    let destination = common.destination(args.out.as_deref(), &run, &inputs)?;
    let method = args.method.sampling(run.spec(), common)?;
    let table = run.spec().read_rows_to_score(&args.file, &args.read.options())?;
    let count = table.count();
    let (engine, generator) = common.load(&run, run.spec().scoring_workload(count))?;
    let scoring = Scoring::with_probes(method, args.probes);
    let divergence = scoring.divergence.unwrap_or(generator.default_divergence());

    let started = Instant::now();
    let mut progress = Progress::start();
    let mut statistics = Statistics::default();
    let on_progress = &mut |so_far: Statistics| {
        statistics = so_far;
        progress.update(so_far.rows as f64 / count as f64, || format!("{} rows", so_far.rows));
        Ok(())
    };
    let explains = args.explain || generator.scores_cells() && destination.takes_text();
    let explanation =
        explains.then(|| generator.explain(&table, &scoring, on_progress)).transpose()?;
    let densities = match &explanation {
        Some(explanation) => explanation.log_densities.clone(),
        None => generator.score(&table, &scoring, on_progress)?,
    };
    let seconds = started.elapsed().as_secs_f64();
    drop(progress);
    let scored = densities.iter().filter(|density| !density.is_nan());
    let blank = count - scored.clone().count();
    let mean = scored.sum::<f64>() / (count - blank) as f64;
    match explanation {
        Some(explanation) => destination.write_explanation(explanation)?,
        None => destination.write_scores(densities)?,
    }
    run.spec().remark_on_rows(&table).inspect(|remark| note!("{remark}"));
    if blank > 0 {
        note!("blank rows score NaN: {blank} of {count}");
    }

    let kind = match divergence {
        _ if generator.scores_cells() => None,
        Divergence::Exact => Some("exact"),
        _ => Some("estimated"),
    };
    let method = kind.map_or("cell by cell".into(), |kind| format!("{kind} divergence"));
    note!(
        "{} in {seconds:.2} s with {}: mean log-density {mean:.4}, {method}, {}",
        counted(count, "row"),
        describe(&engine),
        method_args::work(statistics)
    );
    let json = json!({
        "rows": count, "blank_rows": blank, "mean_log_density": mean, "divergence": kind, "score_seconds": seconds,
    });
    let mut report = Report::new(&engine, json);
    report.extend(statistics.to_json());
    Ok(report)
}
