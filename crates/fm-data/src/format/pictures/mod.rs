//! PNG and JPEG files.

mod depth;
mod jpeg;
mod read;
mod write;

use std::path::Path;

pub use read::Size;
pub use write::{Pixels, write_folder};

use super::{Input, Reader};
use crate::Table;
use crate::error::Reason;

pub struct Pictures;

impl Reader for Pictures {
    fn recognises(&self, input: Input<'_>) -> bool {
        input.dataset.path().is_some_and(|path| path.is_dir() || is_picture(path))
    }

    fn options(&self, _: Input<'_>) -> &[&str] {
        &["size"]
    }

    fn read(&self, Input { dataset, options, like }: Input<'_>) -> Result<Table, Reason> {
        read::read(dataset.name(), options, like)
    }
}

/// Whether `path` is named like a PNG or JPEG file.
pub fn is_picture(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        ["png", "jpg", "jpeg"].iter().any(|known| found.eq_ignore_ascii_case(known))
    })
}
