//! Writing results to a file or to standard output.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fm_core::ensure;
use fm_data::{Format, Schema, Sheet, Table, write_rows};
use fm_train::write_atomically;

use crate::error::At;
use crate::gallery::Gallery;
use crate::{Error, Result};

/// The most values that go into a picture.
const MAX_PICTURE_VALUES: usize = 20_000_000;

/// A place for rows that has been checked before any work is done.
#[derive(Clone, Debug)]
pub struct Destination {
    /// `None` is standard output.
    path: Option<PathBuf>,
    /// `None` is a picture.
    format: Option<Format>,
}

impl Destination {
    /// CSV on standard output.
    pub const STDOUT: Self = Self { path: None, format: Some(Format::Csv) };

    /// A `.csv`, `.tsv`, `.txt`, `.npy` or `.png` file, which must be new unless `replace` is set.
    /// It appears only once it is whole.
    pub fn file(path: impl AsRef<Path>, replace: bool) -> Result<Self> {
        let path = path.as_ref();
        let format = Format::of(path);
        if format.is_none()
            && !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"))
        {
            return Err(Error::file(path, "the name must end in .csv, .tsv, .txt, .npy or .png"));
        }
        Ok(Self { path: Some(free_path(path, replace)?), format })
    }

    /// Writes row-major `values` in one piece.
    pub fn write_all(&self, schema: &Schema, values: Vec<f64>) -> Result<()> {
        self.write(schema, values.len() / schema.dim(), [Ok(values)].into_iter())
    }

    pub(crate) fn write(
        &self,
        schema: &Schema,
        rows: usize,
        chunks: impl Iterator<Item = Result<Vec<f64>>>,
    ) -> Result<()> {
        let fill = |out: &mut dyn Write| {
            if let Some(format) = self.format {
                return write_rows(out, format, schema, rows, chunks);
            }
            let most = MAX_PICTURE_VALUES / schema.dim();
            ensure!(rows <= most, "a picture shows at most {most} of these rows; lower -n");
            let values = chunks.collect::<Result<Vec<_>>>()?.concat();
            Ok(out.write_all(&Gallery::new(schema, |_| true, &[("samples", &values)]).points()?)?)
        };
        self.open(fill)
    }

    /// Writes `sheet` once for each of its `count` fillings; see [`Sheet::write`].
    pub fn write_sheet(
        &self,
        sheet: &Sheet,
        count: usize,
        mut fillings: impl Iterator<Item = Result<Table>>,
    ) -> Result<()> {
        match self.format {
            Some(format) => self.open(|out| sheet.write(out, format, count, &mut fillings)),
            None => self.write(
                sheet.table().schema(),
                count * sheet.table().count(),
                fillings.map(|table| Ok(table?.values().into())),
            ),
        }
    }

    fn open(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        match &self.path {
            Some(path) => write_file(path, |file| fill(file)),
            None => fill(&mut io::stdout().lock()),
        }
    }
}

/// Where to write the file called `path`: through a link, not over it.
pub(crate) fn free_path(path: &Path, replace: bool) -> Result<PathBuf> {
    match path.symlink_metadata() {
        Err(_) => Ok(path.into()),
        Ok(_) if !path.is_file() => {
            Err(Error::file(path, "this exists and is not a regular file; choose another name"))
        }
        Ok(_) if !replace => Err(Error::file(path, "the file exists; pass --force to replace it")),
        Ok(_) => path.canonicalize().at(path),
    }
}

/// Writes a file atomically, and makes its folder if need be.
pub(crate) fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut std::fs::File) -> Result<()>,
) -> Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).at(path)?;
    write_atomically(path, fill).at(path)
}
