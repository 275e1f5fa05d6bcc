//! Opens a file or a pipe, unpacks gzip, and tells the format from the first bytes.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::data::files::extension;
use crate::data::{DataError, Result};

pub type Stream = Box<dyn Read + Send>;

#[derive(Clone, Copy)]
pub enum Format {
    Idx,
    Npy,
    Text,
}

pub struct Input {
    pub format: Format,
    /// The unpacked bytes, from the start.
    pub stream: Stream,
    /// The same bytes for random access, unless they are packed or come through a pipe.
    pub file: Option<File>,
    /// No more bytes than this can come.
    pub most_bytes: u64,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        const BEST_GZIP_RATIO: u64 = 1032;

        let file = File::open(path).map_err(DataError::Read)?;
        let metadata = file.metadata().map_err(DataError::Read)?;
        let mut most_bytes = if metadata.is_file() { metadata.len() } else { u64::MAX };
        let mut seekable = metadata.is_file().then(|| file.try_clone()).transpose().map_err(DataError::Read)?;
        let (mut start, mut stream) = peek(Box::new(file), 12)?;
        if start.starts_with(&[0x1f, 0x8b]) {
            (start, stream) = peek(Box::new(MultiGzDecoder::new(stream)), 12)?;
            most_bytes = most_bytes.saturating_mul(BEST_GZIP_RATIO);
            seekable = None;
        }
        let format = match (start.as_slice(), extension(path).as_str()) {
            ([], _) => return Err(DataError::Empty),
            ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => Format::Npy,
            ([0, 0, 0x08..=0x0e, ..], _) => Format::Idx,
            ([b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..], _) => {
                return Err(DataError::UnknownInput("a workbook or a zip archive (.xlsx, .xls, .npz, .zip)"));
            }
            (_, "npy") => Format::Npy,
            (_, "json" | "jsonl" | "xml" | "html") => return Err(DataError::UnknownInput("JSON or markup")),
            _ => Format::Text,
        };
        Ok(Self { format, stream, file: seekable, most_bytes })
    }

    /// The bytes as UTF-8, with no byte-order mark.
    pub fn into_text(self) -> Stream {
        Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.stream))
    }
}

/// The first `count` bytes, or all if there are fewer, and a stream that still starts with them.
pub fn peek(mut stream: Stream, count: u64) -> Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(count).read_to_end(&mut start).map_err(unreadable)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// Only the unpacker fails without a code from the system.
pub fn unreadable(cause: std::io::Error) -> DataError {
    match cause.raw_os_error() {
        Some(_) => DataError::Read(cause),
        None => DataError::Damaged { format: "gzip", cause: cause.to_string() },
    }
}
