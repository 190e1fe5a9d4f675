//! Writing results to a file or to standard output.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fm_core::ensure;
use fm_data::{Format, Pixels, Schema, Sheet, Table, write_folder, write_rows};
use fm_train::Partial;

use crate::error::At;
use crate::evaluate::gallery::Gallery;
use crate::kind::images;
use crate::store::files::{check_writable, free_path, write_file};
use crate::{Error, Result, Spec};

const NAMES: &str =
    "the name must end in .csv, .tsv, .txt, .npy or .png; only images also go to a folder";
/// The most values that go into a picture.
const MAX_PICTURE_VALUES: usize = 20_000_000;

/// A place for rows that has been checked before any work is done.
#[derive(Clone, Debug)]
pub struct Destination {
    place: Place,
    replace: bool,
}

#[derive(Clone, Debug)]
enum Place {
    Stdout,
    Rows(PathBuf, Format),
    Picture(PathBuf),
    Folder(PathBuf),
}

impl Destination {
    /// CSV, or plain lines of text, on standard output.
    pub const STDOUT: Self = Self { place: Place::Stdout, replace: false };

    /// A `.csv`, `.tsv`, `.txt`, `.npy` or `.png` file, which must be new unless `replace` is set. A
    /// name without an extension is a folder of images, which must be new or empty. Either appears
    /// only once it is whole.
    pub fn file(path: impl AsRef<Path>, replace: bool) -> Result<Self> {
        let path = path.as_ref();
        let place = match (Format::of(path), path.extension()) {
            (Some(format), _) => Place::Rows(free_path(path, replace)?, format),
            (_, Some(extension)) if extension.eq_ignore_ascii_case("png") => {
                Place::Picture(free_path(path, replace)?)
            }
            (_, Some(_)) => return Err(Error::file(path, NAMES)),
            _ if !path.exists()
                || path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) =>
            {
                Place::Folder(path.into())
            }
            _ => {
                return Err(Error::file(
                    path,
                    "a folder of images must be new or empty, even with --force",
                ));
            }
        };
        check_writable(path)?;
        Ok(Self { place, replace })
    }

    /// Writes row-major `values` in one piece.
    pub fn write_all(&self, schema: &Schema, values: Vec<f64>) -> Result<()> {
        self.write(schema, None, values.len() / schema.dim(), [Ok(values)].into_iter())
    }

    pub(crate) fn write(
        &self,
        schema: &Schema,
        pixels: Option<Pixels>,
        rows: usize,
        chunks: impl Iterator<Item = Result<Vec<f64>>>,
    ) -> Result<()> {
        match &self.place {
            Place::Stdout => {
                write_rows(io::stdout().lock(), on_stdout(schema), schema, rows, chunks)
                    .map_err(Error::of_stdout)
            }
            Place::Rows(path, format) => write_file(path, self.replace, |file| {
                write_rows(file, *format, schema, rows, chunks)
            }),
            Place::Picture(path) => write_file(path, self.replace, |file| {
                let most = MAX_PICTURE_VALUES / schema.dim();
                ensure!(rows <= most, "a picture shows at most {most} of these rows; lower -n");
                let values = chunks.collect::<Result<Vec<_>>>()?.concat();
                Ok(file.write_all(&match pixels {
                    Some(pixels) => pixels.square_sheet(&images(&values, schema.dim(), rows))?,
                    None => Gallery::new(schema, |_| true, &[("samples", &values)]).points()?,
                })?)
            }),
            Place::Folder(path) => {
                let (pixels, whole) = (
                    pixels.ok_or_else(|| Error::file(path, NAMES))?,
                    std::path::absolute(path).at(path)?,
                );
                let parent = whole.parent().unwrap_or(&whole);
                std::fs::create_dir_all(parent).at(path)?;
                let partial = Partial::folder(parent).at(path)?;
                write_folder(partial.path(), pixels, schema, chunks).at(path)?;
                partial.move_to(path).at(path)
            }
        }
    }

    /// Writes `sheet` once for each of its `count` fillings by a model of `spec`; see [`Sheet::write`].
    pub fn write_sheet(
        &self,
        sheet: &Sheet,
        spec: &Spec,
        count: usize,
        fillings: impl Iterator<Item = Result<Table>>,
    ) -> Result<()> {
        match &self.place {
            Place::Stdout => sheet
                .write(io::stdout().lock(), on_stdout(sheet.table().schema()), count, fillings)
                .map_err(Error::of_stdout),
            Place::Rows(path, format) => {
                write_file(path, self.replace, |file| sheet.write(file, *format, count, fillings))
            }
            _ => self.write(
                sheet.table().schema(),
                spec.codec.pixels(),
                count * sheet.table().count(),
                fillings.map(|table| Ok(table?.values().into())),
            ),
        }
    }
}

fn on_stdout(schema: &Schema) -> Format {
    if schema.vocabulary.is_some() { Format::Txt } else { Format::Csv }
}
