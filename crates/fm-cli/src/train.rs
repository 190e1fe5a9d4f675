//! `fm train`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use fm_model::{
    Data, Engine, Error, Existing, FirstLook, Job, Plan, Result, Run, Spec, Traffic, Training,
};
use serde_json::json;

use crate::common::{Common, STARTED};
use crate::progress::Progress;
use crate::read_args::ReadArgs;
use crate::recipe_args::RecipeArgs;
use crate::report::{Report, aligned, describe, note};
use crate::signals::Deferred;
use crate::{ranks, summary};

/// The rules that are shown with a new model. `fm info` lists them all.
pub const LISTED_RULES: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    training: TrainingArgs,
}

/// What to train on, and how.
#[derive(clap::Args)]
pub struct TrainingArgs {
    /// A table (.csv, .parquet, .xlsx, .jsonl, or - for standard input), an array (.npy, .npz or IDX), a folder of images, a .txt file of lines, or checkerboard (the default), gaussians8, moons, spirals or scurve
    data: Option<PathBuf>,
    /// Start the flow at this data set, and not at noise
    #[arg(long, value_name = "DATA")]
    source: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
}

impl TrainingArgs {
    pub fn training(&self, common: &Common) -> Result<Training> {
        Ok(Training {
            data: self.data.clone().map(Data::File),
            source: self.source.clone().map(Data::File),
            reading: self.read.options(),
            recipe: self.recipe.recipe()?,
            overrides: self.recipe.overrides(common.seed),
        })
    }
}

/// The run folder to train in.
#[derive(clap::Args)]
pub struct Target {
    /// The run folder to make
    #[arg(long, value_name = "RUN")]
    pub out: PathBuf,
    /// Go on with the run in --out
    #[arg(long, conflicts_with = "force")]
    resume: bool,
}

impl Target {
    fn existing(&self, common: &Common) -> Existing {
        match (self.resume, common.force) {
            (true, _) => Existing::Resume,
            (false, true) => Existing::Replace,
            (false, false) => Existing::Refuse,
        }
    }

    /// Checks that the folder may be written, and gives the spec of the run to resume in it.
    pub fn earlier(&self, common: &Common) -> Result<Option<Spec>> {
        self.existing(common).earlier(&self.out)
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let earlier = args.target.earlier(common)?;
    let Plan { spec, table, source, .. } =
        args.training.training(common)?.plan(earlier.as_ref())?;
    if let Some(remark) = table.remark() {
        note!("{remark}");
    }
    let engine = common.open(spec.training_workload())?;
    let job = Job::new(spec.clone(), &table, source.as_ref(), &engine.device)?;
    drop((table, source));
    finish(job, &spec, &engine, &args.target, common)
}

/// Runs `job` in its folder, with progress and the closing figures.
pub fn finish(
    job: Job,
    spec: &Spec,
    engine: &Engine,
    args: &Target,
    common: &Common,
) -> Result<Report> {
    let signals = Deferred::start();
    let started = Instant::now();
    let mut progress = Progress::start();
    let mut job =
        job.with_team(ranks::get().team.clone())?.in_folder(&args.out, args.existing(common))?;
    let resumed_from = if args.resume { job.steps() } else { 0 };
    let verb = if resumed_from > 0 {
        format!("resuming after step {resumed_from}")
    } else {
        "training".into()
    };
    note!("{verb} on {}, with {}", summary::data(spec), describe(engine));

    if spec.codec.schema().is_typed() {
        note!("{}", aligned(&spec.column_table()));
    }
    if !spec.codec.rules().is_empty() {
        note!("{}", spec.rule_list(LISTED_RULES));
    }
    let mut read_backs = Traffic::so_far().read_backs;
    let mut steps_reading_back = 0;
    let generator = job.run(&mut |now| {
        let before = std::mem::replace(&mut read_backs, Traffic::so_far().read_backs);
        steps_reading_back += u64::from(read_backs > before);
        progress.update(now.share, || now.to_string());
        if signals.is_asked() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    let train_seconds = started.elapsed().as_secs_f64();
    let summary = generator.summary();
    drop((progress, signals));
    if !ranks::is_lead() {
        return Ok(Report::default());
    }
    if !summary.is_finished {
        let command = if spec.reflows > 0 { "reflow RUN" } else { "train" };
        let reason = format!(
            "interrupted at step {}; the model so far is saved, and `fm {command} --resume --out {}` goes on",
            summary.steps,
            args.out.display()
        );
        return Err(Error::File { path: args.out.clone(), reason });
    }

    let trained_after = STARTED.elapsed().as_secs_f64();
    let rows = if spec.reflows > 0 { "the first model's samples" } else { "real rows" };
    let preview = job.preview(&engine.preview_device()?)?;
    let mut report = Report::new(
        engine,
        json!({
            "resumed_from": resumed_from,
            "train_seconds": train_seconds,
            "steps_reading_back": steps_reading_back,
            "trained_after": trained_after,
            "sliced_wasserstein": preview.distance,
            "sliced_wasserstein_floor": preview.floor,
        }),
    );
    summary::add_builtin(&mut report, spec);
    summary::add_training(&mut report, summary);
    report.line("time", format!("{train_seconds:.1} s"));
    report.line(
        "distance",
        format!(
            "{:.4} from {rows}, which themselves score {:.4} (sliced Wasserstein)",
            preview.distance, preview.floor
        ),
    );
    if let Some([samples, held_out]) = preview.nearness {
        report.json["nearness"] = json!({ "samples": samples, "held_out": held_out });
        report.line(
            "nearness",
            format!(
                "{samples:.4} to the nearest training row, and {held_out:.4} for held-out rows"
            ),
        );
    }
    if let Some(share) = preview.new_share {
        report.json["new_share"] = share.into();
        report.line("new", format!("{:.0}% of the samples are no training line", 100.0 * share));
    }
    let mut described = spec.to_json();
    for key in ["columns", "entity", "rules"] {
        report.json[key] = described[key].take();
    }
    report.files(&preview.files);
    for file in Run::waiting_files(&args.out) {
        note!("{} waits there, because the older file cannot be replaced", file.display());
    }
    let FirstLook { count, extension, .. } = spec.first_look();
    let file = extension.map(|extension| format!(" --out new.{extension}")).unwrap_or_default();
    report.line("next", format!("fm sample {} -n {count}{file}", args.out.display()));
    Ok(report)
}
