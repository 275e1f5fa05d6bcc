//! Uses a trained model: encodes, decodes, samples, evaluates and scores.

mod complete;
mod evaluate;
mod explain;
mod fill;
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
pub(crate) use gaps::Stop;
pub use inference::Inference;
pub(crate) use inference::ProgramCache;
pub use requests::Request;
pub use sample::SampleOptions;
