//! `fm compare`.

use std::path::PathBuf;

use fm_model::{Comparison, Engine, Origin, Plan, Result, Run, SolverStudy, TrainingStudy};
use fm_sample::{Grid, Solver};
use serde_json::json;

use crate::common::Common;
use crate::eval::Subject;
use crate::progress::Progress;
use crate::report::Report;
use crate::train::TrainingArgs;

// It is parsed once, so its size does not matter.
#[allow(clippy::large_enum_variant)]
#[derive(clap::Subcommand)]
pub enum Study {
    /// Solvers and grids on one run, at equal numbers of network evaluations
    Solvers {
        #[command(flatten)]
        shared: Shared,
        /// The solvers [default: euler,midpoint,heun,rk4,abm3, or the only one that the model takes]
        #[arg(long, value_delimiter = ',', value_name = "A,B")]
        solvers: Option<Vec<Solver>>,
        /// A grid to run each solver on; repeat it for more
        #[arg(long = "grid", default_value = "uniform", value_name = "NAME")]
        grids: Vec<Grid>,
        #[command(flatten)]
        subject: Subject,
    },
    /// Training choices, changed one at a time over several seeds; the recipe is quick unless named
    Training {
        #[command(flatten)]
        shared: Shared,
        /// A recipe key to change, such as schedule=trig; repeat it for more [default: a schedule, three time samplers and OT]
        #[arg(long = "try", value_name = "KEY=VALUE")]
        changes: Vec<String>,
        /// Runs of each choice
        #[arg(long, default_value_t = TrainingStudy::USUAL_SEEDS, value_name = "N")]
        seeds: usize,
        #[command(flatten)]
        training: TrainingArgs,
    },
}

#[derive(clap::Args)]
pub struct Shared {
    /// The folder for compare.csv and compare.png
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// The budgets, in network evaluations [default: 4,8,16,32]
    #[arg(long, value_delimiter = ',', value_name = "N,N")]
    nfe: Option<Vec<usize>>,
}

pub fn run(study: &Study, common: &Common) -> Result<Report> {
    let (Study::Solvers { shared, .. } | Study::Training { shared, .. }) = study;
    let files = Comparison::files(&shared.out, common.force)?;
    let budgets = shared.nfe.clone();
    let mut progress = Progress::start();
    let on_progress = &mut |share| {
        progress.update(share, String::new);
        Ok(())
    };
    let (engine, comparison) = match study {
        Study::Solvers { solvers, grids, subject, .. } => {
            let run = Run::open_trained(&subject.run)?;
            files.iter().try_for_each(|file| subject.spare_inputs(file, &run))?;
            let (training, fresh) = subject.tables(&run)?;
            let (engine, generator) = common.load(&run, run.spec().evaluation_workload())?;
            let usual = SolverStudy::usual(run.spec());
            let study = SolverStudy {
                solvers: solvers.clone().unwrap_or(usual.solvers),
                grids: grids.clone(),
                budgets: budgets.unwrap_or(usual.budgets),
                seed: common.seed.unwrap_or(0),
            };
            (engine, study.run(&generator, training.as_ref(), fresh.as_ref(), on_progress)?)
        }
        Study::Training { changes, seeds, training, .. } => {
            let (study, Plan { spec, table, source, .. }) =
                TrainingStudy::plan(&training.training(common)?, changes, *seeds, budgets)?;
            files.iter().try_for_each(|file| spec.refuse_to_overwrite(file, &[]))?;
            let engine = common.open(spec.training_workload())?;
            let mut comparison = study.run(&table, source.as_ref(), &engine.device, on_progress)?;
            if let Some(builtin) = spec.origin.as_ref().and_then(Origin::builtin) {
                comparison.notes.push(format!("The data is the built-in set {builtin}."));
            }
            (engine, comparison)
        }
    };
    Ok(report(&engine, &comparison, &comparison.write(&shared.out, common.force)?))
}

fn report(engine: &Engine, comparison: &Comparison, files: &[PathBuf]) -> Report {
    let mut report =
        Report::new(engine, json!({ "results": comparison.to_json(), "notes": comparison.notes }));
    report.table(&comparison.table(), &comparison.notes);
    report.files(files);
    report
}
