//! A file with gaps, which is written back with its own cells untouched.

use std::io::{self, Write};
use std::path::Path;

use super::document::Document;
use super::number;
use super::write::{Pen, as_io, guarded, writer};
use crate::error::Reason;
use crate::source::{conformed, refusal};
use crate::{
    DecimalMark, Format, ReadOptions, Result, Schema, Source, Table, load_like, write_rows,
};

/// Rows with the columns of a model, and the file that they came from.
pub struct Sheet {
    table: Table,
    like: Schema,
    options: ReadOptions,
    /// The bytes of a text file.
    text: Option<Vec<u8>>,
}

impl Sheet {
    /// Reads as [`load_like`] does, but keeps the rows whose cells are all missing.
    pub fn open(path: impl AsRef<Path>, like: &Schema, options: &ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        let like = like.clone();
        let options = ReadOptions { keeps_blank_rows: true, ..options.clone() };
        if Source::of(path) != Source::Text || like.vocabulary.is_some() {
            return Ok(Self {
                table: load_like(path, &like, &options)?,
                like,
                options,
                text: None,
            });
        }
        let text = std::fs::read(path).map_err(|error| refusal(path, error))?;
        let table = conformed(
            document(&text, &like, &options).and_then(Document::table),
            path,
            &like,
            &options,
        )?;
        Ok(Self { table, like, options, text: Some(text) })
    }

    /// The model's columns.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Writes the file `count` times over, with its gaps taken from each of `fillings` in turn. Text
    /// keeps the columns that the model does not know, and gets a column `draw` if `count` is over 1.
    pub fn write<E: From<io::Error>>(
        &self,
        out: impl Write,
        format: Format,
        count: usize,
        fillings: impl Iterator<Item = Result<Table, E>>,
    ) -> Result<(), E> {
        let (Some(text), Some(delimiter)) = (&self.text, format.delimiter()) else {
            let chunks = fillings.map(|filling| Ok(filling?.values().to_vec()));
            return write_rows(
                out,
                format,
                self.table.schema(),
                count * self.table.count(),
                chunks,
            );
        };
        let mut writer = writer(out, delimiter);
        for (filling, draw) in fillings.zip(1..) {
            let outcome = self.write_one(text, &filling?, (count > 1).then_some(draw), &mut writer);
            outcome.map_err(|reason| {
                reason
                    .downcast()
                    .map_or_else(|other| io::Error::other(other.to_string()), |error| *error)
            })?;
        }
        Ok(writer.flush()?)
    }

    fn write_one(
        &self,
        text: &[u8],
        filling: &Table,
        draw: Option<usize>,
        writer: &mut csv::Writer<impl Write>,
    ) -> Result<(), Reason> {
        let Document { rows, choice, dialect, .. } = document(text, &self.like, &self.options)?;
        let (width, has_values) = (rows.layout.width, rows.layout.has_values.clone());
        if let (Some(names), None | Some(1)) = (&rows.layout.names, draw) {
            writer
                .write_record(
                    names.iter().map(|name| guarded(name)).chain(draw.map(|_| "draw".into())),
                )
                .map_err(as_io)?;
        }
        // A column with nothing in it shows no style of its own.
        let is_empty = |place: usize| self.table.column(place).all(f64::is_nan);
        let pen = |place: usize| {
            Pen::new(if is_empty(place) { &self.like } else { self.table.schema() }, place)
        };
        let mut pens: Vec<Option<(usize, Pen<'_>)>> = (0..width).map(|_| None).collect();
        choice
            .picked
            .iter()
            .enumerate()
            .for_each(|(place, &column)| pens[column] = Some((place, pen(place))));
        rows.for_each(|cells, place| {
            let row = place.row as usize - 1;
            for (column, (cell, pen)) in cells.iter().zip(&mut pens).enumerate() {
                let cell = std::str::from_utf8(cell)
                    .map_err(|_| format!("{place} is not UTF-8; save the file as CSV UTF-8"))?;
                let is_numeric = pen
                    .as_ref()
                    .map_or(has_values[column], |(index, _)| self.like.kind(*index).is_numeric());
                let text = match (pen, number::parse(cell, dialect.mark).filter(|_| is_numeric)) {
                    (Some((index, pen)), _)
                        if self.table.get(row, *index).is_nan()
                            && !filling.get(row, *index).is_nan() =>
                    {
                        pen.cell(filling.get(row, *index), 0).into()
                    }
                    // The output has decimal points, whatever the input had.
                    (_, Some(_)) if dialect.mark == DecimalMark::Comma => {
                        cell.replace('.', "").replace(',', ".")
                    }
                    (_, Some(_)) => cell.into(),
                    _ if super::gap::is_gap(cell) => cell.into(),
                    _ => guarded(cell),
                };
                writer.write_field(text).map_err(as_io)?;
            }
            Ok(writer.write_record(draw.map(|draw| draw.to_string())).map_err(as_io)?)
        })
    }
}

fn document<'a>(
    text: &'a [u8],
    like: &Schema,
    options: &ReadOptions,
) -> Result<Document<&'a [u8]>, Reason> {
    Document::open(text.len() as u64, text, options, Some(like))
}
