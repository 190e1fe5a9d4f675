//! Delimited text, as people and spreadsheets save it.

mod document;
mod empty_lines;
mod fill;
mod header;
mod layout;
mod records;
mod rows;
mod write;

use std::fs::File;
use std::path::Path;

pub use write::{write, write_cells};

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

    fn options(&self) -> &[&str] {
        &["columns", "conditions", "types", "entity", "header", "decimal", "dates", "gaps"]
    }

    fn read(&self, Input { path, options, like }: Input<'_>) -> Result<Table, Reason> {
        let file = File::open(path)?;
        Document::open(file.metadata()?.len(), file, options, like)?.table()
    }

    fn column_names(&self, path: &Path) -> Result<Option<Vec<String>>, Reason> {
        Ok(Records::open(File::open(path)?, Some(true), None)?.layout.names)
    }

    fn original(&self, input: Input<'_>) -> Result<Option<Box<dyn Original>>, Reason> {
        Ok(Some(Box::new(fill::OriginalText::read(input)?)))
    }
}
