//! The distinct cells of one column.

use std::num::NonZeroU32;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

/// Where a cell stands. Both count from 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub row: u32,
    /// `None` unless the row is in a text file.
    pub line: Option<NonZeroU32>,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "row {}", self.row)?;
        self.line.map_or(Ok(()), |line| write!(f, " (line {line})"))
    }
}

/// One distinct cell.
#[derive(Clone, Copy, Debug)]
pub struct Spelling<'a> {
    pub text: &'a str,
    pub count: usize,
    pub first: Place,
}

struct Entry {
    /// Where the spelling ends in the joined text.
    end: usize,
    count: u32,
    first: Place,
}

#[derive(Default)]
pub struct Spellings {
    /// All spellings, joined.
    text: String,
    entries: Vec<Entry>,
    index: HashTable<u16>,
}

impl Spellings {
    /// Counts `cell` and gives its number; `None` if it is not UTF-8. There is room for 65,536.
    #[inline]
    pub fn add(&mut self, cell: &[u8], place: Place) -> Option<u16> {
        let Self { text, entries, index } = self;
        let hash = xxh3_64(cell);
        if let Some(&number) =
            index.find(hash, |&number| slice(text, entries, number.into()).as_bytes() == cell)
        {
            entries[usize::from(number)].count += 1;
            return Some(number);
        }
        let number = entries.len() as u16;
        text.push_str(std::str::from_utf8(cell).ok()?);
        entries.push(Entry { end: text.len(), count: 1, first: place });
        index.insert_unique(hash, number, |&number| {
            xxh3_64(slice(text, entries, number.into()).as_bytes())
        });
        Some(number)
    }

    /// Counts the spelling with this `number` once more.
    #[inline]
    pub fn repeat(&mut self, number: u16) {
        self.entries[usize::from(number)].count += 1;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// In the order of their numbers.
    pub fn all(&self) -> Vec<Spelling<'_>> {
        let spelling = |(number, entry): (usize, &Entry)| Spelling {
            text: slice(&self.text, &self.entries, number),
            count: entry.count as usize,
            first: entry.first,
        };
        self.entries.iter().enumerate().map(spelling).collect()
    }
}

#[inline]
fn slice<'a>(text: &'a str, entries: &[Entry], number: usize) -> &'a str {
    let start = number.checked_sub(1).map_or(0, |before| entries[before].end);
    &text[start..entries[number].end]
}
