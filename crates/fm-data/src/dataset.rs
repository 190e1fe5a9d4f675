//! Rows that have not been read yet: a file, or its like in memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;

use crate::limits::{MAX_HELD_BYTES, MAX_UNPACKED_BYTES, limited};
use crate::{Builtin, Error, Format, Frame, Result};

const BUFFER_BYTES: usize = 1 << 16;
/// So much of a gzipped file shows how well it is compressed.
const TRIAL_BYTES: u64 = 1 << 20;

/// What [`load`](crate::load) reads. Any path converts to one, and so does a [`Frame`].
///
/// ```
/// use fm_data::{Dataset, Format, ReadOptions};
///
/// let text = Dataset::from_bytes(Format::Csv, b"metres,kilos\n1.5,50\n1.9,90\n".to_vec());
/// assert_eq!(fm_data::load(text, &ReadOptions::default())?.count(), 2);
/// # Ok::<(), fm_data::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The file, or what messages call the rows.
    name: PathBuf,
    content: Content,
    pub(crate) labels: Option<Box<Self>>,
}

#[derive(Clone, Debug)]
enum Content {
    File,
    /// With their format, unless the name tells it.
    Bytes(Bytes, Option<Format>),
    Frame(Frame),
}

impl<P: AsRef<Path>> From<P> for Dataset {
    fn from(path: P) -> Self {
        Self { name: path.as_ref().into(), content: Content::File, labels: None }
    }
}

impl From<Frame> for Dataset {
    fn from(frame: Frame) -> Self {
        Self { content: Content::Frame(frame), .."the table".into() }
    }
}

impl From<&Self> for Dataset {
    fn from(dataset: &Self) -> Self {
        dataset.clone()
    }
}

/// Bytes that can be read in any order.
pub(crate) trait Seekable: BufRead + Seek + Send {}

impl<T: BufRead + Seek + Send> Seekable for T {}

impl Dataset {
    /// The path that stands for standard input.
    pub const STDIN: &str = "-";

    /// The contents of a file in this `format`.
    pub fn from_bytes(format: Format, bytes: Vec<u8>) -> Self {
        let name = if format == Format::Npy { "the array" } else { "the data" };
        Self { content: Content::Bytes(bytes.into(), Some(format)), ..name.into() }
    }

    /// The same rows with one class each, which becomes the condition `label`.
    pub fn with_labels(self, labels: impl Into<Self>) -> Self {
        Self { labels: Some(Box::new(labels.into())), ..self }
    }

    /// The path, unless the rows are in memory or come from a pipe, and so cannot be found again.
    pub fn path(&self) -> Option<&Path> {
        (matches!(self.content, Content::File) && !self.is_pipe()).then_some(&self.name)
    }

    /// The path, if reading that alone gives the same rows again.
    pub fn address(&self) -> Option<&Path> {
        self.path().filter(|_| self.labels.is_none())
    }

    /// The frame, if it is one.
    pub fn frame(&self) -> Option<&Frame> {
        if let Content::Frame(frame) = &self.content { Some(frame) } else { None }
    }

    /// The contents, if they are in memory.
    pub fn bytes(&self) -> Option<&Bytes> {
        if let Content::Bytes(bytes, _) = &self.content { Some(bytes) } else { None }
    }

    /// The same rows, which can be read more than once even if they come from a pipe.
    pub fn buffered(self) -> Result<Self> {
        if !self.is_pipe() {
            return Ok(self);
        }
        let (name, pipe): (PathBuf, io::Result<Box<dyn Read>>) = if self.name == *Self::STDIN {
            ("standard input".into(), Ok(Box::new(io::stdin())))
        } else {
            (self.name.clone(), File::open(&self.name).map(|file| Box::new(file) as _))
        };
        let bytes = pipe.and_then(held).map_err(|error| Error::in_file(&name, error))?;
        Ok(Self { name, content: Content::Bytes(bytes, None), ..self })
    }

    fn is_pipe(&self) -> bool {
        let is_special = |found: std::fs::Metadata| !found.is_file() && !found.is_dir();
        matches!(self.content, Content::File)
            && (self.name == *Self::STDIN || self.name.metadata().is_ok_and(is_special))
    }

    pub(crate) fn name(&self) -> &Path {
        &self.name
    }

    pub(crate) fn builtin(&self) -> Option<Builtin> {
        Builtin::named(self.path()?)
    }

    /// Whether it names a file or folder that is not there.
    pub(crate) fn is_absent(&self) -> bool {
        self.builtin().is_none() && self.path().is_some_and(|path| !path.exists())
    }

    /// Whether its name ends in `extension`, with or without `.gz` after that.
    pub(crate) fn has_extension(&self, extension: &str) -> bool {
        if let Content::Bytes(_, Some(format)) = self.content {
            return format.to_string() == extension;
        }
        let name = self.name.to_string_lossy().to_ascii_lowercase();
        Path::new(name.strip_suffix(".gz").unwrap_or(&name)).extension() == Some(extension.as_ref())
    }

    /// Its bytes as they are stored.
    pub(crate) fn stored(&self) -> io::Result<Box<dyn Seekable>> {
        Ok(match self.bytes() {
            Some(bytes) => Box::new(Cursor::new(bytes.clone())),
            None => Box::new(BufReader::with_capacity(BUFFER_BYTES, File::open(&self.name)?)),
        })
    }

    /// Its bytes, unpacked if they are gzipped.
    pub(crate) fn open(&self) -> io::Result<BufReader<Box<dyn Read>>> {
        let mut stored = self.stored()?;
        let unpacked: Box<dyn Read> = if is_gzipped(&mut stored)? {
            Box::new(limited(MultiGzDecoder::new(stored), MAX_UNPACKED_BYTES))
        } else {
            stored
        };
        Ok(BufReader::with_capacity(BUFFER_BYTES, unpacked))
    }

    pub(crate) fn is_gzipped(&self) -> io::Result<bool> {
        is_gzipped(&mut self.stored()?)
    }

    /// Its first bytes; none if they cannot be read, or only once.
    pub(crate) fn start(&self, length: u64) -> Vec<u8> {
        let mut start = Vec::new();
        if self.path().is_some() || self.bytes().is_some() {
            self.open().and_then(|file| file.take(length).read_to_end(&mut start)).ok();
        }
        start
    }

    /// The same with all its bytes in memory, so that a change of the file does not reach it.
    pub(crate) fn in_memory(&self) -> io::Result<Self> {
        let format = if let Content::Bytes(_, format) = self.content { format } else { None };
        Ok(Self { content: Content::Bytes(held(self.open()?)?, format), ..self.clone() })
    }

    /// The number of its bytes. If they are gzipped, that is estimated from the first.
    pub(crate) fn size(&self) -> io::Result<u64> {
        let mut stored = self.stored()?;
        let size = stored.seek(io::SeekFrom::End(0))?;
        stored.rewind()?;
        if !is_gzipped(&mut stored)? {
            return Ok(size);
        }
        let mut trial = MultiGzDecoder::new(&mut stored).take(TRIAL_BYTES);
        let unpacked = io::copy(&mut trial, &mut io::sink())?;
        Ok((size as f64 * unpacked as f64 / stored.stream_position()? as f64) as u64)
    }
}

fn is_gzipped(file: &mut impl BufRead) -> io::Result<bool> {
    Ok(file.fill_buf()?.starts_with(&[0x1f, 0x8b]))
}

fn held(input: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    limited(input, MAX_HELD_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}
