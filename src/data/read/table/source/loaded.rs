//! A table that had to be read whole.

use super::Source;
use crate::data::read::notice::Notice;
use crate::data::read::table::block::Block;
use crate::data::{Result, limits};

pub struct Loaded {
    pub rows: Block,
    /// Shorter rows are padded to this.
    pub width: usize,
    pub next: usize,
    pub notice: Option<Notice>,
}

impl Loaded {
    /// Empty cells count, since rows that share no columns would fill the square of their number.
    pub fn check_size(rows: usize, width: usize) -> Result<()> {
        limits::check("cells", rows as u128 * width as u128, limits::MAX_LOADED_CELLS, "save it as Parquet or CSV")
    }
}

impl Source for Loaded {
    fn read(&mut self, block: &mut Block, rows: usize) -> Result<bool> {
        while !block.is_full(rows) {
            if self.next == self.rows.len() {
                block.empty_rows += std::mem::take(&mut self.rows.empty_rows);
                return Ok(true);
            }
            block.push_row(self.rows.row(self.next), self.width);
            self.next += 1;
        }
        Ok(false)
    }

    fn notice(&self) -> Option<Notice> {
        self.notice.clone()
    }
}
