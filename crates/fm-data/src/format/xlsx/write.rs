//! Writes a workbook of one sheet. Text goes into text cells, which a spreadsheet never runs.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::format::cells_of;
use crate::frame::cells::Cells;
use crate::frame::clock::{Clock, DAY_MICROS, Face};
use crate::frame::convert::{from_texts, holds_numbers, value_type};
use crate::frame::gathered::CellType;

const MAX_ROWS: usize = 1_048_575;
const MAX_COLUMNS: usize = 16_384;
/// Excel's number for 1970-01-01, and the first that is past its mistaken leap day in 1900.
const EPOCH_DAY: f64 = 25_569.0;
const FIRST_DAY: f64 = 61.0;
/// A spreadsheet keeps this many digits of a number.
const DIGITS: usize = 15;

pub fn write<E: From<io::Error>>(
    out: impl Write + Send,
    schema: &SchemaRef,
    rows: usize,
    batches: impl Iterator<Item = Result<RecordBatch, E>>,
) -> Result<(), E> {
    if rows > MAX_ROWS || schema.fields().len() > MAX_COLUMNS {
        let reason = format!(
            "a worksheet holds at most {MAX_ROWS} rows of {MAX_COLUMNS} columns; write a .parquet or .csv file"
        );
        return Err(io::Error::other(reason).into());
    }
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet_with_constant_memory().map_err(as_io)?;
    let columns = write_header(sheet, schema).map_err(as_io)?;
    let mut line = 0;
    let mut buffer = String::new();
    for batch in batches {
        let batch = batch?;
        let cells = cells_of(&batch)?;
        for row in 0..batch.num_rows() {
            line += 1;
            for (column, cells) in
                columns.iter().zip(&cells).filter(|(_, cells)| !cells.is_null(row))
            {
                column.write(sheet, line, cells, row, &mut buffer).map_err(as_io)?;
            }
        }
    }
    Ok(workbook.save_to_writer(out).map_err(as_io)?)
}

fn write_header(sheet: &mut Worksheet, schema: &SchemaRef) -> Result<Vec<Column>, XlsxError> {
    let bold = Format::new().set_bold();
    sheet.set_freeze_panes(1, 0)?;
    let mut columns = Vec::new();
    for (field, index) in schema.fields().iter().zip(0..) {
        let data_type = value_type(field.data_type());
        let width = field.name().chars().count().max(pattern(data_type).len()).clamp(8, 40) + 3;
        sheet.set_column_width(index, width as f64)?;
        sheet.write_string_with_format(0, index, field.name(), &bold)?;
        columns.push(Column {
            cell_types: CellType::of_cells(field),
            ..Column::new(index, data_type.clone())
        });
    }
    Ok(columns)
}

fn pattern(data_type: &DataType) -> &'static str {
    match (Clock::of(data_type).map(|clock| clock.face), data_type) {
        (Some(Face::Date), _) => "yyyy-mm-dd",
        (Some(Face::Time), _) => "hh:mm:ss",
        (Some(Face::Both), _) => "yyyy-mm-dd hh:mm:ss",
        (None, DataType::Duration(_)) => "[h]:mm:ss",
        (None, _) => "General",
    }
}

struct Column {
    index: u16,
    data_type: DataType,
    format: Format,
    /// Empty unless its cells had several types.
    cell_types: Vec<CellType>,
}

impl Column {
    fn new(index: u16, data_type: DataType) -> Self {
        let format = Format::new().set_num_format(pattern(&data_type));
        Self { index, data_type, format, cell_types: Vec::new() }
    }

    /// What a number cell cannot hold becomes text: long integers, time zones and days before 1900.
    fn write(
        &self,
        sheet: &mut Worksheet,
        line: u32,
        cells: &Cells,
        row: usize,
        buffer: &mut String,
    ) -> Result<(), XlsxError> {
        let Self { index, data_type, format, cell_types } = self;
        if let Some(own) = cell_types.get(row).map(|own| own.data_type())
            && let Ok(cell) = from_texts(&vec![cells.text(row, buffer)].into(), &own)
            && let Ok(cell) = Cells::of(&cell)
        {
            return Self::new(*index, own).write(sheet, line, &cell, 0, buffer);
        }
        let days = match (cells, data_type) {
            (Cells::Moments(ticks, clock @ Clock { zone: None, .. }), _) => {
                let days = clock.micros(ticks.value(row)) as f64 / DAY_MICROS as f64;
                match clock.face {
                    Face::Time => Some(days),
                    _ => Some(days + EPOCH_DAY).filter(|&day| day >= FIRST_DAY),
                }
            }
            (Cells::Doubles(seconds), DataType::Duration(_)) => Some(seconds.value(row) / 86_400.0),
            _ => None,
        };
        if let Some(days) = days {
            return sheet.write_number_with_format(line, *index, days, format).map(drop);
        }
        let text = cells.text(row, buffer);
        let is_too_long = data_type.is_integer() && text.trim_start_matches('-').len() > DIGITS;
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        match (data_type, number) {
            (DataType::Boolean, _) => sheet.write_boolean(line, *index, text == "true"),
            (_, Some(number)) if holds_numbers(data_type) && !is_too_long => {
                sheet.write_number(line, *index, number)
            }
            _ => sheet.write_string(line, *index, text),
        }
        .map(drop)
    }
}

fn as_io(error: XlsxError) -> io::Error {
    match error {
        XlsxError::IoError(error) => error,
        other => io::Error::other(other.to_string()),
    }
}
