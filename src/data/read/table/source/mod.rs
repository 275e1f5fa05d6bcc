//! Each format's way to rows of cells. None has a rule about what the cells mean.

#[cfg(feature = "arrow")]
pub mod arrow;
pub mod delimited;
mod delimiter;
#[cfg(feature = "json")]
pub mod json;
#[cfg(any(feature = "json", feature = "sheets"))]
mod loaded;
mod open_table;
#[cfg(feature = "parquet")]
pub mod parquet;
mod records;
#[cfg(feature = "sheets")]
pub mod sheet;

pub use open_table::{Head, OpenTable, Source};
