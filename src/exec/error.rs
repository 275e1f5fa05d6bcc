//! Why a program cannot run.

use crate::gpu::GpuError;

/// Why a program cannot run.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExecError {
    /// The device failed.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// The weights lack a tensor, or have it in another shape.
    #[error("the weights have no tensor `{name}` of shape {shape:?}")]
    Tensor {
        /// The tensor's name.
        name: String,
        /// The shape that the graph needs.
        shape: Vec<usize>,
    },
    /// The data, or a batch of it, is not what the graph was built for.
    #[error("the data does not fit the graph: {0}")]
    Data(&'static str),
}

pub(super) type Result<T, E = ExecError> = std::result::Result<T, E>;

pub(super) fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    holds.then_some(()).ok_or(ExecError::Data(otherwise))
}
