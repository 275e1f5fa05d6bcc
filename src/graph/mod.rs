//! A network as a graph of ops on tensors, from which gradients are derived.
//!
//! Every tensor has a row for each example of the batch, and a [`Layout`] gives the axes of a row.
//!
//! ```
//! use elbo::graph::{Activation, Graph, Source};
//!
//! let mut graph = Graph::new(64)?;
//! let data = graph.examples(Source::floats(30))?;
//! let hidden = graph.dense("encoder", data.input, 8)?;
//! let hidden = graph.activate(hidden, Activation::Tanh);
//! let logits = graph.dense("decoder", hidden, 30)?;
//! let loss = graph.bernoulli(logits, data.target)?;
//! graph.report("loss", loss);
//! graph.minimise(&[loss], &[])?;
//! # Ok::<(), elbo::graph::GraphError>(())
//! ```

mod builder;
mod convolution;
mod dense;
mod error;
mod gradient;
mod inputs;
mod latent;
mod likelihood;
mod matmul;
mod movement;
mod node;
mod optimiser;
mod parameter;
mod pointwise;
mod reduce;
mod shape;
mod source;
#[cfg(feature = "models")]
mod tables;

pub use crate::kernels::Activation;
pub use builder::Graph;
pub use convolution::Window;
pub use error::{GraphError, MAX_BATCH, MAX_ROW_FEATURES};
pub use inputs::{Examples, Target};
pub use latent::Draws;
pub use node::Value;
pub(crate) use node::{Node, Op};
pub use optimiser::{AVERAGE, Adam, MOMENTS};
pub(crate) use parameter::Parameter;
pub use parameter::{Array, Init, Weights};
pub use reduce::Axis;
pub use shape::{Layout, MemoryFormat};
pub use source::{FILL, GAIN, SHIFT, Source};
#[cfg(feature = "models")]
pub(crate) use tables::{COMPONENTS, Mask, Slot};
