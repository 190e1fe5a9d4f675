//! Reads the cells of a column whose type is settled, and notes their style.

use std::collections::BTreeMap;

use super::date::Calendar;
use super::document::Dialect;
use super::number;
use crate::{ColumnType, DateOrder, Style};

pub struct Parser {
    style: Style,
    calendar: Calendar,
    least_decimals: Option<usize>,
    most_decimals: Option<usize>,
    gaps: BTreeMap<String, usize>,
    /// The largest identifier, as long as all are numbers.
    largest: Option<u64>,
}

impl Parser {
    pub fn new(kind: ColumnType, order: DateOrder) -> Self {
        Self {
            style: Style { kind, ..Style::default() },
            calendar: Calendar::new(order),
            least_decimals: None,
            most_decimals: None,
            gaps: BTreeMap::new(),
            largest: Some(0),
        }
    }

    /// The value of `cell`, which stands in `count` rows, or what is wrong with it.
    #[inline]
    pub fn parse(
        &mut self,
        cell: &str,
        count: usize,
        dialect: &Dialect,
    ) -> Result<f64, &'static str> {
        let value = match self.style.kind {
            _ if cell.is_empty() || dialect.gaps.is_named(cell) => None,
            ColumnType::Date => self.calendar.parse(cell),
            ColumnType::Identifier | ColumnType::Text => {
                (!dialect.gaps.among_values(cell)).then(|| {
                    self.largest = self
                        .largest
                        .zip(cell.parse::<u64>().ok())
                        .map(|(largest, key)| largest.max(key));
                    0.0
                })
            }
            _ if dialect.leaves_open(cell) => {
                return Err(
                    "could be a fraction or a number of thousands; pass --decimal point or --decimal comma",
                );
            }
            _ => number::parse(cell, dialect.mark).map(|number| self.note(number)).transpose()?,
        };
        match value {
            Some(value) => Ok(value),
            None if dialect.gaps.among_values(cell) => {
                match self.gaps.get_mut(cell) {
                    Some(seen) => *seen += count,
                    None => drop(self.gaps.insert(cell.into(), count)),
                }
                Ok(f64::NAN)
            }
            None if self.style.kind == ColumnType::Date => Err("is not a date like the others"),
            None => Err("is not a finite number"),
        }
    }

    #[inline]
    fn note(&mut self, number: number::Number<'_>) -> Result<f64, &'static str> {
        if number.unit != ["", ""] {
            let unit = self.style.unit.get_or_insert_with(|| number.unit.map(Into::into));
            if unit.concat().trim() != number.unit.concat().trim() {
                return Err("has another unit than the cells above it");
            }
        }
        if self.style.kind == ColumnType::Integer && number.value.fract() != 0.0 {
            return Err("is not a whole number");
        }
        self.least_decimals = self.least_decimals.into_iter().chain(number.decimals).min();
        self.most_decimals = self.most_decimals.max(number.decimals);
        Ok(number.value + 0.0)
    }

    pub fn finish(self) -> Style {
        let is_key = self.style.kind == ColumnType::Identifier;
        Style {
            gap: commonest(self.gaps),
            // Zeros are padding if all cells have as many decimals, or if whole numbers end in `.0`.
            decimals: self
                .least_decimals
                .filter(|&least| Some(least) == self.most_decimals || least == 1)
                .unwrap_or(0),
            calendar: self.calendar.spelling(),
            first_serial: self.largest.filter(|_| is_key).and_then(first_above),
            ..self.style
        }
    }
}

pub fn commonest(counts: BTreeMap<String, usize>) -> String {
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(text, _)| text).unwrap_or_default()
}

/// The next power of ten, which says little about the keys below it.
pub fn first_above(largest: u64) -> Option<u64> {
    10u64.checked_pow(largest.max(1).ilog10() + 1).filter(|&first| first < u64::MAX / 2)
}
