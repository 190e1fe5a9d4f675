//! Evaluations and comparisons.

use std::path::PathBuf;

use fm_model::{Comparison, Method, Plan, Result, SolverStudy, TrainingStudy};
use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::error::with_keywords;
use crate::generator::Generator;
use crate::options::Options;
use crate::training::training;
use crate::worker::Call;

/// The figures as JSON and as text, the notes on them, and their page or picture.
type Findings<Shown> = (String, String, Vec<String>, Shown);

#[pyfunction]
pub fn evaluate(
    call: Call<'_>,
    options: &str,
    own: Generator,
    training: Option<Dataset>,
    fresh: Option<Dataset>,
    samples: Option<Dataset>,
) -> PyResult<Findings<String>> {
    let mut options = Options::parse(options)?;
    // Samples that exist take no solver, so its keywords are left over and refused.
    let method: Method = if samples.is_some() { Method::default() } else { options.fields()? };
    let target: Option<String> = options.take("target")?;
    let reading = options.reading()?;
    options.finish()?;
    call.run(move |watch| {
        let spec = own.0.spec();
        let sampling = method.sampling(spec)?;
        let [training, fresh] = [&training, &fresh].map(|rows| rows.as_ref().map(|rows| &rows.0));
        let (training, fresh) = spec.read_real_rows(training, fresh, &reading)?;
        let generator = own.placed(spec.evaluation_workload(), watch)?;
        let evaluation = match samples {
            Some(rows) => generator.evaluate_samples(
                &spec.read_rows(rows.0, &reading)?,
                training.as_ref(),
                fresh.as_ref(),
            )?,
            None => generator.evaluate(training.as_ref(), fresh.as_ref(), &sampling)?,
        };
        let mut evaluation = evaluation.spelled_by(|text| with_keywords(text));
        if let Some(column) = &target {
            evaluation.add_usefulness(column)?;
        }
        let notes = evaluation.notes.iter().map(with_keywords).collect();
        let text =
            fm_cli::aligned(&evaluation.verdict_table()) + &fm_cli::aligned(&evaluation.table());
        Ok((evaluation.to_json().to_string(), text, notes, evaluation.report()?))
    })
}

/// The folder for a comparison's files, and whether they may replace others.
type Folder = Option<(PathBuf, bool)>;

/// The files that a study will write, once they are known to be free.
fn files(folder: &Folder) -> Result<Vec<PathBuf>> {
    folder.as_ref().map_or(Ok(Vec::new()), |(path, replace)| Comparison::files(path, *replace))
}

fn findings(comparison: &Comparison, folder: &Folder) -> Result<Findings<Vec<u8>>> {
    if let Some((path, replace)) = folder {
        comparison.write(path, *replace)?;
    }
    let notes = comparison.notes.iter().map(with_keywords).collect();
    Ok((
        comparison.to_json().to_string(),
        fm_cli::aligned(&comparison.table()),
        notes,
        comparison.picture()?,
    ))
}

#[pyfunction]
pub fn compare_solvers(
    call: Call<'_>,
    options: &str,
    own: Generator,
    training: Option<Dataset>,
    fresh: Option<Dataset>,
    folder: Folder,
) -> PyResult<Findings<Vec<u8>>> {
    let mut options = Options::parse(options)?;
    let usual = SolverStudy::usual(own.0.spec());
    let study = SolverStudy {
        solvers: options.take("solvers")?.unwrap_or(usual.solvers),
        grids: options.take("grids")?.unwrap_or(usual.grids),
        budgets: options.take("nfe")?.unwrap_or(usual.budgets),
        seed: options.take("seed")?.unwrap_or(usual.seed),
    };
    let reading = options.reading()?;
    options.finish()?;
    call.run(move |watch| {
        let spec = own.0.spec();
        let [training, fresh] = [&training, &fresh].map(|rows| rows.as_ref().map(|rows| &rows.0));
        let input = fresh.and_then(|rows| rows.path());
        files(&folder)?.iter().try_for_each(|file| spec.refuse_to_overwrite(file, &[input]))?;
        let (training, fresh) = spec.read_real_rows(training, fresh, &reading)?;
        let generator = own.placed(spec.evaluation_workload(), watch)?;
        let on_progress = &mut |share| watch.progress(share, String::new);
        findings(&study.run(&generator, training.as_ref(), fresh.as_ref(), on_progress)?, &folder)
    })
}

#[pyfunction]
pub fn compare_training(
    call: Call<'_>,
    options: &str,
    data: Dataset,
    source: Option<Dataset>,
    folder: Folder,
) -> PyResult<Findings<Vec<u8>>> {
    let mut options = Options::parse(options)?;
    let changes: Vec<String> = options.take("changes")?.unwrap_or_default();
    let seeds = options.take("seeds")?.unwrap_or(TrainingStudy::USUAL_SEEDS);
    let budgets = options.take("nfe")?;
    let training = training(&mut options, Some(data), source)?;
    options.finish()?;
    call.run(move |watch| {
        let files = files(&folder)?;
        let (study, Plan { spec, table, source, .. }) =
            TrainingStudy::plan(&training, &changes, seeds, budgets)?;
        files.iter().try_for_each(|file| spec.refuse_to_overwrite(file, &[]))?;
        let engine = watch.backend.open_for(spec.training_workload(), 0)?;
        let on_progress = &mut |share| watch.progress(share, String::new);
        findings(&study.run(&table, source.as_ref(), &engine.device, on_progress)?, &folder)
    })
}
