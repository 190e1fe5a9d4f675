//! The options that say how to read data.

use std::path::{Path, PathBuf};

use fm_core::Idle;
use fm_data::{
    Builtin, ColumnType, DateOrder, DecimalMark, ReadOptions, Size, Source, Table, Unit,
};
use fm_model::{Origin, Result, Spec};

use crate::common::Common;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the data")]
pub struct ReadArgs {
    /// Use only these columns: names, numbers from 1, or ranges such as 2-5
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    columns: Vec<String>,
    /// Columns that the model is given and does not generate: classes, also as text, or numbers
    #[arg(long = "condition", value_delimiter = ',', value_name = "A,B")]
    conditions: Vec<String>,
    /// The column that says which person a row belongs to, or none [default: it is sought]
    #[arg(long, value_delimiter = ',', value_name = "COLUMN")]
    entity: Vec<String>,
    /// A column's type: number, integer, category (whose values are then public), boolean, date, identifier or text
    #[arg(long = "type", value_delimiter = ',', value_name = "A=TYPE", value_parser = typed)]
    types: Vec<(String, ColumnType)>,
    /// A file with one class per row, which becomes the condition `label`
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    /// Read the file as lines of characters or of words [default for .txt: characters]
    #[arg(long, value_name = "UNIT")]
    tokens: Option<Unit>,
    /// Bring picture files to this size, such as 32 or 48x64 [default: their own, up to 64]
    #[arg(long, value_name = "N")]
    size: Option<Size>,
    #[command(flatten)]
    spelling: SpellingArgs,
}

/// What a text file may leave open.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading the data")]
pub struct SpellingArgs {
    /// The first row holds names, even if they are numbers
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// No row holds names
    #[arg(long)]
    no_header: bool,
    /// point or comma, if the file leaves it open
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// day-first, month-first or year-first, if the file leaves it open
    #[arg(long, value_name = "ORDER")]
    dates: Option<DateOrder>,
    /// Another spelling of a missing value, such as -999; repeat it for more
    #[arg(long = "gap", value_name = "TEXT", allow_hyphen_values = true)]
    gaps: Vec<String>,
}

impl SpellingArgs {
    /// `earlier` with the options that were given.
    fn over(&self, earlier: ReadOptions) -> ReadOptions {
        ReadOptions {
            header: (self.header || self.no_header).then_some(self.header).or(earlier.header),
            decimal: self.decimal.or(earlier.decimal),
            dates: self.dates.or(earlier.dates),
            gaps: or(&self.gaps, earlier.gaps),
            ..earlier
        }
    }

    /// The options for a file that is spelled like `spec`'s data, but has other columns and
    /// one row for each sample.
    pub fn like(&self, spec: &Spec) -> ReadOptions {
        let ReadOptions { decimal, gaps, .. } = trained(spec);
        let trained = Some(ReadOptions { decimal, gaps, ..ReadOptions::default() }.into());
        self.over(ReadOptions { trained, keeps_blank_rows: true, ..ReadOptions::default() })
    }
}

fn or(given: &[String], earlier: Vec<String>) -> Vec<String> {
    if given.is_empty() { earlier } else { given.into() }
}

fn trained(spec: &Spec) -> ReadOptions {
    spec.origin.as_ref().map(|origin| origin.options.clone()).unwrap_or_default()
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
        let options = self.spelling.over(ReadOptions {
            columns: or(&self.columns, earlier.columns),
            conditions: or(&self.conditions, earlier.conditions),
            entity: or(&self.entity, earlier.entity),
            labels: locate(self.labels.as_deref())?.or(earlier.labels),
            types: earlier.types.into_iter().chain(self.types.iter().cloned()).collect(),
            tokens: self.tokens.or(earlier.tokens),
            size: self.size.or(earlier.size),
            ..earlier
        });
        Ok(Origin {
            data: locate(data)?.unwrap_or(earlier_data),
            source: locate(source)?.or(earlier_source),
            options,
        })
    }

    /// The options that neither the data nor the source of `origin` has a use for.
    pub fn idle(origin: &Origin) -> Idle {
        let idle = origin.options.idle(&origin.data, None);
        // Only the decimal mark is passed on to a source.
        match &origin.source {
            Some(source) if Source::of(source) == Source::Text => idle.except("decimal"),
            _ => idle,
        }
    }

    /// The options that turn out to have done nothing for `table`.
    pub fn idle_after(&self, table: &Table) -> Idle {
        // A number is a column's place in the file, which the table does not know.
        let is_left_out = |name: &String| {
            name.contains(char::is_alphabetic) && table.schema().position(name).is_err()
        };
        let left_out = self.types.iter().map(|(name, _)| name).find(|name| is_left_out(name));
        let reason = format!("--columns leaves out '{}'", left_out.map_or("", String::as_str));
        let has_dates = table.schema().styles.values().any(|style| style.kind == ColumnType::Date);
        Idle::default().when(left_out.is_some(), &["type"], reason).when(
            !has_dates,
            &["dates"],
            "the table has no dates",
        )
    }

    /// The options for reading the rows at `path`, which have the columns of `spec`'s data.
    pub fn like(&self, path: &Path, spec: &Spec, common: &Common) -> Result<ReadOptions> {
        let (asked, own) = (self.origin(None, None, None)?.options, trained(spec));
        let settled = [
            ("--condition", asked.conditions.iter().all(|name| own.conditions.contains(name))),
            ("--type", asked.types.iter().all(|(name, kind)| own.types.get(name) == Some(kind))),
            ("--entity", asked.entity.is_empty() || asked.entity == own.entity),
            ("--tokens", asked.tokens.is_none() || asked.tokens == own.tokens),
            ("--size", asked.size.is_none() || asked.size == own.size),
        ];
        for (option, agrees) in settled {
            fm_core::ensure!(agrees, "{option} was settled in training; leave it out");
        }
        common.asked.refuse(&asked.idle(path, Some(spec.codec.schema())))?;
        Ok(ReadOptions { trained: Some(own.into()), ..asked })
    }
}

pub fn is_builtin(path: &Path) -> bool {
    matches!(Source::of(path), Source::Builtin(_))
}
