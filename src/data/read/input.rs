//! Opens a file, a pipe or standard input, unpacks it, and tells the format from the first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::data::error::excerpt;
use crate::data::paths::extension;
use crate::data::storage::scratch_file;
use crate::data::{DataError, Result, is_standard_stream};

pub type Stream = Box<dyn Read + Send>;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Idx,
    Npy,
    Text,
    Json,
    Parquet,
    ArrowFile,
    ArrowStream,
    Workbook,
    /// Also the wrapping of `.npz` and of most workbooks.
    Zip,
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
        if is_standard_stream(path) {
            return Self::new(Box::new(io::stdin()), None, u64::MAX, path);
        }
        Self::of_file(File::open(path).map_err(DataError::Read)?, path)
    }

    /// The `name` settles a format that the bytes do not show.
    pub fn of_file(file: File, name: &Path) -> Result<Self> {
        let metadata = file.metadata().map_err(DataError::Read)?;
        let seekable = metadata.is_file().then(|| file.try_clone()).transpose().map_err(DataError::Read)?;
        Self::new(Box::new(file), seekable, if metadata.is_file() { metadata.len() } else { u64::MAX }, name)
    }

    fn new(stream: Stream, mut file: Option<File>, mut most_bytes: u64, mut name: &Path) -> Result<Self> {
        let (mut start, mut stream) = peek(stream, 64)?;
        if let Some(unpack) = unpacker(&start)? {
            (start, stream) = peek(unpack(stream).map_err(unreadable)?, 64)?;
            (file, most_bytes, name) = (None, u64::MAX, name.file_stem().map_or(name, Path::new));
        }
        let mut letters = start.iter().filter(|byte| byte.is_ascii_graphic());
        let format = match (start.as_slice(), extension(name).as_str()) {
            ([], _) => return Err(DataError::Empty),
            ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => Format::Npy,
            ([0, 0, 0x08..=0x0e, ..], _) => Format::Idx,
            ([b'P', b'A', b'R', b'1', 0x15, ..], _) | (_, "parquet") => Format::Parquet,
            ([b'A', b'R', b'R', b'O', b'W', b'1', 0, ..], _) | (_, "feather") => Format::ArrowFile,
            ([0xff, 0xff, 0xff, 0xff, ..], _) => Format::ArrowStream,
            ([b'P', b'K', 3, 4, ..], _) => Format::Zip,
            ([0xd0, 0xcf, 0x11, 0xe0, ..], _) => Format::Workbook,
            (_, "npy") => Format::Npy,
            (_, "json" | "jsonl" | "ndjson") => Format::Json,
            (_, "xml" | "html") => return Err(DataError::UnknownInput("markup")),
            _ if matches!((letters.next(), letters.next()), (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{'))) => {
                Format::Json
            }
            _ => Format::Text,
        };
        Ok(Self { format, stream, file, most_bytes })
    }

    /// The whole input for random access, at its start: its own file, or else a scratch file.
    #[cfg(any(feature = "archives", feature = "arrow", feature = "sheets"))]
    pub fn into_file(mut self) -> Result<File> {
        let Some(mut file) = self.file else { return spool(&mut self.stream) };
        file.rewind().map_err(DataError::Read)?;
        Ok(file)
    }
}

type Unpacker = fn(Stream) -> io::Result<Stream>;

fn unpacker(start: &[u8]) -> Result<Option<Unpacker>> {
    Ok(Some(match start {
        [0x1f, 0x8b, ..] => |packed| Ok(Box::new(MultiGzDecoder::new(packed))),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => {
            with_feature!("archives", |packed| Ok(Box::new(bzip2::read::MultiBzDecoder::new(packed))))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            with_feature!("archives", |packed| Ok(Box::new(lzma_rust2::XzReader::new(
                io::BufReader::new(packed),
                true
            ))))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => with_feature!("archives", |packed| Ok(Box::new(zstd::Decoder::new(packed)?))),
        _ => return Ok(None),
    }))
}

/// Copies what is left of a stream to a scratch file, which it gives at its start.
pub fn spool(stream: &mut impl Read) -> Result<File> {
    let mut file = scratch_file().map_err(DataError::Scratch)?;
    io::copy(stream, &mut file).map_err(|cause| match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => DataError::Scratch(cause),
        _ => unreadable(cause),
    })?;
    file.rewind().map_err(DataError::Scratch)?;
    Ok(file)
}

/// The first `count` bytes, or all if there are fewer, and a stream that still starts with them.
pub fn peek(mut stream: Stream, count: u64) -> Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(count).read_to_end(&mut start).map_err(unreadable)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// Only an unpacker fails without a code from the system.
pub fn unreadable(cause: io::Error) -> DataError {
    match cause.raw_os_error() {
        Some(_) => DataError::Read(cause),
        None => damaged("compressed")(cause),
    }
}

pub fn damaged<E: ToString>(format: &'static str) -> impl Fn(E) -> DataError {
    move |cause| DataError::Damaged { format, cause: excerpt(cause.to_string().lines().next().unwrap_or_default()) }
}

/// Calls a library that may panic on a damaged file.
pub fn guarded<T>(format: &'static str, call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(damaged(format)("its parts do not fit together")))
}
