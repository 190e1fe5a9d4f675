use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use super::date::DateFormatter;
use super::gap::is_gap;
use crate::formula;
use crate::{Dtype, Schema, Style};

/// Spells the values of one column.
pub struct Pen<'a> {
    style: Style,
    /// They are guarded already.
    words: Option<Vec<Cow<'a, str>>>,
    dates: Option<DateFormatter>,
    is_single: bool,
    text: String,
}

impl<'a> Pen<'a> {
    pub fn new(schema: &'a Schema, position: usize) -> Self {
        let words = schema.categories.get(&position);
        Self {
            words: words.map(|words| words.iter().map(|word| formula::guarded(word)).collect()),
            is_single: matches!(schema.dtype, Dtype::F16 | Dtype::F32),
            ..Self::of_style(schema.styles.get(&position))
        }
    }

    fn of_style(style: Option<&Style>) -> Self {
        let mut style = style.cloned().unwrap_or_default();
        if !is_gap(&style.gap) {
            style.gap = guarded(&style.gap);
        }
        let dates = DateFormatter::new(&style);
        Self { style, words: None, dates, is_single: false, text: String::new() }
    }

    /// The cell for `value` in row number `row`, from 0.
    pub fn cell(&mut self, value: f64, row: u64) -> &str {
        let Self { style, text, .. } = self;
        text.clear();
        match (&self.words, &self.dates) {
            _ if value.is_nan() => text.push_str(&style.gap),
            (Some(words), _) => text.push_str(words.get(value as usize).map_or("", |word| word)),
            (_, Some(dates)) => dates.write(value, text),
            _ if let Some(placeholder) = &style.placeholder => placeholder.write(row, text),
            _ if style.kind.is_placeholder() => {
                let prefix = if style.first_serial.is_some() { "" } else { "synthetic-" };
                write!(text, "{prefix}{}", style.first_serial.unwrap_or(1) + row)
                    .expect("a string takes any text");
            }
            _ => write_number(value, self.is_single, style, text),
        }
        text
    }
}

fn write_number(value: f64, is_single: bool, style: &Style, text: &mut String) {
    let mut buffer = zmij::Buffer::new();
    // Huge whole numbers are written out, and not with an exponent.
    let whole = style.origin().map(|origin| match origin {
        // The largest of 64 bits often stands for "never", and a float rounds it up.
        0 if value == i64::MAX as f64 => i64::MAX.to_string(),
        0 if value == u64::MAX as f64 => u64::MAX.to_string(),
        0 => value.to_string(),
        _ => origin.saturating_add(value.round() as i128).to_string(),
    });
    let is_negative = whole.as_ref().map_or(value < 0.0, |whole| whole.starts_with('-'));
    let digits = match &whole {
        Some(whole) => whole.trim_start_matches('-'),
        None if is_single => buffer.format(value.abs() as f32),
        None => buffer.format(value.abs()),
    };
    let digits = digits.strip_suffix(".0").unwrap_or(digits);
    let [before, after] = style.unit.as_ref().map_or(["", ""], |unit| [&unit[0], &unit[1]]);
    let sign = if is_negative { "-" } else { "" };
    // `-$5`, but `USD -5`.
    let is_sign_inside = before.ends_with(' ') && before.contains(char::is_alphabetic);
    text.extend(if is_sign_inside { [before, sign, digits] } else { [sign, before, digits] });
    if style.decimals > 0 && !digits.contains('e') {
        let written = digits.split_once('.').map(|(_, fraction)| fraction.len());
        text.extend(written.is_none().then_some('.'));
        text.extend(std::iter::repeat_n('0', style.decimals.saturating_sub(written.unwrap_or(0))));
    }
    text.push_str(after);
}

/// A number, a date or a gap as a column of this style spells it.
pub fn spelled(value: f64, style: Option<&Style>) -> String {
    Pen::of_style(style).cell(value, 0).into()
}

pub fn writer<W: Write>(out: W, delimiter: u8) -> csv::Writer<W> {
    csv::WriterBuilder::new().delimiter(delimiter).buffer_capacity(1 << 16).from_writer(out)
}

/// The system's own error, which tells a closed pipe from a full disk.
pub fn as_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

pub fn write<E: From<io::Error>>(
    out: &mut impl Write,
    delimiter: u8,
    schema: &Schema,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    if let Some(names) = &schema.names {
        write_cells(&mut *out, delimiter, std::slice::from_ref(names))?;
    }
    let mut pens: Vec<Pen<'_>> =
        (0..schema.dim()).map(|position| Pen::new(schema, position)).collect();
    let (mut writer, mut record, mut written) = (writer(out, delimiter), csv::ByteRecord::new(), 0);
    for chunk in chunks {
        for row in chunk?.chunks_exact(schema.dim()) {
            record.clear();
            record.extend(pens.iter_mut().zip(row).map(|(pen, &value)| pen.cell(value, written)));
            writer.write_byte_record(&record).map_err(as_io)?;
            written += 1;
        }
    }
    Ok(writer.flush()?)
}

/// Writes rows of text. No cell can be run by a spreadsheet as a formula.
pub fn write_cells(out: impl Write, delimiter: u8, rows: &[Vec<String>]) -> io::Result<()> {
    let mut writer = writer(out, delimiter);
    rows.iter()
        .try_for_each(|row| writer.write_record(row.iter().map(|cell| guarded(cell))))
        .map_err(as_io)?;
    writer.flush()
}

pub fn guarded(cell: &str) -> String {
    formula::guarded(cell).into_owned()
}
