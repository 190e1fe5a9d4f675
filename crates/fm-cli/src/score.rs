//! `fm score`.

use std::path::PathBuf;
use std::time::Instant;

use fm_data::Schema;
use fm_model::{Result, Run, Scoring, Written};
use fm_sample::Divergence;
use serde_json::json;

use crate::common::Common;
use crate::method_args::{self, MethodArgs};
use crate::progress::Progress;
use crate::read_args::ReadArgs;
use crate::report::{Report, describe, note};

/// About what an adaptive solver takes, for choosing the backend.
const USUAL_NFE: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`
    run: PathBuf,
    /// The rows to score, with the columns that the model was trained on
    file: PathBuf,
    /// A .csv, .tsv, .txt, .npy or .png file [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Estimate the divergence with this many random probes; 0 is exact [default: exact up to 64 columns]
    #[arg(long, value_name = "N")]
    probes: Option<usize>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    method: MethodArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let (destination, run) =
        (common.destination(args.out.as_deref())?, Run::open_trained(&args.run)?);
    let table = args.read.load_like(&args.file, run.spec())?;
    let (count, passes) = (table.count(), 1 + run.spec().codec.dim());
    let (engine, generator) = common.load(&run, count, USUAL_NFE * passes)?;
    let asked = args
        .probes
        .map(|probes| if probes == 0 { Divergence::Exact } else { Divergence::Hutchinson(probes) });
    let divergence = asked.unwrap_or(generator.default_divergence());
    let scoring = Scoring { method: args.method.sampling(common), divergence: Some(divergence) };

    let (started, mut progress, mut written) =
        (Instant::now(), Progress::start(), Written::default());
    let densities = generator.score(&table, &scoring, &mut |so_far| {
        written = so_far;
        progress.update(so_far.rows as f64 / count as f64, || format!("{} rows", so_far.rows))
    })?;
    let (seconds, mean) =
        (started.elapsed().as_secs_f64(), densities.iter().sum::<f64>() / count as f64);
    drop(progress);
    destination.write_all(
        &Schema { item_shape: Vec::new(), ..Schema::named(["log_density"]) },
        densities,
    )?;

    let kind = if divergence == Divergence::Exact { "exact" } else { "estimated" };
    note!(
        "{count} rows in {seconds:.2} s with {}: mean log-density {mean:.4}, {kind} divergence, {}",
        describe(&engine),
        method_args::work(written)
    );
    Ok(Report::new(
        &engine,
        json!({
            "rows": count, "mean_log_density": mean, "divergence": kind, "nfe": method_args::count(written.nfe),
            "derivative_passes": method_args::count(written.derivative_passes), "score_seconds": seconds,
        }),
    ))
}
