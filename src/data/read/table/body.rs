//! The rows below the header, less comments, repeats of the header and the footer.

use super::block::{Block, Row};
use super::cell::{Cell, CellValue};
use super::counts::CellCounts;
use super::layout::{SAMPLE_ROWS, TableLayout, tally};
use super::source::Source;
use crate::data::dataset::block_rows;
use crate::data::read::notice::{Lines, Notice};
use crate::data::{DataError, Result};

pub struct Body {
    source: Box<dyn Source>,
    layout: TableLayout,
    /// Whether a row must have all its cells.
    aligned: bool,
    /// The last rows read, which are a footer if no example follows.
    held: Block,
    ended: bool,
    last_line: u64,
    footer: Option<u64>,
    empty_rows: usize,
    repeats: Lines,
    short: Lines,
}

impl Body {
    pub fn new(mut source: Box<dyn Source>, mut layout: TableLayout, aligned: bool) -> Result<Self> {
        source.read(&mut Block::default(), layout.above.len())?;
        let last_line = layout.above.rows().next_back().map_or(0, |row| row.line);
        // A row of numbers alone may well be an example too.
        layout.above.retain(|row| row.cells().any(|cell| cell.guess() == CellValue::Word));
        let (held, repeats, short) = Default::default();
        Ok(Self { source, layout, aligned, held, ended: false, last_line, footer: None, empty_rows: 0, repeats, short })
    }

    /// Replaces the block's rows by the next examples, which are none only at the end.
    pub fn read(&mut self, block: &mut Block) -> Result<()> {
        let width = self.layout.names.len();
        block.clear();
        while block.is_empty() && !self.ended {
            block.clear();
            std::mem::take(&mut self.held).rows().for_each(|row| block.push_row(row, row.len()));
            let rows = block.len() + block_rows(width);
            self.ended = self.source.read(block, rows)?;
            self.empty_rows += block.empty_rows;
            block.retain(|row| {
                let repeat = self.layout.above.rows().any(|above| is_repeat(row, above));
                self.repeats.note(repeat, row.line);
                !repeat && !is_comment(row, width)
            });
            self.cut_footer(block);
        }
        for row in block.rows().filter(|row| row.len() != width) {
            // A lone word is no example cut short, but a heading or a note.
            let short = row.len() < width && (self.aligned || is_lone_word(row));
            if short || row.used() > width {
                return Err(DataError::Ragged { line: row.line, found: row.len(), expected: width });
            }
            self.short.note(row.len() < width, row.line);
        }
        Ok(())
    }

    pub fn notices(self) -> impl Iterator<Item = Notice> {
        let own = [
            (self.empty_rows > 0).then_some(Notice::EmptyRows(self.empty_rows)),
            self.repeats.any().map(Notice::RepeatedHeader),
            self.short.any().map(Notice::ShortRows),
            self.footer.map(|line| Notice::Footer { line }),
        ];
        self.source.notice().into_iter().chain(own.into_iter().flatten())
    }

    /// A footer is the last rows that are short or have no numbers, from the first that is text and stands out.
    fn cut_footer(&mut self, block: &mut Block) {
        let TableLayout { names, numeric, .. } = &self.layout;
        let is_short = |row: Row| row.len() < names.len();
        let may_be = |&row: &Row| numeric.contains(&true) && (is_short(row) || tally(row, numeric).numbers == 0);
        let mut end = block.len() - block.rows().rev().take(SAMPLE_ROWS).take_while(may_be).count();
        if self.ended {
            let starts = |&at: &usize| {
                let row = block.row(at);
                let apart = row.line > 1 + at.checked_sub(1).map_or(self.last_line, |it| block.row(it).line);
                let is_text = row.cells().find(|cell| !cell.is_empty()).map(Cell::guess) == Some(CellValue::Word);
                let CellCounts { numbers, words, .. } = tally(row, numeric);
                let unlike = numbers == 0 || 2 * row.len() <= names.len() + 1;
                let signs = [is_lone_word(row), is_short(row), words > 0].into_iter().filter(|&sign| sign).count();
                is_text && ((apart && unlike) || (names.len() > 1 && signs > 1))
            };
            end = (end..block.len()).find(starts).unwrap_or(block.len());
            self.footer = block.rows().nth(end).map(|row| row.line);
        } else {
            block.rows().skip(end).for_each(|row| self.held.push_row(row, row.len()));
        }
        block.truncate(end);
        self.last_line = block.rows().next_back().map_or(self.last_line, |row| row.line);
    }
}

/// An id such as `#12` starts no comment, nor does anything as wide as the table.
fn is_comment(row: Row, width: usize) -> bool {
    row.len() != width && matches!((row.cell(0).bytes(), row.len()), ([b'#'] | [b'#', b' ', ..], _) | ([b'#', ..], 1))
}

fn is_lone_word(row: Row) -> bool {
    row.filled() == 1 && row.cells().any(|cell| cell.guess() == CellValue::Word)
}

/// Files that were joined end to end keep their byte-order marks.
fn is_repeat(row: Row, above: Row) -> bool {
    let first = row.cell(0).bytes().strip_prefix("\u{feff}".as_bytes()).map_or(row.cell(0), Cell::Text);
    let same = |cell, column| match (cell, above.cell(column)) {
        (Cell::Text(text), Cell::Text(name)) => text.eq_ignore_ascii_case(name),
        (cell, name) => cell == name,
    };
    same(first, 0) && (1..row.len().max(above.len())).all(|column| same(row.cell(column), column))
}
