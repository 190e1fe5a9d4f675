//! Writes values as their column spells them.

use std::borrow::Cow;
use std::fmt::Write;

use super::date::DateFormatter;
use super::formula::guarded;
use super::missing::is_missing;
use crate::Style;

/// Spells the values of one column.
pub struct CellFormatter<'a> {
    style: Style,
    /// The categories, guarded against formulas.
    words: Option<Vec<Cow<'a, str>>>,
    dates: Option<DateFormatter>,
    is_single: bool,
    text: String,
}

impl<'a> CellFormatter<'a> {
    /// For numbers, dates and placeholders in this `style`.
    pub fn new(style: Option<&Style>) -> Self {
        let mut style = style.cloned().unwrap_or_default();
        if !is_missing(&style.gap) {
            style.gap = guarded(&style.gap).into_owned();
        }
        let dates = DateFormatter::new(&style);
        Self { style, words: None, dates, is_single: false, text: String::new() }
    }

    pub fn with_categories(self, categories: &'a [String]) -> Self {
        Self { words: Some(categories.iter().map(|name| guarded(name)).collect()), ..self }
    }

    /// Writes only as many digits as an `f32` has, if `is_single`.
    pub fn with_single_precision(self, is_single: bool) -> Self {
        Self { is_single, ..self }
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
