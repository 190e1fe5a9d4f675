//! Finds JPEG files that are cut short. The decoder paints their missing part grey, without a word.

const END_OF_IMAGE: u8 = 0xd9;

/// Whether the file reaches its closing marker. That of a thumbnail inside it does not count, and
/// anything may follow, as the video of a phone's live photo does.
pub fn is_whole(mut bytes: &[u8]) -> bool {
    loop {
        let Some(start) = bytes.iter().position(|&byte| byte == 0xff) else { return false };
        let skipped = match bytes[start + 1..] {
            [END_OF_IMAGE, ..] => return true,
            // Padding, an escaped byte of a scan, or a marker without a length.
            [0xff | 0x00 | 0x01 | 0xd0..=0xd8, ..] => 1,
            [_, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => return false,
        };
        bytes = bytes.get(start + skipped..).unwrap_or_default();
    }
}
