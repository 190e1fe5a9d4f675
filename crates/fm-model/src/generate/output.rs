//! Writing results to a file or to standard output.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fm_core::ensure;
use fm_data::{FileToFill, Format, Pixels, Schema, Style, Table, write_folder, write_rows};
use fm_train::Partial;
use strum::VariantArray;

use crate::error::At;
use crate::evaluate::gallery::Gallery;
use crate::kind::images;
use crate::store::files::{check_writable, free_path, write_file};
use crate::{Error, Result, Spec};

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
            (_, Some(_)) => return Err(unknown_ending(path)),
            _ if !path.exists()
                || path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) =>
            {
                Place::Folder(path.into())
            }
            _ => {
                return Err(Error::file(
                    path,
                    "a folder of images must be new or empty, even with `replace`",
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

    /// Writes the result of [`Generator::score`](crate::Generator::score) as the column `log_density`.
    pub fn write_scores(&self, log_densities: Vec<f64>) -> Result<()> {
        // Many readers would skip an empty line, and so shift the later scores.
        let styles = [(0, Style { gap: "NaN".into(), ..Style::default() })].into();
        let schema = Schema { item_shape: Vec::new(), styles, ..Schema::named(["log_density"]) };
        self.write_all(&schema, log_densities)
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
                write_rows(io::stdout().lock(), Format::for_screen(schema), schema, rows, chunks)
                    .map_err(Error::of_stdout)
            }
            Place::Rows(path, format) => write_file(path, self.replace, |file| {
                write_rows(file, *format, schema, rows, chunks)
            }),
            Place::Picture(path) => write_file(path, self.replace, |file| {
                let most = MAX_PICTURE_VALUES / schema.dim();
                ensure!(
                    rows <= most,
                    "a picture shows at most {most} of these rows; lower `count`"
                );
                let values = chunks.collect::<Result<Vec<_>>>()?.concat();
                Ok(file.write_all(&match pixels {
                    Some(pixels) => pixels.square_sheet(&images(&values, schema.dim(), rows))?,
                    None => Gallery::new(schema, |_| true, &[("samples", &values)]).points()?,
                })?)
            }),
            Place::Folder(path) => {
                let pixels = pixels.ok_or_else(|| unknown_ending(path))?;
                let whole = std::path::absolute(path).at(path)?;
                let parent = whole.parent().unwrap_or(&whole);
                std::fs::create_dir_all(parent).at(path)?;
                let partial = Partial::folder(parent).at(path)?;
                write_folder(partial.path(), pixels, schema, chunks).at(path)?;
                partial.move_to(path).at(path)
            }
        }
    }

    /// Writes `rows` once for each of its `count` fillings by a model of `spec`; see [`FileToFill::write`].
    pub fn write_filled(
        &self,
        rows: &FileToFill,
        spec: &Spec,
        count: usize,
        fillings: impl Iterator<Item = Result<Table>>,
    ) -> Result<()> {
        match &self.place {
            Place::Stdout => rows
                .write(
                    io::stdout().lock(),
                    Format::for_screen(rows.table().schema()),
                    count,
                    fillings,
                )
                .map_err(Error::of_stdout),
            Place::Rows(path, format) => {
                write_file(path, self.replace, |file| rows.write(file, *format, count, fillings))
            }
            _ => self.write(
                rows.table().schema(),
                spec.codec.pixels(),
                count * rows.table().count(),
                fillings.map(|table| Ok(table?.values().into())),
            ),
        }
    }
}

fn unknown_ending(path: &Path) -> Error {
    let endings: Vec<String> = Format::VARIANTS.iter().map(|format| format!(".{format}")).collect();
    let endings = endings.join(", ");
    Error::file(
        path,
        format!("the name must end in {endings} or .png; only images also go to a folder"),
    )
}
