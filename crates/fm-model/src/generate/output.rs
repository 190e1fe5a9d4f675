//! Writing results to a file, to standard output or to memory.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fm_core::ensure;
use fm_data::{
    ColumnType, Dataset, FileToFill, Filled, Format, Frame, Pixels, Schema, Style, check_memory,
    check_size, write_folder, write_packed, write_rows,
};
use fm_train::Partial;
use strum::VariantArray;

use crate::error::At;
use crate::evaluate::gallery::Gallery;
use crate::kind::images;
use crate::store::files::{check_writable, free_path, write_file};
use crate::{Error, Explanation, Result, Spec};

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
    Memory { is_frame: bool, rows: Arc<OnceLock<Dataset>> },
}

impl Destination {
    /// CSV, or plain lines of text, on standard output.
    pub const STDOUT: Self = Self { place: Place::Stdout, replace: false };

    /// A file of a [`Format`] or a `.png` file, which must be new unless `replace` is set. A name without
    /// an extension is a folder of images, which must be new or empty. Either appears only once it is
    /// whole. `-` is standard output.
    pub fn file(path: impl AsRef<Path>, replace: bool) -> Result<Self> {
        let path = path.as_ref();
        if path == Dataset::STDIN {
            return Ok(Self::STDOUT);
        }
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

    /// Keeps one result for [`Destination::into_rows`]. A table becomes a [`Frame`]. An array becomes
    /// the bytes of an `.npy` file, and text those of a `.txt` file, unless `is_frame`.
    pub fn memory(is_frame: bool) -> Self {
        Self { place: Place::Memory { is_frame, rows: Arc::default() }, replace: false }
    }

    /// What was written, if it is in [memory](Destination::memory).
    pub fn into_rows(self) -> Option<Dataset> {
        let Place::Memory { rows, .. } = self.place else { return None };
        rows.get().cloned()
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

    /// The same, with the names of each row's odd cells in the column `odd_cells`.
    pub fn write_explanation(&self, explanation: Explanation) -> Result<()> {
        let mut lists = std::collections::BTreeMap::new();
        let mut values = Vec::new();
        for (score, names) in explanation.log_densities.into_iter().zip(explanation.odd_cells) {
            let next = lists.len() as f64;
            values.extend([
                score,
                if names.is_empty() {
                    f64::NAN
                } else {
                    *lists.entry(names.join("; ")).or_insert(next)
                },
            ]);
        }
        let mut words = vec![String::new(); lists.len()];
        lists.into_iter().for_each(|(list, index)| words[index as usize] = list);
        let styles = [
            Style { gap: "NaN".into(), ..Style::default() },
            Style { kind: ColumnType::Category, ..Style::default() },
        ];
        let schema = Schema {
            styles: (0..).zip(styles).collect(),
            categories: [(1, words)].into(),
            ..Schema::named(["log_density", "odd_cells"])
        };
        self.write_all(&schema, values)
    }

    /// Whether it can hold text, and not just numbers.
    pub fn takes_text(&self) -> bool {
        !matches!(
            self.place,
            Place::Rows(_, Format::Npy | Format::Npz) | Place::Picture(_) | Place::Folder(_)
        )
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
                write_rows(io::stdout(), Format::for_screen(schema), schema, rows, chunks)
                    .map_err(Error::of_stdout)
            }
            Place::Rows(path, format) => write_file(path, self.replace, |file| {
                write_packed(path, file, |out| write_rows(out, *format, schema, rows, chunks))
            }),
            Place::Memory { is_frame, rows: kept } => {
                check_size(rows, schema.dim())?;
                check_memory(
                    "the result",
                    8.0 * (rows * schema.dim()) as f64,
                    "pass `out` a file",
                )?;
                let result = if *is_frame || schema.is_typed() {
                    Frame::of_rows(schema, rows, chunks)?.into()
                } else {
                    let format = if schema.is_array() { Format::Npy } else { Format::Txt };
                    let mut bytes = Vec::new();
                    write_rows(&mut bytes, format, schema, rows, chunks)?;
                    Dataset::from_bytes(format, bytes)
                };
                kept.get_or_init(|| result);
                Ok(())
            }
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
        fillings: impl Iterator<Item = Result<Filled>>,
    ) -> Result<()> {
        match &self.place {
            Place::Stdout => rows
                .write(io::stdout(), Format::for_screen(rows.table().schema()), count, fillings)
                .map_err(Error::of_stdout),
            Place::Rows(path, format) => write_file(path, self.replace, |file| {
                write_packed(path, file, |out| rows.write(out, *format, count, fillings))
            }),
            Place::Memory { is_frame, rows: kept } if *is_frame || rows.has_columns() => {
                let frame = rows.to_frame(count, fillings)?;
                kept.get_or_init(|| frame.into());
                Ok(())
            }
            _ => self.write(
                rows.table().schema(),
                spec.codec.pixels(),
                count * rows.table().count(),
                fillings.map(|table| Ok(table?.table.values().into())),
            ),
        }
    }
}

fn unknown_ending(path: &Path) -> Error {
    let endings: Vec<String> = Format::VARIANTS.iter().map(|format| format!(".{format}")).collect();
    let endings = endings.join(", ");
    Error::file(
        path,
        format!(
            "the name must end in {endings} or .png, and that of text may add .gz; only images also go to a folder"
        ),
    )
}
