//! Reads the cells of a column whose type is known, and notes their style.

use std::collections::BTreeMap;

use super::privacy::key_value;
use crate::cells::date::{Calendar, is_zero_date};
use crate::cells::dialect::Dialect;
use crate::cells::fault::Fault;
use crate::cells::measure::Measure;
use crate::cells::number;
use crate::{ColumnType, Placeholder, Style};

pub struct Parser {
    style: Style,
    calendar: Calendar,
    scale: Measure,
    least_decimals: Option<usize>,
    most_decimals: Option<usize>,
    gaps: BTreeMap<String, usize>,
    /// The identifiers, a line each.
    keys: Option<String>,
}

impl Parser {
    pub fn new(kind: ColumnType, calendar: Calendar, scale: Measure) -> Self {
        Self {
            style: Style { kind, ..Style::default() },
            calendar,
            scale,
            least_decimals: None,
            most_decimals: None,
            gaps: BTreeMap::new(),
            keys: (kind == ColumnType::Identifier).then(String::new),
        }
    }

    /// Whether a number's value is all that [`Parser::parse`] would take from its cell.
    #[inline]
    pub fn takes_numbers_as_they_are(&self, dialect: &Dialect) -> bool {
        self.style.kind == ColumnType::Number
            && !self.scale.has_origin()
            && dialect.gaps.named.is_empty()
    }

    /// The same for a date that is spelled like earlier ones.
    #[inline]
    pub fn takes_dates_as_they_are(&self, dialect: &Dialect) -> bool {
        self.style.kind == ColumnType::Date && dialect.gaps.named.is_empty()
    }

    /// The value of `cell`, which stands in `count` rows, or what is wrong with it.
    #[inline]
    pub fn parse(&mut self, cell: &str, count: usize, dialect: &Dialect) -> Result<f64, Fault> {
        let is_numeric = matches!(self.style.kind, ColumnType::Number | ColumnType::Integer);
        let is_declared = dialect.gaps.is_named(cell) || is_numeric && dialect.is_gap_number(cell);
        let value = match self.style.kind {
            _ if cell.is_empty() || is_declared => None,
            ColumnType::Date => self.calendar.parse(cell),
            ColumnType::Identifier | ColumnType::Text => {
                (!dialect.gaps.among_values(cell)).then(|| {
                    self.keys.iter_mut().for_each(|keys| keys.extend([cell, "\n"]));
                    key_value(cell)
                })
            }
            _ if is_ambiguous(cell, dialect) => {
                return Err(Fault::new("could be a fraction or a number of thousands")
                    .remedy("pass `decimal: point` or `decimal: comma`"));
            }
            _ => number::parse(cell, dialect.mark()).map(|number| self.note(number)).transpose()?,
        };
        let is_date = self.style.kind == ColumnType::Date;
        match value {
            Some(value) => Ok(value),
            None if is_declared
                || dialect.gaps.among_values(cell)
                || is_date && is_zero_date(cell) =>
            {
                match self.gaps.get_mut(cell) {
                    Some(seen) => *seen += count,
                    None => drop(self.gaps.insert(cell.into(), count)),
                }
                Ok(f64::NAN)
            }
            None if is_date => {
                Err(Fault::new("is not a valid date in a known spelling, such as 2024-01-31"))
            }
            None if number::parse_either(cell).is_some() => {
                Err(Fault::new("has another decimal mark than other numbers in the file")
                    .remedy("write all numbers with one"))
            }
            None => Err(Fault::new("is not a finite number")),
        }
    }

    #[inline]
    fn note(&mut self, number: number::Number<'_>) -> Result<f64, Fault> {
        let value = self.scale.value(number)?;
        if self.style.kind == ColumnType::Integer && number.value.fract() != 0.0 {
            return Err(Fault::new("is not a whole number"));
        }
        if let Some(decimals) = number.decimals {
            self.least_decimals = Some(self.least_decimals.unwrap_or(decimals).min(decimals));
        }
        self.most_decimals = self.most_decimals.max(number.decimals);
        Ok(value + 0.0)
    }

    /// The style of the column called `name`. Its `values` may change, now that all are known.
    pub fn finish(self, name: &str, trained: Option<&Style>, values: &mut [f64]) -> Style {
        let keys = self.keys.as_deref().unwrap_or_default().lines();
        let mut style = Style {
            gap: commonest(self.gaps),
            // Zeros are padding if all cells have as many decimals, or if whole numbers end in `.0`.
            decimals: self
                .least_decimals
                .filter(|&least| Some(least) == self.most_decimals || least == 1)
                .unwrap_or(0),
            placeholder: self.style.kind.is_placeholder().then(|| Placeholder::like(name, keys)),
            ..self.style
        };
        self.scale.finish(&mut style);
        self.calendar.finish(name, trained, values, &mut style);
        style
    }
}

/// Whether the value of `cell` rests on a decimal mark that the table's first rows did not show.
#[inline]
fn is_ambiguous(cell: &str, dialect: &Dialect) -> bool {
    let marks: &[char] = if dialect.dots_may_group { &[',', '.'] } else { &[','] };
    dialect.shown_mark.is_none()
        && cell.contains(marks)
        && number::decimal_mark([cell].into_iter(), dialect.dots_may_group).is_err()
}

pub fn commonest(counts: BTreeMap<String, usize>) -> String {
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(text, _)| text).unwrap_or_default()
}
