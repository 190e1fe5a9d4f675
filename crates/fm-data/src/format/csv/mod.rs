//! Delimited text, as people and spreadsheets save it.

mod document;
mod empty_lines;
mod fill;
mod header;
mod layout;
mod records;
mod rows;
mod sieve;
mod write;

pub use fill::OriginalText;
pub use layout::Layout;
pub use rows::Row;
pub use sieve::Sieve;
pub use write::{write, write_batches, write_cells};

use super::{Input, Original, Reader};
use crate::Table;
use crate::error::Reason;
use document::Document;
use records::Records;

pub struct Csv;

impl Reader for Csv {
    /// People give such files any name.
    fn recognises(&self, _: Input<'_>) -> bool {
        true
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        &[
            "columns",
            "conditions",
            "types",
            "entity",
            "header",
            "decimal",
            "dates",
            "gaps",
            "encoding",
        ]
    }

    fn read(&self, input: Input<'_>) -> Result<Table, Reason> {
        Document::open(input)?.table()
    }

    fn column_names(&self, input: Input<'_>) -> Result<Option<Vec<String>>, Reason> {
        Ok(Records::open(input)?.layout.names)
    }

    fn original(&self, input: Input<'_>) -> Result<Option<Original>, Reason> {
        Ok(Some(Original::Text(OriginalText::read(input)?.into())))
    }
}
