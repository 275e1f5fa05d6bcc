//! Bytes in any encoding, as UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::input::Stream;
use super::notice::Notice;
use crate::data::{DataError, ReadOptions, Result};

const WINDOW_BYTES: usize = 1 << 16;
/// A table has few letters to go by. Without a domain that leans to Windows-1252, `m³` and `£` pass for Polish.
const WESTERN: &[u8] = b"uk";

/// ASCII is the same in all encodings, so the detector is asked at the first byte that is not, however late it comes.
pub struct Text {
    bytes: BufReader<Stream>,
    encoding: Option<&'static Encoding>,
    /// Whether a mark or an option said so.
    certain: bool,
    /// How many of the next bytes are known to be ASCII.
    ascii: usize,
}

impl Text {
    pub fn new(bytes: Stream, options: &ReadOptions) -> Result<Self> {
        let mut text =
            Self { bytes: BufReader::with_capacity(WINDOW_BYTES, bytes), encoding: None, certain: false, ascii: 0 };
        if let Some(label) = &options.encoding {
            // Python's names for them are as well known as the web's.
            let web = label.to_lowercase().replace("cp932", "ms932").replace("cp949", "euc-kr").replace("-sig", "");
            let spellings =
                [web.replace('_', "-"), web.replace(['-', '_'], ""), web.replace("-le", "le").replace("-be", "be")];
            let encoding = spellings.iter().find_map(|it| Encoding::for_label_no_replacement(it.as_bytes()));
            text.decode(Vec::new(), encoding.ok_or_else(|| DataError::UnknownEncoding(label.clone()))?, true);
        }
        Ok(text)
    }

    pub fn notice(&self) -> Option<Notice> {
        self.encoding.filter(|&it| it != UTF_8 && !self.certain).map(|it| Notice::Encoding(it.name()))
    }

    fn decode(&mut self, start: Vec<u8>, encoding: &'static Encoding, certain: bool) {
        let rest = std::mem::replace(&mut self.bytes, BufReader::new(Box::new(io::empty())));
        // Broken UTF-8 is passed on, to be reported with its line.
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder
            .encoding(Some(encoding).filter(|&it| it != UTF_8))
            .utf8_passthru(true)
            .strip_bom(true)
            .bom_override(true);
        self.bytes = BufReader::new(Box::new(decoder.build(Cursor::new(start).chain(rest))));
        (self.encoding, self.certain) = (Some(encoding), certain);
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.encoding.is_none() && self.ascii == 0 {
            let ahead = self.bytes.fill_buf()?;
            if ahead.is_ascii() {
                self.ascii = ahead.len();
            } else {
                let (mut start, wanted) = (Vec::new(), 4 * WINDOW_BYTES);
                self.bytes.by_ref().take(wanted as u64).read_to_end(&mut start)?;
                let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
                detector.feed(&start, start.len() < wanted);
                let marked = Encoding::for_bom(&start).map(|(encoding, _)| encoding);
                self.decode(
                    start,
                    marked.unwrap_or(detector.guess(Some(WESTERN), Utf8Detection::Allow)),
                    marked.is_some(),
                );
            }
        }
        let count = self.bytes.read(buffer)?;
        self.ascii = self.ascii.saturating_sub(count);
        Ok(count)
    }
}
