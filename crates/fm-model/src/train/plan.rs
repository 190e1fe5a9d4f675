//! From what a user asks for to the spec and the data of a job.

use std::path::{Path, PathBuf};

use fm_core::{Idle, ensure};
use fm_data::{Builtin, Dataset, ReadOptions, Table};

use crate::{Origin, Overrides, Recipe, RecipeSource, Result, Spec};

/// Rows to train on.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant)]
pub enum Data {
    /// A file, a folder of images, or the name of a built-in set.
    File(PathBuf),
    /// A table in memory.
    Table(Table),
    /// A frame, a file's contents in memory, or a file.
    Dataset(Dataset),
}

impl Data {
    /// What is still to be read, ready to be read more than once.
    fn unread(data: Option<&Self>) -> Result<Option<Dataset>> {
        let dataset = match data {
            Some(Self::File(path)) => Dataset::from(locate(path)?),
            Some(Self::Dataset(dataset)) => dataset.clone(),
            Some(Self::Table(_)) | None => return Ok(None),
        };
        Ok(Some(dataset.buffered()?))
    }
}

/// What a user asks of training: the options of `fm train`, as a value.
///
/// ```
/// use fm_model::{Data, Overrides, Preset, Training};
///
/// let training = Training {
///     data: Some(Data::File("moons".into())),
///     recipe: Some(Preset::Quick.into()),
///     overrides: Overrides { steps: Some(100), ..Overrides::default() },
///     ..Training::default()
/// };
/// let plan = training.plan(None)?;
/// assert_eq!(plan.spec.recipe.steps, Some(100));
/// # Ok::<(), fm_model::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Training {
    /// By default the data of the run to resume, or else the checkerboard.
    pub data: Option<Data>,
    /// Where the flow starts, if not at noise.
    pub source: Option<Data>,
    /// How to read the data's file.
    pub reading: ReadOptions,
    /// By default the recipe of the run to resume, or else the default preset.
    pub recipe: Option<RecipeSource>,
    /// Changes to that recipe.
    pub overrides: Overrides,
}

/// All that [`Job::new`](crate::Job::new) needs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// What to train.
    pub spec: Spec,
    /// The data.
    pub table: Table,
    /// The source, unless it is noise.
    pub source: Option<Table>,
}

impl Training {
    /// Reads the data and chooses the recipe. The spec of an `earlier` run, which is to be resumed,
    /// supplies what is left open; see [`Existing::earlier`](crate::Existing::earlier).
    ///
    /// # Errors
    /// If the data cannot be read, or a setting is invalid or would have no effect.
    pub fn plan(&self, earlier: Option<&Spec>) -> Result<Plan> {
        let plan = self.draft(earlier)?;
        self.refuse(&plan.spec.idle_keys())?;
        Ok(plan)
    }

    /// Fails if an override, or a key of the recipe's file, is among those that have no effect.
    pub(crate) fn refuse(&self, idle: &Idle) -> Result<()> {
        self.overrides.refuse(idle)?;
        self.recipe.as_ref().map_or(Ok(()), |recipe| recipe.refuse(idle))
    }

    /// The plan, which may still have recipe keys without effect.
    pub(crate) fn draft(&self, earlier: Option<&Spec>) -> Result<Plan> {
        ensure!(
            earlier.is_none_or(|spec| spec.reflows == 0),
            "this run was made by `reflow()`, so resume it with `reflow(resume)`"
        );
        let named_source = Data::unread(self.source.as_ref())?;
        let (mut table, mut origin) = self.read_data(named_source.as_ref(), earlier)?;
        let source_file =
            match (&self.source, origin.as_ref().and_then(|origin| origin.source.as_ref())) {
                (None, Some(path)) => {
                    ensure!(
                        *path != *Dataset::STDIN,
                        "the run's `source` was not read from a file; give it again"
                    );
                    Some(path.into())
                }
                _ => named_source,
            };
        let has_source = self.source.is_some() || source_file.is_some();
        let recipe = self.choose_recipe(&table, has_source, earlier)?;
        if let Some(origin) = origin.as_mut().filter(|origin| origin.builtin().is_some())
            && let Some(rows) = recipe.builtin_rows()
        {
            origin.options.builtin_rows = Some(rows);
            table = origin.load()?;
        }
        let options = origin.as_ref().map_or(&self.reading, |origin| &origin.options);
        let source = match &self.source {
            Some(Data::Table(source)) => Some(source.clone()),
            _ => source_file.map(|file| read_source(&file, &table, options)).transpose()?,
        };
        let spec = match earlier {
            Some(earlier) => earlier.resumed(&table, source.as_ref(), origin, recipe)?,
            None => Spec::new(&table, source.as_ref(), origin, recipe)?,
        };
        Ok(Plan { table: spec.typed(&table)?.clone(), spec, source })
    }

    /// The data, and its origin unless it is in memory.
    fn read_data(
        &self,
        source: Option<&Dataset>,
        earlier: Option<&Spec>,
    ) -> Result<(Table, Option<Origin>)> {
        if let Some(Data::Table(table)) = &self.data {
            let names: Vec<&str> = self.reading.names().chain(["types"]).collect();
            let idle = Idle::default().when(true, &names, "the table has been read already");
            self.reading.refuse(&idle)?;
            self.refuse(&idle)?;
            return Ok((table.clone(), None));
        }
        let data = Data::unread(self.data.as_ref())?;
        let origin =
            self.origin(data.as_ref(), source, earlier.and_then(|spec| spec.origin.as_ref()))?;
        let data = data.map_or_else(|| origin.dataset(), Ok)?;
        let mut idle = origin.options.idle(&data, None);
        let takes_decimal_mark =
            |source| ReadOptions::default().idle(source, None).reason("decimal").is_none();
        if source
            .cloned()
            .or(origin.source.as_ref().map(Into::into))
            .is_some_and(takes_decimal_mark)
        {
            idle = idle.except("decimal");
        }
        self.reading.refuse(&idle)?;
        let table = match earlier {
            Some(spec) => spec.load_again(&data, &origin.options)?,
            None => fm_data::load(&data, &origin.options)?,
        };
        self.reading.refuse(&self.reading.idle_after(&table))?;
        Ok((table, Some(origin)))
    }

    /// Where and how to read. What is left open is as in `earlier`.
    fn origin(
        &self,
        data: Option<&Dataset>,
        source: Option<&Dataset>,
        earlier: Option<&Origin>,
    ) -> Result<Origin> {
        let file = |dataset: Option<&Dataset>| {
            dataset
                .map(|dataset| locate(dataset.address().unwrap_or(Dataset::STDIN.as_ref())))
                .transpose()
        };
        let earlier = earlier.cloned().unwrap_or_else(|| Origin {
            data: Builtin::Checkerboard.to_string().into(),
            source: None,
            options: ReadOptions::default(),
        });
        let labels = self.reading.labels.as_deref().map(locate).transpose()?;
        let types = self.recipe.as_ref().map(RecipeSource::types).unwrap_or_default();
        let of_recipe = ReadOptions { types, ..ReadOptions::default() };
        Ok(Origin {
            data: file(data)?.unwrap_or(earlier.data),
            source: file(source)?.or(earlier.source),
            options: ReadOptions { labels, ..self.reading.clone() }
                .or(earlier.options)
                .or(of_recipe),
        })
    }

    fn choose_recipe(
        &self,
        table: &Table,
        has_source: bool,
        earlier: Option<&Spec>,
    ) -> Result<Recipe> {
        let seed = self.overrides.seed.or(earlier.map(|spec| spec.recipe.seed));
        let overrides = Overrides { seed, ..self.overrides.clone() };
        match (&self.recipe, earlier) {
            (Some(named), _) => named.recipe(table, has_source, &overrides),
            (None, Some(earlier)) => Ok(overrides.apply(earlier.recipe.clone())),
            (None, None) => RecipeSource::default().recipe(table, has_source, &overrides),
        }
    }
}

/// An absolute path, so that a later command in another folder finds the file.
fn locate(path: &Path) -> std::io::Result<PathBuf> {
    let is_name = Builtin::named(path).is_some() || path == Dataset::STDIN;
    if is_name { Ok(path.into()) } else { std::path::absolute(path) }
}

/// Reads the columns that have the same names as those of `data`, or else all that the file has.
fn read_source(file: &Dataset, data: &Table, options: &ReadOptions) -> Result<Table> {
    let options =
        ReadOptions { decimal: options.decimal, size: options.size, ..ReadOptions::default() };
    let like_data = fm_data::load_like(file, &data.schema().of_modelled(), &options);
    // A source need not have the data's names.
    Ok(like_data.or_else(|_| fm_data::load(file, &options))?)
}
