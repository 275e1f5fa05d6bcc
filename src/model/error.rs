//! The library's error.

use std::path::PathBuf;

use crate::data::DataError;
use crate::exec::ExecError;
use crate::gpu::GpuError;
use crate::graph::GraphError;
use crate::plan::PlanError;

/// The result of training or using a model.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why training or using a model failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error(transparent)]
    Data(#[from] DataError),
    /// There is no device, or it failed.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// The layers do not fit together.
    #[error(transparent)]
    Graph(#[from] GraphError),
    /// The network does not fit the device.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// The weights or the data do not fit the network.
    #[error(transparent)]
    Exec(ExecError),
    /// An option has a value, or company, that makes no sense.
    #[error("option `{option}` {problem}")]
    Option {
        /// The option's name, as a field of [`TrainOptions`](crate::TrainOptions) or its like.
        option: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A model file is unreadable, damaged or foreign.
    #[error("{}: {problem}", path.display())]
    ModelFile {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// There are too few examples.
    #[error("{job} needs at least {needed} example(s), but there are {found}")]
    TooFewExamples {
        /// What was asked for.
        job: &'static str,
        /// The fewest that would do.
        needed: usize,
        /// How many there are.
        found: usize,
    },
    /// The data is not of the model's form.
    #[error("the model takes {expected}, but the data is {found}")]
    OtherForm {
        /// The model's form.
        expected: String,
        /// The data's form.
        found: String,
    },
    /// A value lies outside 0 to 1, which the model needs.
    #[error(
        "{place} is {value}, but this model takes values from 0 to 1; rescale the data, or train with option `likelihood=gaussian` and option `scaling=standard`"
    )]
    OutOfRange {
        /// The example, and its column or pixel.
        place: String,
        /// The value.
        value: f32,
    },
    /// A value is so large that the device would clip it.
    #[error(
        "{place} is {value:.3e}, which is too large for this model to compute with; correct it or, if its column is meant to be so large, train with option `scaling=standard`"
    )]
    TooLarge {
        /// The example, and its column or pixel.
        place: String,
        /// The value.
        value: f64,
    },
    /// A class is not among the model's.
    #[error("there is no class `{class}`; the classes are: {known}")]
    UnknownClass {
        /// The class asked for.
        class: String,
        /// Those that there are.
        known: String,
    },
    /// The loss or the weights stopped being finite, or the weights ended worse than untrained ones.
    #[error(
        "training diverged: at step {step}, in epoch {epoch}, the loss is infinite or higher than before training. The last saved model, if any, is unchanged. Lower option `lr`, and keep option `scaling=standard` for large values"
    )]
    Diverged {
        /// The epoch, from 1.
        epoch: usize,
        /// The step of the whole run, from 1.
        step: u64,
    },
    /// A run cannot go on with other data or other options.
    #[error("cannot resume: {}", .0.join("; "))]
    CannotResume(
        /// What differs.
        Vec<String>,
    ),
    /// A run cannot start from a model's weights with these options.
    #[error("cannot start from that model: {}", .0.join("; "))]
    CannotStartFrom(
        /// What differs.
        Vec<String>,
    ),
    /// What the receiver of a [stream](crate::Inference::stream) returns to stop it.
    #[error("cancelled")]
    Cancelled,
    /// An eigenproblem or a mixture had no solution, or a result overflowed.
    #[error("{0} failed; check the data for values near the limits of a float")]
    Numerical(
        /// What was being computed.
        &'static str,
    ),
}

impl From<ExecError> for Error {
    fn from(error: ExecError) -> Self {
        match error {
            ExecError::Gpu(error) => Self::Gpu(error),
            other => Self::Exec(other),
        }
    }
}

/// Requires something of an option.
pub(crate) fn require(holds: bool, option: &'static str, problem: impl Into<String>) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::Option { option, problem: problem.into() })
}

pub(crate) fn require_examples(job: &'static str, needed: usize, found: usize) -> Result<()> {
    (found >= needed).then_some(()).ok_or(Error::TooFewExamples { job, needed, found })
}

pub(crate) fn check_count(option: &'static str, count: usize, most: usize) -> Result<()> {
    require((1..=most).contains(&count), option, format!("must be from 1 to {most}"))
}
