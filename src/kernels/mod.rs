//! For each shader in `shaders/`: its parameters, its choice of tiles and its launch size.
//!
//! Tensors are row-major matrices of vec4s, so a *width* or an *offset* here counts groups of four floats.

mod cost;
mod dispatch;
mod epilogue;
mod main_loop;
mod pointwise;
mod product;
mod product_code;
mod reduction;
mod shader;
mod staging;
mod task;
mod template;
mod tensor;
mod tile;
mod uniforms;

pub(crate) use cost::MOST_RESIDENT;
pub(crate) use dispatch::MOST_TASKS;
pub use dispatch::{Dispatch, Launch};
pub(crate) use epilogue::{Epilogue, Fetch, FusedOp, Input, index_or_push};
pub use pointwise::Activation;
pub(crate) use pointwise::{Formula, Noise, Pointwise};
pub(crate) use product::{Convolution, Direction, Product, ProductKind};
pub(crate) use reduction::{Reducer, Reduction};
pub(crate) use shader::Codegen;
pub use task::Task;
pub(crate) use tensor::{Lanes, Nhwc, Storage, Tensor};
pub(crate) use tile::LONGEST_SUM;
pub use tile::{MainLoop, Precision, Tile};
pub(crate) use uniforms::{ADAM_BETAS, LOSS_SCALE, StepUniforms};
#[cfg(feature = "models")]
pub(crate) use {dispatch::GRID_SIDE, shader::roofline_source};
