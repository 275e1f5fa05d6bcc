//! Train variational autoencoders fast, on any GPU.
//!
//! ```
//! use elbo::{Dataset, Gpu, SampleOptions, TrainOptions};
//!
//! let rows: Vec<f32> = (0..200).flat_map(|i| [(i as f32).sin(), (i as f32).cos()]).collect();
//! let data = Dataset::table(&rows, 2)?;
//! let gpu = Gpu::best()?;
//! let model = elbo::train(&gpu, &data, TrainOptions { epochs: Some(5), ..Default::default() })?;
//!
//! let mut inference = model.on(&gpu);
//! let samples = inference.sample(&SampleOptions { count: 10, ..Default::default() })?;
//! let scores = inference.score(&data)?;
//! assert_eq!((samples.len(), scores.values.len()), (20, 200));
//! # Ok::<(), elbo::Error>(())
//! ```
//!
//! [`Training`] adds progress, cancellation, checkpoints and resuming. For networks of your own, build a
//! [`graph`], [`plan`] it, and run it with [`exec`].

pub mod bench;
pub mod data;
pub mod exec;
pub mod gpu;
pub mod graph;
mod infer;
mod kernels;
mod model;
pub mod plan;
#[cfg(feature = "plot")]
pub mod plot;
mod train;

pub use data::Dataset;
pub use gpu::Gpu;
pub use infer::{Figures, Inference, Request, SampleOptions, Scores};
pub use kernels::{Activation, Precision};
pub use model::{
    Architecture, Epoch, Error, Likelihood, Model, ModelKind, Recipe, Result, Scaling, TrainOptions, Variance,
};
pub use train::{Outcome, Progress, Training, train};
