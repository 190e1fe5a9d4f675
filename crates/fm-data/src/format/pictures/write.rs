//! Rows as pictures.

use std::io;
use std::path::Path;

use fm_core::ImageShape;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use crate::{Schema, write_cells};

/// The gap between the pictures of a sheet, and its grey.
const GAP: usize = 2;
const PAPER: u8 = 128;
/// Pictures are enlarged by a whole factor until a sheet is about this wide.
const SHEET_WIDTH: usize = 900;

/// How the values of a row become pixels.
#[derive(Clone, Copy, Debug)]
pub struct Pixels {
    /// The layout.
    pub shape: ImageShape,
    /// The values of black and of white.
    pub range: [f64; 2],
}

impl Pixels {
    /// A PNG of `images`, `across` to a line. A single one keeps its size. A missing value is grey.
    pub fn sheet(self, images: &[&[f64]], across: usize) -> io::Result<Vec<u8>> {
        let ImageShape { height, width, channels, .. } = self.shape;
        let [black, white] = self.range;
        let (gap, zoom) = if images.len() == 1 {
            (0, 1)
        } else {
            (GAP, (SHEET_WIDTH / (across * width)).clamp(1, 4))
        };
        let cell = [height, width].map(|side| side * zoom + gap);
        let lines = images.len().div_ceil(across);
        let sheet_height = lines * cell[0] + gap;
        let sheet_width = across * cell[1] + gap;
        let mut bytes = vec![PAPER; sheet_height * sheet_width * channels];
        for (index, image) in images.iter().enumerate() {
            let top = index / across * cell[0] + gap;
            let left = index % across * cell[1] + gap;
            for (y, x) in (0..height * zoom).flat_map(|y| (0..width * zoom).map(move |x| (y, x))) {
                for (channel, byte) in bytes[((top + y) * sheet_width + left + x) * channels..]
                    [..channels]
                    .iter_mut()
                    .enumerate()
                {
                    let value = image[self.shape.index(y / zoom, x / zoom, channel)];
                    *byte = if value.is_nan() {
                        PAPER
                    } else {
                        (255.0 * (value - black) / (white - black)).round() as u8
                    };
                }
            }
        }
        let kind = [
            ExtendedColorType::L8,
            ExtendedColorType::La8,
            ExtendedColorType::Rgb8,
            ExtendedColorType::Rgba8,
        ][channels - 1];
        let mut file = Vec::new();
        PngEncoder::new(&mut file)
            .write_image(&bytes, sheet_width as u32, sheet_height as u32, kind)
            .map_err(io::Error::other)?;
        Ok(file)
    }

    /// A sheet that is about as wide as it is tall.
    pub fn square_sheet(self, images: &[&[f64]]) -> io::Result<Vec<u8>> {
        self.sheet(images, (images.len() as f64).sqrt().ceil() as usize)
    }
}

/// Writes each row as `000001.png` and so on into `folder`, and any labels to `labels.csv`.
pub fn write_folder<E: From<io::Error>>(
    folder: &Path,
    pixels: Pixels,
    schema: &Schema,
    chunks: impl Iterator<Item = Result<Vec<f64>, E>>,
) -> Result<(), E> {
    let mut labels = vec![vec!["file".to_owned(), "label".to_owned()]];
    let mut count = 0;
    for chunk in chunks {
        for row in chunk?.chunks_exact(schema.dim()) {
            count += 1;
            let name = format!("{count:06}.png");
            std::fs::write(folder.join(&name), pixels.sheet(&[row], 1)?)?;
            labels.extend(
                schema
                    .has_label
                    .then(|| vec![name, schema.cell(row.len() - 1, row[row.len() - 1])]),
            );
        }
    }
    if schema.has_label {
        write_cells(std::fs::File::create(folder.join("labels.csv"))?, b',', &labels)?;
    }
    Ok(())
}
