//! The distinct cells of one column.

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

/// Where a cell stands in its file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub row: u32,
    pub line: u32,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "row {} (line {})", self.row, self.line)
    }
}

/// One distinct cell.
#[derive(Clone, Copy, Debug)]
pub struct Spelling<'a> {
    pub text: &'a str,
    pub count: usize,
    pub first: Place,
}

#[derive(Default)]
pub struct Spellings {
    text: String,
    /// Where each spelling ends in `text`, how often it occurs, and where first.
    entries: Vec<(usize, u32, Place)>,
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
            entries[usize::from(number)].1 += 1;
            return Some(number);
        }
        let number = entries.len() as u16;
        text.push_str(std::str::from_utf8(cell).ok()?);
        entries.push((text.len(), 1, place));
        index.insert_unique(hash, number, |&number| {
            xxh3_64(slice(text, entries, number.into()).as_bytes())
        });
        Some(number)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// In the order of their numbers.
    pub fn all(&self) -> Vec<Spelling<'_>> {
        let spelling = |(number, &(_, count, first)): (usize, &(usize, u32, Place))| Spelling {
            text: slice(&self.text, &self.entries, number),
            count: count as usize,
            first,
        };
        self.entries.iter().enumerate().map(spelling).collect()
    }
}

#[inline]
fn slice<'a>(text: &'a str, entries: &[(usize, u32, Place)], number: usize) -> &'a str {
    &text[number.checked_sub(1).map_or(0, |before| entries[before].0)..entries[number].0]
}
