//! Reading further files in the way that a model's own data was read.

use std::path::Path;

use fm_core::{Idle, ensure};
use fm_data::{FileToFill, ReadOptions, Table};

use crate::{Given, Result, Spec};

impl Spec {
    /// Reads rows with the model's columns, such as real rows to evaluate it against. What `options`
    /// and the file leave open is as in training.
    pub fn read_rows(&self, path: &Path, options: &ReadOptions) -> Result<Table> {
        Ok(fm_data::load_like(path, self.codec.schema(), &self.options_for_rows(path, options)?)?)
    }

    /// The same with blank rows kept, so that scores line up with the file.
    pub fn read_rows_to_score(&self, path: &Path, options: &ReadOptions) -> Result<Table> {
        self.read_rows(path, &ReadOptions { keeps_blank_rows: true, ..options.clone() })
    }

    /// The same for a file with missing values, which can be written back once they are drawn.
    pub fn read_rows_to_fill(&self, path: &Path, options: &ReadOptions) -> Result<FileToFill> {
        Ok(FileToFill::open(path, self.codec.schema(), &self.options_for_rows(path, options)?)?)
    }

    /// Reads a file of `starts` for [`Start::Points`](crate::Start::Points) and a file of `given`
    /// cells, each with one row for each sample.
    pub fn read_sampling_files(
        &self,
        starts: Option<&Path>,
        given: Option<&Path>,
        options: &ReadOptions,
    ) -> Result<(Option<Table>, Option<Given>)> {
        options.refuse(&self.idle_for_sampling(starts, given, options))?;
        // These files have other columns than the data, so only its spelling carries over.
        let ReadOptions { decimal, gaps, .. } = self.read_options();
        let trained = Some(ReadOptions { decimal, gaps, ..ReadOptions::default() }.into());
        let options = &ReadOptions { trained, keeps_blank_rows: true, ..options.clone() };
        let starts = starts.map(|path| self.read_starts(path, options)).transpose()?;
        let given = given.map(|path| self.read_given(path, options)).transpose()?;
        Ok((starts, given))
    }

    fn read_starts(&self, path: &Path, options: &ReadOptions) -> Result<Table> {
        let table = match &self.source {
            Some(codec) => fm_data::load_like(path, codec.schema(), options)?,
            None => fm_data::load(path, options)?,
        };
        Ok(table.without_blank_tail()?)
    }

    fn read_given(&self, path: &Path, options: &ReadOptions) -> Result<Given> {
        let table = fm_data::load_given(path, self.codec.schema(), options)?;
        // A blank row asks for any sample, unless the model must be given its conditions.
        let keeps_blank_rows = self.codec.schema().conditions.is_empty();
        Ok(Given::Rows(if keeps_blank_rows { table } else { table.without_blank_tail()? }))
    }

    /// The `options` that neither file has a use for.
    fn idle_for_sampling(
        &self,
        starts: Option<&Path>,
        given: Option<&Path>,
        options: &ReadOptions,
    ) -> Idle {
        let conditions = self.codec.schema().of_conditions();
        let of_file = |path| options.idle(path, Some(&conditions));
        let of_starts =
            starts.map(|path| of_file(path).when(true, &["dates"], "starting points are numbers"));
        let lacks_names = conditions.dim() == 0 && options.header == Some(false);
        let of_given = given.map(|path| {
            of_file(path).when(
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

    fn read_options(&self) -> ReadOptions {
        self.origin.as_ref().map(|origin| origin.options.clone()).unwrap_or_default()
    }

    fn options_for_rows(&self, path: &Path, asked: &ReadOptions) -> Result<ReadOptions> {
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
        asked.refuse(&asked.idle(path, Some(self.codec.schema())))?;
        Ok(ReadOptions { trained: Some(own.into()), ..asked.clone() })
    }

    /// The tables for [`Generator::evaluate`](crate::Generator::evaluate): the training data if it can
    /// still be read, and the rows of a `fresh` file.
    pub fn read_real_rows(
        &self,
        fresh: Option<&Path>,
        options: &ReadOptions,
    ) -> Result<(Option<Table>, Option<Table>)> {
        if let Some(path) = fresh {
            let fresh = self.read_rows(path, options)?;
            return Ok((self.training_data().ok(), Some(fresh)));
        }
        let all: Vec<&str> = options.names().collect();
        let reason = "no other file is named, and the training data is read as it was then";
        options.refuse(&Idle::default().when(true, &all, reason))?;
        let training = self.training_data().map_err(|error| {
            fm_core::Error::Invalid(format!("{error}; name real rows to judge the model against"))
        })?;
        Ok((Some(training), None))
    }
}
