//! `fm compare`.

use std::path::{Path, PathBuf};

use fm_data::Schema;
use fm_model::{
    Comparison, Engine, RecipeSource, Result, Run, SolverStudy, Spec, TrainingStudy,
    refuse_to_overwrite,
};
use fm_sample::{Grid, Solver};
use serde_json::{Map, Value, json};

use crate::common::Common;
use crate::eval::Subject;
use crate::progress::Progress;
use crate::read_args::{ReadArgs, is_builtin};
use crate::recipe_args::RecipeArgs;
use crate::report::Report;

#[derive(clap::Subcommand)]
pub enum Study {
    /// Solvers and grids on one run, at equal numbers of network evaluations
    Solvers {
        #[command(flatten)]
        shared: Shared,
        /// The solvers
        #[arg(
            long,
            value_delimiter = ',',
            default_value = "euler,midpoint,heun,rk4,abm3",
            value_name = "A,B"
        )]
        solvers: Vec<Solver>,
        /// A grid to run each solver on; repeat it for more
        #[arg(long = "grid", default_value = "uniform", value_name = "NAME")]
        grids: Vec<Grid>,
        #[command(flatten)]
        subject: Subject,
    },
    /// Training choices, changed one at a time over several seeds; the recipe is quick unless named
    Training {
        /// A file or a built-in set [default: checkerboard]
        data: Option<PathBuf>,
        /// Start the flows at this data set, and not at noise
        #[arg(long, value_name = "DATA")]
        source: Option<PathBuf>,
        #[command(flatten)]
        shared: Shared,
        /// A recipe key to change, such as schedule=trig; repeat it for more [default: a schedule, three time samplers and OT]
        #[arg(long = "try", value_name = "KEY=VALUE")]
        changes: Vec<String>,
        /// Runs of each choice
        #[arg(long, default_value_t = 3, value_name = "N")]
        seeds: usize,
        #[command(flatten)]
        read: ReadArgs,
        #[command(flatten)]
        recipe: RecipeArgs,
    },
}

fn usual_changes(schema: &Schema) -> Vec<String> {
    let changes =
        ["schedule=trig", "time_sampler=uniform", "time_sampler=center", "time_sampler=endpoint"];
    let coupling = schema.vocabulary.is_none().then_some("coupling=ot");
    changes.into_iter().chain(coupling).map(String::from).collect()
}

#[derive(clap::Args)]
pub struct Shared {
    /// The folder for compare.csv and compare.png
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// The budgets, in network evaluations
    #[arg(long, value_delimiter = ',', default_value = "4,8,16,32", value_name = "N,N")]
    nfe: Vec<usize>,
}

pub fn run(study: &Study, common: &Common) -> Result<Report> {
    let (Study::Solvers { shared, .. } | Study::Training { shared, .. }) = study;
    let files = Comparison::files(&shared.out, common.force)?;
    let (budgets, mut progress) = (shared.nfe.clone(), Progress::start());
    let watch = &mut |share| {
        progress.update(share, String::new);
        Ok(())
    };
    let (engine, comparison) = match study {
        Study::Solvers { solvers, grids, subject, .. } => {
            let run = Run::open_trained(&subject.run)?;
            files.iter().try_for_each(|file| subject.spare_inputs(file, &run))?;
            let (training, fresh) = subject.tables(&run, common)?;
            let (engine, generator) = common.load(&run, 10_000, run.spec().recipe.nfe)?;
            let study = SolverStudy {
                solvers: solvers.clone(),
                grids: grids.clone(),
                budgets,
                seed: common.seed.unwrap_or(0),
            };
            (engine, study.run(&generator, training.as_ref(), fresh.as_ref(), watch)?)
        }
        Study::Training { data, source, changes, seeds, read, recipe, .. } => {
            let named = RecipeSource::open(recipe.recipe.as_deref().unwrap_or(Path::new("quick")))?;
            let origin = named.typed(read.origin(data.as_deref(), source.as_deref(), None)?);
            files.iter().try_for_each(|file| refuse_to_overwrite(file, origin.files()))?;
            common.asked.refuse(&ReadArgs::idle(&origin))?;
            let table = origin.load()?;
            common.asked.refuse(&read.idle_after(&table))?;
            let (source, base) = (
                origin.load_source(&table)?,
                named.recipe(&table, source.is_some(), &|base| recipe.apply(base, common.seed))?,
            );
            let engine = common.open(
                Spec::new(&table, source.as_ref(), None, base.clone())?.training_workload(),
            )?;
            let changes =
                if changes.is_empty() { usual_changes(table.schema()) } else { changes.clone() };
            let study = TrainingStudy { base, changes, seeds: *seeds, budgets };
            let idle = study.check(&table, source.as_ref())?;
            common.asked.refuse(&idle)?;
            named.refuse(&idle)?;
            let mut comparison = study.run(&table, source.as_ref(), &engine.device, watch)?;
            if is_builtin(&origin.data) {
                comparison
                    .notes
                    .push(format!("The data is the built-in set {}.", origin.data.display()));
            }
            (engine, comparison)
        }
    };
    Ok(report(&engine, &comparison, &comparison.write(&shared.out, common.force)?))
}

fn report(engine: &Engine, comparison: &Comparison, files: &[PathBuf]) -> Report {
    let records = comparison.records();
    let value = |cell: &String| {
        if cell.is_empty() {
            Value::Null
        } else {
            cell.parse().unwrap_or_else(|_| cell.as_str().into())
        }
    };
    let object = |row: &Vec<String>| {
        records[0].iter().cloned().zip(row.iter().map(value)).collect::<Map<_, _>>()
    };
    let mut report = Report::new(
        engine,
        json!({ "results": records[1..].iter().map(object).collect::<Vec<_>>(), "notes": comparison.notes }),
    );
    report.table(&comparison.table(), &comparison.notes);
    report.files(files);
    report
}
