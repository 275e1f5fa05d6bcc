//! Finds what parts a table's cells, by trying each candidate on the first rows.

use super::records::Records;
use crate::data::read::table::block::{Block, Row};
use crate::data::read::table::cell::{Cell, CellValue};
use crate::data::read::table::layout::{sample, usual_width};
use crate::data::{DecimalMark, ReadOptions};

/// In order of preference.
const CANDIDATES: [u8; 5] = *b"\t;,| ";
/// Leaves each line whole.
const NONE: u8 = 0;

/// A table's first rows, as one delimiter splits them.
pub struct Sample {
    pub delimiter: u8,
    pub rows: Block,
    /// The most usual number of cells in a row.
    width: usize,
}

impl Sample {
    /// The split of `head`, a table's first lines, that shows the most numbers.
    pub fn best(head: &[u8], options: &ReadOptions) -> Self {
        if let Some(delimiter) = options.delimiter {
            return Self::split(head, delimiter, options);
        }
        let scored =
            CANDIDATES.map(|delimiter| Self::split(head, delimiter, options)).map(|sample| (sample.score(), sample));
        let usable = |(score, sample): &(f64, Self)| sample.width > 1 && (*score > 0.0 || sample.delimiter != b' ');
        let best = scored.into_iter().filter(usable).reduce(|best, next| if next.0 > best.0 { next } else { best });
        match best {
            Some((_, sample)) if !sample.is_one_column_of_decimal_commas(options) => sample,
            _ => Self::split(head, NONE, options),
        }
    }

    fn split(head: &[u8], delimiter: u8, options: &ReadOptions) -> Self {
        let rows = sample(options, |rows, count| Records::new(head, delimiter).read(rows, count));
        let width = usual_width(rows.rows().filter(|row| row.line >= options.first_line()));
        Self { delimiter, rows, width }
    }

    /// The digits that end up in numbers, weighted by how few cells end up as words and by whether a header fits.
    fn score(&self) -> f64 {
        let (mut digits, mut cells, mut words, mut header) = (0, 0, 0, false);
        for row in self.rows.rows().filter(|row| row.len() == self.width) {
            let before = words;
            for cell in row.cells() {
                match cell.guess() {
                    CellValue::Number(_) => digits += cell.bytes().iter().filter(|byte| byte.is_ascii_digit()).count(),
                    CellValue::Word => words += 1,
                    CellValue::Missing | CellValue::Error => {}
                }
            }
            header |= cells == 0 && words - before == self.width;
            cells += self.width;
        }
        digits as f64 * (1.0 - words as f64 / cells.max(1) as f64) * if header { 4.0 } else { 1.0 }
    }

    /// One name above rows such as `1,5` is one column, not a title above two.
    fn is_one_column_of_decimal_commas(&self, options: &ReadOptions) -> bool {
        let joined = |row: Row| row.cells().map(Cell::bytes).collect::<Vec<_>>().join(&b',');
        (self.delimiter, self.width) == (b',', 2)
            && (self.rows.row(0).len() == 1 || options.decimal == Some(DecimalMark::Comma))
            && self.rows.rows().skip(1).all(|row| Cell::Text(&joined(row)).value(DecimalMark::Comma) != CellValue::Word)
    }
}
