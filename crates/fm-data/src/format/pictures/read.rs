//! A folder of pictures, or one picture, as a table.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::{fmt, str::FromStr};

use fm_core::ImageShape;
use fm_kernels::parallel;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use walkdir::WalkDir;

use super::{depth, is_picture, jpeg};
use crate::error::Reason;
use crate::limits::{check_memory, check_size};
use crate::table::storage::{Column, Storage, Values};
use crate::table::words::canonical;
use crate::{Dtype, ReadOptions, Schema, Table};

/// Without a size, pictures are brought down until their longer side is at most this.
const DEFAULT_SIDE: usize = 64;
const MIN_SIDE: usize = 8;
const MAX_SIDE: usize = 8192;

/// The size that pictures are brought to: `64`, or width and height as in `48x64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Size([usize; 2]);

impl FromStr for Size {
    type Err = fm_core::Error;

    fn from_str(text: &str) -> fm_core::Result<Self> {
        let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
        let side = |side: &str| {
            side.trim().parse().ok().filter(|side| (MIN_SIDE..=MAX_SIDE).contains(side))
        };
        let size = side(width).zip(side(height)).map(|sides| Self(sides.into()));
        size.ok_or_else(|| {
            fm_core::Error::Invalid(format!(
                "a size is a side from {MIN_SIDE} to {MAX_SIDE}, such as 64, or 48x64; not '{text}'"
            ))
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.0[0], self.0[1])
    }
}

/// Pictures that are read `like` a model's take its size and colours, and their transparent pixels
/// are missing values. For training, those are white.
pub fn read(root: &Path, options: &ReadOptions, like: Option<&Schema>) -> Result<Table, Reason> {
    let (files, strays) = list(root)?;
    let named = |file: &PathBuf, error| {
        format!(
            "{} is not a readable picture ({error}); remove it or save it again",
            file.strip_prefix(root)
                .ok()
                .filter(|name| *name != Path::new(""))
                .unwrap_or(file)
                .display()
        )
    };
    let (shape, deep_range) = match like {
        Some(like) => (like.image.ok_or("the model is not one of images")?, like.deep_range),
        None => {
            let headers = parallel::map(parallel::threads(), &files, |file| {
                header(file).map_err(|error| named(file, error))
            });
            let headers = headers.into_iter().collect::<Result<Vec<_>, _>>()?;
            let ranges = headers.iter().filter_map(|header| header.deep_range);
            let settled = options.settled.as_ref().map(|settled| settled.deep_range);
            (
                shape_for(&headers, options.size),
                settled.unwrap_or_else(|| depth::black_and_white(ranges)),
            )
        }
    };
    check_size(files.len(), shape.values()).map_err(|error| format!("{error}, or lower `size`"))?;
    check_memory("the folder", (files.len() * shape.values()) as f64, "lower `size`")?;
    let mut bytes = vec![0; files.len() * shape.values()];
    let mut is_clear = vec![false; like.map_or(0, |_| files.len() * shape.values())];
    let mut masks = is_clear.chunks_mut(shape.values());
    let jobs = files.iter().zip(bytes.chunks_mut(shape.values())).map(|job| (job, masks.next()));
    let outcomes = parallel::map(parallel::threads(), jobs, |((file, out), mask)| {
        decode(file, shape, deep_range, out, mask).map_err(|error| named(file, error))
    });
    outcomes.into_iter().collect::<Result<(), _>>()?;

    let item_shape = [shape.height, shape.width]
        .into_iter()
        .chain((shape.channels > 1).then_some(shape.channels))
        .collect();
    let mut schema = Schema {
        item_shape,
        dtype: Dtype::U8,
        image: Some(shape),
        deep_range,
        ..Schema::unnamed(0)
    };
    let values = match is_clear.contains(&true) {
        true => Values::Singles(
            bytes
                .into_iter()
                .zip(is_clear)
                .map(|(byte, is_clear)| if is_clear { f32::NAN } else { byte.into() })
                .collect(),
        ),
        false => Values::Bytes(bytes),
    };
    let mut storage = Storage::of_block(values, shape.values());
    let wants_classes = options.labels.is_none() && like.is_none_or(|like| like.has_label);
    if let Some((words, column)) =
        wants_classes.then(|| classes(root, &files, like.is_some())).transpose()?.flatten()
    {
        schema.has_label = true;
        schema.conditions = vec![shape.values()];
        schema.categories.insert(shape.values(), words);
        storage.columns.push(column);
    }
    let skipped = (strays > 0).then(|| {
        format!(
            "skipped {strays} file{} that {} no PNG or JPEG",
            if strays == 1 { "" } else { "s" },
            if strays == 1 { "is" } else { "are" }
        )
    });
    let stretched = deep_range
        .map(|[black, white]| format!("in 16-bit pictures, {black} is black and {white} is white"));
    let remark = skipped.into_iter().chain(stretched).reduce(|all, next| format!("{all}; {next}"));
    Ok(Table::stored(schema, files.len(), storage).with_remark(remark))
}

/// The pictures in order of their names, and the number of other files.
fn list(root: &Path) -> Result<(Vec<PathBuf>, usize), Reason> {
    let mut files = Vec::new();
    let mut strays = 0;
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        // Such as the `._` twins that macOS writes, and the checkpoints of notebooks.
        let is_hidden = entry
            .path()
            .strip_prefix(root)?
            .iter()
            .any(|part| part.as_encoded_bytes().starts_with(b".") || part == "__MACOSX");
        match entry.file_type().is_file() {
            true if is_picture(entry.path()) && !is_hidden => files.push(entry.into_path()),
            is_file => strays += usize::from(is_file),
        }
    }
    if files.is_empty() {
        return Err(
            format!("there is no PNG or JPEG file among the {strays} in this folder").into()
        );
    }
    Ok((files, strays))
}

/// The subfolders' names, and the index of each file's; `None` without subfolders, and with only one
/// unless `takes_one`.
fn classes(
    root: &Path,
    files: &[PathBuf],
    takes_one: bool,
) -> Result<Option<(Vec<String>, Column)>, Reason> {
    let class = |file: &PathBuf| {
        Some(canonical(&file.strip_prefix(root).ok()?.parent()?.iter().next()?.to_string_lossy()))
    };
    let mut words: Vec<String> = files.iter().filter_map(class).collect();
    words.sort_unstable();
    words.dedup();
    if words.len() < 2 - usize::from(takes_one) {
        return Ok(None);
    }
    let index = |file: &PathBuf| {
        let index = class(file).and_then(|word| words.binary_search(&word).ok());
        index.map(|index| index as f64).ok_or_else(|| {
            format!(
                "subfolders are classes, but {} is in none; move it into one, or out",
                file.display()
            )
        })
    };
    let indices = files.iter().map(index).collect::<Result<_, _>>()?;
    Ok(Some((words, Column::Plain(indices))))
}

/// What is known of a picture before all are read.
struct Header {
    /// Width and height when upright.
    size: [usize; 2],
    has_colour: bool,
    /// Its least and greatest value, if they have 16 bits.
    deep_range: Option<[u16; 2]>,
}

fn header(file: &Path) -> ImageResult<Header> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let mut decoder = ImageReader::open(file)?.with_guessed_format()?.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let is_turned =
        matches!(decoder.orientation()?, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH);
    let colours = decoder.color_type();
    let is_deep = colours.bytes_per_pixel() == 2 * colours.channel_count();
    Ok(Header {
        size: if is_turned { [height, width] } else { [width, height] }.map(|side| side as usize),
        has_colour: colours.has_color(),
        deep_range: if is_deep { depth::range(&mut upright(file)?) } else { None },
    })
}

fn upright(file: &Path) -> ImageResult<DynamicImage> {
    let bytes = std::fs::read(file)?;
    let reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format()?;
    if reader.format() == Some(ImageFormat::Jpeg) && !jpeg::is_whole(&bytes) {
        return Err(std::io::Error::other("the file is cut short").into());
    }
    let mut decoder = reader.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

/// The size that was asked for, or else the pictures' own if they share one, or else a square.
fn shape_for(headers: &[Header], asked: Option<Size>) -> ImageShape {
    let mut shorter: Vec<usize> =
        headers.iter().map(|header| header.size[0].min(header.size[1])).collect();
    let usual = if headers.iter().all(|header| header.size == headers[0].size) {
        headers[0].size
    } else {
        [*shorter.select_nth_unstable(headers.len() / 2).1; 2]
    };
    let longer = usual[0].max(usual[1]).max(DEFAULT_SIDE);
    let [width, height] = asked.map_or(
        usual.map(|side| ((side * DEFAULT_SIDE + longer / 2) / longer).max(MIN_SIDE)),
        |size| size.0,
    );
    ImageShape {
        height,
        width,
        channels: if headers.iter().any(|header| header.has_colour) { 3 } else { 1 },
        is_planar: false,
    }
}

/// Writes the picture over `out`: upright, scaled to cover `shape`, and cut to its middle.
fn decode(
    file: &Path,
    shape: ImageShape,
    deep_range: Option<[u16; 2]>,
    out: &mut [u8],
    mut is_clear: Option<&mut [bool]>,
) -> ImageResult<()> {
    let mut picture = upright(file)?;
    if let Some(range) = deep_range {
        depth::stretch(&mut picture, range);
    }
    if picture.has_alpha() {
        // Before scaling, or the colours under clear pixels would bleed into the rest.
        let mut pixels = picture.into_rgba8();
        for image::Rgba([colours @ .., alpha]) in pixels.pixels_mut() {
            colours.iter_mut().for_each(|colour| {
                *colour = 255 - (u16::from(255 - *colour) * u16::from(*alpha) / 255) as u8
            });
        }
        picture = pixels.into();
    }
    let [width, height] = [shape.width, shape.height].map(|side| side as u32);
    // Cutting comes first, since a long, thin picture would be enlarged without bound.
    let own = [picture.width(), picture.height()].map(f64::from);
    let scale = (own[0] / f64::from(width)).min(own[1] / f64::from(height));
    let [across, down] =
        [width, height].map(|side| ((f64::from(side) * scale).round() as u32).max(1));
    if (across, down) != (picture.width(), picture.height()) {
        picture = picture.crop_imm(
            (picture.width() - across) / 2,
            (picture.height() - down) / 2,
            across,
            down,
        );
    }
    // Plain averaging is several times faster, and as good until twice the size is reached.
    if let shrink @ 2.. = (picture.width() / width).min(picture.height() / height) / 2 {
        picture = picture.thumbnail_exact(picture.width() / shrink, picture.height() / shrink);
    }
    if (picture.width(), picture.height()) != (width, height) {
        picture = picture.resize_exact(width, height, FilterType::Triangle);
    }
    let is_grey = shape.channels < 3;
    let (pixels, step) = if is_grey {
        (picture.into_luma_alpha8().into_raw(), 2)
    } else {
        (picture.into_rgba8().into_raw(), 4)
    };
    for (place, pixel) in pixels.chunks_exact(step).enumerate() {
        for (channel, &value) in pixel.iter().enumerate().take(shape.channels) {
            let index = shape.index(place / shape.width, place % shape.width, channel);
            out[index] = value;
            is_clear.iter_mut().for_each(|is_clear| is_clear[index] = pixel[step - 1] < 128);
        }
    }
    Ok(())
}
