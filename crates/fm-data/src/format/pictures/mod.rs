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
        input.path.is_dir() || is_picture(input.path)
    }

    fn options(&self) -> &[&str] {
        &["size"]
    }

    fn read(&self, Input { path, options, like }: Input<'_>) -> Result<Table, Reason> {
        read::read(path, options, like)
    }
}

/// Whether `path` is named like a PNG or JPEG file.
pub fn is_picture(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        ["png", "jpg", "jpeg"].iter().any(|known| found.eq_ignore_ascii_case(known))
    })
}
