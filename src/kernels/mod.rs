//! For each shader in `shaders/`: its parameters, its choice of tiles and its launch size.
//!
//! Tensors are row-major matrices of vec4s, so a *width* or an *offset* here counts groups of four floats.

mod cost;
mod pointwise;
mod product;
mod reduction;
mod shader;
mod task;
mod tile;

pub use pointwise::Activation;
pub(crate) use pointwise::{Lanes, Noise, Pointwise};
pub(crate) use product::{Direction, Grid, Product, Window};
pub(crate) use reduction::Reduction;
pub use shader::Dispatch;
pub(crate) use shader::{ADAM_BETAS, GRADIENT_SCALE, StepUniform, ceiling_source};
pub use task::Task;
pub(crate) use task::{End, Input, Stage, Tensor};
pub use tile::{MainLoop, Precision, Tile};
