//! The options that say how to read data.

use std::path::PathBuf;

use fm_data::{ColumnType, DateOrder, DecimalMark, ReadOptions, Size, Unit};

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

/// What a file may leave open.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading the data")]
pub struct SpellingArgs {
    /// The worksheet of a workbook, or the array of an .npz file, if it has several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The encoding of a text file, such as windows-1250 [default: it is guessed]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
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
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            header: (self.header || self.no_header).then_some(self.header),
            decimal: self.decimal,
            dates: self.dates,
            gaps: self.gaps.clone(),
            ..ReadOptions::default()
        }
    }
}

fn typed(text: &str) -> Result<(String, ColumnType), String> {
    let (name, kind) =
        text.rsplit_once('=').ok_or("it takes a column and its type, such as zip=category")?;
    Ok((name.into(), kind.trim().parse().map_err(|error: fm_core::Error| error.to_string())?))
}

impl ReadArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            columns: self.columns.clone(),
            conditions: self.conditions.clone(),
            entity: self.entity.clone(),
            types: self.types.iter().cloned().collect(),
            labels: self.labels.clone(),
            tokens: self.tokens,
            size: self.size,
            ..self.spelling.options()
        }
    }
}
