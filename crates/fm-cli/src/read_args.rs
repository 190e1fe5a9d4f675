//! The options that say how to read data.

use std::path::{Path, PathBuf};

use fm_data::{Builtin, DecimalMark, ReadOptions, Table};
use fm_model::{Origin, Result, Spec};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the data")]
pub struct ReadArgs {
    /// Use only these columns: names, numbers from 1, or ranges such as 2-5
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    columns: Vec<String>,
    /// Columns that the model is given and does not generate: classes, also as text, or numbers
    #[arg(long = "condition", value_delimiter = ',', value_name = "A,B")]
    conditions: Vec<String>,
    /// A file with one class per row, which becomes the condition `label`
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The first row holds names, even if they are numbers
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// No row holds names
    #[arg(long)]
    no_header: bool,
    /// point or comma, if the file leaves it open
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
}

impl ReadArgs {
    /// Where and how to read. What the options leave open is as in `earlier`.
    pub fn origin(
        &self,
        data: Option<&Path>,
        source: Option<&Path>,
        earlier: Option<&Origin>,
    ) -> Result<Origin> {
        // Absolute, so that a later command in another folder finds the file.
        let locate = |path: Option<&Path>| {
            path.map(
                |path| if is_builtin(path) { Ok(path.into()) } else { std::path::absolute(path) },
            )
            .transpose()
        };
        let default = Origin {
            data: Builtin::Checkerboard.to_string().into(),
            source: None,
            options: ReadOptions::default(),
        };
        let Origin { data: earlier_data, source: earlier_source, options: earlier } =
            earlier.cloned().unwrap_or(default);
        let or =
            |given: &Vec<String>, earlier| if given.is_empty() { earlier } else { given.clone() };
        let options = ReadOptions {
            columns: or(&self.columns, earlier.columns),
            conditions: or(&self.conditions, earlier.conditions),
            labels: locate(self.labels.as_deref())?.or(earlier.labels),
            header: (self.header || self.no_header).then_some(self.header).or(earlier.header),
            decimal: self.decimal.or(earlier.decimal),
            builtin_rows: earlier.builtin_rows,
        };
        Ok(Origin {
            data: locate(data)?.unwrap_or(earlier_data),
            source: locate(source)?.or(earlier_source),
            options,
        })
    }

    /// Reads rows with the columns of `spec`'s data.
    pub fn load_like(&self, path: &Path, spec: &Spec) -> Result<Table> {
        let (mut options, mut schema) =
            (self.origin(None, None, None)?.options, spec.codec.schema().clone());
        if let (true, Some(trained)) = (self.columns.is_empty(), &spec.origin) {
            (options.columns, options.conditions) =
                (trained.options.columns.clone(), trained.options.conditions.clone());
        } else {
            schema.names = None;
        }
        Ok(fm_data::load_like(path, &schema, &options)?)
    }
}

pub fn is_builtin(path: &Path) -> bool {
    path.to_string_lossy().parse::<Builtin>().is_ok()
}
