//! [`plan`], a pure function from a graph and a device profile to dispatches.
//!
//! Ops are fused, the fusions are tiled and scheduled, their tensors are placed, and each is lowered to a task.

mod arenas;
mod chain;
mod error;
mod fuse;
mod lower;
mod options;
mod places;
mod planner;
mod schedule;
mod tiling;

pub use crate::kernels::{Dispatch, Launch, MainLoop, Precision, Task, Tile};
pub use error::PlanError;
pub use options::{PlanOptions, Schedule};
pub use planner::{Plan, plan};
#[cfg(feature = "models")]
pub(crate) use planner::{plan_with_tile, ranked_tiles};
