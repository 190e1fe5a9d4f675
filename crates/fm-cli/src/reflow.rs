//! `fm reflow`.

use std::path::PathBuf;

use fm_model::{Error, Job, Reflow, Result, Run};

use crate::common::Common;
use crate::recipe_args::RecipeArgs;
use crate::report::{Report, note};
use crate::train::{self, Target};

#[derive(clap::Args)]
pub struct Args {
    /// A folder made by `fm train` or `fm reflow`
    run: PathBuf,
    #[command(flatten)]
    target: Target,
    /// Learn only the one step from source to data
    #[arg(long, conflicts_with = "time_sampler")]
    distill: bool,
    #[command(flatten)]
    recipe: RecipeArgs,
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let run = Run::open_trained(&args.run)?;
    let earlier = args.target.earlier(common)?;
    if args.target.out.canonicalize().ok() == Some(args.run.canonicalize()?) {
        return Err(Error::File {
            path: args.run.clone(),
            reason: "reflow would replace the run that it learns from; choose another --out".into(),
        });
    }
    let reflow = Reflow {
        distill: args.distill,
        recipe: args.recipe.recipe()?,
        overrides: args.recipe.overrides(common.seed),
    };
    let engine = common.open(run.spec().training_workload())?;
    let teacher = run.generator(&engine.device)?;
    let spec = reflow.plan(&teacher, earlier.as_ref())?;
    note!("drawing pairs from {}", args.run.display());
    train::finish(Job::reflow(spec.clone(), &teacher)?, &spec, &engine, &args.target, common)
}
