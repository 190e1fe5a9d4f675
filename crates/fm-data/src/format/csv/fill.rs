//! Writes a text file back with its missing values filled in, and its other cells untouched.

use std::io::Write;

use super::document::Document;
use super::write::{as_io, guarded, writer};
use crate::cells::missing::is_missing;
use crate::cells::number;
use crate::error::Reason;
use crate::format::{Filling, Input, Original};
use crate::{DecimalMark, ReadOptions, Schema, Table};

pub struct OriginalText {
    bytes: Vec<u8>,
    options: ReadOptions,
    like: Option<Schema>,
}

impl OriginalText {
    pub fn read(Input { path, options, like }: Input<'_>) -> std::io::Result<Self> {
        Ok(Self { bytes: std::fs::read(path)?, options: options.clone(), like: like.cloned() })
    }

    fn document(&self) -> Result<Document<&[u8]>, Reason> {
        let bytes = self.bytes.as_slice();
        Document::open(bytes.len() as u64, bytes, &self.options, self.like.as_ref())
    }
}

impl Original for OriginalText {
    fn table(&self) -> Result<Table, Reason> {
        self.document()?.table()
    }

    fn write(
        &self,
        out: &mut dyn Write,
        delimiter: u8,
        filling: Filling<'_>,
    ) -> Result<(), Reason> {
        let Filling { before, after, draw } = filling;
        let model = self.like.as_ref().unwrap_or(before.schema());
        let Document { rows, builder } = self.document()?;
        let mut writer = writer(out, delimiter);
        if let (Some(names), None | Some(1)) = (&rows.layout.names, draw) {
            let names = names.iter().map(|name| guarded(name));
            writer.write_record(names.chain(draw.map(|_| "draw".into()))).map_err(as_io)?;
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
                let cell = std::str::from_utf8(cell)
                    .map_err(|_| format!("{place} is not UTF-8; save the file as CSV UTF-8"))?;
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
            Ok(writer.write_record(draw.map(|draw| draw.to_string())).map_err(as_io)?)
        })?;
        Ok(writer.flush()?)
    }
}
