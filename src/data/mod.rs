//! Files to a [`Dataset`] and back. This room knows no GPU.
//!
//! `docs/data.md` lists the formats, the rules and the limits.

/// The expression if the Cargo feature is on; otherwise, returns an error that names the feature.
macro_rules! with_feature {
    ($feature:literal, $then:expr) => {{
        #[cfg(not(feature = $feature))]
        return Err($crate::data::DataError::Feature($feature));
        #[cfg(feature = $feature)]
        $then
    }};
}

mod conventions;
mod dataset;
mod error;
mod files;
mod form;
mod labels;
pub mod limits;
mod locks;
mod options;
mod origin;
mod read;
mod statistics;
mod storage;
mod text_column;
mod write;

pub use conventions::{Conventions, Mark};
pub use dataset::{Dataset, Values};
pub use error::DataError;
pub use files::{check_output, write_atomically};
pub use form::{Axes, Form};
pub use labels::Labels;
pub use locks::{OutputLock, discard_drafts_and};
pub use options::{Expected, Header, ImageShape, ReadOptions, is_standard_stream};
pub use statistics::FeatureStatistics;
pub use storage::Storage;
pub use text_column::TextColumn;
pub use write::{Writer, grid, write_scores};

type Result<T, E = DataError> = std::result::Result<T, E>;
