//! Uses a trained model: encodes, decodes, samples, evaluates and scores.

mod evaluate;
mod gaps;
mod inference;
mod misfit;
mod mixture;
mod passes;
mod pca;
mod requests;
mod residuals;
mod sample;
mod score;

pub use evaluate::Metrics;
pub use inference::Inference;
pub(crate) use inference::ProgramCache;
pub use requests::Request;
pub use sample::SampleOptions;
