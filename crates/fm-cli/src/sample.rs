//! `fm sample`.

use std::path::PathBuf;
use std::time::Instant;

use fm_data::ReadOptions;
use fm_model::{Result, Run, Sampling, Start};
use serde_json::json;

use crate::common::{Common, Report, describe, note};
use crate::method_args::{self, MethodArgs};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`
    run: PathBuf,
    /// How many samples [default: 1000]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000_000_000))]
    count: Option<u64>,
    /// A .csv, .tsv, .txt, .npy or .png file [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Start from these standard normal points, one sample each
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Sample an SDE with this much noise; 1 is the reverse diffusion
    #[arg(long, default_value_t = 0.0, value_name = "X")]
    noise: f64,
    /// Add a column with each sample's log-density
    #[arg(long)]
    log_density: bool,
    #[command(flatten)]
    method: MethodArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let (destination, run) = (common.destination(args.out.as_deref())?, Run::open(&args.run)?);
    let sampling = Sampling {
        noise: args.noise,
        log_density: args.log_density,
        ..args.method.sampling(common)
    };
    let sampler = sampling.sampler(&run.spec().recipe)?;
    let points =
        args.from.as_ref().map(|path| fm_data::load(path, &ReadOptions::default())).transpose()?;
    let start =
        points.as_ref().map_or(Start::Noise(args.count.unwrap_or(1000) as usize), Start::Points);
    let count = start.count();
    fm_core::ensure!(
        args.count.is_none_or(|asked| asked == count as u64),
        "--from has {count} rows and gives one sample for each; leave out -n"
    );
    let (engine, generator) =
        common.load(&run, count, sampling.nfe.unwrap_or(run.spec().recipe.nfe))?;

    let (started, mut progress) = (Instant::now(), Progress::start());
    let written = generator.write(start, &sampling, &destination, &mut |so_far| {
        progress.update(so_far.rows as f64 / count as f64, || format!("{} samples", so_far.rows))
    })?;
    let seconds = started.elapsed().as_secs_f64();
    drop(progress);

    let (solver, grid) = sampler.method();
    let grid =
        if sampler.adaptive_tolerance().is_some() { "adaptive".into() } else { grid.to_string() };
    note!(
        "{count} samples in {seconds:.2} s with {}: {solver}, {grid} steps, {}",
        describe(&engine),
        method_args::work(written)
    );
    Ok(Report::new(
        &engine,
        json!({
            "samples": count, "nfe": method_args::count(written.nfe), "derivative_passes": method_args::count(written.derivative_passes),
            "solver": solver, "grid": grid, "sample_seconds": seconds,
        }),
    ))
}
