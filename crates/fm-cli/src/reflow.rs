//! `fm reflow`.

use std::path::PathBuf;

use fm_model::{Error, Job, RecipeSource, Result, Run};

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
    let (run, earlier) = (Run::open_trained(&args.run)?, args.target.earlier(common)?);
    if args.target.out.canonicalize().ok() == Some(args.run.canonicalize()?) {
        return Err(Error::File {
            path: args.run.clone(),
            reason: "reflow would replace the run that it learns from; choose another --out".into(),
        });
    }
    let is_file = |path: &PathBuf| path.extension().is_some();
    fm_core::ensure!(
        args.recipe.recipe.as_ref().is_none_or(is_file),
        "reflow has a recipe of its own, which a .toml file or options can change"
    );
    let changes =
        args.recipe.recipe.as_ref().map(RecipeSource::open).transpose()?.unwrap_or_default();
    let engine = common.open(run.spec().training_workload())?;
    let teacher = run.generator(&engine.device)?;
    let recipe = earlier.map_or_else(|| teacher.reflow_recipe(args.distill), |spec| spec.recipe);
    let spec = teacher.reflow_spec(args.recipe.apply(changes.changed(recipe)?, common.seed))?;
    let idle = spec
        .idle_keys()
        .when(true, &["base", "types"], "reflow has a recipe of its own, and reads no data")
        .when(!spec.is_distilled(), &["distill"], "the recipe or the resumed run has other times");
    common.asked.refuse(&idle)?;
    changes.refuse(&idle)?;
    note!("drawing pairs from {}", args.run.display());
    train::finish(Job::reflow(spec.clone(), &teacher)?, &spec, &engine, &args.target, common)
}
