//! Adapters, buffers, pipelines, submission and read-back: the only module that uses wgpu.

mod adapter;
mod buffers;
mod commands;
mod costs;
mod device;
mod error;
mod pipelines;
mod profile;
mod queue;
mod tuning;

pub use adapter::{AdapterInfo, DeviceKind, MatrixUnits, adapters};
pub(crate) use commands::{Commands, Download};
pub use costs::Costs;
pub use device::Gpu;
pub use error::GpuError;
pub use profile::{Occupancy, Profile};
pub(crate) use queue::Submission;
pub use tuning::Tuning;
pub(crate) use wgpu::{BindGroup, Buffer, ComputePipeline as Pipeline};
