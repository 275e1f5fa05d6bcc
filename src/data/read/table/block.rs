//! Rows of cells, in which every format hands its table over.

use std::borrow::Cow;

use super::cell::Cell;
use crate::data::error::excerpt;
use crate::data::{DataError, Result};

/// Rows in a few allocations.
#[derive(Default)]
pub struct Block {
    /// How many rows of empty cells, such as `,,`, were left out.
    pub empty_rows: usize,
    bytes: Vec<u8>,
    /// The end of each cell in `bytes`.
    ends: Vec<usize>,
    /// Each cell that its file stores as a number, and NaN for text. It stops at the last such cell.
    numbers: Vec<f64>,
    /// Each row's line, and its span of cells.
    rows: Vec<(u64, usize, usize)>,
    /// The first cell of the row that is being added.
    open: usize,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// As an editor or a spreadsheet counts, from 1.
    pub line: u64,
    block: &'a Block,
    first: usize,
    len: usize,
}

impl Block {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether it has this many rows, or so much text that it should be passed on.
    pub fn is_full(&self, rows: usize) -> bool {
        self.len() >= rows || self.bytes.len() + self.ends.len() + 1 >= 1 << 24
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        let (line, first, len) = self.rows[index];
        Row { line, block: self, first, len }
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = Row<'_>> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.row(index))
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.numbers.clear();
        self.rows.clear();
        (self.open, self.empty_rows) = (0, 0);
    }

    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Row) -> bool) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.retain(|&(line, first, len)| keep(Row { line, block: self, first, len }));
        self.rows = rows;
    }

    /// Adds a cell to the open row.
    #[inline]
    pub fn push(&mut self, cell: Cell) {
        match cell {
            Cell::Text(bytes) => self.bytes.extend_from_slice(bytes),
            Cell::Number(number) if number.is_nan() => self.bytes.extend_from_slice(b"NaN"),
            Cell::Number(number) => {
                self.numbers.resize(self.ends.len(), f64::NAN);
                self.numbers.push(number);
            }
        }
        self.ends.push(self.bytes.len());
    }

    /// Adds cells of text that lie back to back, given the end of each.
    pub fn push_texts(&mut self, bytes: &[u8], ends: &[usize]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.ends.extend(ends.iter().map(|end| start + end));
    }

    /// Closes the open row, and keeps it unless it is empty.
    pub fn end_row(&mut self, line: u64) {
        let (first, len) = (self.open, self.ends.len() - self.open);
        self.open = self.ends.len();
        let empty = Row { line, block: self, first, len }.cells().all(Cell::is_empty);
        match empty {
            true => self.empty_rows += 1,
            false => self.rows.push((line, first, len)),
        }
    }

    /// Adds a copy of the row, cut or padded to `width`.
    pub fn push_row(&mut self, row: Row, width: usize) {
        (0..width).for_each(|column| self.push(row.cell(column)));
        self.end_row(row.line);
    }
}

impl<'a> Row<'a> {
    pub fn len(self) -> usize {
        self.len
    }

    /// The cell without the spaces around it; empty beyond the row's end.
    #[inline]
    pub fn cell(self, column: usize) -> Cell<'a> {
        let (Block { bytes, ends, numbers, .. }, at) = (self.block, self.first + column);
        match numbers.get(at) {
            _ if column >= self.len => Cell::EMPTY,
            Some(&number) if !number.is_nan() => Cell::Number(number),
            _ => Cell::Text(bytes[at.checked_sub(1).map_or(0, |before| ends[before])..ends[at]].trim_ascii()),
        }
    }

    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> + Clone {
        (0..self.len).map(move |column| self.cell(column))
    }

    /// Any cell as text, whatever its column is used for.
    pub fn text(self, column: usize) -> Result<Cow<'a, str>> {
        match self.cell(column) {
            Cell::Number(number) => Ok(number.to_string().into()),
            Cell::Text(bytes) => {
                str::from_utf8(bytes).map(|text| text.trim().into()).map_err(|_| DataError::NotText { line: self.line })
            }
        }
    }

    /// A cell's line, column name and text, for a message.
    pub fn locate(self, column: usize, names: &[String]) -> (u64, String, String) {
        (self.line, excerpt(&names[column]), excerpt(&String::from_utf8_lossy(self.cell(column).bytes())))
    }

    /// The number of cells up to the last that holds anything.
    pub fn used(self) -> usize {
        (0..self.len).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    /// The number of cells that hold anything.
    pub fn filled(self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }
}
