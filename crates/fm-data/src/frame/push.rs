//! Hands typed cells to a [`Collector`], with the result that their text would have.
//!
//! Spelling and parsing every cell would be slow. So a value is spelled only the first time, and
//! once a column has too many values to count, numbers and dates go in as they are.

use arrow_array::Array;
use hashbrown::HashTable;

use super::cells::Cells;
use super::clock::{Clock, MICROS};
use crate::cells::spellings::Place;
use crate::profile::collect::Collector;
use crate::profile::tally::mixed;

/// A date's offset from UTC, and the decimals of its second.
type DateForm = (Option<i32>, u32);

pub struct Pusher<'a> {
    pub collector: Collector<'a>,
    /// The line of each row, if there are any.
    lines: &'a [u32],
    pub rows: usize,
    /// The number of the spelling of each value, by its bits.
    spelled: HashTable<(u64, u16)>,
    /// Those that dates have been spelled in.
    date_forms: Vec<DateForm>,
    buffer: String,
}

impl<'a> Pusher<'a> {
    pub fn new(collector: Collector<'a>, lines: &'a [u32]) -> Self {
        let (spelled, date_forms, buffer) = Default::default();
        Self { collector, lines, rows: 0, spelled, date_forms, buffer }
    }

    pub fn push_all(&mut self, cells: &Cells) -> Result<(), String> {
        let rows = 0..cells.len();
        match cells {
            Cells::Text(_) => rows.into_iter().try_for_each(|row| self.spell(cells, row).map(drop)),
            Cells::Coded(keys, _) => {
                // Another chunk may number its values in another way.
                self.spelled.clear();
                self.push_keyed(cells, |row| keys.value(row).cast_unsigned())
            }
            Cells::Doubles(values) => self.push_keyed(cells, |row| values.value(row).to_bits()),
            Cells::Singles(values) => {
                self.push_keyed(cells, |row| values.value(row).to_bits().into())
            }
            Cells::Scaled(values, _) | Cells::Moments(values, _) => {
                self.push_keyed(cells, |row| values.value(row).cast_unsigned())
            }
        }
    }

    #[inline(always)]
    fn push_keyed(&mut self, cells: &Cells, bits: impl Fn(usize) -> u64) -> Result<(), String> {
        let mut row = 0;
        while row < cells.len() {
            let before = self.rows;
            if self.collector.is_counting() {
                let spelled = &self.spelled;
                let known = (row..cells.len()).map_while(|row| {
                    let bits = (!cells.is_null(row)).then(|| bits(row))?;
                    Some(spelled.find(mixed(bits), |known| known.0 == bits)?.1)
                });
                self.rows += self.collector.repeat(known);
            } else if let Cells::Moments(ticks, clock) = cells {
                let forms = &mut self.date_forms;
                let dates = (row..cells.len()).map_while(|row| {
                    date(clock, ticks.is_valid(row).then(|| ticks.value(row))?, forms)
                });
                self.rows += self.collector.take_dates(dates);
            } else {
                let numbers = (row..cells.len())
                    .map_while(|row| (!cells.is_null(row)).then(|| cells.number(row))?);
                self.rows += self.collector.take_numbers(numbers);
            }
            row += self.rows - before;
            // The run has ended at a cell that needs its text.
            if row < cells.len() {
                if let Some(number) = self.spell(cells, row)?.filter(|_| !cells.is_null(row)) {
                    let bits = bits(row);
                    self.spelled.insert_unique(mixed(bits), (bits, number), |known| mixed(known.0));
                }
                row += 1;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn spell(&mut self, cells: &Cells, row: usize) -> Result<Option<u16>, String> {
        let line = self.lines.get(self.rows).and_then(|&line| line.try_into().ok());
        self.rows += 1;
        let text = cells.text(row, &mut self.buffer).trim_ascii();
        self.collector.push(text.as_bytes(), Place { row: self.rows as u32, line })
    }
}

/// The seconds since 1970, unless the date is the first of its form.
#[inline]
fn date(clock: &Clock, ticks: i64, forms: &mut Vec<DateForm>) -> Option<f64> {
    let micros = clock.micros(ticks);
    let fraction = micros % MICROS;
    let decimals = match fraction {
        0 => 0,
        _ => (1..6).find(|decimals| fraction % 10i64.pow(6 - decimals) == 0).unwrap_or(6),
    };
    let form = (clock.offset(micros).map(|offset| offset.seconds()), decimals);
    if forms.contains(&form) {
        return Some(micros as f64 / 1e6);
    }
    forms.push(form);
    None
}
