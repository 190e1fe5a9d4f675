//! Bytes as text.

use std::io::{self, BufRead, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Dataset;

/// The bytes that are searched for letters beyond ASCII, and how many around those decide the encoding.
const SEARCHED_BYTES: u64 = 1 << 30;
const TELLING_BYTES: usize = 1 << 16;

/// The text of a file, in UTF-8.
pub struct Text {
    pub input: Box<dyn Read>,
    /// The name of its encoding, if that had to be guessed.
    pub code_page: Option<&'static str>,
}

impl Text {
    pub fn open(dataset: &Dataset) -> io::Result<Self> {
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
        let guess = detector.guess(None, Utf8Detection::Allow);
        let encoding = (guess.name() != "UTF-8").then_some(guess);
        let mut decoder = DecodeReaderBytesBuilder::new();
        let has_mark = matches!(dataset.start(2)[..], [0xff, 0xfe] | [0xfe, 0xff] | [0xef, 0xbb]);
        Ok(Self {
            input: Box::new(decoder.encoding(encoding).bom_override(true).build(dataset.open()?)),
            code_page: encoding.filter(|_| !has_mark).map(|encoding| encoding.name()),
        })
    }
}
