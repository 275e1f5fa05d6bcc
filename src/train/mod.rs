//! Fits a model to data.

mod checkpoint;
mod clusters;
mod context;
mod epochs;
mod outliers;
mod pca;
mod progress;
mod resume;
mod schedule;
mod split;
mod stepper;
mod threshold;
mod time_limit;
mod training;
mod validation;

pub use progress::{Outcome, Progress};
pub(crate) use stepper::Stepper;
pub use training::{Training, train};
