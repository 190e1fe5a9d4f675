//! Pictures with 16 bits a value. Cameras and scanners often use only 10, 12 or 14 of them.

use image::DynamicImage;

/// The values of a 16-bit picture, without those of its transparency.
fn colours(picture: &mut DynamicImage) -> impl Iterator<Item = &mut u16> {
    let channels = usize::from(picture.color().channel_count());
    let count = channels - usize::from(picture.has_alpha());
    let values: &mut [u16] = match picture {
        DynamicImage::ImageLuma16(pixels) => pixels,
        DynamicImage::ImageLumaA16(pixels) => pixels,
        DynamicImage::ImageRgb16(pixels) => pixels,
        DynamicImage::ImageRgba16(pixels) => pixels,
        _ => &mut [],
    };
    values.chunks_exact_mut(channels).flat_map(move |pixel| &mut pixel[..count])
}

fn widest(ranges: impl Iterator<Item = [u16; 2]>) -> Option<[u16; 2]> {
    ranges.reduce(|all, one| [all[0].min(one[0]), all[1].max(one[1])])
}

/// The least and the greatest value of a 16-bit picture.
pub fn range(picture: &mut DynamicImage) -> Option<[u16; 2]> {
    widest(colours(picture).map(|value| [*value; 2]))
}

/// One black and one white for pictures with these `ranges`, so that a darker one stays darker; `None`
/// if they use all 16 bits.
pub fn black_and_white(ranges: impl Iterator<Item = [u16; 2]>) -> Option<[u16; 2]> {
    let [least, most] = widest(ranges)?;
    let full_scale = u16::MAX >> most.max(1).leading_zeros();
    // Thermal cameras and CT scanners use a narrow band far above 0.
    let is_band = least < most && most - least < full_scale / 4;
    Some(if is_band { [least, most] } else { [0, full_scale] }).filter(|&own| own != [0, u16::MAX])
}

/// Spreads the values from `black` to `white` of a 16-bit picture over all 16 bits.
pub fn stretch(picture: &mut DynamicImage, [black, white]: [u16; 2]) {
    let factor = f32::from(u16::MAX) / f32::from(white.saturating_sub(black));
    for value in colours(picture) {
        *value = (f32::from(value.saturating_sub(black)) * factor).round() as u16;
    }
}
