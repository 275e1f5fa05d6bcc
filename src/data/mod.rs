//! Files to a [`Dataset`] and back. Nothing here uses the GPU.
//!
//! `docs/data.md` lists the formats, the rules and the limits.

// First, so that the modules below see its macro.
#[macro_use]
mod feature;

mod clocks;
mod conventions;
mod dataset;
mod error;
mod files;
mod form;
mod glitches;
mod labels;
pub(crate) mod limits;
mod locks;
mod options;
mod origin;
mod paths;
mod read;
mod schema;
mod scores;
mod statistics;
mod storage;
mod text_column;
mod times;
mod write;

pub use conventions::{Conventions, DecimalMark};
pub(crate) use dataset::block_rows;
pub use dataset::{Dataset, Values};
pub use error::DataError;
use error::Result;
pub use files::{check_output, write_atomically};
pub use form::{Axes, Form};
pub use labels::Labels;
pub use locks::{OutputLock, discard_drafts_and};
pub use options::{Expected, Header, ImageShape, ReadOptions};
pub use paths::is_standard_stream;
pub(crate) use schema::Derivation;
pub use schema::{ColumnKind, Domain, Schema};
pub use scores::Scores;
pub use statistics::FeatureStatistics;
pub use storage::Storage;
pub use text_column::TextColumn;
pub use times::TimeFormat;
pub(crate) use times::{DAY, weekday};
pub use write::{FilledWriter, Writer, grid};
