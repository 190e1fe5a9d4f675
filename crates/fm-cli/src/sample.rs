//! `fm sample`.

use std::path::PathBuf;
use std::time::Instant;

use fm_core::text::counted;
use fm_model::{Given, Result, Run, SampleInputs, Sampling};
use serde_json::json;

use crate::common::Common;
use crate::method_args::{self, MethodArgs};
use crate::progress::Progress;
use crate::ranks;
use crate::read_args::SpellingArgs;
use crate::report::{Report, describe, note};

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train`
    run: PathBuf,
    /// How many samples [default: 1000]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000_000_000))]
    count: Option<u64>,
    /// A .csv, .tsv, .txt, .jsonl, .parquet, .xlsx, .npy, .npz or .png file, or a folder for images [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Start from these points, one sample each: in the units of --source, else standard normal
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Fix a column; repeat it, or separate several with commas
    #[arg(long, value_name = "A=VALUE", value_parser = assignments)]
    given: Vec<Assignments>,
    /// A table with one row per sample: all conditions, and any other columns to fix
    #[arg(long, value_name = "FILE", conflicts_with = "given")]
    given_file: Option<PathBuf>,
    /// Draw only rows that pass a test, such as "age > 60 and city = 'Lyon'"
    #[arg(long = "where", value_name = "TEST", allow_hyphen_values = true, conflicts_with_all = ["from", "log_density"])]
    filter: Option<String>,
    /// Sample an SDE with this much noise; 1 is the reverse diffusion. For text, the corrector's level
    #[arg(long, default_value_t = 0.0, value_name = "X")]
    noise: f64,
    /// Add a column with each sample's log-density
    #[arg(long)]
    log_density: bool,
    /// Multiply in half precision, on a GPU that has it
    #[arg(long)]
    half: bool,
    #[command(flatten)]
    method: MethodArgs,
    #[command(flatten)]
    spelling: SpellingArgs,
}

type Assignments = Vec<(String, String)>;

/// Reads `a=1,b=x`. The first name, and any value, may hold commas.
fn assignments(text: &str) -> Result<Assignments, &'static str> {
    let (first, rest) =
        text.split_once('=').ok_or("it takes a column and its value, such as label=7")?;
    let mut parts = rest.split(',');
    let mut all: Assignments = vec![(first.into(), parts.next().unwrap_or_default().into())];
    for part in parts {
        match (part.split_once('='), all.last_mut()) {
            (Some((name, value)), _) => all.push((name.into(), value.into())),
            (None, last) => last.into_iter().for_each(|(_, value)| *value += &format!(",{part}")),
        }
    }
    Ok(all)
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let run = Run::open_trained(&args.run)?;
    let inputs = [args.from.as_deref(), args.given_file.as_deref()];
    let destination = common.destination(args.out.as_deref(), &run, &inputs)?;
    let given =
        if args.given.is_empty() { Given::Training } else { Given::Values(args.given.concat()) };
    let mut sampling = Sampling {
        noise: args.noise,
        log_density: args.log_density,
        given,
        filter: args.filter.clone(),
        ..args.method.sampling(run.spec(), common)?
    };
    let inputs = SampleInputs {
        count: args.count.map(|count| count as usize),
        starts: args.from.as_ref().map(Into::into),
        given: args.given_file.as_ref().map(Into::into),
        reading: args.spelling.options(),
    };
    let starts = inputs.read(run.spec(), &mut sampling)?;
    let start = starts.start();
    let count = start.count();
    let sampler = sampling.sampler(run.spec())?;
    let (engine, generator) = common.load(&run, run.spec().sampling_workload(count, &sampling))?;
    let generator = if args.half { generator.in_half_precision()? } else { generator };

    let started = Instant::now();
    let mut progress = Progress::start();
    let team = &*ranks::get().team;
    let written =
        generator.write_together(team, start, &sampling, &destination, &mut |so_far| {
            progress
                .update(so_far.rows as f64 / count as f64, || format!("{} samples", so_far.rows));
            Ok(())
        })?;
    let seconds = started.elapsed().as_secs_f64();
    drop(progress);

    let (solver, grid) = sampler.method();
    let grid =
        if sampler.adaptive_tolerance().is_some() { "adaptive".into() } else { grid.to_string() };
    let refinement = match generator.refinement_steps(start, &sampling) {
        0 => String::new(),
        steps => format!(", then {steps} Metropolis steps"),
    };
    note!(
        "{} in {seconds:.2} s with {}: {solver}, {grid} steps, {}{refinement}",
        counted(count, "sample"),
        describe(&engine),
        method_args::work(written)
    );
    run.spec().remark_on_given(&sampling.given).inspect(|remark| note!("{remark}"));
    let json =
        json!({ "samples": count, "solver": solver, "grid": grid, "sample_seconds": seconds });
    let mut report = Report::new(&engine, json);
    report.extend(written.to_json());
    Ok(report)
}
