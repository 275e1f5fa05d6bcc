//! What can go wrong with a device.

/// A failure to find or use a device.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// The machine has no usable adapter.
    #[error(
        "no Vulkan, Metal or DX12 adapter found; install your GPU's driver, or a software one: \
         mesa-vulkan-drivers (apt, dnf), vulkan-swrast (pacman) or mesa-lavapipe (conda-forge)"
    )]
    NoAdapter,
    /// No adapter has the name or index asked for.
    #[error("no adapter matches `{wanted}`; choose by name or index among: {available}")]
    NoSuchAdapter {
        /// The name or index asked for.
        wanted: String,
        /// The adapters that there are.
        available: String,
    },
    /// The device has no memory left. It stays usable.
    #[error(
        "{device} ran out of memory; close other programs that use it, or use {}",
        fitting_batch.map_or("a smaller model".into(), |batch| format!("option `batch_size={batch}` or less"))
    )]
    OutOfMemory {
        /// The adapter's name.
        device: String,
        /// In training, a batch size that was tried and fits, if any does.
        fitting_batch: Option<usize>,
    },
    /// The device was reset or removed.
    #[error(
        "{device} was lost{}",
        if reason.is_empty() { String::new() } else { format!(" ({reason})") }
    )]
    Lost {
        /// The adapter's name.
        device: String,
        /// What the driver said, if anything.
        reason: String,
    },
    /// The device left some work undone, and did not say so.
    #[error("{device} dropped some of its work, so its results were thrown away")]
    DroppedWork {
        /// The adapter's name.
        device: String,
    },
    /// The device's f16 matrix units disagree with the host.
    #[error("{device} multiplies f16 matrices wrongly; update its driver, or use option `precision=f32`")]
    WrongProduct {
        /// The adapter's name.
        device: String,
    },
    /// The driver refused something that should have worked.
    #[error("{device} failed: {message}; update its driver, or choose another device")]
    Driver {
        /// The adapter's name.
        device: String,
        /// What the driver said.
        message: String,
    },
}
