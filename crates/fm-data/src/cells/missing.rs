//! The spellings of a missing value.

/// These mean nothing else, unless the column also has empty cells: `NA` may be Namibia.
const USUAL: [&str; 10] = ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n", "?"];
/// These are missing values among numbers and dates, but may be answers among words.
const AMONG_VALUES: [&str; 8] = ["none", "nil", "missing", "-", "--", "\u{2013}", "\u{2014}", "."];

fn is_one_of(cell: &str, all: &[&str]) -> bool {
    all.iter().any(|gap| gap.eq_ignore_ascii_case(cell))
}

/// Whether `cell` is a missing value in a column of numbers or dates.
pub fn is_missing(cell: &str) -> bool {
    cell.is_empty() || is_one_of(cell, &USUAL) || is_one_of(cell, &AMONG_VALUES)
}

/// How one file spells its missing values.
#[derive(Clone, Debug, Default)]
pub struct MissingSpellings {
    /// What the user named.
    pub named: Vec<String>,
    /// What its columns of numbers use.
    pub among_values: Vec<String>,
}

impl MissingSpellings {
    pub fn is_named(&self, cell: &str) -> bool {
        self.named.iter().any(|gap| gap == cell)
    }

    pub fn among_values(&self, cell: &str) -> bool {
        is_missing(cell) || self.is_named(cell)
    }

    pub fn among_words(&self, cell: &str, has_empty_cells: bool) -> bool {
        cell.is_empty()
            || self.is_named(cell)
            || self.among_values.iter().any(|gap| gap == cell)
            || !has_empty_cells && is_one_of(cell, &USUAL)
    }
}
