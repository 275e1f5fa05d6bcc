//! CSV and its kin.

use std::io::{Cursor, Read};

use super::delimiter::Sample;
use super::records::Records;
use super::{Head, OpenTable, Source};
use crate::data::dataset::block_rows;
use crate::data::read::input::{Input, unreadable};
use crate::data::read::notice::Notice;
use crate::data::read::table::block::Block;
use crate::data::read::text::Text;
use crate::data::{DataError, ReadOptions, Result, TextColumn, limits};

type Delimited = Records<std::io::Chain<Cursor<Vec<u8>>, Text>>;

pub fn open(input: Input, options: &ReadOptions) -> Result<OpenTable> {
    let mut text = Text::new(input.stream, options)?;
    let (head, whole_lines) = head(&mut text)?;
    let Sample { delimiter, rows, .. } = Sample::best(&head[..whole_lines], options);
    let source: Box<Delimited> = Box::new(Records::new(Cursor::new(head).chain(text), delimiter));
    Ok(OpenTable { source, head: Head::Rows(rows), delimiter: Some(delimiter) })
}

/// The lines of a text that must have one cell in each.
pub fn read_one_column(input: Input, options: &ReadOptions) -> Result<TextColumn> {
    let mut text = Text::new(input.stream, options)?;
    let mut records = Records::new(Cursor::new(head(&mut text)?.0).chain(text), b',');
    let (mut block, mut cells, mut ended) = (Block::default(), TextColumn::empty(""), false);
    while !ended {
        block.clear();
        ended = records.read(&mut block, block_rows(1))?;
        for row in block.rows() {
            if row.used() > 1 || row.cell(0).bytes().iter().any(|byte| b";\t".contains(byte)) {
                return Err(DataError::NotLabels(format!("several cells in line {}", row.line)));
            }
            cells.push(&row.text(0)?);
        }
    }
    Ok(cells)
}

impl Source for Delimited {
    fn read(&mut self, block: &mut Block, rows: usize) -> Result<bool> {
        Records::read(self, block, rows)
    }

    fn notice(&self) -> Option<Notice> {
        self.text().get_ref().1.notice()
    }
}

/// The start of the text, with more than a few lines even if they are long, and the length of its whole lines.
fn head(text: &mut Text) -> Result<(Vec<u8>, usize)> {
    let (mut head, mut wanted) = (Vec::new(), 1 << 18);
    loop {
        text.take(wanted - head.len() as u64).read_to_end(&mut head).map_err(unreadable)?;
        // Text from fixed-width fields may have some NULs, but none in its first line.
        if head.iter().take_while(|byte| !b"\r\n".contains(byte)).any(|&byte| byte == 0) {
            return Err(DataError::NotATable);
        }
        let length = head.len();
        if (length as u64) < wanted {
            return Ok((head, length));
        }
        if memchr::memchr2_iter(b'\r', b'\n', &head).count() >= 64 || wanted >= 2 * limits::MAX_ROW_BYTES {
            let whole_lines = memchr::memrchr2(b'\r', b'\n', &head).ok_or(limits::long_row(1))?;
            return Ok((head, whole_lines));
        }
        wanted *= 2;
    }
}
