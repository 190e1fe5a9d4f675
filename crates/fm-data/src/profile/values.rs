//! Columns of numbers and dates that no single cell gives away, and those that cannot all be read.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use strum::VariantArray;

use super::privacy::personal::FEW;
use crate::cells::date::compact::Layout;
use crate::cells::date::{self, Calendar};
use crate::cells::spellings::{Spelling, Spellings};
use crate::cells::{missing, number, unit};
use crate::{ColumnType, DateOrder};

/// So many different cells tell what a column mostly holds.
const TELLING_CELLS: usize = 2000;
/// Numbers with more different units than this are codes, as seats `12A` to `30F` are.
const MAX_UNITS: usize = 4;

/// Whether the cells that fail `test` look like slips in a column of those that pass. They are then
/// errors; in `1, 2, 3, 4+` they are not.
pub fn is_mostly(cells: &[Spelling<'_>], mut test: impl FnMut(&str) -> bool) -> bool {
    let rows: usize = cells.iter().map(|cell| cell.count).sum();
    let mut strays = 0;
    let mut stray_rows = 0;
    for cell in cells {
        if !test(cell.text) {
            strays += 1;
            stray_rows += cell.count;
        }
        if 2 * stray_rows > rows || strays > 3 && 100 * stray_rows > rows {
            return false;
        }
    }
    !cells.is_empty() && (strays == stray_rows || cells.len() - strays > FEW)
}

fn without_zero_dates<'a>(cells: &[Spelling<'a>]) -> Vec<Spelling<'a>> {
    cells.iter().filter(|cell| !date::is_zero_date(cell.text)).copied().collect()
}

/// Whether `cells` are dates such as `20240131`. `is_key` if the column's name suggests keys.
pub fn are_compact_dates(name: &str, cells: &[Spelling<'_>], is_key: bool) -> bool {
    let Some(layout) = Layout::of_cells(cells) else { return false };
    let cells = without_zero_dates(cells);
    let mut strays = 0;
    let fits = |cell: &str| {
        let fits = layout.date(cell).is_some();
        strays += usize::from(!fits);
        fits
    };
    is_mostly(&cells, fits)
        && 6 * strays <= cells.len()
        && layout.is_convincing(name, &cells, is_key)
}

pub fn are_dates(cells: &[Spelling<'_>]) -> bool {
    let mut calendars: Vec<Calendar> =
        DateOrder::VARIANTS.iter().copied().map(Calendar::new).collect();
    let fits = |cell: &str| calendars.iter_mut().any(|calendar| calendar.parse(cell).is_some());
    is_mostly(&without_zero_dates(cells), fits) && calendars.iter().any(Calendar::is_convincing)
}

/// Whether `cells` are numbers with one word for a unit. A few that recur, such as `36 months` and
/// `60 months`, are a category.
pub fn are_measures(cells: &[Spelling<'_>]) -> bool {
    let units = commonest(cells, |cell| unit_key(cell).filter(|key| !key.is_empty()));
    let Some(usual) = units.first() else { return false };
    let fits = |cell: &str| unit_key(cell).is_some_and(|key| key == *usual || key.is_empty());
    if cells.len() > FEW {
        return is_mostly(cells, fits);
    }
    cells.iter().all(|cell| fits(cell.text)) && cells.iter().any(|cell| cell.count == 1)
}

/// The same for the first `cells` of a column, which have not been counted yet.
pub fn starts_with_measures<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let mut spellings = Spellings::default();
    for cell in cells.filter(|cell| !missing::is_missing(cell)) {
        spellings.add(cell.as_bytes(), Default::default());
    }
    are_measures(&spellings.all())
}

/// The few `parts` of cells that the most rows have, the commonest first.
fn commonest<'a, T: Ord>(cells: &[Spelling<'a>], part: impl Fn(&'a str) -> Option<T>) -> Vec<T> {
    let mut rows = BTreeMap::new();
    for cell in cells.iter().take(TELLING_CELLS) {
        if let Some(part) = part(cell.text) {
            *rows.entry(part).or_insert(0) += cell.count;
        }
    }
    let mut parts: Vec<(T, usize)> = rows.into_iter().collect();
    parts.sort_by_key(|&(_, rows)| Reverse(rows));
    parts.into_iter().take(MAX_UNITS).map(|(part, _)| part).collect()
}

fn unit_key(cell: &str) -> Option<String> {
    number::parse_either(cell).map(|number| unit::key(number.unit))
}

/// The type of a column that would get placeholders, if most of it is dates or numbers. Reading it as
/// such then names the first cell that is none, unless those cells show that all are keys.
pub fn mostly(cells: &[Spelling<'_>], looks_like_key: fn(&str) -> bool) -> Option<ColumnType> {
    let cells = &cells[..cells.len().min(TELLING_CELLS)];
    let rows = |test: &dyn Fn(&str) -> bool| -> usize {
        cells.iter().filter(|cell| test(cell.text)).map(|cell| cell.count).sum()
    };
    let all = rows(&|_| true);
    // Such as the ticket `PC 17599` among tickets that are numbers.
    let is_key = |cell: &str| {
        let is_coded = cell.starts_with(|first: char| first.is_ascii_uppercase())
            && !cell.chars().take(3).any(char::is_lowercase)
            && cell.contains(|letter: char| letter.is_ascii_digit());
        is_coded || looks_like_key(cell)
    };
    let holds = |test: &dyn Fn(&str) -> bool, may_be_keys: bool| {
        let strays = all - rows(test);
        2 * strays < all && !(may_be_keys && 2 * rows(&|cell| !test(cell) && is_key(cell)) > strays)
    };

    let resembles_date = |cell: &str| date::resembles_date(cell) && !looks_like_key(cell);
    let is_spelled = |cell: &str| resembles_date(cell) || date::is_date(cell) && cell.len() > 7;
    if holds(&is_spelled, cells.iter().any(|cell| looks_like_key(cell.text))) {
        return Some(ColumnType::Date);
    }

    let is_number = |cell: &str| {
        let bare = cell.trim_start_matches(['<', '>', '=', '≤', '≥', '~', '≈', ' ']);
        number::parse_either(bare).is_some()
    };
    // Codes have no fractions, unless they are as varied as `E11.9` and `J45.2`.
    let surroundings = commonest(cells, number::around_fraction);
    let has_fraction =
        |cell: &str| number::around_fraction(cell).is_some_and(|own| surroundings.contains(&own));
    if holds(&has_fraction, false) {
        return Some(ColumnType::Number);
    }
    let has_fractions =
        rows(&|cell| is_number(cell) && number::around_fraction(cell).is_some()) > 0;
    let suffixes = commonest(cells, suffix);
    let with_rare_suffix = rows(&|cell| suffix(cell).is_some_and(|own| !suffixes.contains(&own)));
    let codes = rows(&number::is_code);
    let have_one_width = 10 * rows(&|cell| cell.len() != cells[0].text.len()) < all;
    let are_codes = 10 * with_rare_suffix > all || 50 * codes > all || codes > 0 && have_one_width;
    (has_fractions || !are_codes)
        .then_some(ColumnType::Number)
        .filter(|_| holds(&is_number, !has_fractions))
}

fn suffix(cell: &str) -> Option<&str> {
    Some(number::parse_either(cell)?.unit[1]).filter(|suffix| !suffix.is_empty())
}
