//! Why a graph cannot be built, and its limits.

use super::Layout;

/// The most examples in a batch, and the most draws of one example.
pub const MAX_BATCH: usize = 1 << 20;
/// The most features that a tensor may have for each example.
pub const MAX_ROW_FEATURES: usize = 1 << 23;

/// Why a graph cannot be built.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GraphError {
    /// A size is zero, or beyond its limit.
    #[error("{what} is {size}, but must be from 1 to {limit}")]
    Size {
        /// What has the size.
        what: String,
        /// The size asked for.
        size: usize,
        /// The most allowed.
        limit: usize,
    },
    /// An op got a value that it cannot take.
    #[error("{op} needs {needs}, but got {got:?}")]
    Shape {
        /// The layer or op.
        op: String,
        /// What it can take.
        needs: String,
        /// What it got.
        got: Layout,
    },
    /// A number is outside its range.
    #[error("{0} is {1}, which is outside its range")]
    Number(&'static str, f64),
    /// Two layers have one name.
    #[error("two tensors are named `{0}`; give each layer its own name")]
    DuplicateName(String),
    /// The objective depends on an op that cannot be differentiated, such as a gradient.
    #[error("`{0}` has no gradient; detach it")]
    NoGradient(String),
}

pub(super) type Result<T, E = GraphError> = std::result::Result<T, E>;

pub(super) fn check_size(what: &str, size: usize, limit: usize) -> Result<()> {
    (1..=limit).contains(&size).then_some(()).ok_or_else(|| GraphError::Size { what: what.into(), size, limit })
}

pub(super) fn check_layout(name: &str, layout: Layout) -> Result<()> {
    check_size(&format!("the size of {name}"), layout.features(), MAX_ROW_FEATURES)
}
