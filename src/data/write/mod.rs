//! Examples and scores to files.

mod column;
mod csv;
mod filled;
mod folder;
pub(super) mod formula;
mod grid;
mod npy;
mod number;
#[cfg(feature = "parquet")]
mod parquet;
mod picture_names;
mod rows;
mod scores;
mod writer;

pub use filled::FilledWriter;
pub use grid::grid;
pub(super) use grid::to_byte;
pub use writer::Writer;
