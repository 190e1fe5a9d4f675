//! Writes a text file back with its missing values filled in, and its other cells untouched.

use std::io::Write;

use super::document::Document;
use super::write::{as_io, guarded, writer};
use crate::cells::formula::unguarded;
use crate::cells::missing::is_missing;
use crate::cells::number;
use crate::cells::spellings::Place;
use crate::error::Reason;
use crate::format::{Filling, Input};
use crate::frame::gathered::{CellType, Gathered};
use crate::{Dataset, DecimalMark, Frame, ReadOptions, Schema, Table};

pub struct OriginalText {
    dataset: Dataset,
    options: ReadOptions,
    like: Option<Schema>,
}

impl OriginalText {
    pub fn read(Input { dataset, options, like }: Input<'_>) -> std::io::Result<Self> {
        Ok(Self { dataset: dataset.in_memory()?, options: options.clone(), like: like.cloned() })
    }

    fn document(&self) -> Result<Document, Reason> {
        Document::open(Input {
            dataset: &self.dataset,
            options: &self.options,
            like: self.like.as_ref(),
        })
    }

    pub fn table(&self) -> Result<Table, Reason> {
        self.document()?.table()
    }

    /// All cells as text, for a format with types.
    pub fn frame(&self) -> Result<Frame, Reason> {
        let rows = self.document()?.rows;
        let names = rows.layout.names.clone();
        let mut columns: Vec<Gathered> =
            (0..rows.layout.width).map(|_| Gathered::default()).collect();
        let mut count = 0;
        rows.for_each(|cells, place| {
            for (column, cell) in columns.iter_mut().zip(cells).filter(|(_, cell)| !cell.is_empty())
            {
                column.pad(count);
                column.push(CellType::Untyped, &unguarded(as_text(cell, place)?));
            }
            count += 1;
            Ok(())
        })?;
        Ok(Gathered::frame(columns, names, count)?)
    }

    pub fn write(
        &self,
        out: &mut dyn Write,
        delimiter: u8,
        filling: Filling<'_>,
    ) -> Result<(), Reason> {
        let Filling { before, after, extras, is_first } = filling;
        let model = self.like.as_ref().unwrap_or(before.schema());
        let Document { rows, builder } = self.document()?;
        let mut writer = writer(out, delimiter);
        if let Some(names) = rows.layout.names.as_ref().filter(|_| is_first) {
            let names = names.iter().chain(extras.iter().map(|(name, _)| name));
            writer.write_record(names.map(|name| guarded(name))).map_err(as_io)?;
        }
        // For each column of the file that the model has, its place there and its formatter.
        let mut modelled: Vec<_> = (0..rows.layout.width).map(|_| None).collect();
        let mut is_numeric = rows.layout.has_values.clone();
        for (place, &column) in builder.choice.picked.iter().enumerate() {
            // A column with nothing in it shows no style of its own.
            let is_empty = before.column(place).all(f64::is_nan);
            let schema = if is_empty { model } else { before.schema() };
            modelled[column] = Some((place, schema.formatter(place)));
            is_numeric[column] = model.kind(place).is_numeric();
        }
        let mark = builder.dialect.mark();
        rows.for_each(|cells, place| {
            let row = place.row as usize - 1;
            for (column, (cell, modelled)) in cells.iter().zip(&mut modelled).enumerate() {
                let cell = as_text(cell, place)?;
                let is_number = is_numeric[column] && number::parse(cell, mark).is_some();
                let text = match modelled {
                    Some((index, formatter))
                        if before.get(row, *index).is_nan() && !after.get(row, *index).is_nan() =>
                    {
                        formatter.cell(after.get(row, *index), 0).into()
                    }
                    // The output has decimal points, whatever the input had.
                    _ if is_number && mark == DecimalMark::Comma => {
                        cell.replace('.', "").replace(',', ".")
                    }
                    _ if is_number || is_missing(cell) => cell.into(),
                    _ => guarded(cell),
                };
                writer.write_field(text).map_err(as_io)?;
            }
            Ok(writer
                .write_record(extras.iter().map(|(_, extra)| extra.cell(row)))
                .map_err(as_io)?)
        })?;
        Ok(writer.flush()?)
    }
}

fn as_text(cell: &[u8], place: Place) -> Result<&str, String> {
    str::from_utf8(cell).map_err(|_| format!("{place} is not UTF-8; save the file as CSV UTF-8"))
}
