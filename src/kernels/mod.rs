//! For each shader in `shaders/`: its parameters, its choice of tiles and its launch size.
//!
//! Tensors are row-major matrices of vec4s, so a *width* or an *offset* here counts groups of four floats.

mod cost;
mod dispatch;
mod epilogue;
mod main_loop;
mod pointwise;
mod product;
mod reduction;
mod shader;
mod staging;
mod step;
mod task;
mod template;
mod tensor;
mod tile;

pub(crate) use cost::MOST_RESIDENT;
pub use dispatch::{Dispatch, Launch};
pub(crate) use dispatch::{GRID_SIDE, MOST_TASKS};
pub(crate) use epilogue::{Epilogue, Input, Stage, index_or_push};
pub use pointwise::Activation;
pub(crate) use pointwise::{Lanes, Noise, Pointwise};
pub(crate) use product::{Direction, Grid, Product, Window};
pub(crate) use reduction::Reduction;
pub(crate) use shader::{Target, ceiling_source};
pub(crate) use step::{ADAM_BETAS, GRADIENT_SCALE, StepUniform};
pub use task::Task;
pub(crate) use tensor::{Storage, Tensor};
pub(crate) use tile::LONGEST_SUM;
pub use tile::{MainLoop, Precision, Tile};
