//! `fm sample`.

use std::path::PathBuf;
use std::time::Instant;

use fm_model::{Destination, Result, Run, Sampling};
use fm_sample::{Grid, Solver};
use serde_json::json;

use crate::common::{Common, Report, describe, note};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`
    run: PathBuf,
    /// How many samples
    #[arg(short = 'n', long, default_value_t = 1000, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000_000_000))]
    count: u64,
    /// A .csv, .tsv, .txt, .npy or .png file [default: CSV on standard output]
    #[arg(long, value_name = "FILE", required_if_eq("json", "true"))]
    out: Option<PathBuf>,
    /// euler, midpoint, heun, rk4 or rk4-38 [default: the best for the budget]
    #[arg(long, value_name = "NAME")]
    solver: Option<Solver>,
    /// uniform, power:P or cosine
    #[arg(long, value_name = "NAME")]
    grid: Option<Grid>,
    /// The most network evaluations per sample [default: the recipe's]
    #[arg(long, value_name = "N")]
    nfe: Option<usize>,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let destination = args
        .out
        .as_ref()
        .map_or(Ok(Destination::STDOUT), |path| Destination::file(path, common.force))?;
    let (run, count) = (Run::open(&args.run)?, args.count as usize);
    let sampling = Sampling {
        solver: args.solver,
        grid: args.grid.clone(),
        nfe: args.nfe,
        seed: common.seed.unwrap_or(0),
    };
    let engine = common.engine(run.spec().sampling_workload(count, &sampling))?;
    let generator = run.generator(&engine.device)?;
    if !generator.summary().is_finished {
        note!(
            "the run is unfinished, at step {}; `fm train --resume` goes on",
            generator.summary().steps
        );
    }

    let (started, mut progress) = (Instant::now(), Progress::start());
    let written = generator.write(count, &sampling, &destination, &mut |so_far| {
        progress
            .update(so_far.samples as f64 / count as f64, || format!("{} samples", so_far.samples))
    })?;
    let seconds = started.elapsed().as_secs_f64();
    drop(progress);

    let sampler = sampling.sampler(&run.spec().recipe);
    let (solver, grid) = sampler.method();
    note!(
        "{count} samples in {seconds:.2} s with {}: {solver} on the grid {grid}, {} evaluations each",
        describe(&engine),
        (written.nfe * 10.0).round() / 10.0
    );
    // A whole count prints as one, for readers that expect an integer.
    let nfe =
        if written.nfe.fract() == 0.0 { json!(written.nfe as u64) } else { json!(written.nfe) };
    Ok(Report::new(
        &engine,
        json!({ "samples": count, "nfe": nfe, "solver": solver, "grid": grid, "sample_seconds": seconds }),
    ))
}
