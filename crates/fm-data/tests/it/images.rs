use std::io::Write;
use std::path::Path;

use fm_data::{Format, ReadOptions, Table};
use image::codecs::jpeg::JpegEncoder;
use image::{
    GrayImage, ImageBuffer, ImageEncoder, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage,
};

use crate::{load, written};

fn read(folder: &Path, size: Option<&str>) -> Result<Table, String> {
    fm_data::load(
        folder,
        &ReadOptions { size: size.map(|size| size.parse().unwrap()), ..ReadOptions::default() },
    )
    .map_err(|error| error.to_string())
}

#[test]
fn idx_files_are_read_gzipped_or_not_and_stay_bytes() {
    let plain: Vec<u8> =
        [0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 8, 0, 0, 0, 9].into_iter().chain(0..144).collect();
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(&plain).unwrap();
    let zipped = zipped.finish().unwrap();
    let options = ReadOptions::default();
    let table = load("a-idx3-ubyte.gz", &zipped, &options).unwrap();
    assert_eq!(load("a", &plain, &options).as_ref(), Ok(&table));
    assert_eq!(
        (table.schema().image.map(|image| [image.height, image.width]), table.get(1, 3)),
        (Some([8, 9]), 75.0)
    );
    assert!(written(&table, Format::Npy).ends_with(&plain[16..]));
    assert!(load("a", &plain[..100], &options).unwrap_err().contains("cut short"));
    assert!(load("a.gz", &zipped[..zipped.len() - 6], &options).unwrap_err().contains("cut short"));
    assert!(
        load("a", [0, 0, 8, 2, 255, 255, 255, 255, 0, 0, 0, 9], &options)
            .unwrap_err()
            .contains("limit")
    );
}

#[test]
fn a_folder_gives_classes_one_size_and_a_count_of_strays() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    };
    GrayImage::from_pixel(30, 20, Luma([40])).save(path("dark/a.png")).unwrap();
    RgbImage::from_pixel(200, 300, Rgb([250, 0, 0])).save(path("bright/more/b.JPG")).unwrap();
    RgbaImage::from_pixel(24, 24, Rgba([0, 0, 0, 0])).save(path("bright/c.png")).unwrap();
    ["notes.txt", "dark/._a.png"].iter().for_each(|name| std::fs::write(path(name), "x").unwrap());

    let table = read(folder.path(), None).unwrap();
    assert_eq!(
        (table.schema().item_shape.as_slice(), table.remark()),
        (&[24, 24, 3][..], Some("skipped 2 files that are no PNG or JPEG"))
    );
    let ends = |row: &[f64]| {
        (row[0] / 10.0).round().to_string()
            + &table.schema().cell(row.len() - 1, row[row.len() - 1])
    };
    assert_eq!(table.rows().map(ends).collect::<Vec<_>>(), ["26bright", "25bright", "4dark"]);
    assert_eq!(read(folder.path(), Some("10x13")).unwrap().schema().item_shape, [13, 10, 3]);

    std::fs::write(path("dark/torn.png"), &std::fs::read(path("dark/a.png")).unwrap()[..50])
        .unwrap();
    assert!(read(folder.path(), None).unwrap_err().contains("torn.png is not a readable picture"));
}

#[test]
fn a_photo_is_turned_upright() {
    let folder = tempfile::tempdir().unwrap();
    let mut encoder = JpegEncoder::new(std::fs::File::create(folder.path().join("a.jpg")).unwrap());
    // A TIFF header with one entry: orientation 6, a quarter turn clockwise.
    encoder
        .set_exif_metadata(
            b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".into(),
        )
        .unwrap();
    encoder
        .encode_image(&GrayImage::from_fn(32, 16, |x, _| Luma([if x < 16 { 255 } else { 0 }])))
        .unwrap();
    drop(encoder);
    let table = read(folder.path(), None).unwrap();
    assert_eq!(table.schema().item_shape, [32, 16]);
    assert!(table.get(0, 15) > 240.0 && table.get(0, 31 * 16) < 15.0);
}

fn noise() -> RgbImage {
    RgbImage::from_fn(48, 48, |x, y| Rgb([x * y * 7, x * 31, y * 57].map(|value| value as u8)))
}

#[test]
fn a_picture_that_is_cut_short_is_named() {
    let encoded = |format| {
        let mut bytes = std::io::Cursor::new(Vec::new());
        noise().write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    };
    let jpeg = encoded(ImageFormat::Jpeg);
    let png = encoded(ImageFormat::Png);
    // A segment that holds a whole thumbnail, with a closing marker of its own.
    let length = (jpeg.len() as u16 + 2).to_be_bytes();
    let with_thumbnail = [&jpeg[..2], &[0xff, 0xe9], &length, &jpeg, &jpeg[2..]].concat();
    let options = ReadOptions::default();
    for (name, bytes) in [("3.jpg", &jpeg), ("3.jpg", &with_thumbnail), ("3.png", &png)] {
        let whole = load(name, bytes, &options).unwrap();
        assert_eq!(load(name, [bytes, &b"trailer"[..]].concat(), &options), Ok(whole));
        for percent in [10, 50, 80, 95] {
            let cut = &bytes[..bytes.len() * percent / 100];
            // A download that stopped leaves zeros.
            for file in [cut.to_vec(), [cut, &vec![0; bytes.len() - cut.len()]].concat()] {
                let message = load(name, file, &options).unwrap_err();
                assert!(
                    message.contains(&format!("{name} is not a readable picture")),
                    "{message}"
                );
            }
        }
    }
}

#[test]
fn deep_pictures_keep_their_contrast() {
    for [black, white] in
        [[0, 255], [0, 1023], [0, 4095], [0, 16_383], [0, 65_535], [30_000, 31_000]]
    {
        let folder = tempfile::tempdir().unwrap();
        // Ramps to white, and to half of it.
        for (name, top) in [("a.png", 1.0), ("b.png", 0.5)] {
            let value = |x| f64::from(black) + top * f64::from(white - black) * f64::from(x) / 15.0;
            let ramp = ImageBuffer::from_fn(16, 16, |x, _| Luma([value(x).round() as u16]));
            ramp.save(folder.path().join(name)).unwrap();
        }
        let table = read(folder.path(), None).unwrap();
        for x in 0..16 {
            assert!((table.get(0, x) - 17.0 * x as f64).abs() <= 1.0, "{white}");
            assert!((table.get(1, x) - 8.5 * x as f64).abs() <= 1.0, "{white}");
        }
        let options = ReadOptions::default();
        let dark =
            fm_data::load_like(folder.path().join("b.png"), table.schema(), &options).unwrap();
        assert_eq!(dark.values(), table.rows().nth(1).unwrap());
    }
}
