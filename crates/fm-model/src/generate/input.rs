//! Reading further files in the way that a model's own data was read.

use fm_core::{Idle, ensure};
use fm_data::{Dataset, FileToFill, ReadOptions, Table};

use crate::{Given, Result, Sampling, Spec, Start};

/// The samples of a request that names no count.
const USUAL_COUNT: usize = 1000;

/// What says how many samples to draw, and from where: the inputs of `fm sample`, as a value.
#[derive(Clone, Debug, Default)]
pub struct SampleInputs {
    /// By default one for each row of the others, or else 1,000.
    pub count: Option<usize>,
    /// The points for [`Start::Points`].
    pub starts: Option<Dataset>,
    /// The cells for [`Given::Rows`].
    pub given: Option<Dataset>,
    /// How to read those.
    pub reading: ReadOptions,
}

/// Where the samples of a request start.
#[derive(Clone, Debug)]
pub struct Starts {
    points: Option<Table>,
    count: usize,
}

impl Starts {
    /// For [`Generator::write`](crate::Generator::write).
    pub fn start(&self) -> Start<'_> {
        self.points.as_ref().map_or(Start::Random(self.count), Start::Points)
    }
}

impl SampleInputs {
    /// Reads them for a model of `spec`. Given cells go into `sampling`.
    pub fn read(&self, spec: &Spec, sampling: &mut Sampling) -> Result<Starts> {
        let Self { count: asked, starts, given, reading } = self;
        reading.refuse(&spec.idle_for_sampling(starts.as_ref(), given.as_ref(), reading))?;
        // These files have other columns than the data, so only its spelling carries over.
        let ReadOptions { decimal, gaps, .. } = spec.read_options();
        let trained = Some(ReadOptions { decimal, gaps, ..ReadOptions::default() }.into());
        let options = &ReadOptions { trained, keeps_blank_rows: true, ..reading.clone() };
        let points = starts.as_ref().map(|file| spec.read_starts(file, options)).transpose()?;
        let given = given.as_ref().map(|file| spec.read_given(file, options)).transpose()?;
        let count =
            points.as_ref().or(given.as_ref()).map(Table::count).or(*asked).unwrap_or(USUAL_COUNT);
        ensure!(count > 0, "`count` must be at least 1");
        ensure!(
            asked.is_none_or(|asked| asked == count),
            "the file has {count} rows and gives one sample for each; leave out `count`"
        );
        if let Some(rows) = given {
            sampling.given = Given::Rows(rows);
        }
        Ok(Starts { points, count })
    }
}

impl Spec {
    /// Reads rows with the model's columns, such as real rows to evaluate it against. What `options`
    /// and the file leave open is as in training.
    pub fn read_rows(&self, file: impl Into<Dataset>, options: &ReadOptions) -> Result<Table> {
        let file = &file.into();
        Ok(fm_data::load_like(file, self.codec.schema(), &self.options_for_rows(file, options)?)?)
    }

    /// The same with blank rows kept, so that scores line up with the file.
    pub fn read_rows_to_score(
        &self,
        file: impl Into<Dataset>,
        options: &ReadOptions,
    ) -> Result<Table> {
        self.read_rows(file, &ReadOptions { keeps_blank_rows: true, ..options.clone() })
    }

    /// The same for a file with missing values, which can be written back once they are drawn.
    pub fn read_rows_to_fill(
        &self,
        file: impl Into<Dataset>,
        options: &ReadOptions,
    ) -> Result<FileToFill> {
        let file = &file.into();
        Ok(FileToFill::open(file, self.codec.schema(), &self.options_for_rows(file, options)?)?)
    }

    fn read_starts(&self, file: &Dataset, options: &ReadOptions) -> Result<Table> {
        let table = match &self.source {
            Some(codec) => fm_data::load_like(file, codec.schema(), options)?,
            None => fm_data::load(file, options)?,
        };
        Ok(table.without_blank_tail()?)
    }

    fn read_given(&self, file: &Dataset, options: &ReadOptions) -> Result<Table> {
        let table = fm_data::load_given(file, self.codec.schema(), options)?;
        // A blank row asks for any sample, unless the model must be given its conditions.
        let keeps_blank_rows = self.codec.schema().conditions.is_empty();
        Ok(if keeps_blank_rows { table } else { table.without_blank_tail()? })
    }

    /// The `options` that neither file has a use for.
    fn idle_for_sampling(
        &self,
        starts: Option<&Dataset>,
        given: Option<&Dataset>,
        options: &ReadOptions,
    ) -> Idle {
        let conditions = self.codec.schema().of_conditions();
        let of_file = |file| options.idle(file, Some(&conditions));
        let of_starts =
            starts.map(|file| of_file(file).when(true, &["dates"], "starting points are numbers"));
        let lacks_names = conditions.dim() == 0 && options.header == Some(false);
        let of_given = given.map(|file| {
            of_file(file).when(
                lacks_names,
                &["header"],
                "only a header says which columns are given",
            )
        });
        match (of_starts, of_given) {
            (Some(one), Some(other)) => one.shared_with(&other),
            (Some(idle), None) | (None, Some(idle)) => idle,
            (None, None) => {
                let all: Vec<&str> = options.names().collect();
                Idle::default().when(true, &all, "it is for the file of `from` or `given_file`")
            }
        }
    }

    fn options_for_rows(&self, file: &Dataset, asked: &ReadOptions) -> Result<ReadOptions> {
        let own = self.read_options();
        let agreements = [
            ("conditions", asked.conditions.iter().all(|name| own.conditions.contains(name))),
            ("types", asked.types.iter().all(|(name, kind)| own.types.get(name) == Some(kind))),
            ("entity", asked.entity.is_empty() || asked.entity == own.entity),
            ("tokens", asked.tokens.is_none() || asked.tokens == own.tokens),
            ("size", asked.size.is_none() || asked.size == own.size),
        ];
        for (name, agrees) in agreements {
            ensure!(agrees, "`{name}` was settled in training; leave it out");
        }
        asked.refuse(&asked.idle(file, Some(self.codec.schema())))?;
        Ok(ReadOptions { trained: Some(own.into()), ..asked.clone() })
    }

    /// The tables for [`Generator::evaluate`](crate::Generator::evaluate): the training data, and the
    /// rows of a `fresh` file. The former is read from `training`, or else from its origin if it is
    /// still there.
    pub fn read_real_rows(
        &self,
        training: Option<&Dataset>,
        fresh: Option<&Dataset>,
        options: &ReadOptions,
    ) -> Result<(Option<Table>, Option<Table>)> {
        let training =
            training.map_or_else(|| self.training_data(), |own| self.training_data_in(own));
        if let Some(file) = fresh {
            let file = &file.clone().buffered()?;
            let fresh = self.read_rows(file, options)?;
            return Ok(match training.ok() {
                None if let Ok(own) = self.training_data_in(file) => (Some(own), None),
                training => (training, Some(fresh)),
            });
        }
        let all: Vec<&str> = options.names().collect();
        let reason = "no other file is named, and the training data is read as it was then";
        options.refuse(&Idle::default().when(true, &all, reason))?;
        let training = training.map_err(|error| {
            fm_core::Error::Invalid(format!("{error}; name real rows to judge the model against"))
        })?;
        Ok((Some(training), None))
    }
}
