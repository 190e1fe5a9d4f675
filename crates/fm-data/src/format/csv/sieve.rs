//! Tells the rows of data from blanks, ruled lines, comments and totals.

use std::num::NonZeroU32;

use super::layout::Layout;
use super::rows::is_comment;
use crate::cells::missing::is_missing;
use crate::cells::spellings::Place;

const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "total:"];

pub struct Sieve<'a> {
    layout: &'a Layout,
    /// Whether a row of bare delimiters is one whose cells are all missing, and not a blank.
    keeps_empty_rows: bool,
    /// The rows of data so far.
    pub rows: u32,
    rows_of_totals: usize,
    closing_totals: Option<Place>,
}

impl<'a> Sieve<'a> {
    pub fn new(layout: &'a Layout, keeps_empty_rows: bool) -> Self {
        Self { layout, keeps_empty_rows, rows: 0, rows_of_totals: 0, closing_totals: None }
    }

    /// The place of `row` if it is data. It then has at least the layout's width. `is_bare_quotes` if
    /// its line is just `""`.
    #[inline]
    pub fn admit(
        &mut self,
        row: &mut Vec<&[u8]>,
        is_bare_quotes: bool,
        line: Option<NonZeroU32>,
    ) -> Result<Option<Place>, String> {
        let Layout { width, ref has_values, .. } = *self.layout;
        let filled = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if filled == 0 && (2..width).contains(&row.len()) {
            row.resize(width, b"");
        }
        let fits = row.len() >= width && filled <= width;
        // Dashes alone are a ruled line. In a single column, only `""` can stand for an empty cell.
        let is_ruled = width > 1 && row.iter().all(|cell| cell.iter().all(|&byte| byte == b'-'));
        let are_gaps = || row.iter().all(|cell| str::from_utf8(cell).is_ok_and(is_missing));
        let is_blank = (filled == 0 || is_ruled)
            && !(fits && (self.keeps_empty_rows && are_gaps() || width == 1 && is_bare_quotes));
        if is_blank
            || row[0].starts_with(b"#") && !fits
            || is_comment(row[0]) && (filled == 1 || has_values[0])
        {
            return Ok(None);
        }
        self.rows += 1;
        let place = Place { row: self.rows, line };
        if !fits {
            return Err(format!(
                "{place} has {} cells, but the table has {width} columns",
                row.len()
            ));
        }
        let is_total = row.iter().find(|cell| !cell.is_empty()).is_some_and(|first| {
            TOTALS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(first))
        });
        self.rows_of_totals += usize::from(is_total);
        // A note such as `Source: ERP` may follow the totals.
        let is_note = filled == 1 && width > 1;
        self.closing_totals = is_total.then_some(place).or(self.closing_totals.filter(|_| is_note));
        Ok(Some(place))
    }

    /// Fails if there was no data, or if its last row holds totals.
    pub fn finish(self) -> Result<(), String> {
        match self.closing_totals.filter(|_| self.rows_of_totals == 1) {
            Some(place) => Err(format!(
                "{place} holds totals, and not a record; remove it, or start it with '# '"
            )),
            None if self.rows == 0 => Err("there are no rows below the header".into()),
            None => Ok(()),
        }
    }
}
