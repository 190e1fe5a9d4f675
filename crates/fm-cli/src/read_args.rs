//! The options that say how to read data.

use std::path::{Path, PathBuf};

use fm_data::{
    Builtin, ColumnType, DateOrder, DecimalMark, ReadOptions, Schema, Size, Source, Table, Unit,
};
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
    /// A column's type: number, integer, category, boolean, date, identifier or text
    #[arg(long = "type", value_delimiter = ',', value_name = "A=TYPE", value_parser = typed)]
    types: Vec<(String, ColumnType)>,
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
    /// day-first or month-first, if the file leaves it open
    #[arg(long, value_name = "ORDER")]
    dates: Option<DateOrder>,
    /// Read the file as lines of characters or of words [default for .txt: characters]
    #[arg(long, value_name = "UNIT")]
    tokens: Option<Unit>,
    /// Bring picture files to this size, such as 32 or 48x64 [default: their own, up to 64]
    #[arg(long, value_name = "N")]
    size: Option<Size>,
    /// Another spelling of a missing value, such as -999; repeat it for more
    #[arg(long = "gap", value_name = "TEXT", allow_hyphen_values = true)]
    gaps: Vec<String>,
}

fn typed(text: &str) -> Result<(String, ColumnType), String> {
    let (name, kind) =
        text.rsplit_once('=').ok_or("it takes a column and its type, such as zip=category")?;
    Ok((name.into(), kind.trim().parse().map_err(|error: fm_core::Error| error.to_string())?))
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
            types: earlier.types.into_iter().chain(self.types.iter().cloned()).collect(),
            tokens: self.tokens.or(earlier.tokens),
            size: self.size.or(earlier.size),
            dates: self.dates.or(earlier.dates),
            gaps: or(&self.gaps, earlier.gaps),
            builtin_rows: earlier.builtin_rows,
        };
        Ok(Origin {
            data: locate(data)?.unwrap_or(earlier_data),
            source: locate(source)?.or(earlier_source),
            options,
        })
    }

    /// The schema and the options for reading rows with the columns of `spec`'s data.
    pub fn like(&self, spec: &Spec) -> Result<(Schema, ReadOptions)> {
        let (mut options, mut schema) =
            (self.origin(None, None, None)?.options, spec.codec.schema().clone());
        let trained = spec.origin.as_ref().map(|origin| origin.options.clone()).unwrap_or_default();
        options.gaps.extend(trained.gaps);
        if self.columns.is_empty() {
            (options.columns, options.conditions) = (trained.columns, trained.conditions);
        } else {
            schema.names = None;
        }
        Ok((schema, options))
    }

    pub fn load_like(&self, path: &Path, spec: &Spec) -> Result<Table> {
        let (schema, options) = self.like(spec)?;
        Ok(fm_data::load_like(path, &schema, &options)?)
    }
}

pub fn is_builtin(path: &Path) -> bool {
    matches!(Source::of(path), Source::Builtin(_))
}
