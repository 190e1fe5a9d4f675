//! Bytes as text.

use std::io::{self, BufRead, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Input;
use crate::Dataset;
use crate::error::Reason;

/// The bytes that are searched for letters beyond ASCII, and how many around those decide the encoding.
const SEARCHED_BYTES: u64 = 1 << 30;
const TELLING_BYTES: usize = 1 << 16;
/// The detector takes a hint of the region. Without one, it reads a lone `£` as Polish.
const REGION: &[u8] = b"uk";

/// The text of a file, in UTF-8.
pub struct Text {
    pub input: Box<dyn Read>,
    /// The name of its encoding, if that had to be guessed.
    pub code_page: Option<&'static str>,
}

impl Text {
    pub fn open(Input { dataset, options, .. }: Input<'_>) -> Result<Self, Reason> {
        let encoding = match &options.encoding {
            Some(name) => Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
                format!("'{name}' is no encoding; those of Windows are named like windows-1250")
            })?,
            None => guess(dataset)?,
        };
        let foreign = (encoding != UTF_8).then_some(encoding);
        let is_guessed =
            options.encoding.is_none() && Encoding::for_bom(&dataset.start(3)).is_none();
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok(Self {
            input: Box::new(decoder.encoding(foreign).bom_override(true).build(dataset.open()?)),
            code_page: foreign.filter(|_| is_guessed).map(Encoding::name),
        })
    }
}

fn guess(dataset: &Dataset) -> io::Result<&'static Encoding> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut file = dataset.open()?.take(SEARCHED_BYTES);
    let mut fed = 0;
    while let (..TELLING_BYTES, block @ [_, ..]) = (fed, file.fill_buf()?) {
        let length = block.len();
        if !block.is_ascii() {
            detector.feed(block, false);
            fed += length;
        }
        file.consume(length);
    }
    Ok(detector.guess(Some(REGION), Utf8Detection::Allow))
}
