//! Splits text into rows of cells, and knows the line that each row starts on.

use std::io::{BufRead, BufReader, Chain, Read};

use csv_core::{ReadRecordResult, ReaderBuilder};

use crate::data::read::input::unreadable;
use crate::data::read::table::block::Block;
use crate::data::{DataError, Result, limits};

pub struct Records<R> {
    text: BufReader<Chain<R, &'static [u8]>>,
    parser: csv_core::Reader,
    /// Whether a run of delimiters counts as one.
    aligned: bool,
    lines: LineCounter,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl<R: Read> Records<R> {
    pub fn new(text: R, delimiter: u8) -> Self {
        Self {
            // With a line end added, only a row with an open quote reaches the end of the text.
            text: BufReader::with_capacity(1 << 18, text.chain(&b"\n"[..])),
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            aligned: delimiter == b' ',
            lines: LineCounter { current: 1, last_byte: 0 },
            bytes: vec![0; 1 << 10],
            ends: vec![0; 1 << 6],
        }
    }

    pub fn text(&self) -> &R {
        self.text.get_ref().get_ref().0
    }

    /// Adds rows until the block has this many or is full, and says whether the text has ended.
    pub fn read(&mut self, block: &mut Block, rows: usize) -> Result<bool> {
        while !block.is_full(rows) {
            if !self.skip_line_ends()? {
                return Ok(true);
            }
            let line = self.lines.current;
            let (length, cells) = self.parse_row(line)?;
            let (bytes, ends) = (&self.bytes[..length], &self.ends[..cells]);
            // DOS programs end a file with the byte 0x1a.
            if (cells == 1 || self.aligned) && bytes.iter().all(|&byte| byte.is_ascii_whitespace() || byte == 0x1a) {
                continue;
            }
            if self.aligned {
                let mut ends: Vec<usize> = ends.iter().copied().filter(|&end| end > 0).collect();
                ends.dedup();
                block.push_texts(bytes, &ends);
            } else {
                block.push_texts(bytes, ends);
            }
            block.end_row(line);
        }
        Ok(false)
    }

    /// Whether any text is left after them.
    fn skip_line_ends(&mut self) -> Result<bool> {
        loop {
            let input = self.text.fill_buf().map_err(unreadable)?;
            let ends = input.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            if ends == 0 {
                return Ok(!input.is_empty());
            }
            self.lines.pass(&input[..ends]);
            self.text.consume(ends);
        }
    }

    /// Fills `bytes` and `ends`, and says how far.
    fn parse_row(&mut self, line: u64) -> Result<(usize, usize)> {
        let (mut length, mut cells) = (0, 0);
        loop {
            let input = self.text.fill_buf().map_err(unreadable)?;
            if input.is_empty() {
                return Err(DataError::OpenQuote { line });
            }
            let (result, read, written, ended) =
                self.parser.read_record(input, &mut self.bytes[length..], &mut self.ends[cells..]);
            self.lines.pass(&input[..read]);
            self.text.consume(read);
            (length, cells) = (length + written, cells + ended);
            if (length + cells) as u64 > limits::MAX_ROW_BYTES {
                return Err(limits::long_row(line));
            }
            match result {
                ReadRecordResult::Record | ReadRecordResult::End => return Ok((length, cells)),
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.bytes.resize(2 * self.bytes.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
            }
        }
    }
}

/// Counts lines as an editor does, which the parser's own count does not for CR and CRLF.
struct LineCounter {
    current: u64,
    last_byte: u8,
}

impl LineCounter {
    fn pass(&mut self, bytes: &[u8]) {
        let before = |at: usize| at.checked_sub(1).map_or(self.last_byte, |before| bytes[before]);
        let ends = memchr::memchr2_iter(b'\r', b'\n', bytes).filter(|&at| (before(at), bytes[at]) != (b'\r', b'\n'));
        self.current += ends.count() as u64;
        self.last_byte = before(bytes.len());
    }
}
