//! `fm train`.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use fm_data::{Builtin, Table};
use fm_model::{Error, Existing, Job, Model, RecipeSource, Result, Run, Spec};
use serde_json::json;

use crate::common::{Common, Report, describe, note};
use crate::info;
use crate::progress::Progress;
use crate::recipe_args::{ReadArgs, RecipeArgs};

/// The exact model visits every row at every step, so a built-in set gives it few.
const EXACT_BUILTIN_ROWS: Option<NonZeroUsize> = NonZeroUsize::new(2000);

#[derive(clap::Args)]
pub struct Args {
    /// A .csv, .tsv or .npy file, or checkerboard (the default), gaussians8, moons, spirals or scurve
    data: Option<PathBuf>,
    /// The run folder to make
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// Go on with the run in --out
    #[arg(long, conflicts_with = "force")]
    resume: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let existing = match (args.resume, common.force) {
        (true, _) => Existing::Resume,
        (false, true) => Existing::Replace,
        (false, false) => Existing::Refuse,
    };
    existing.check(&args.out)?;
    let (spec, table) = plan(args, common)?;
    let engine = common.backend.open_for(spec.training_workload())?;
    let mut job = Job::new(spec.clone(), &table, &engine.device)?.in_folder(&args.out, existing)?;
    drop(table);
    let resumed_from = job.steps();
    let verb = if resumed_from > 0 {
        format!("resuming after step {resumed_from}")
    } else {
        "training".into()
    };
    note!("{verb} on {}, with {}", info::size(&spec), describe(&engine));

    let (started, mut progress) = (Instant::now(), Progress::start());
    let generator = job.run(&mut |now| {
        let loss = || now.history.recent().map_or(f64::NAN, |recent| recent.loss());
        let shown =
            progress.update(now.share, || format!("step {}  loss {:.4}", now.steps, loss()));
        if shown.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let (train_seconds, summary) = (started.elapsed().as_secs_f64(), generator.summary());
    drop(progress);
    if !summary.is_finished {
        let reason = format!(
            "interrupted at step {}; the model so far is saved, and `fm train --resume --out {}` goes on",
            summary.steps,
            args.out.display()
        );
        return Err(Error::File { path: args.out.clone(), reason });
    }

    let preview = job.preview()?;
    let mut report = Report::new(
        &engine,
        json!({
            "resumed_from": resumed_from,
            "train_seconds": train_seconds,
            "sliced_wasserstein": preview.distance,
            "sliced_wasserstein_floor": preview.floor,
        }),
    );
    info::add_training(&mut report, summary);
    report.line("time", format!("{train_seconds:.1} s"));
    report.line(
        "distance",
        format!(
            "{:.4} from real rows, which themselves score {:.4} (sliced Wasserstein)",
            preview.distance, preview.floor
        ),
    );
    report.files(&preview.files);
    report.line("next", format!("fm sample {} -n 10000 --out new.csv", args.out.display()));
    Ok(report)
}

/// Reads the data and settles the recipe. A resumed run supplies what the options leave open.
fn plan(args: &Args, common: &Common) -> Result<(Spec, Table)> {
    let earlier =
        (args.resume && Run::exists(&args.out)).then(|| Run::open(&args.out)).transpose()?;
    let earlier = earlier.as_ref().map(Run::spec);
    let source = args.recipe.recipe.as_ref().map(RecipeSource::open).transpose()?;
    let mut origin =
        args.read.origin(args.data.as_deref(), earlier.and_then(|spec| spec.origin.as_ref()))?;
    let mut table = origin.load()?;
    let recipe = match (source, earlier) {
        (None, Some(earlier)) => earlier.recipe.clone(),
        (source, _) => source.unwrap_or_default().recipe(&table)?,
    };
    let recipe = args.recipe.apply(recipe, common.seed.or(earlier.map(|spec| spec.recipe.seed)));
    if recipe.model == Model::Exact && origin.source.to_string_lossy().parse::<Builtin>().is_ok() {
        origin.options.builtin_rows = EXACT_BUILTIN_ROWS;
        table = origin.load()?;
    }
    Ok((Spec::new(&table, Some(origin), recipe)?, table))
}
