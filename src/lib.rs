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
//! [`graph`], [`plan`] it, and run it with [`exec`]. That engine builds alone, with `default-features = false`.

pub mod exec;
pub mod gpu;
pub mod graph;
mod kernels;
pub mod plan;

#[cfg(feature = "models")]
pub mod bench;
#[cfg(feature = "models")]
pub mod data;
#[cfg(feature = "models")]
mod infer;
#[cfg(feature = "models")]
mod model;
#[cfg(feature = "plot")]
pub mod plot;
#[cfg(feature = "test-hooks")]
#[doc(hidden)]
pub mod reference;
#[cfg(all(feature = "models", not(feature = "test-hooks")))]
mod reference;
#[cfg(feature = "models")]
mod train;

pub use gpu::Gpu;
pub use kernels::{Activation, Precision};
#[cfg(feature = "models")]
pub use {
    data::{Dataset, Scores},
    infer::{Inference, Metrics, Request, SampleOptions},
    model::{
        Architecture, Epoch, Error, FALSE_ALARMS, Likelihood, LrScaling, Model, ModelKind, OptionInfo, Recipe, Result,
        Scaling, Submodule, TrainOptions, Variance, VarianceUpdate,
    },
    train::{Outcome, Progress, Training, train},
};
