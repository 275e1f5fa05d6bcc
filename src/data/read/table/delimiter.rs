//! Finds what parts a table's cells, by trying each candidate on the first rows.

use std::collections::BTreeMap;

use super::cell::Cell;
use super::records::{Block, Records};
use crate::data::conventions::Mark;

/// In order of preference.
const CANDIDATES: [u8; 5] = *b"\t;,| ";
/// Leaves each line whole.
const NONE: u8 = 0;
const SAMPLE_ROWS: usize = 200;

/// A table's first rows, as one delimiter splits them.
pub struct Sample {
    pub delimiter: u8,
    pub rows: Block,
    /// The most usual number of cells in a row.
    pub width: usize,
}

impl Sample {
    /// The split of `head`, a table's first lines, that shows the most numbers.
    pub fn best(head: &[u8]) -> Self {
        let scored = CANDIDATES.map(|delimiter| Self::split(head, delimiter)).map(|sample| (sample.score(), sample));
        let usable = |(score, sample): &(f64, Self)| sample.width > 1 && (*score > 0.0 || sample.delimiter != b' ');
        let best = scored.into_iter().filter(usable).reduce(|best, next| if next.0 > best.0 { next } else { best });
        match best {
            Some((_, sample)) if !sample.is_one_column_of_decimal_commas() => sample,
            _ => Self::split(head, NONE),
        }
    }

    fn split(head: &[u8], delimiter: u8) -> Self {
        let mut rows = Block::default();
        // The rows before a fault serve as well, and the full reading reports it.
        Records::new(head, delimiter).read(&mut rows, SAMPLE_ROWS).ok();
        // Only rows with digits vote, so that a long preamble cannot outvote a short table.
        let mut votes = BTreeMap::new();
        for row in rows.rows() {
            let numeric = row.cells().any(|cell| Cell::guess(cell).number().is_some());
            let (with_numbers, all) = votes.entry(row.len()).or_insert((0, 0));
            *with_numbers += usize::from(numeric);
            *all += 1;
        }
        let width = votes.into_iter().max_by_key(|&(_, votes)| votes).map_or(0, |(width, _)| width);
        Self { delimiter, rows, width }
    }

    /// The digits that end up in numbers, weighted by how few cells end up as words and by whether a header fits.
    fn score(&self) -> f64 {
        let (mut digits, mut cells, mut words, mut header) = (0, 0, 0, false);
        for row in self.rows.rows().filter(|row| row.len() == self.width) {
            let before = words;
            for bytes in row.cells() {
                match Cell::guess(bytes) {
                    Cell::Number(_) => digits += bytes.iter().filter(|byte| byte.is_ascii_digit()).count(),
                    Cell::Word => words += 1,
                    Cell::Missing => {}
                }
            }
            header |= cells == 0 && words - before == self.width;
            cells += self.width;
        }
        digits as f64 * (1.0 - words as f64 / cells.max(1) as f64) * if header { 4.0 } else { 1.0 }
    }

    /// One name above rows such as `1,5` is one column, not a title above two.
    fn is_one_column_of_decimal_commas(&self) -> bool {
        let joined = |row: super::records::Row| row.cells().collect::<Vec<_>>().join(&b',');
        (self.delimiter, self.width) == (b',', 2)
            && self.rows.row(0).len() == 1
            && self.rows.rows().skip(1).all(|row| Cell::parse(&joined(row), Mark::Comma) != Cell::Word)
    }
}
