//! Adapters, buffers, pipelines, submission and read-back: the only module that uses wgpu.

mod adapter;
mod commands;
mod device;
mod error;
mod profile;

pub use adapter::{AdapterInfo, DeviceKind, adapters};
pub(crate) use commands::{Commands, Download, Submission};
pub use device::Gpu;
pub(crate) use device::{BindGroup, Buffer, Pipeline};
pub use error::GpuError;
pub use profile::{MatrixUnits, Profile};
