//! What opening a table gives, whatever its format.

use crate::data::Result;
use crate::data::read::notice::Notice;
use crate::data::read::table::block::Block;

pub trait Source: Send {
    /// Adds rows until the block has this many or is full, and says whether the table has ended.
    fn read(&mut self, block: &mut Block, rows: usize) -> Result<bool>;

    /// What it had to decide to get at the rows.
    fn notice(&self) -> Option<Notice> {
        None
    }
}

/// A table that is ready to be read from its first row.
pub struct OpenTable {
    pub source: Box<dyn Source>,
    pub head: Head,
    /// Only text has one.
    pub delimiter: Option<u8>,
}

/// What is known of the columns before the rows are read.
pub enum Head {
    /// A copy of the first rows, among which the header is.
    Rows(Block),
    #[cfg_attr(not(any(feature = "arrow", feature = "json")), expect(dead_code))]
    Names(Vec<String>),
    #[cfg_attr(not(feature = "json"), expect(dead_code))]
    Unnamed(usize),
}
