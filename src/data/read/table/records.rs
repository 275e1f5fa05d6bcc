//! Splits text into rows of cells, a block at a time, and knows the line that each row starts on.

use std::io::{BufRead, BufReader, Chain, Read};

use csv_core::{ReadRecordResult, ReaderBuilder};

use crate::data::read::input::unreadable;
use crate::data::{DataError, Result, limits};

const BLOCK_BYTES: usize = 1 << 24;

/// Rows in three allocations. Blank rows are left out.
#[derive(Default)]
pub struct Block {
    bytes: Vec<u8>,
    /// A zero, then the end of each cell in `bytes`.
    bounds: Vec<usize>,
    /// Each row's line, and its span of `bounds`.
    rows: Vec<(u64, usize, usize)>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub line: u64,
    bytes: &'a [u8],
    bounds: &'a [usize],
}

impl Block {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        let (line, first, last) = self.rows[index];
        Row { line, bytes: &self.bytes, bounds: &self.bounds[first..=last] }
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.len()).map(|index| self.row(index))
    }

    /// Drops the comments, which start with `#` and are not `width` cells wide. An id such as `#12` starts none.
    pub fn drop_comments(&mut self, width: usize) {
        self.rows.retain(|&(line, first, last)| {
            let row = Row { line, bytes: &self.bytes, bounds: &self.bounds[first..=last] };
            row.len() == width || !matches!((row.cell(0), row.len()), ([b'#'] | [b'#', b' ', ..], _) | ([b'#', ..], 1))
        });
    }
}

impl<'a> Row<'a> {
    pub fn len(self) -> usize {
        self.bounds.len() - 1
    }

    /// The cell without the spaces around it; empty beyond the row's end.
    pub fn cell(self, column: usize) -> &'a [u8] {
        match self.bounds.get(column..column + 2) {
            Some(&[start, end]) => self.bytes[start..end].trim_ascii(),
            _ => &[],
        }
    }

    pub fn cells(self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.len()).map(move |column| self.cell(column))
    }

    pub fn text(self, column: usize) -> Result<&'a str> {
        str::from_utf8(self.cell(column)).map(str::trim).map_err(|_| DataError::NotText { line: self.line })
    }

    /// The number of cells up to the last that holds anything.
    pub fn used(self) -> usize {
        (0..self.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }
}

pub struct Records<R> {
    /// How many rows of empty cells, such as `,,`, were left out.
    pub empty_rows: usize,
    text: BufReader<Chain<R, &'static [u8]>>,
    parser: csv_core::Reader,
    /// Whether a run of delimiters counts as one.
    aligned: bool,
    lines: Lines,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl<R: Read> Records<R> {
    pub fn new(text: R, delimiter: u8) -> Self {
        Self {
            empty_rows: 0,
            // With a line end added, only a row with an open quote reaches the end of the text.
            text: BufReader::with_capacity(1 << 18, text.chain(&b"\n"[..])),
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            aligned: delimiter == b' ',
            lines: Lines { current: 1, last_byte: 0 },
            bytes: vec![0; 1 << 10],
            ends: vec![0; 1 << 6],
        }
    }

    /// Replaces the block's rows by the next ones: up to `rows` of them, and none only at the end of the text.
    pub fn read(&mut self, block: &mut Block, rows: usize) -> Result<()> {
        block.bytes.clear();
        block.rows.clear();
        block.bounds.clear();
        block.bounds.push(0);
        while block.len() < rows && block.bytes.len() + block.bounds.len() < BLOCK_BYTES && self.skip_line_ends()? {
            let line = self.lines.current;
            let (length, cells) = self.parse_row(line)?;
            // DOS programs end a file with the byte 0x1a.
            if self.bytes[..length].iter().all(|&byte| byte.is_ascii_whitespace() || byte == 0x1a) {
                self.empty_rows += usize::from(length == 0 && !self.aligned);
                continue;
            }
            let (start, first) = (block.bytes.len(), block.bounds.len() - 1);
            block.bytes.extend_from_slice(&self.bytes[..length]);
            for end in self.ends[..cells].iter().map(|end| start + end) {
                if !self.aligned || block.bounds.last() != Some(&end) {
                    block.bounds.push(end);
                }
            }
            block.rows.push((line, first, block.bounds.len() - 1));
        }
        Ok(())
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
                return Err(DataError::LongRow { line });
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
struct Lines {
    current: u64,
    last_byte: u8,
}

impl Lines {
    fn pass(&mut self, bytes: &[u8]) {
        let before = |at: usize| at.checked_sub(1).map_or(self.last_byte, |before| bytes[before]);
        let ends = memchr::memchr2_iter(b'\r', b'\n', bytes).filter(|&at| (before(at), bytes[at]) != (b'\r', b'\n'));
        self.current += ends.count() as u64;
        self.last_byte = before(bytes.len());
    }
}
