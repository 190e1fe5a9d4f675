//! Hands typed cells to a [`Collector`], with the result that their text would have.
//!
//! Spelling and parsing every cell would be slow. So a value is spelled only the first time, and
//! once a column has too many values to count, numbers and dates go in as they are.

use hashbrown::HashTable;

use super::cells::Cells;
use super::clock::MICROS;
use crate::cells::spellings::Place;
use crate::profile::collect::Collector;
use crate::profile::tally::mixed;

pub struct Pusher<'a> {
    pub collector: Collector<'a>,
    /// The line of each row, if there are any.
    lines: &'a [u32],
    pub rows: usize,
    /// The number of the spelling of each value, by its bits.
    spelled: HashTable<(u64, u16)>,
    /// The offsets from UTC and the decimals of a second that dates have been spelled with.
    date_forms: Vec<(Option<i32>, u8)>,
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
        for row in 0..cells.len() {
            if cells.is_null(row) {
                self.spell(cells, row)?;
            } else if self.collector.is_counting() {
                self.count(cells, row, bits(row))?;
            } else if self.take(cells, row) {
                self.rows += 1;
            } else {
                self.spell(cells, row)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn count(&mut self, cells: &Cells, row: usize, bits: u64) -> Result<(), String> {
        if let Some(&(_, number)) = self.spelled.find(mixed(bits), |known| known.0 == bits) {
            self.collector.repeat(number);
            self.rows += 1;
        } else if let Some(number) = self.spell(cells, row)? {
            self.spelled.insert_unique(mixed(bits), (bits, number), |known| mixed(known.0));
        }
        Ok(())
    }

    /// Whether the collector took the cell's value without its text.
    #[inline(always)]
    fn take(&mut self, cells: &Cells, row: usize) -> bool {
        let Cells::Moments(ticks, clock) = cells else {
            return cells.number(row).is_some_and(|number| self.collector.take_number(number));
        };
        let micros = clock.micros(ticks.value(row));
        let mut decimals = 6;
        let mut fraction = micros % MICROS;
        while decimals > 0 && fraction % 10 == 0 {
            fraction /= 10;
            decimals -= 1;
        }
        let form = (clock.offset(micros).map(|offset| offset.seconds()), decimals);
        if !self.date_forms.contains(&form) {
            self.date_forms.push(form);
            return false;
        }
        self.collector.take_date(micros as f64 / 1e6)
    }

    #[inline(never)]
    fn spell(&mut self, cells: &Cells, row: usize) -> Result<Option<u16>, String> {
        let line = self.lines.get(self.rows).and_then(|&line| line.try_into().ok());
        self.rows += 1;
        let text = cells.text(row, &mut self.buffer).trim_ascii();
        self.collector.push(text.as_bytes(), Place { row: self.rows as u32, line })
    }
}
