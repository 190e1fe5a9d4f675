//! A trained model: keeping it, and sampling, filling and scoring with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fm_model::{
    Backend, Destination, Draws, Given, Method, Result, Run, SampleInputs, Sampling, Scoring,
    Workload,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::dataset::Dataset;
use crate::options::Options;
use crate::worker::{Call, Watch};

/// It stays on the CPU, and a call that chooses another backend takes a copy there.
#[pyclass(frozen, from_py_object, module = "flowfm._native")]
#[derive(Clone)]
pub struct Generator(pub Arc<fm_model::Generator>);

impl Generator {
    pub fn new(generator: fm_model::Generator) -> Result<Self> {
        Ok(Self(generator.to_device(&Backend::Flex.open()?.device).into()))
    }

    /// The generator on the backend that suits `work`.
    pub fn placed(&self, work: Workload<'_>, watch: &Watch) -> Result<Arc<fm_model::Generator>> {
        let engine = watch.backend.open_for(work, 0)?;
        Ok(match engine.backend {
            Backend::Flex => self.0.clone(),
            _ => self.0.as_ref().clone().to_device(&engine.device).into(),
        })
    }

    fn destination(&self, output: &Output, inputs: &[Option<&Path>]) -> Result<Destination> {
        let Some(path) = &output.path else { return Ok(Destination::memory(output.is_frame)) };
        self.0.spec().refuse_to_overwrite(path, inputs)?;
        Destination::file(path, output.replace)
    }
}

/// Where a result goes.
#[derive(FromPyObject)]
pub struct Output {
    path: Option<PathBuf>,
    replace: bool,
    is_frame: bool,
}

#[pymethods]
impl Generator {
    #[staticmethod]
    fn load(call: Call<'_>, path: PathBuf) -> PyResult<Self> {
        call.run(|watch| {
            let generator = Run::open_trained(path)?.generator(&Backend::Flex.open()?.device)?;
            if !generator.summary().is_finished {
                let step = generator.summary().steps;
                watch.note(format_args!(
                    "the run is unfinished, at step {step}; `train(resume)` goes on"
                ));
            }
            Ok(Self(generator.into()))
        })
    }

    #[staticmethod]
    fn from_bytes(call: Call<'_>, bytes: Vec<u8>) -> PyResult<Self> {
        call.run(move |_| {
            Ok(Self(fm_model::Generator::from_bytes(&bytes, &Backend::Flex.open()?.device)?.into()))
        })
    }

    fn to_bytes<'py>(&self, call: Call<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let generator = self.0.clone();
        Ok(PyBytes::new(call.py(), &call.run(move |_| generator.to_bytes())?))
    }

    fn save(&self, call: Call<'_>, path: PathBuf, replace: bool) -> PyResult<()> {
        let generator = self.0.clone();
        call.run_saving(true, move |_| generator.save(path, replace))
    }

    /// What `fm info --json` prints, in two objects.
    fn info(&self) -> [String; 2] {
        [self.0.spec().to_json(), self.0.summary().to_json()].map(|json| json.to_string())
    }

    /// The data in words, and then its columns and rules.
    fn describe(&self) -> (String, Option<String>) {
        let spec = self.0.spec();
        let columns =
            spec.codec.schema().is_typed().then(|| {
                fm_cli::aligned(&spec.column_table()) + &spec.rule_list(fm_cli::LISTED_RULES)
            });
        (spec.describe_data(), columns)
    }

    fn library(&self) -> Option<&str> {
        self.0.spec().codec.schema().library.as_deref()
    }

    /// The rows unless they went to a file, and the work as JSON.
    fn sample(
        &self,
        call: Call<'_>,
        options: &str,
        starts: Option<Dataset>,
        given: Option<Dataset>,
        output: Output,
    ) -> PyResult<(Option<Dataset>, String)> {
        let mut options = Options::parse(options)?;
        let method: Method = options.fields()?;
        let noise = options.take("noise")?.unwrap_or(0.0);
        let log_density = options.flag("log_density")?;
        let filter = options.take("where")?;
        let is_half = options.flag("half")?;
        let values = options.take("given")?.map_or(Given::Training, Given::Values);
        let inputs = SampleInputs {
            count: options.take("n")?,
            starts: starts.map(|starts| starts.0),
            given: given.map(|given| given.0),
            reading: options.spelling()?,
        };
        options.finish()?;
        let own = self.clone();
        call.run(move |watch| {
            let spec = own.0.spec();
            let files = [&inputs.starts, &inputs.given].map(|rows| rows.as_ref()?.path());
            let destination = own.destination(&output, &files)?;
            let mut sampling =
                Sampling { noise, log_density, given: values, filter, ..method.sampling(spec)? };
            let starts = inputs.read(spec, &mut sampling)?;
            let count = starts.start().count();
            spec.remark_on_given(&sampling.given).inspect(|remark| watch.note(remark));
            let mut generator = own.placed(spec.sampling_workload(count, &sampling), watch)?;
            if is_half {
                generator = Arc::unwrap_or_clone(generator).in_half_precision()?.into();
            }
            let work = generator.write(starts.start(), &sampling, &destination, &mut |so_far| {
                watch.progress(so_far.rows as f64 / count as f64, || {
                    format!("{} samples", so_far.rows)
                })
            })?;
            Ok((destination.into_rows().map(Dataset), work.to_json().to_string()))
        })
    }

    fn fill(
        &self,
        call: Call<'_>,
        options: &str,
        data: Dataset,
        output: Output,
    ) -> PyResult<(Option<Dataset>, String)> {
        let mut options = Options::parse(options)?;
        let method: Method = options.fields()?;
        let draws = Draws {
            count: options.take("draws")?,
            is_averaged: options.flag("average")?,
            quantiles: options.take("quantiles")?.unwrap_or_default(),
            has_probabilities: options.flag("probabilities")?,
        };
        let reading = options.reading()?;
        options.finish()?;
        let own = self.clone();
        call.run(move |watch| {
            let spec = own.0.spec();
            let destination =
                own.destination(&output, &[data.0.path(), reading.labels.as_deref()])?;
            let sampling = method.sampling(spec)?;
            let file = spec.read_rows_to_fill(data.0, &reading)?;
            let rows = file.table().count().saturating_mul(draws.count());
            let generator = own.placed(spec.sampling_workload(rows, &sampling), watch)?;
            let filler = generator.filler(file.table())?;
            let work = filler.write(&file, &draws, &sampling, &destination, &mut |share| {
                watch.progress(share, String::new)
            })?;
            filler.remarks().iter().for_each(|remark| watch.note(remark));
            Ok((destination.into_rows().map(Dataset), work.to_json().to_string()))
        })
    }

    fn score(
        &self,
        call: Call<'_>,
        options: &str,
        data: Dataset,
        output: Output,
    ) -> PyResult<(Option<Dataset>, String)> {
        let mut options = Options::parse(options)?;
        let method: Method = options.fields()?;
        let probes = options.take("probes")?;
        let explains = options.flag("explain")?;
        let reading = options.reading()?;
        options.finish()?;
        let own = self.clone();
        call.run(move |watch| {
            let spec = own.0.spec();
            let destination =
                own.destination(&output, &[data.0.path(), reading.labels.as_deref()])?;
            let scoring = Scoring::with_probes(method.sampling(spec)?, probes);
            let table = spec.read_rows_to_score(data.0, &reading)?;
            spec.remark_on_rows(&table).inspect(|remark| watch.note(remark));
            let generator = own.placed(spec.scoring_workload(table.count()), watch)?;
            let mut work = fm_model::Statistics::default();
            let on_progress = &mut |so_far: fm_model::Statistics| {
                work = so_far;
                watch.progress(so_far.rows as f64 / table.count() as f64, || {
                    format!("{} rows", so_far.rows)
                })
            };
            if explains {
                destination.write_explanation(generator.explain(
                    &table,
                    &scoring,
                    on_progress,
                )?)?;
            } else {
                destination.write_scores(generator.score(&table, &scoring, on_progress)?)?;
            }
            Ok((destination.into_rows().map(Dataset), work.to_json().to_string()))
        })
    }
}
