//! PNG and JPEG files.

mod depth;
mod jpeg;
mod read;
mod write;

use std::path::Path;

pub use read::{Size, read};
pub use write::{Pixels, write_folder};

pub fn is_picture(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        ["png", "jpg", "jpeg"].iter().any(|known| found.eq_ignore_ascii_case(known))
    })
}
