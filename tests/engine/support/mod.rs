//! What the tests share: the device, data, networks built for engine and reference at once, and the comparison.

mod data;
mod device;
mod shaders;
mod trial;
mod twin;
mod vae;

pub use data::*;
pub use device::*;
pub use shaders::*;
pub use trial::*;
pub use twin::*;
pub use vae::*;
