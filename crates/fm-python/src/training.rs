//! Training, and reflow.

use std::ops::ControlFlow;
use std::path::PathBuf;

use fm_model::{
    Data, Engine, Error, Existing, Job, Plan, RecipeSource, Reflow, Result, Spec, Training,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::dataset::Dataset;
use crate::error::exception;
use crate::generator::Generator;
use crate::options::Options;
use crate::worker::{Call, Watch};

/// The run folder to train in, if there is one.
#[derive(FromPyObject)]
pub struct Target {
    path: Option<PathBuf>,
    resume: bool,
    replace: bool,
}

impl Target {
    fn folder(self) -> PyResult<Option<(PathBuf, Existing)>> {
        let existing = match (self.resume, self.replace, &self.path) {
            (false, false, _) => Existing::Refuse,
            (true, false, Some(_)) => Existing::Resume,
            (false, true, Some(_)) => Existing::Replace,
            _ => {
                return Err(PyValueError::new_err(
                    "`resume` and `force` each need `out`, and cannot go together",
                ));
            }
        };
        Ok(self.path.map(|path| (path, existing)))
    }
}

fn recipe(options: &mut Options) -> PyResult<Option<RecipeSource>> {
    options.take::<PathBuf>("recipe")?.map(RecipeSource::open).transpose().map_err(exception)
}

pub fn training(
    options: &mut Options,
    data: Option<Dataset>,
    source: Option<Dataset>,
) -> PyResult<Training> {
    Ok(Training {
        data: data.map(|data| Data::Dataset(data.0)),
        source: source.map(|source| Data::Dataset(source.0)),
        reading: options.reading()?,
        recipe: recipe(options)?,
        overrides: options.fields()?,
    })
}

fn earlier(folder: Option<&(PathBuf, Existing)>) -> Result<Option<Spec>> {
    folder.map_or(Ok(None), |(path, existing)| existing.earlier(path))
}

#[pyfunction]
pub fn fit(
    call: Call<'_>,
    options: &str,
    data: Option<Dataset>,
    source: Option<Dataset>,
    target: Target,
) -> PyResult<Generator> {
    let mut options = Options::parse(options)?;
    let training = training(&mut options, data, source)?;
    options.finish()?;
    let folder = target.folder()?;
    call.run_saving(folder.is_some(), move |watch| {
        let Plan { spec, table, source, .. } = training.plan(earlier(folder.as_ref())?.as_ref())?;
        table.remark().inspect(|remark| watch.note(remark));
        let engine = watch.backend.open_for(spec.training_workload(), 0)?;
        let job = Job::new(spec, &table, source.as_ref(), &engine.device)?;
        drop((table, source));
        finish(job, &engine, folder, watch)
    })
}

#[pyfunction]
pub fn reflow(
    call: Call<'_>,
    options: &str,
    teacher: Generator,
    target: Target,
) -> PyResult<Generator> {
    let mut options = Options::parse(options)?;
    let reflow = Reflow {
        distill: options.flag("distill")?,
        recipe: recipe(&mut options)?,
        overrides: options.fields()?,
    };
    options.finish()?;
    let folder = target.folder()?;
    call.run_saving(folder.is_some(), move |watch| {
        let earlier = earlier(folder.as_ref())?;
        let engine = watch.backend.open_for(teacher.0.spec().training_workload(), 0)?;
        let teacher = teacher.0.as_ref().clone().to_device(&engine.device);
        let spec = reflow.plan(&teacher, earlier.as_ref())?;
        finish(Job::reflow(spec, &teacher)?, &engine, folder, watch)
    })
}

fn finish(
    mut job: Job,
    engine: &Engine,
    folder: Option<(PathBuf, Existing)>,
    watch: &Watch,
) -> Result<Generator> {
    if let Some((path, existing)) = &folder {
        job = job.in_folder(path, *existing)?;
    }
    let generator = job.run(&mut |now| match watch.progress(now.share, || now.to_string()) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    })?;
    if !generator.summary().is_finished {
        return Err(Error::Cancelled);
    }
    if folder.is_some() {
        job.preview(&engine.preview_device()?)?;
    }
    Generator::new(generator)
}
