//! Why a graph has no plan for a device.

/// Why a graph cannot run on a device.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The batch's tensors are beyond the device's limits.
    #[error("{layer}: batch {batch} needs {need_mib} MiB, but {device} binds at most {limit_mib} MiB; {}", remedy(*fitting_batch))]
    BatchTooLarge {
        /// The layer whose tensor did not fit.
        layer: String,
        /// The batch size asked for.
        batch: usize,
        /// What it needs.
        need_mib: usize,
        /// The device's name.
        device: String,
        /// What the device allows.
        limit_mib: usize,
        /// A batch size that fits, or 0.
        fitting_batch: usize,
    },
    /// The weights are beyond the device's limits.
    #[error("the weights need {need_mib} MiB, but {device} binds at most {limit_mib} MiB; use narrower layers")]
    ModelTooLarge {
        /// What they need.
        need_mib: usize,
        /// The device's name.
        device: String,
        /// What the device allows.
        limit_mib: usize,
    },
    /// `f16` was asked of a device that cannot multiply f16 matrices.
    #[error("{0} has no f16 cooperative matrices; use option `precision=f32`")]
    NoMatrixUnits(String),
}

fn remedy(batch: usize) -> String {
    if batch == 0 {
        "use a smaller model or fewer draws".into()
    } else {
        format!("use option `batch_size={batch}` or less")
    }
}
