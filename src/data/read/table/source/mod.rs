//! Each format's way to rows of cells. None has a rule about what the cells mean.

#[cfg(feature = "arrow")]
pub mod arrow;
pub mod delimited;
mod delimiter;
#[cfg(feature = "json")]
pub mod json;
#[cfg(any(feature = "json", feature = "sheets"))]
mod loaded;
#[cfg(feature = "parquet")]
pub mod parquet;
mod records;
#[cfg(feature = "sheets")]
pub mod sheet;

use super::block::Block;
use crate::data::Result;
use crate::data::read::decision::Decision;

pub trait Source: Send {
    /// Adds rows until the block has this many or is full, and says whether the table has ended.
    fn read(&mut self, block: &mut Block, rows: usize) -> Result<bool>;

    /// What it had to decide to get at the rows.
    fn decision(&self) -> Option<Decision> {
        None
    }
}

/// A table that is ready to be read from its first row.
pub struct Table {
    pub(super) source: Box<dyn Source>,
    pub(super) head: Head,
    /// Only text has one.
    pub(super) delimiter: Option<u8>,
}

/// What is known of the columns before the rows are read.
pub(super) enum Head {
    /// A copy of the first rows, among which the header is.
    Rows(Block),
    #[cfg_attr(not(any(feature = "arrow", feature = "json")), expect(dead_code))]
    Names(Vec<String>),
    #[cfg_attr(not(feature = "json"), expect(dead_code))]
    Unnamed(usize),
}
