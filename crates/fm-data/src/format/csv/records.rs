//! Reads the rows of a text file.

use std::io::{Chain, Cursor, Read};
use std::num::NonZeroU32;

use csv::ByteRecord;

use super::layout::Layout;
use super::rows::{cells, reader};
use super::sieve::Sieve;
use crate::cells::spellings::Place;
use crate::error::Reason;
use crate::format::Input;
use crate::format::text::Text;
use crate::limits::{MAX_ROW_BYTES, MAX_UNPACKED_BYTES, too_large};

/// How much of a file decides its layout: several rows of the widest table.
const HEAD_BYTES: u64 = 8 << 20;
/// A last line that no text has. If it ends up inside a cell, a quote was never closed.
const END: &[u8] = b"\xff\0end";

/// The rows of data, still to be read.
pub struct Records {
    pub layout: Layout,
    /// Whether a row of bare delimiters is one whose cells are all missing, and not a blank.
    pub keeps_empty_rows: bool,
    pub code_page: Option<&'static str>,
    input: Chain<Cursor<Vec<u8>>, Box<dyn Read>>,
}

impl Records {
    /// Reads as much of the file as its layout needs.
    pub fn open(file @ Input { dataset, options, like }: Input<'_>) -> Result<Self, Reason> {
        // The size of a gzipped file is only estimated.
        if dataset.size()? > 2 * MAX_UNPACKED_BYTES && dataset.is_gzipped()? {
            return Err(too_large(MAX_UNPACKED_BYTES).into());
        }
        let Text { mut input, code_page } = Text::open(file)?;
        let mut head = Vec::new();
        let is_whole =
            (input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)? as u64) < HEAD_BYTES;
        let last_break = head.iter().rposition(|byte| b"\r\n".contains(byte));
        let lines = if is_whole {
            &head
        } else {
            &head[..last_break.ok_or("the first line is over 8 MiB long")?]
        };
        let layout = Layout::of(lines, options.header, like)?;
        if let Some(name) =
            layout.names.iter().flatten().find(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(format!(
                "the column name '{name}' is not UTF-8; save the file as CSV UTF-8"
            )
            .into());
        }
        Ok(Self {
            layout,
            keeps_empty_rows: false,
            code_page,
            input: Cursor::new(head).chain(input),
        })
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
        let Self { layout, keeps_empty_rows, input, .. } = self;
        let input: Box<dyn Read + '_> = if keeps_empty_rows && layout.width == 1 {
            Box::new(Cursor::new(super::empty_lines::marked(input, &layout)?))
        } else {
            Box::new(input)
        };
        let input = input.chain(layout.line_end).chain(END).take(HEAD_BYTES + MAX_ROW_BYTES);
        let mut reader = reader(input, layout.delimiter);
        let mut record = ByteRecord::new();
        for _ in 0..layout.preamble {
            reader.read_byte_record(&mut record)?;
        }
        let mut sieve = Sieve::new(&layout, keeps_empty_rows);
        loop {
            reader.get_mut().set_limit(MAX_ROW_BYTES);
            let has_record = reader.read_byte_record(&mut record)?;
            let next = sieve.rows + 1;
            if reader.get_ref().limit() == 0 {
                return Err(format!(
                    "row {next} is over 64 MiB long, or opens a quote that is never closed"
                )
                .into());
            } else if !has_record || record.as_slice() == END {
                return Ok(sieve.finish()?);
            } else if record.as_slice().ends_with(END) {
                return Err(format!(
                    "row {next} opens a quote that is never closed; close it or remove it"
                )
                .into());
            }
            let mut row = Vec::with_capacity(record.len());
            row.extend(cells(&record, layout.delimiter));
            let line = NonZeroU32::new(line_before(reader.position(), &layout) as u32);
            if let Some(place) = sieve.admit(&mut row, record.as_slice().is_empty(), line)? {
                visit(&row, place)?;
            }
        }
    }
}

/// The line of the record that ends at `end`. The parser has passed its LF, but not that of a CRLF,
/// and does not count bare CRs.
fn line_before(end: &csv::Position, layout: &Layout) -> u64 {
    (end.line() - u64::from(layout.line_end == b"\n")).max(end.record())
}
