//! In a file of one column, an empty line is an empty cell. The CSV parser would skip it.

use std::io::{self, Read};

use super::layout::Layout;
use super::rows::reader;

/// All of `input`, with `""` on each empty line that has a row of data below it.
pub fn marked(mut input: impl Read, layout: &Layout) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    input.read_to_end(&mut text)?;
    let mut marked = Vec::with_capacity(text.len());
    let mut copied = 0;
    let records = reader(text.as_slice(), layout.delimiter).into_byte_records();
    for record in records.skip(layout.preamble as usize) {
        // The parser stopped at the first byte of the line break before this record.
        let stop = record?.position().map_or(0, csv::Position::byte) as usize;
        let mut line = stop.checked_sub(1).map_or(0, |end| end + break_length(&text[end..]));
        while let length @ 1.. = break_length(&text[line..]) {
            marked.extend_from_slice(&text[copied..line]);
            marked.extend_from_slice(b"\"\"");
            copied = line;
            line += length;
        }
    }
    marked.extend_from_slice(&text[copied..]);
    Ok(marked)
}

/// The bytes of the line break that `text` starts with. Python on Windows often writes two CRs.
fn break_length(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\r', b'\n', ..] => 3,
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}
