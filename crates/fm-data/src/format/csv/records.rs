//! Reads the rows of a text file.

use std::io::{Chain, Cursor, Read};
use std::num::NonZeroU32;

use csv::ByteRecord;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::layout::Layout;
use super::rows::{cells, is_comment, reader};
use crate::Schema;
use crate::cells::missing::is_missing;
use crate::cells::spellings::Place;
use crate::error::Reason;

/// How much of a file decides its layout: several rows of the widest table.
const HEAD_BYTES: u64 = 8 << 20;
/// A last line that no text has. If it ends up inside a cell, a quote was never closed.
const END: &[u8] = b"\xff\0end";

/// The rows of data, still to be read.
pub struct Records<R> {
    pub layout: Layout,
    /// Whether a row of bare delimiters is one whose cells are all missing, and not a blank.
    pub keeps_empty_rows: bool,
    input: Chain<Cursor<Vec<u8>>, DecodeReaderBytes<R, Vec<u8>>>,
}

impl<R: Read> Records<R> {
    /// Reads as much of `file` as its layout needs.
    pub fn open(file: R, header: Option<bool>, like: Option<&Schema>) -> Result<Self, Reason> {
        let mut input = DecodeReaderBytesBuilder::new().build(file);
        let mut head = Vec::new();
        let is_whole =
            (input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)? as u64) < HEAD_BYTES;
        let last_break = head.iter().rposition(|byte| b"\r\n".contains(byte));
        let lines = if is_whole {
            &head
        } else {
            &head[..last_break.ok_or("the first line is over 8 MiB long")?]
        };
        let layout = Layout::of(lines, header, like)?;
        if let Some(name) =
            layout.names.iter().flatten().find(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(format!(
                "the column name '{name}' is not UTF-8; save the file as CSV UTF-8"
            )
            .into());
        }
        Ok(Self { layout, keeps_empty_rows: false, input: Cursor::new(head).chain(input) })
    }

    /// About how many rows a large file of so many `bytes` has; 0 for a small one.
    pub fn estimate_count(&self, bytes: u64) -> usize {
        let head = self.input.get_ref().0.get_ref();
        let line_ends = head.iter().filter(|&byte| Some(byte) == self.layout.line_end.last());
        line_ends.count() * (bytes / HEAD_BYTES) as usize
    }

    /// Calls `visit` with the cells of each row of data, of which there are at least the layout's width.
    pub fn for_each(
        self,
        mut visit: impl FnMut(&[&[u8]], Place) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        let Self { layout, keeps_empty_rows, input } = self;
        let input: Box<dyn Read + '_> = if keeps_empty_rows && layout.width == 1 {
            Box::new(Cursor::new(super::empty_lines::marked(input, &layout)?))
        } else {
            Box::new(input)
        };
        let mut reader = reader(input.chain(layout.line_end).chain(END), layout.delimiter);
        let mut record = ByteRecord::new();
        for _ in 0..layout.preamble {
            reader.read_byte_record(&mut record)?;
        }
        let mut rows = 0;
        while reader.read_byte_record(&mut record)? && record.as_slice() != END {
            if record.as_slice().ends_with(END) {
                return Err(format!(
                    "row {} opens a quote that is never closed; close it or remove it",
                    rows + 1
                )
                .into());
            }
            let mut row = Vec::with_capacity(record.len());
            row.extend(cells(&record, layout.delimiter));
            let filled = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            if filled == 0 && (2..layout.width).contains(&row.len()) {
                row.resize(layout.width, b"");
            }
            let fits = row.len() >= layout.width && filled <= layout.width;
            // Dashes alone are a ruled line. In a single column, only `""` can stand for an empty cell.
            let is_ruled =
                layout.width > 1 && row.iter().all(|cell| cell.iter().all(|&byte| byte == b'-'));
            let are_gaps = || row.iter().all(|cell| str::from_utf8(cell).is_ok_and(is_missing));
            let is_blank = (filled == 0 || is_ruled)
                && !(fits
                    && (keeps_empty_rows && are_gaps()
                        || layout.width == 1 && record.as_slice().is_empty()));
            if is_blank
                || row[0].starts_with(b"#") && !fits
                || is_comment(row[0]) && (filled == 1 || layout.has_values[0])
            {
                continue;
            }
            rows += 1;
            let line = NonZeroU32::new(line_before(reader.position(), &layout) as u32);
            let place = Place { row: rows, line };
            if !fits {
                return Err(format!(
                    "{place} has {} cells, but the table has {} columns",
                    row.len(),
                    layout.width
                )
                .into());
            }
            visit(&row, place)?;
        }
        Ok(())
    }
}

/// The line of the record that ends at `end`. The parser has passed its LF, but not that of a CRLF,
/// and does not count bare CRs.
fn line_before(end: &csv::Position, layout: &Layout) -> u64 {
    (end.line() - u64::from(layout.line_end == b"\n")).max(end.record())
}
