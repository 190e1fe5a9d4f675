//! One worksheet as a frame. Its header, titles and totals are found as in a CSV file.

use std::fmt::Write;
use std::num::NonZeroU32;

use calamine::{DataRef, Dimensions, ExcelDateTime};
use rust_xlsxwriter::utility::row_col_to_cell;

use super::{Workbook, damaged};
use crate::cells::number::{self, HUGE};
use crate::error::Reason;
use crate::format::csv::{Layout, Row, Sieve};
use crate::frame::gathered::{CellType, Gathered};
use crate::limits::{MAX_HELD_BYTES, check_size, too_large};
use crate::profile::builder::FirstRows;
use crate::{Frame, ReadOptions, Schema};

/// The serial number of the day after 9999-12-31.
const END_OF_DAYS: f64 = 2_958_466.0;

/// The filled cells, row by row. The library's own range would also hold every empty cell between them.
pub struct Sheet {
    cells: Vec<Cell>,
    /// The text of all cells, joined.
    text: String,
}

#[derive(Clone, Copy)]
struct Cell {
    row: u32,
    column: u16,
    cell_type: CellType,
    /// Where its text is.
    span: [u32; 2],
}

pub fn has_cells(workbook: &mut Workbook, name: &str) -> Result<bool, Reason> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        if *cell.get_value() != DataRef::Empty {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Sheet {
    /// A workbook that `is_uncalculated` has no result for a formula, or 0 for all of them.
    pub fn read(
        workbook: &mut Workbook,
        name: &str,
        is_uncalculated: bool,
    ) -> Result<Self, Reason> {
        let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        let mut sheet = Self { cells: Vec::new(), text: String::new() };
        let mut first_zero = None;
        let mut has_results = false;
        while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
            let row = cell.pos.0;
            let column = u16::try_from(cell.pos.1)
                .map_err(|_| damaged("a cell lies beyond the last column"))?;
            match cell.value {
                _ if cell.formula.is_none() => {}
                DataRef::Empty => return Err(lacks_result(row, column)),
                DataRef::Float(0.0) | DataRef::Int(0) => {
                    first_zero = first_zero.or(Some((row, column)))
                }
                _ => has_results = true,
            }
            let start = sheet.text.len();
            let cell_type = spell(&cell.value, &mut sheet.text)?;
            if sheet.text.len() as u64 >= MAX_HELD_BYTES {
                return Err(too_large(MAX_HELD_BYTES).into());
            }
            if !sheet.text[start..].trim_ascii().is_empty() {
                let span = [start as u32, sheet.text.len() as u32];
                sheet.cells.push(Cell { row, column, cell_type, span });
            }
        }
        if let Some((row, column)) = first_zero.filter(|_| is_uncalculated && !has_results) {
            return Err(lacks_result(row, column));
        }
        drop(reader);
        sheet.sort();
        sheet.unmerge(&workbook.merge_cells_by_sheet_name(name).map_err(damaged)?)?;
        Ok(sheet)
    }

    fn sort(&mut self) {
        self.cells.sort_by_key(|cell| (cell.row, cell.column));
        self.cells.dedup_by_key(|cell| (cell.row, cell.column));
    }

    /// Gives the value of a cell that is merged over several rows to each of those that has data.
    fn unmerge(&mut self, merged: &[Dimensions]) -> Result<(), Reason> {
        let rows: Vec<u32> = self.rows().map(|cells| cells[0].row).collect();
        let mut copies = Vec::new();
        for area in merged.iter().filter(|area| area.end.0 > area.start.0) {
            let place = |cell: &Cell| (cell.row, u32::from(cell.column));
            let Ok(index) = self.cells.binary_search_by_key(&area.start, place) else { continue };
            let below = &rows[rows.partition_point(|&row| row <= area.start.0)..];
            let below = below.iter().take_while(|&&row| row <= area.end.0);
            copies.extend(below.map(|&row| Cell { row, ..self.cells[index] }));
            check_size(copies.len(), 1)?;
        }
        self.cells.extend(copies);
        self.sort();
        Ok(())
    }

    /// The first row of the notes below the table: lone cells of text, after an empty row.
    fn first_note(&self, width: usize) -> Option<u32> {
        let rows: Vec<&[Cell]> = self.rows().collect();
        let is_note = |cells: &[Cell]| matches!(cells, [only] if only.cell_type == CellType::Text);
        let last = rows.iter().rposition(|cells| !is_note(cells)).filter(|_| width > 1)?;
        let first = rows.get(last + 1)?[0].row;
        (first > rows[last][0].row + 1).then_some(first)
    }

    fn text(&self, cell: &Cell) -> &str {
        &self.text[cell.span[0] as usize..cell.span[1] as usize]
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.row == b.row)
    }

    /// The text of a row in these `columns`.
    fn spread(&self, cells: &[Cell], columns: &[u16]) -> Vec<&str> {
        let mut row = vec![""; columns.len()];
        for cell in cells {
            if let Ok(position) = columns.binary_search(&cell.column) {
                row[position] = self.text(cell).trim_ascii();
            }
        }
        row
    }

    fn layout(
        &self,
        columns: &[u16],
        options: &ReadOptions,
        like: Option<&Schema>,
    ) -> Result<Layout, Reason> {
        let row = |cells: &[Cell]| Row {
            record: cells[0].row.into(),
            cells: self.spread(cells, columns).into_iter().map(Into::into).collect(),
        };
        let rows: Vec<Row> =
            self.rows().take(FirstRows::COUNT).map(row).filter(|row| row.filled() > 0).collect();
        if rows.is_empty() {
            return Err("there are no rows".into());
        }
        Layout::of_rows(rows, columns.len(), options.header, like)
    }

    /// The columns that have a cell from row number `first` on.
    fn used_columns(&self, first: u64) -> Vec<u16> {
        let mut is_used = vec![false; 1 << u16::BITS];
        for cell in self.cells.iter().filter(|cell| u64::from(cell.row) >= first) {
            is_used[usize::from(cell.column)] = true;
        }
        (0..=u16::MAX).filter(|&column| is_used[usize::from(column)]).collect()
    }

    pub fn frame(&self, options: &ReadOptions, like: Option<&Schema>) -> Result<Frame, Reason> {
        let all = self.used_columns(0);
        check_size(self.rows().count(), all.len())?;
        let mut layout = self.layout(&all, options, like)?;
        // A title may stand in a column that the table does not use.
        let columns = self.used_columns(layout.preamble.saturating_sub(1));
        if columns != all {
            layout = self.layout(&columns, options, like)?;
        }
        if let Some(names) = &mut layout.names
            && let Some(header) =
                self.rows().find(|cells| u64::from(cells[0].row) + 1 == layout.preamble)
        {
            // In a text file, `# ` before the header marks a comment. Here it is part of a name.
            names[0] = self.spread(header, &columns)[0].into();
        }
        let first_note = self.first_note(layout.width);
        if let Some(row) = first_note.filter(|_| options.keeps_blank_rows) {
            return Err(format!(
                "line {} could be a record or a note; remove it, or the empty row above it",
                u64::from(row) + 1
            )
            .into());
        }
        let mut gathered: Vec<Gathered> = (0..layout.width).map(|_| Gathered::default()).collect();
        let mut sieve = Sieve::new(&layout, options.keeps_blank_rows);
        let mut lines = Vec::new();
        for cells in self.rows().filter(|cells| u64::from(cells[0].row) >= layout.preamble) {
            if Some(cells[0].row) == first_note {
                break;
            }
            let line = cells[0].row.saturating_add(1);
            if options.keeps_blank_rows {
                let next = lines.last().map_or(layout.preamble as u32, |last| *last) + 1;
                check_size(lines.len() + (line - next) as usize, layout.width)?;
                lines.extend(next..line);
            }
            let mut row = self.spread(cells, &columns).into_iter().map(str::as_bytes).collect();
            if sieve.admit(&mut row, false, NonZeroU32::new(line))?.is_none() {
                continue;
            }
            for cell in cells {
                let position = columns.partition_point(|&column| column < cell.column);
                gathered[position].pad(lines.len());
                gathered[position].push(cell.cell_type, self.text(cell));
            }
            lines.push(line);
        }
        sieve.finish()?;
        let mut frame = Gathered::frame(gathered, layout.names.clone(), lines.len())?;
        frame.lines = lines.into();
        Ok(frame)
    }
}

fn lacks_result(row: u32, column: u16) -> Reason {
    let cell = row_col_to_cell(row.min(u32::MAX - 1), column.min(u16::MAX - 1));
    format!("the formula in {cell} was saved without its result; open the workbook in a spreadsheet, and save it again").into()
}

fn spell(value: &DataRef<'_>, text: &mut String) -> Result<CellType, std::fmt::Error> {
    let mut with =
        |cell_type, own: &dyn std::fmt::Display| write!(text, "{own}").map(|()| cell_type);
    match value {
        DataRef::Empty => Ok(CellType::Untyped),
        DataRef::Bool(truth) => with(CellType::Boolean, truth),
        DataRef::Int(whole) => with(CellType::Integer, whole),
        DataRef::Float(float) => {
            number::spell(*float, text);
            let is_whole = float.fract() == 0.0 && float.abs() < HUGE;
            Ok(if is_whole { CellType::Integer } else { CellType::Float })
        }
        DataRef::String(own) => with(CellType::Text, own),
        DataRef::SharedString(own) => with(CellType::Text, own),
        DataRef::DateTime(serial) => spell_date(serial, text),
        DataRef::DateTimeIso(own) | DataRef::DurationIso(own) => with(CellType::Untyped, own),
        DataRef::Error(error) => with(CellType::Untyped, error),
    }
}

fn spell_date(serial: &ExcelDateTime, text: &mut String) -> Result<CellType, std::fmt::Error> {
    let days = serial.as_f64();
    if serial.is_duration() {
        number::spell((days * 86_400_000.0).round() / 1000.0, text);
        return Ok(CellType::Duration);
    }
    if !(0.0..END_OF_DAYS).contains(&days) {
        return write!(text, "day {days}").map(|()| CellType::Untyped);
    }
    let (year, month, day, hour, minute, second, milli) = serial.to_ymd_hms_milli();
    let has_day = days >= 1.0;
    let has_time = !has_day || (hour, minute, second, milli) != (0, 0, 0, 0);
    if has_day {
        write!(text, "{year:04}-{month:02}-{day:02}{}", if has_time { " " } else { "" })?;
    }
    if has_time {
        write!(text, "{hour:02}:{minute:02}:{second:02}")?;
    }
    if milli > 0 {
        write!(text, ".{milli:03}")?;
    }
    Ok(match (has_day, has_time) {
        (true, true) => CellType::Timestamp,
        (true, false) => CellType::Date,
        (false, _) => CellType::Time,
    })
}
