//! Keeps the numbers of one column on one scale: one unit, and one origin.

use super::fault::Fault;
use super::number::{self, HUGE, Number};
use super::spellings::Spelling;
use super::unit;
use crate::{DecimalMark, Style};

/// An origin is a multiple of at least this, so that it says little about any one row.
const ROUND: i128 = 1_000_000_000_000;

#[derive(Default)]
pub struct Measure {
    unit: Option<[String; 2]>,
    /// The [`unit::key`] of that unit, or of the one that the model has.
    key: Option<String>,
    /// Whether a word after a number is a unit here, and not a slip.
    takes_words: bool,
    /// The least size of a number without a unit, apart from 0, and the greatest with one.
    least_bare: Option<f64>,
    most_with_unit: Option<f64>,
    origin: Option<i128>,
}

impl Measure {
    /// The scale of a column that starts with `cells`, or the one that a model was `trained` with.
    pub fn of_column(cells: &[Spelling<'_>], mark: DecimalMark, trained: Option<&Style>) -> Self {
        if let Some(style) = trained {
            return Self::of_style(style);
        }
        // An even spread of the cells tells as much as all.
        let some = cells.iter().step_by(cells.len().div_ceil(200).max(1));
        let numbers: Vec<Number<'_>> =
            some.filter_map(|cell| number::parse(cell.text, mark)).collect();
        let with_words = numbers.iter().filter(|number| unit::is_word(number.unit)).count();
        Self {
            takes_words: 3 * with_words >= numbers.len(),
            origin: origin_of(&numbers),
            ..Self::default()
        }
    }

    pub fn of_style(style: &Style) -> Self {
        let unit = style.unit.as_ref().map(|[before, after]| [before.as_str(), after.as_str()]);
        Self {
            key: unit.map(unit::key),
            takes_words: unit.is_some(),
            origin: style.origin(),
            ..Self::default()
        }
    }

    /// What the column holds for `number`, or what is wrong with it.
    #[inline]
    pub fn value(&mut self, number: Number<'_>) -> Result<f64, Fault> {
        let size = number.value.abs();
        if number.unit != ["", ""] {
            self.note_unit(number.unit)?;
            self.most_with_unit = Some(self.most_with_unit.map_or(size, |most| most.max(size)));
        } else if size > 0.0 {
            self.least_bare = Some(self.least_bare.map_or(size, |least| least.min(size)));
        }
        if let (Some(bare), Some(most), Some(key)) =
            (self.least_bare, self.most_with_unit, &self.key)
        {
            // `91` among percentages is one of them, but `0.91` could be 91%.
            if unit::is_percent(key) && bare <= (most / 50.0).max(1.0) {
                return Err(Fault::new("mixes percentages with plain fractions")
                    .remedy("write the whole column in one way"));
            }
            if unit::is_factor(key) {
                return Err(Fault::new("mixes numbers with and without a suffix")
                    .remedy("write the whole column in one way"));
            }
        }
        if size >= HUGE && number.decimals.is_some() {
            self.origin.get_or_insert(0);
        }
        Ok(match (self.origin, number.exact) {
            (None, _) => number.value,
            (Some(origin), Some(exact)) => exact.saturating_sub(origin) as f64,
            (Some(origin), None) => number.value - origin as f64,
        })
    }

    fn note_unit(&mut self, unit: [&str; 2]) -> Result<(), Fault> {
        if self.unit.as_ref().is_some_and(|known| *known == unit) {
            return Ok(());
        }
        if unit::is_word(unit) && !self.takes_words {
            return Err(Fault::new("is not a finite number"));
        }
        let key = unit::key(unit);
        if *self.key.get_or_insert_with(|| key.clone()) != key {
            return Err(Fault::new("has another unit than the rest of the column"));
        }
        // `days` suits more numbers than `day`.
        if self.unit.as_ref().is_none_or(|[_, known]| unit[1].strip_suffix('s') == Some(known)) {
            self.unit = Some(unit.map(Into::into));
        }
        Ok(())
    }

    pub fn has_origin(&self) -> bool {
        self.origin.is_some()
    }

    pub fn finish(self, style: &mut Style) {
        style.unit = self.unit;
        style.origin = self.origin.map(|origin| origin.to_string());
    }
}

/// A round number below `numbers`, if they are huge and close enough together to gain from one.
fn origin_of(numbers: &[Number<'_>]) -> Option<i128> {
    let exact: Vec<i128> = numbers.iter().map(|number| number.exact).collect::<Option<_>>()?;
    let least = *exact.iter().min()?;
    let most = *exact.iter().max()?;
    let span =
        most.checked_sub(least).filter(|span| span.unsigned_abs() < least.unsigned_abs() / 2)?;
    let step = 10i128.pow(span.max(ROUND).ilog10());
    (least.div_euclid(step) - 1).checked_mul(step)
}
