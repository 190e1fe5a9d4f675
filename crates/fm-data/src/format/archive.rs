//! Zip archives, which workbooks and `.npz` files are.

use zip::ZipArchive;

use crate::Dataset;
use crate::dataset::Seekable;
use crate::error::Reason;
use crate::limits::too_large;

pub type Archive = ZipArchive<Box<dyn Seekable>>;

/// Opens an archive whose members claim to hold at most `limit` bytes together.
pub fn open(dataset: &Dataset, what: &str, limit: u64) -> Result<Archive, Reason> {
    let damaged = |error| format!("this is not {what}, or it is damaged or encrypted ({error})");
    let mut archive = ZipArchive::new(dataset.stored()?).map_err(damaged)?;
    let mut total = 0u64;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_raw(index).map_err(damaged)?.size());
    }
    if total > limit { Err(too_large(limit).into()) } else { Ok(archive) }
}
